//! Files: `--read` and `--write`.

mod advice;
mod calls;
mod listings;
mod mount;
mod private;
mod routing;

use std::collections::HashSet;
use std::path::PathBuf;

use tfwasm_policy::Facts;
use wasmtime_wasi::WasiCtxBuilder;
use wasmtime_wasi::filesystem::Dir;

use self::listings::Listings;
use self::mount::Mount;
use self::private::Private;
use super::{Broker, Import, Shared};
use crate::monitor::Monitor;

pub(super) struct Files {
    monitor: Monitor,
    /// Filled when the guest first asks for its folders, which many never do.
    mounts: Vec<Mount>,
    /// The preopen `/`, through which the host sees paths under no grant. It is no directory, so it can open nothing.
    root: Option<Dir>,
    /// What the working directory and the folders above a grant look like to `stat`.
    stand_in: Option<u32>,
    private: Private,
    listings: Listings,
    reported: HashSet<(PathBuf, bool)>,
}

impl Broker for Files {
    const IMPORTS: &[Import] =
        &[("wasi:filesystem/", "0.2.", calls::link_p2), ("wasi:filesystem/", "0.3.", calls::link_p3)];

    fn new(Shared { monitor, .. }: &Shared, wasi: &mut WasiCtxBuilder) -> Files {
        wasi.initial_cwd(monitor.permit().machine.working_dir().to_string_lossy());
        Files {
            monitor: monitor.clone(),
            mounts: Vec::new(),
            root: None,
            stand_in: None,
            private: Private::default(),
            listings: Listings::default(),
            reported: HashSet::new(),
        }
    }
}
