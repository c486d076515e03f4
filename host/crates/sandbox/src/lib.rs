//! Runs components: compiling, caching, one supervised instance each, limits, and a broker for each capability.
#![cfg_attr(windows, allow(dead_code, unused_imports, reason = "what serves files and programs has no caller there"))]

mod abi;
mod asides;
mod audit_log;
mod cache;
mod capabilities;
mod compiler;
mod engine;
pub mod exports;
mod fault;
mod instance;
mod keys;
mod limits;
pub mod log;
mod monitor;
mod output;
mod permit;
mod report;
mod residency;
mod runnable;
mod secrets;
mod snapshots;
#[cfg(unix)]
mod stacks;
mod stand_ins;
mod streams;
mod supervisor;
mod threads;
mod ulimits;
mod watch;

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use wasmtime::component::ResourceTable;
use wasmtime_wasi::{WasiCtx, WasiCtxView, WasiView};

pub use self::asides::Print;
pub use self::cache::Cache;
#[cfg(unix)]
pub use self::capabilities::programs::keep_if_asked;
pub use self::capabilities::reachable_capabilities;
pub use self::compiler::compile_if_asked;
pub use self::engine::{enable_debugging, is_debugging};
pub use self::fault::Fault;
pub use self::instance::Instance;
pub use self::monitor::{Claim, VariablesRead};
pub use self::permit::{Permit, Refused, Tally, check_grant};
pub use self::report::{Given, Report};
pub use self::runnable::Runnable;
pub use self::streams::{ChunkSource, Sink};
pub use self::supervisor::{Called, Supervisor};
pub use self::watch::Watch;

/// The host's state for one instance.
struct Guest {
    table: ResourceTable,
    wasi: WasiCtx,
    brokers: capabilities::Brokers,
    output: Arc<output::Output>,
    memory: limits::Memory,
    threads: threads::Threads,
    /// Until the guest has started from it.
    snapshot: Option<snapshots::Snapshot>,
}

impl WasiView for Guest {
    fn ctx(&mut self) -> WasiCtxView<'_> {
        WasiCtxView { ctx: &mut self.wasi, table: &mut self.table }
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
