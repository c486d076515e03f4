//! Advisory locks. Each belongs to an open file and not to the process, which may hold several instances.

use std::fs::File;
use std::io;
use std::os::fd::AsRawFd;
use std::sync::Arc;

use rustix::fs::{FlockOperation, flock};
use wasmtime::component::{ComponentType, Lift, Lower};

use super::Files;
use super::failure::Outcome;
use super::handles::Handle;
use super::reach::Intent;

#[derive(Clone, Copy, ComponentType, Lift, Lower)]
#[component(enum)]
#[repr(u8)]
pub(super) enum LockKind {
    #[component(name = "shared")]
    Shared,
    #[component(name = "exclusive")]
    Exclusive,
    #[component(name = "none")]
    None,
}

#[derive(Clone, Copy, ComponentType, Lift, Lower)]
#[component(record)]
pub(super) struct RangeLock {
    start: i64,
    length: i64,
    kind: LockKind,
}

/// In the order of the kinds.
const KINDS: [(LockKind, FlockOperation, libc::c_short); 3] = [
    (LockKind::Shared, FlockOperation::NonBlockingLockShared, libc::F_RDLCK as _),
    (LockKind::Exclusive, FlockOperation::NonBlockingLockExclusive, libc::F_WRLCK as _),
    (LockKind::None, FlockOperation::NonBlockingUnlock, libc::F_UNLCK as _),
];

impl Files {
    pub(super) fn lock(&mut self, file: u32, kind: LockKind) -> Outcome {
        Ok(flock(self.for_locking(file)?, KINDS[kind as usize].1)?)
    }

    pub(super) fn lock_range(&mut self, file: u32, wanted: RangeLock, only_asks: bool) -> Outcome<RangeLock> {
        let (file, l_type) = (self.for_locking(file)?, KINDS[wanted.kind as usize].2);
        let mut lock = libc::flock {
            l_type,
            l_whence: libc::SEEK_SET as _,
            l_start: wanted.start,
            l_len: wanted.length,
            l_pid: 0,
        };
        let command = if only_asks { libc::F_OFD_GETLK } else { libc::F_OFD_SETLK };
        // SAFETY: both commands take a pointer to one `flock`, and keep it no longer than the call. rustix has neither.
        if unsafe { libc::fcntl(file.as_raw_fd(), command, &raw mut lock) } == -1 {
            return Err(io::Error::last_os_error().into());
        }
        let kind = KINDS.iter().find(|(.., known)| *known == lock.l_type).map_or(LockKind::None, |found| found.0);
        Ok(RangeLock { start: lock.l_start, length: lock.l_len, kind })
    }

    /// A folder can be open with no grant, to go through it.
    fn for_locking(&mut self, file: u32) -> Outcome<Arc<File>> {
        let Handle { file, path, .. } = self.handles.get(file)?;
        let (file, path) = (file.clone(), path.clone());
        self.permit(&path, Intent::Read).map(|()| file)
    }
}
