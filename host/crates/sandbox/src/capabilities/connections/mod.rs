//! `tfwasm:host/network`: connections for a guest that has its own client, under `--http`, `--tcp` or `--unix`.

mod calls;
mod connection;
mod dial;
mod handshake;
mod question;
mod stages;

use std::collections::HashMap;
use std::sync::Arc;

use tokio::sync::{Notify, Semaphore};
use wasmtime_wasi::WasiCtxBuilder;

use self::connection::Connection;
use super::{Broker, Import, Shared, tcp};

/// Each occupies a thread. Further ones wait.
const HANDSHAKES: usize = 64;

pub(super) struct Connections {
    gate: tcp::Gate,
    open: HashMap<u32, Arc<Connection>>,
    last: u32,
    handshakes: Arc<Semaphore>,
    crowded: Arc<Notify>,
}

impl Broker for Connections {
    const IMPORTS: &[Import] = &[("tfwasm:host/network", "0.1.", calls::link)];

    fn new(shared: &Shared, _: &mut WasiCtxBuilder) -> Connections {
        let gate = tcp::Gate { monitor: shared.monitor.clone(), resolver: shared.resolver.clone() };
        Connections {
            gate,
            open: HashMap::new(),
            last: 0,
            handshakes: Semaphore::new(HANDSHAKES).into(),
            crowded: Arc::default(),
        }
    }
}
