//! Serves the provider protocol. `plugin` is the process, `rpc` the wire, and `mux` one provider of many components.

mod assembly;
mod mux;
mod plugin;
mod rpc;

pub use self::assembly::Assembly;
pub use self::mux::{Member, Provider};
pub use self::plugin::{Peer, Unmanaged, run_managed};
