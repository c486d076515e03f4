//! Ends a run that takes too much memory, too many processes or too much of the disk.
//!
//! The kernel's own limits are for one process or one user, and a cgroup takes rights that a job seldom has.

use std::collections::HashSet;
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::mpsc::{Receiver, RecvTimeoutError, Sender, channel};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};
use std::{fs, io};

use bytesize::ByteSize;
use rustix::process::{Pid, Signal, kill_process};
use tfwasm_machine::Process;
use walkdir::WalkDir;

use crate::Limits;
use crate::process::child;

const INTERVAL: Duration = Duration::from_millis(50);
/// A look at the processes or at the folders may take one part in this many of the time, up to [`MAX_PAUSE`].
const PATIENCE: u32 = 20;
const MAX_PAUSE: Duration = Duration::from_secs(1);
/// For the CLI to save its state and unlock it, unless it takes a quarter more meanwhile.
const GRACE: Duration = Duration::from_secs(20);
const ENTRY: u64 = 4096;
/// What a folder counts for if its contents cannot be seen.
const UNSEEN: u64 = 1 << 46;

/// Two threads, so that a vast folder does not delay the look at the memory.
pub struct Watch {
    running: [Sender<()>; 2],
    verdict: JoinHandle<Option<String>>,
}

impl Watch {
    pub fn start(limits: Limits, writable: Vec<PathBuf>) -> io::Result<Watch> {
        let (at_first, added) = (size_of(&writable), Arc::<AtomicU64>::default());
        let ([(walking, stop_walking), (judging, stop_judging)], seen) = ([channel(), channel()], added.clone());
        let walk = move || seen.store(size_of(&writable).saturating_sub(at_first), Relaxed);
        thread::Builder::new().spawn(move || repeat(&stop_walking, walk))?;
        let verdict = thread::Builder::new().spawn(move || judge(limits, &added, &stop_judging))?;
        Ok(Watch { running: [walking, judging], verdict })
    }

    /// If it has ended the CLI, it says why.
    pub fn finish(self) -> Option<String> {
        drop(self.running);
        self.verdict.join().ok().flatten()
    }
}

fn repeat(stop: &Receiver<()>, mut look: impl FnMut()) {
    let mut pause = INTERVAL;
    while stop.recv_timeout(pause) == Err(RecvTimeoutError::Timeout) {
        let started = Instant::now();
        look();
        pause = (started.elapsed() * PATIENCE).clamp(INTERVAL, MAX_PAUSE);
    }
}

fn judge(limits: Limits, added: &AtomicU64, stop: &Receiver<()>) -> Option<String> {
    let (mut family, mut verdict) = (HashSet::new(), None);
    repeat(stop, || {
        family = descendants(&family.drain().chain(child()).collect());
        // The components run in this process.
        let memory = family.iter().chain([&std::process::id()]).filter_map(|pid| memory_of(*pid)).sum();
        let uses = [
            (memory, limits.memory.as_u64(), "of memory", "--memory"),
            (added.load(Relaxed), limits.disk.as_u64(), "of the disk", "--disk"),
            (family.len() as u64, limits.processes as u64, "processes", "--processes"),
        ];
        if let (None, Some(&(_, most, what, flag))) = (&verdict, uses.iter().find(|(used, most, ..)| used > most)) {
            let (most, more) = match flag {
                "--processes" => (most.to_string(), most.saturating_mul(2).to_string()),
                _ => (ByteSize(most).to_string(), format!("{}MiB", most.div_ceil(1 << 19))),
            };
            let why = format!(
                "exec ended the run, which took more than {most} {what}\nIf it really needs more, add {flag} {more}"
            );
            verdict = Some((why, Instant::now()));
            send(child(), Signal::INT);
        }
        let is_far_over = uses.iter().any(|(used, most, ..)| *used > most.saturating_add(most / 4));
        if is_far_over || verdict.as_ref().is_some_and(|(_, since)| since.elapsed() > GRACE) {
            kill(family.clone());
        }
    });
    verdict.map(|(why, _)| why)
}

fn send(all: impl IntoIterator<Item = u32>, signal: Signal) {
    all.into_iter().filter_map(|pid| Pid::from_raw(pid as i32)).for_each(|pid| _ = kill_process(pid, signal));
}

/// Stopped processes start no more, so the last round finds them all.
fn kill(mut family: HashSet<u32>) {
    loop {
        send(family.clone(), Signal::STOP);
        let before = std::mem::take(&mut family);
        family = descendants(&before);
        if family.is_subset(&before) {
            return send(family, Signal::KILL);
        }
    }
}

/// Those of `known` that still run, and all that they have started.
fn descendants(known: &HashSet<u32>) -> HashSet<u32> {
    let pids =
        fs::read_dir("/proc").into_iter().flatten().flatten().filter_map(|it| it.file_name().to_str()?.parse().ok());
    let (all, mut family) =
        (Vec::from_iter(pids.filter_map(|pid| Some((pid, Process(pid).parent()?.0)))), HashSet::new());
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
    let size = |entry: walkdir::Result<walkdir::DirEntry>| match entry.and_then(|entry| entry.metadata()) {
        Ok(status) => (status.blocks() * 512).max(ENTRY),
        Err(error) if error.io_error().is_some_and(|it| it.kind() != io::ErrorKind::NotFound) => UNSEEN,
        Err(_) => 0,
    };
    places.iter().flat_map(WalkDir::new).map(size).fold(0, u64::saturating_add)
}
