//! The life of a provider process: go-plugin's handshake, its socket, TLS and side services.

mod connection;
mod crypto;
mod listener;
mod managed;
mod peer;
mod tls;
mod unmanaged;

pub use managed::run_managed;
pub use peer::Peer;
pub use unmanaged::Unmanaged;
