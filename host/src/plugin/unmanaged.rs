//! A provider that outlives the CLI, which finds it through `TF_REATTACH_PROVIDERS`.

use std::sync::Arc;

use anyhow::Result;
use serde_json::{Map, Value, json};

use super::listener::Listener;
use super::{PROTOCOL_VERSION, connection};
use crate::address::Address;
use crate::mux::Provider;
use crate::rpc::Backend;

/// There is no TLS in this mode; the socket's private folder keeps other users out. Dropping it removes the socket.
pub struct Unmanaged(Listener);

impl Unmanaged {
    pub fn bind() -> Result<Self> {
        Listener::bind().map(Unmanaged)
    }

    /// The socket's path, or its address on Windows.
    pub fn socket(&self) -> &str {
        &self.0.address
    }

    /// This provider's entries of `TF_REATTACH_PROVIDERS`.
    pub fn reattach_entries(&self, address: &Address) -> Map<String, Value> {
        let entry = json!({
            "Protocol": "grpc",
            "ProtocolVersion": PROTOCOL_VERSION,
            "Pid": std::process::id(),
            // Otherwise the CLI kills this process when it is done.
            "Test": true,
            "Addr": {"Network": Listener::NETWORK, "String": self.socket()},
        });
        address.qualified().iter().map(|address| (address.to_string(), entry.clone())).collect()
    }

    /// Serves until dropped.
    ///
    /// The CLI opens a connection wherever it would have started a process, so each gets a provider from `load`
    /// and instances of its own, which end with it. `load`'s future is polled only once an RPC arrives.
    pub async fn serve<F>(&self, load: impl Fn() -> F) -> std::convert::Infallible
    where
        F: Future<Output = Result<Arc<Provider>>> + Send + 'static,
    {
        loop {
            let stream = self.0.accept().await;
            tokio::spawn(connection::serve(stream, Backend::new(load())));
        }
    }
}
