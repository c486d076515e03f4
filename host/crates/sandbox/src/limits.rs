//! How much memory and time one instance may use.

use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::task::{Context, Poll, Wake, Waker};
use std::time::{Duration, Instant};

use bytesize::ByteSize;
use cpu_time::ThreadTime;
use futures::task::AtomicWaker;

use crate::engine;

/// Streams, files, sockets, requests and other host objects of one instance. One more is a fault.
pub const HANDLES: usize = 10_000;

pub const RANDOM_BYTES: u64 = 1 << 20;

/// Running tasks, subtasks, streams and futures.
pub const MAX_TASKS: usize = 100_000;

/// Core instances, memories and tables, each. A component from a known toolchain has fewer than 50.
const MAX_CORE_ITEMS: usize = 200;

/// As many as an instance from a known toolchain has at once. They are seldom more than touched.
const FREE_STACKS: u64 = 4;

/// The shortest wait that counts as a pause.
const PAUSE: Duration = Duration::from_millis(1);

/// A limit that ended an instance.
#[derive(Clone, Copy, Debug)]
pub enum Exceeded {
    Memory(ByteSize),
    /// What `ulimit -v` leaves for one memory.
    AddressSpace(ByteSize),
    Disk(ByteSize),
    Compute(Duration),
}

impl std::fmt::Display for Exceeded {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self {
            Exceeded::Memory(limit) => write!(f, "It asked for more than its {limit} of memory."),
            Exceeded::AddressSpace(limit) => {
                write!(f, "It asked for more than the {limit} that `ulimit -v` leaves it.")
            }
            Exceeded::Disk(limit) => write!(f, "It added more than its {limit} to the disk."),
            Exceeded::Compute(limit) => {
                write!(f, "It computed for more than {} without a pause.", humantime::format_duration(*limit))
            }
        }
    }
}

impl std::error::Error for Exceeded {}

/// One budget for all of an instance's memories, tables and stacks. Clones share it.
#[derive(Clone)]
pub struct Memory(Arc<Budget>);

struct Budget {
    limit: u64,
    used: AtomicU64,
    stacks: AtomicU64,
}

tokio::task_local! {
    static PAYER: Memory;
}

/// A stack's share of a budget, until it is dropped.
pub struct StackShare(Memory);

impl Memory {
    pub fn new(limit: u64) -> Self {
        Memory(Arc::new(Budget { limit, used: 0.into(), stacks: 0.into() }))
    }

    /// Runs `work`, whose stacks count against this budget.
    pub fn pay_for_stacks<T>(self, work: impl Future<Output = T>) -> impl Future<Output = T> {
        PAYER.scope(self, work)
    }

    fn check(&self) -> Result<(), Exceeded> {
        let stacks = self.0.stacks.load(Relaxed).saturating_sub(FREE_STACKS) * engine::WASM_STACK as u64;
        let fits = self.0.used.load(Relaxed).saturating_add(stacks) <= self.0.limit;
        if fits { Ok(()) } else { Err(Exceeded::Memory(ByteSize(self.0.limit))) }
    }

    /// Traps rather than refuses, because a guest's own out-of-memory message would not name the limit.
    fn grow(&mut self, current: usize, desired: usize, maximum: Option<usize>, unit: u64) -> wasmtime::Result<bool> {
        if maximum.is_some_and(|maximum| desired > maximum) {
            return Ok(false);
        }
        let more = (desired.saturating_sub(current) as u64).saturating_mul(unit);
        self.0.used.store(self.0.used.load(Relaxed).saturating_add(more), Relaxed);
        Ok(self.check().map(|()| true)?)
    }
}

impl StackShare {
    pub fn take() -> wasmtime::Result<StackShare> {
        let share = StackShare(PAYER.try_with(Memory::clone)?);
        share.0.0.stacks.fetch_add(1, Relaxed);
        Ok(share.0.check().map(|()| share)?)
    }
}

impl Drop for StackShare {
    fn drop(&mut self) {
        self.0.0.stacks.fetch_sub(1, Relaxed);
    }
}

impl wasmtime::ResourceLimiter for Memory {
    fn memory_growing(&mut self, current: usize, desired: usize, maximum: Option<usize>) -> wasmtime::Result<bool> {
        match engine::small_reservation().filter(|room| desired as u64 > *room && *room < self.0.limit) {
            Some(room) => Err(Exceeded::AddressSpace(ByteSize(room)).into()),
            None => self.grow(current, desired, maximum, 1),
        }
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
