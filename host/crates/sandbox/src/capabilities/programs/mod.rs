//! Programs: `--run`.

mod calls;
#[cfg_attr(windows, path = "windows.rs")]
mod child;
mod gate;
#[cfg(unix)]
mod keeper;
#[cfg(unix)]
mod keepers;

use std::collections::HashMap;
use std::sync::Arc;

use tokio_util::sync::{CancellationToken, DropGuard};
use wasmtime_wasi::WasiCtxBuilder;

use self::child::{Child, Keepers};
#[cfg(unix)]
pub use self::keeper::keep_if_asked;
use super::{Broker, Import, Shared};
use crate::monitor::Monitor;

pub(super) struct Programs {
    monitor: Monitor,
    children: HashMap<u32, Arc<Child>>,
    last: u32,
    keepers: Keepers,
    /// Ends each program, and all that it started, with the instance.
    alive: DropGuard,
}

impl Broker for Programs {
    const IMPORTS: &[Import] = &[("tfwasm:host/programs", "0.1.", calls::link)];

    fn new(shared: &Shared, _: &mut WasiCtxBuilder) -> Programs {
        let alive = CancellationToken::new().drop_guard();
        Programs {
            monitor: shared.monitor.clone(),
            children: HashMap::new(),
            last: 0,
            keepers: Keepers::default(),
            alive,
        }
    }
}
