//! Keeps guests from using up the files and connections that the process may have open.

use super::{Denial, Monitor};

impl Monitor {
    /// Whether the guest may open another file or connection.
    pub fn admit_descriptor(&self) -> bool {
        let Some(limit) = descriptors_exhausted() else { return true };
        let reason =
            format!("{limit} are open already, which is the limit. The provider must close those it is done with");
        self.deny_and_doubt(Denial::new("more files and connections", "open another file or connection", reason));
        false
    }
}

/// How many files and connections this process has open, if that leaves no room for a guest's next one.
///
/// The kernel hands out the lowest free descriptor, so opening one counts them all, including those that a guest
/// keeps alive through a stream alone. A quarter of the process's allowance stays free for the host.
#[cfg(unix)]
fn descriptors_exhausted() -> Option<u64> {
    use std::os::fd::AsRawFd;

    use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

    const DESCRIPTORS: u64 = 2048;
    // Go raises its own allowance, so a native provider has all that the system permits.
    static RAISED: std::sync::Once = std::sync::Once::new();
    RAISED.call_once(|| {
        let Rlimit { current, maximum } = getrlimit(Resource::Nofile);
        let wanted = maximum.unwrap_or(u64::MAX).min(2 * DESCRIPTORS);
        let _ = setrlimit(Resource::Nofile, Rlimit { current: current.map(|current| current.max(wanted)), maximum });
    });
    let limit = getrlimit(Resource::Nofile).current.map_or(DESCRIPTORS, |allowed| DESCRIPTORS.min(allowed / 4 * 3));
    let lowest_free = rustix::io::fcntl_dupfd_cloexec(std::io::stderr(), 0).map_or(limit, |fd| fd.as_raw_fd() as u64);
    (lowest_free >= limit).then_some(limit)
}

#[cfg(not(unix))]
fn descriptors_exhausted() -> Option<u64> {
    None
}
