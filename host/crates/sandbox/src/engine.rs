//! The process's one wasmtime engine.

use std::hash::{Hash, Hasher};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{LazyLock, Once};
use std::time::Duration;

use anyhow::{Result, anyhow};
use tfwasm_contract::MAX_MESSAGE;
use wasmtime::{Config, Engine, OptLevel, Store, WasmBacktraceDetails};

use crate::limits;
use crate::ulimits::Ulimit;

/// How long a guest may compute before other work on its thread gets a turn.
const TICK: Duration = Duration::from_millis(10);

/// As much as a native main thread gets. Only the pages that are touched cost anything.
pub(super) const WASM_STACK: usize = 8 << 20;
const HOST_STACK: usize = 1 << 20;

static DEBUGGING: AtomicBool = AtomicBool::new(false);

static ENGINE: LazyLock<Result<Engine, String>> = LazyLock::new(|| {
    let mut config = Config::new();
    config
        .wasm_component_model_async(true)
        // For the big numbers of Go components.
        .wasm_wide_arithmetic(true)
        .epoch_interruption(true)
        // A guest's alarm points into its memory.
        .memory_may_move(false)
        .max_wasm_stack(WASM_STACK)
        .async_stack_size(WASM_STACK + HOST_STACK)
        .wasm_backtrace_details(WasmBacktraceDetails::Disable);
    // Windows makes the stacks of its fibers itself.
    #[cfg(unix)]
    config.with_host_stack(std::sync::Arc::new(crate::stacks::Stacks));
    if let Some(room) = small_reservation() {
        // The code then checks each address itself.
        config.memory_reservation(room).memory_guard_size(1 << 16);
    }
    if DEBUGGING.load(Ordering::Relaxed) {
        config
            .debug_info(true)
            .cranelift_opt_level(OptLevel::None)
            .wasm_backtrace_details(WasmBacktraceDetails::Enable);
    } else {
        // Only native debuggers and profilers read these. One slows every start, and the other adds to every compile.
        config.native_unwind_info(cfg!(windows)).generate_address_map(false);
    }
    Engine::new(&config).map_err(|error| format!("{error:#}"))
});

/// The addresses that each memory gets, if `ulimit -v` has no room for the usual 4 GiB of several.
pub(super) fn small_reservation() -> Option<u64> {
    static ROOM: LazyLock<Option<u64>> = LazyLock::new(|| {
        let space = Ulimit::Addresses.get().filter(|space| *space < 64 << 30)?;
        Some((space / 4).clamp(1 << 24, 1 << 31) >> 24 << 24)
    });
    *ROOM
}

/// Compiles guests unoptimised and shows their DWARF to a native debugger. Call it before any component is loaded.
pub fn enable_debugging() {
    DEBUGGING.store(true, Ordering::Relaxed);
}

pub fn is_debugging() -> bool {
    DEBUGGING.load(Ordering::Relaxed)
}

pub(super) fn get() -> Result<&'static Engine> {
    ENGINE.as_ref().map_err(|why| anyhow!("WebAssembly cannot run on this machine: {why}"))
}

/// With the limits that every guest has. Its caller says what happens at each interruption.
pub(super) fn new_store<T>(data: T, memory: fn(&mut T) -> &mut limits::Memory) -> wasmtime::Result<Store<T>> {
    let engine = get().map_err(wasmtime::Error::from_anyhow)?;
    start_ticking(engine);
    let mut store = Store::new(engine, data);
    store.limiter(move |data| memory(data));
    store.set_hostcall_fuel(MAX_MESSAGE.as_u64() as usize);
    if let Some(tasks) = store.concurrent_resource_table() {
        tasks.set_max_capacity(limits::MAX_TASKS);
    }
    store.set_epoch_deadline(1);
    Ok(store)
}

/// Starts the clock that interrupts running guests.
fn start_ticking(engine: &'static Engine) {
    static TICKER: Once = Once::new();
    TICKER.call_once(|| {
        std::thread::spawn(move || {
            loop {
                std::thread::sleep(TICK);
                engine.increment_epoch();
            }
        });
    });
}

/// Differs between engines whose compiled code cannot be exchanged.
pub(super) fn fingerprint(engine: &Engine) -> u64 {
    let mut hasher = std::hash::DefaultHasher::new();
    engine.precompile_compatibility_hash().hash(&mut hasher);
    hasher.finish()
}
