//! Ends a run that takes too much memory, too many processes or too much of the disk.
//!
//! The kernel's own limits are for one process or one user, and a cgroup takes rights that a job seldom has.

use std::collections::HashSet;
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;
use std::sync::mpsc::{Receiver, RecvTimeoutError};
use std::time::{Duration, Instant};

use bytesize::ByteSize;
use rustix::process::{Pid, Signal, kill_process};
use walkdir::WalkDir;

use crate::Limits;
use crate::process::child;

const INTERVAL: Duration = Duration::from_millis(50);
/// A look at the processes or at the folders may take one part in this many of the time.
const PATIENCE: u32 = 20;
const ENTRY: u64 = 4096;

/// Watches until `stop` is dropped. If it has killed the CLI, it says why.
pub fn watch(limits: Limits, writable: &[PathBuf], stop: &Receiver<()>) -> Option<String> {
    let (at_first, mut next_walk, mut pause) = (size_of(writable), Instant::now(), INTERVAL);
    let mut family = HashSet::new();
    while stop.recv_timeout(pause) == Err(RecvTimeoutError::Timeout) {
        let started = Instant::now();
        family = descendants(&family.into_iter().chain(child()).collect());
        // The components run in this process.
        let memory = ByteSize(family.iter().chain([&std::process::id()]).filter_map(|pid| memory_of(*pid)).sum());
        pause = INTERVAL.max(started.elapsed() * PATIENCE);
        let mut added = ByteSize(0);
        if let started = Instant::now()
            && started >= next_walk
        {
            added = ByteSize(size_of(writable).saturating_sub(at_first));
            next_walk = started + started.elapsed() * PATIENCE;
        }
        let twice = |limit: ByteSize| format!("{}MiB", limit.as_u64().div_ceil(1 << 19));
        let (what, flag) = match limits {
            Limits { memory: most, .. } if memory > most => {
                (format!("{most} of memory"), format!("--memory {}", twice(most)))
            }
            Limits { disk: most, .. } if added > most => {
                (format!("{most} of the disk"), format!("--disk {}", twice(most)))
            }
            Limits { processes: most, .. } if family.len() > most => {
                (format!("{most} processes"), format!("--processes {}", most.saturating_mul(2)))
            }
            _ => continue,
        };
        kill(family);
        return Some(format!("exec ended the run, which took more than {what}\nIf it really needs more, add {flag}"));
    }
    None
}

/// Stopped processes start no more, so the last round finds them all.
fn kill(mut family: HashSet<u32>) {
    let send = |all: &HashSet<u32>, signal| {
        all.iter().filter_map(|pid| Pid::from_raw(*pid as i32)).for_each(|pid| _ = kill_process(pid, signal));
    };
    loop {
        send(&family, Signal::STOP);
        let before = std::mem::take(&mut family);
        family = descendants(&before);
        if family.is_subset(&before) {
            return send(&family, Signal::KILL);
        }
    }
}

/// Those of `known` that still run, and all that they have started.
fn descendants(known: &HashSet<u32>) -> HashSet<u32> {
    let pids =
        fs::read_dir("/proc").into_iter().flatten().flatten().filter_map(|it| it.file_name().to_str()?.parse().ok());
    let parent_of = |pid: u32| {
        let status = fs::read(format!("/proc/{pid}/stat")).ok()?;
        String::from_utf8_lossy(&status).rsplit_once(')')?.1.split_whitespace().nth(1)?.parse::<u32>().ok()
    };
    let (all, mut family) = (Vec::from_iter(pids.filter_map(|pid| Some((pid, parent_of(pid)?)))), HashSet::new());
    loop {
        let count = family.len();
        for (pid, parent) in &all {
            family.extend((known.contains(pid) || family.contains(parent)).then_some(*pid));
        }
        if family.len() == count {
            return family;
        }
    }
}

/// Less what is a file's.
fn memory_of(pid: u32) -> Option<u64> {
    let counts = fs::read_to_string(format!("/proc/{pid}/statm")).ok()?;
    let [_, resident, shared, ..] = Vec::from_iter(counts.split(' ').flat_map(str::parse::<u64>))[..] else {
        return None;
    };
    Some(resident.saturating_sub(shared) * rustix::param::page_size() as u64)
}

fn size_of(places: &[PathBuf]) -> u64 {
    let entries = places.iter().flat_map(WalkDir::new).flatten();
    entries.filter_map(|entry| Some((entry.metadata().ok()?.blocks() * 512).max(ENTRY))).sum()
}
