//! How much memory and time one instance may use.

use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::task::{Context, Poll, Wake, Waker};
use std::time::{Duration, Instant};

use bytesize::ByteSize;
use cpu_time::ThreadTime;
use futures::task::AtomicWaker;

/// Streams, files, sockets, requests and other host objects of one instance. One more is a fault.
pub const HANDLES: usize = 10_000;

pub const RANDOM_BYTES: u64 = 1 << 20;

/// Running tasks, subtasks, streams and futures.
pub const MAX_TASKS: usize = 100_000;

/// Core instances, memories and tables, each. A component from a known toolchain has fewer than 50.
const MAX_CORE_ITEMS: usize = 200;

/// The shortest wait that counts as a pause.
const PAUSE: Duration = Duration::from_millis(1);

/// A limit that ended an instance.
#[derive(Clone, Copy, Debug)]
pub enum Exceeded {
    Memory(ByteSize),
    Compute(Duration),
}

impl std::fmt::Display for Exceeded {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self {
            Exceeded::Memory(limit) => write!(f, "It asked for more than its {limit} of memory."),
            Exceeded::Compute(limit) => {
                write!(f, "It computed for more than {} without a pause.", humantime::format_duration(*limit))
            }
        }
    }
}

impl std::error::Error for Exceeded {}

/// One budget for all of an instance's memories and tables.
pub struct Memory {
    limit: u64,
    used: u64,
}

impl Memory {
    pub fn new(limit: u64) -> Self {
        Memory { limit, used: 0 }
    }

    /// Traps rather than refuses, because a guest's own out-of-memory message would not name the limit.
    fn grow(&mut self, current: usize, desired: usize, maximum: Option<usize>, unit: u64) -> wasmtime::Result<bool> {
        if maximum.is_some_and(|maximum| desired > maximum) {
            return Ok(false);
        }
        self.used = self.used.saturating_add((desired.saturating_sub(current) as u64).saturating_mul(unit));
        match self.used <= self.limit {
            true => Ok(true),
            false => Err(Exceeded::Memory(ByteSize(self.limit)).into()),
        }
    }
}

impl wasmtime::ResourceLimiter for Memory {
    fn memory_growing(&mut self, current: usize, desired: usize, maximum: Option<usize>) -> wasmtime::Result<bool> {
        self.grow(current, desired, maximum, 1)
    }

    fn table_growing(&mut self, current: usize, desired: usize, maximum: Option<usize>) -> wasmtime::Result<bool> {
        self.grow(current, desired, maximum, size_of::<usize>() as u64)
    }

    fn instances(&self) -> usize {
        MAX_CORE_ITEMS
    }

    fn tables(&self) -> usize {
        MAX_CORE_ITEMS
    }

    fn memories(&self) -> usize {
        MAX_CORE_ITEMS
    }
}

/// Tells computing from waiting, by watching the task that runs an instance.
#[derive(Default)]
pub struct Stopwatch {
    interrupted: AtomicBool,
    answered: AtomicBool,
    woken: AtomicBool,
    task: AtomicWaker,
}

impl Wake for Stopwatch {
    fn wake(self: Arc<Self>) {
        self.woken.store(true, Relaxed);
        self.task.wake();
    }
}

impl Stopwatch {
    /// The guest is about to be suspended against its will, so the gap that follows is no pause.
    pub fn note_interrupt(&self) {
        self.interrupted.store(true, Relaxed);
    }

    /// A call returned. An instance that is kept busy by many short calls is not stuck.
    pub fn note_answer(&self) {
        self.answered.store(true, Relaxed);
    }

    /// Runs `work`, and drops it if it computes for too long.
    pub async fn limit<T>(self: Arc<Self>, limit: Duration, work: impl Future<Output = T>) -> Result<T, Exceeded> {
        let (mut work, waker) = (pin!(work), Waker::from(self.clone()));
        let (mut computed, mut last_ran) = (Duration::ZERO, Instant::now());
        std::future::poll_fn(|context| {
            let paused = !self.interrupted.swap(false, Relaxed) && last_ran.elapsed() >= PAUSE;
            if self.answered.swap(false, Relaxed) || paused {
                computed = Duration::ZERO;
            }
            if computed > limit {
                return Poll::Ready(Err(Exceeded::Compute(limit)));
            }
            self.task.register(context.waker());
            self.woken.store(false, Relaxed);
            // Not the wall clock, which runs on while the process is suspended or the machine is busy.
            let start = ThreadTime::now();
            let poll = work.as_mut().poll(&mut Context::from_waker(&waker));
            // A guest that only yields is ready again at once, however long the system takes to get back to it.
            self.interrupted.fetch_or(self.woken.load(Relaxed), Relaxed);
            last_ran = Instant::now();
            computed += start.elapsed();
            poll.map(Ok)
        })
        .await
    }
}
