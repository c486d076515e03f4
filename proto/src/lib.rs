//! The messages of provider protocols 6 and 5, and of go-plugin's own services.
#![allow(clippy::all, reason = "generated")]

pub use self::tfplugin6::*;

mod tfplugin6 {
    include!(concat!(env!("OUT_DIR"), "/tfplugin6.rs"));
}

/// Only what differs.
pub mod v5 {
    include!(concat!(env!("OUT_DIR"), "/tfplugin5.rs"));
}

pub mod plugin {
    include!(concat!(env!("OUT_DIR"), "/plugin.rs"));
}

pub mod health {
    include!(concat!(env!("OUT_DIR"), "/grpc.health.v1.rs"));
}

/// Any message.
pub trait Wire: prost::Message + Default + 'static {}

impl<T: prost::Message + Default + 'static> Wire for T {}
