//! The `tfplugin6.Provider` gRPC service: protobuf to WIT types and back, and nothing else.

mod convert;
pub mod grpc;
mod messages;
mod schemas;
mod service;

pub use service::{Backend, handle};

/// The messages of `proto/`.
#[allow(clippy::all, reason = "generated")]
pub mod proto {
    include!(concat!(env!("OUT_DIR"), "/tfplugin6.rs"));

    pub mod plugin {
        include!(concat!(env!("OUT_DIR"), "/plugin.rs"));
    }

    pub mod health {
        include!(concat!(env!("OUT_DIR"), "/grpc.health.v1.rs"));
    }
}
