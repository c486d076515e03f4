//! The `tfplugin6.Provider` gRPC service: protobuf to WIT types and back, and nothing else.

mod convert;
pub mod grpc;
mod messages;
mod schemas;
mod service;

pub use service::{Backend, handle};
