//! Raw connections and the name lookups before them: `--tcp`.

mod calls;
mod gate;

use wasmtime_wasi::WasiCtxBuilder;

pub(super) use self::gate::Gate;
use super::{Broker, Import, Shared};

pub(super) struct Tcp(Gate);

impl Broker for Tcp {
    const IMPORTS: &[Import] = &[("wasi:sockets/", "0.2.", calls::link_p2), ("wasi:sockets/", "0.3.", calls::link_p3)];

    fn new(shared: &Shared, wasi: &mut WasiCtxBuilder) -> Tcp {
        let gate = Gate { monitor: shared.monitor.clone(), resolver: shared.resolver.clone() };
        let tcp = Tcp(gate.clone());
        wasi.allow_tcp(true)
            .socket_addr_check(move |address, usage| Box::pin(std::future::ready(gate.admit_socket(address, usage))));
        tcp
    }
}
