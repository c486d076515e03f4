//! A provider that outlives the CLI, which finds it through `TF_REATTACH_PROVIDERS`.

use std::convert::Infallible;

use anyhow::Result;
use serde_json::{Map, Value, json};
use tfwasm_contract::{Address, Protocol};

use super::listener::{Listener, Stream};
use super::{Peer, connection};
use crate::Assembly;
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
        address.qualified().iter().map(|address| (address.to_string(), self.reattach_entry())).collect()
    }

    pub fn reattach_entry(&self) -> Value {
        json!({
            "Protocol": "grpc",
            // A client that speaks only 5 does not read this, and is served all the same.
            "ProtocolVersion": Protocol::V6.number(),
            "Pid": std::process::id(),
            // Otherwise the CLI kills this process when it is done.
            "Test": true,
            "Addr": {"Network": Listener::NETWORK, "String": self.socket()},
        })
    }

    /// Serves until dropped.
    ///
    /// The CLI opens a connection wherever it would have started a process, so each gets a provider from `load`
    /// and instances of its own, which end with it. `load` runs only once an RPC arrives, and is given the CLI.
    pub async fn serve(&self, load: impl FnOnce(Peer) -> Result<Assembly> + Clone + Send + 'static) -> Infallible {
        loop {
            attend(self.0.accept().await, Box::new(load.clone()));
        }
    }
}

/// Not generic, for the same reason as `run_managed`.
#[inline(never)]
fn attend(stream: Stream, load: Box<dyn FnOnce(Peer) -> Result<Assembly> + Send>) {
    let peer = Peer::of(&stream);
    tokio::spawn(connection::serve(stream, Backend::new(async { load(peer)?.assemble().await })));
}
