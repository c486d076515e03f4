//! What one compile may use, and the thread that holds the compiler to it.

use std::time::Duration;
use std::{process, thread};

use bytesize::ByteSize;
use cpu_time::ProcessTime;
use memory_stats::memory_stats;

use crate::ulimits::Ulimit;

const INTERVAL: Duration = Duration::from_millis(20);

pub(super) struct Budget {
    pub memory: ByteSize,
    /// Of the CPU.
    pub time: Duration,
}

/// The compiler exits with this status.
#[derive(Debug, PartialEq)]
pub(super) enum Excess {
    Memory = 10,
    Time,
}

impl Budget {
    /// Real providers need 10 to 20 times their size, and a second for each megabyte.
    pub fn for_size(size: u64) -> Budget {
        let threads = thread::available_parallelism().map_or(1, usize::from) as u64;
        Budget {
            memory: ByteSize::mib(384 + 64 * threads) + ByteSize(48 * size),
            time: Duration::from_secs(20 + size / 50_000),
        }
    }

    /// Ends this process once it has used more. Only Linux refuses the allocation itself.
    pub fn enforce(self) {
        Ulimit::Data.lower_to(self.memory.as_u64());
        thread::spawn(move || process::exit(self.wait_for_excess() as i32));
    }

    fn wait_for_excess(&self) -> Excess {
        loop {
            // On Windows the second figure is what is committed, paged out or not. Elsewhere it is only addresses.
            let used = memory_stats().map(|it| if cfg!(windows) { it.virtual_mem } else { it.physical_mem });
            if used.is_some_and(|used| used as u64 > self.memory.as_u64()) {
                return Excess::Memory;
            }
            if ProcessTime::try_now().is_ok_and(|used| used.as_duration() > self.time) {
                return Excess::Time;
            }
            thread::sleep(INTERVAL);
        }
    }
}

#[cfg(test)]
mod tests {
    use std::hint::black_box;

    use super::*;

    #[test]
    fn memory_in_use_is_noticed() {
        let _held = black_box(vec![1_u8; 64 << 20]);
        assert_eq!(Budget { memory: ByteSize::mib(63), time: Duration::MAX }.wait_for_excess(), Excess::Memory);
    }

    #[test]
    fn time_is_noticed_once_it_has_been_used() {
        let time = ProcessTime::now().as_duration() + Duration::from_millis(200);
        let watcher = thread::spawn(move || Budget { memory: ByteSize::tib(1), time }.wait_for_excess());
        while !watcher.is_finished() {}
        assert_eq!(watcher.join().unwrap(), Excess::Time);
        assert!(ProcessTime::now().as_duration() > time);
    }
}
