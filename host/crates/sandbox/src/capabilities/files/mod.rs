//! Files: `--read`, `--write` and `--hide-file`.
//!
//! Each path is walked to its real place, and judged there. The operation is then done in the folder that the walk
//! holds open, on one name that is not followed, so a link that is swapped in meanwhile leads nowhere.

mod advice;
mod caches;
mod failure;
mod handles;
mod host;
mod incidental;
mod locks;
mod modes;
mod mounts;
mod moves;
mod operations;
mod private;
mod quota;
mod reach;
mod scratch;
mod walk;
mod wasi;

use std::cell::OnceCell;
use std::collections::HashSet;
use std::path::PathBuf;

use bytesize::ByteSize;
use tfwasm_machine::Machine;
use tfwasm_policy::Facts;
use wasmtime_wasi::WasiCtxBuilder;

use self::advice::Advice;
use self::handles::Handles;
pub(crate) use self::incidental::{Incidental, lost_files_in, lost_scratch, lost_write};
use self::modes::Umask;
use self::mounts::Mounts;
use self::private::Private;
pub(crate) use self::private::SCRATCH;
use self::quota::Quota;
use self::walk::Folder;
use super::{Broker, Import, Shared};
use crate::limits::Exceeded;
use crate::monitor::Monitor;

/// Each cell is filled at its first use, which many guests never make.
pub(crate) struct Files {
    monitor: Monitor,
    mounts: OnceCell<Mounts>,
    root: OnceCell<Folder>,
    working_dir: OnceCell<Folder>,
    /// The folders and links on the way to the working directory, the home and the grants. Programs look at each.
    known: OnceCell<HashSet<PathBuf>>,
    /// Hidden folders that the guest tried to make, and was told exist.
    learned: HashSet<PathBuf>,
    /// The paths in the audit log, each with whether it was written and whether that was at apply.
    audited: HashSet<(PathBuf, bool, bool)>,
    private: Private,
    quota: Quota,
    advice: Advice,
    umask: Umask,
    handles: Handles,
    wasi: wasi::State,
}

impl Broker for Files {
    const IMPORTS: &[Import] = &[
        ("wasi:filesystem/", "0.2.", wasi::link_p2),
        ("wasi:filesystem/", "0.3.", wasi::link_p3),
        ("tfwasm:host/files", "0.1.", host::link),
    ];

    fn new(Shared { monitor, .. }: &Shared, context: &mut WasiCtxBuilder) -> Files {
        context.initial_cwd(monitor.permit().machine.working_dir().to_string_lossy());
        let (mounts, root, working_dir, known, learned, audited, private, quota, advice, umask, handles, wasi) =
            Default::default();
        Files {
            monitor: monitor.clone(),
            mounts,
            root,
            working_dir,
            known,
            learned,
            audited,
            private,
            quota,
            advice,
            umask,
            handles,
            wasi,
        }
    }
}

impl Files {
    /// Fails once the provider's instances have added more to the disk than they may, and this one is adding to it.
    pub fn check_quota(&mut self) -> Result<(), Exceeded> {
        let limit = self.monitor.grants().disk();
        if self.quota.share(&self.monitor.permit().disk_used).is_none_or(|total| total <= limit) {
            Ok(())
        } else {
            Err(Exceeded::Disk(ByteSize(limit)))
        }
    }

    fn machine(&self) -> &Machine {
        &self.monitor.permit().machine
    }

    fn incidental(&self) -> &Incidental {
        &self.monitor.permit().incidental
    }

    fn mounts(&self) -> &Mounts {
        self.mounts.get_or_init(|| Mounts::new(self.monitor.grants(), self.machine()))
    }
}
