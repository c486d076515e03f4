//! How much memory and time one instance may use.

use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::task::{Context, Poll, Wake, Waker};
use std::time::{Duration, Instant};

use bytesize::ByteSize;
use futures::task::AtomicWaker;

/// Streams, files, sockets, requests and other host objects of one instance. One more is a fault.
pub const HANDLES: usize = 10_000;

pub const RANDOM_BYTES: u64 = 1 << 20;

/// Running tasks, subtasks, streams and futures.
pub const MAX_TASKS: usize = 100_000;

/// Core instances, memories and tables, each. A component from a known toolchain has fewer than 50.
const MAX_CORE_ITEMS: usize = 200;

/// How long a guest may compute without a pause once it has been told to stop.
const GRACE_AFTER_STOP: Duration = Duration::from_secs(3);

/// The shortest wait that counts as a pause.
const PAUSE: Duration = Duration::from_millis(1);

/// A limit that ended an instance.
#[derive(Clone, Copy, Debug)]
pub enum Exceeded {
    Memory(ByteSize),
    Compute(Duration),
    Stop,
}

impl std::fmt::Display for Exceeded {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self {
            Exceeded::Memory(limit) => write!(f, "It asked for more than its {limit} of memory."),
            Exceeded::Compute(limit) => {
                write!(f, "It computed for more than {} without a pause.", humantime::format_duration(*limit))
            }
            Exceeded::Stop => write!(f, "It went on computing after it was told to stop."),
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
    stopping: AtomicBool,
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

    pub fn note_stop(&self) {
        self.stopping.store(true, Relaxed);
    }

    /// Runs `work`, and drops it if it computes for too long.
    pub async fn limit<T>(self: Arc<Self>, limit: Duration, work: impl Future<Output = T>) -> Result<T, Exceeded> {
        let (mut work, waker) = (pin!(work), Waker::from(self.clone()));
        let (mut computed, mut last_ran, mut ignoring_stop_since) = (Duration::ZERO, Instant::now(), None);
        std::future::poll_fn(|context| {
            let start = Instant::now();
            let paused = !self.interrupted.swap(false, Relaxed) && start - last_ran >= PAUSE;
            if self.answered.swap(false, Relaxed) || paused {
                (computed, ignoring_stop_since) = (Duration::ZERO, None);
            }
            if computed > limit {
                return Poll::Ready(Err(Exceeded::Compute(limit)));
            }
            // By the wall clock, so that several guests spinning on one thread all end in time.
            if self.stopping.load(Relaxed) && start - *ignoring_stop_since.get_or_insert(start) > GRACE_AFTER_STOP {
                return Poll::Ready(Err(Exceeded::Stop));
            }
            self.task.register(context.waker());
            self.woken.store(false, Relaxed);
            let poll = work.as_mut().poll(&mut Context::from_waker(&waker));
            // A guest that only yields is ready again at once, however long the system takes to get back to it.
            self.interrupted.fetch_or(self.woken.load(Relaxed), Relaxed);
            last_ran = Instant::now();
            computed += last_ran - start;
            poll.map(Ok)
        })
        .await
    }
}
