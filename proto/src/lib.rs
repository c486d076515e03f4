//! The messages of provider protocol 6, and of go-plugin's own services.
#![allow(clippy::all, reason = "generated")]

include!(concat!(env!("OUT_DIR"), "/tfplugin6.rs"));

pub mod plugin {
    include!(concat!(env!("OUT_DIR"), "/plugin.rs"));
}

pub mod health {
    include!(concat!(env!("OUT_DIR"), "/grpc.health.v1.rs"));
}

/// Any message.
pub trait Wire: prost::Message + Default + 'static {}

impl<T: prost::Message + Default + 'static> Wire for T {}
