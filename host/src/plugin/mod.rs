//! The life of a provider process: go-plugin's handshake, its socket, TLS and side services.

mod connection;
mod crypto;
mod listener;
mod managed;
mod tls;
mod unmanaged;

pub use managed::run;
pub use unmanaged::Unmanaged;

/// The major version of the provider protocol.
pub const PROTOCOL_VERSION: u32 = 6;
