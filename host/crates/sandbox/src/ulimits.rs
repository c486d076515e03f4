//! The kernel's limits on this process. Windows has none.

#[cfg(unix)]
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

#[derive(Clone, Copy)]
pub(crate) enum Ulimit {
    Addresses,
    Data,
    Seconds,
    Core,
}

#[cfg(unix)]
impl Ulimit {
    fn resource(self) -> Resource {
        [Resource::As, Resource::Data, Resource::Cpu, Resource::Core][self as usize]
    }

    pub fn get(self) -> Option<u64> {
        getrlimit(self.resource()).current
    }

    pub fn lower_to(self, most: u64) {
        let Rlimit { current, maximum } = getrlimit(self.resource());
        // macOS takes no limit on memory.
        _ = setrlimit(self.resource(), Rlimit { current: Some(most.min(current.unwrap_or(most))), maximum });
    }
}

#[cfg(windows)]
impl Ulimit {
    pub fn get(self) -> Option<u64> {
        None
    }

    pub fn lower_to(self, _: u64) {}
}
