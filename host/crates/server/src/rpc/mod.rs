//! The provider's gRPC service: protobuf to WIT types and back, and nothing else.

mod convert;
pub mod grpc;
mod messages;
mod protocol5;
mod schemas;
mod service;

pub use service::{Backend, handle, handle_protocol5};
