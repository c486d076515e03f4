//! Instantiates a component that can learn nothing of the machine, and keeps the last memory that it offers.

use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use tfwasm_contract::wit;
use wasmtime::component::{Component, Linker, WasmList};
use wasmtime::{Result, Store, UpdateDeadline, bail, ensure};

use super::{INTERFACE, WASM_PAGE, span};
use crate::capabilities::P2;
use crate::{abi, engine, limits};

/// A start that takes longer is kept only as far as it got.
const PATIENCE: Duration = Duration::from_secs(20);
/// Runs differ, since maps have random orders. One may end before the offer that another reached.
const MAX_ATTEMPTS: usize = 3;
const MAX_SEED_BYTES: u64 = 64;

struct Recording {
    /// A look at one of these variables ends it. All others are absent.
    present: Vec<String>,
    memory: limits::Memory,
    started: Instant,
    absent: BTreeSet<String>,
    offers: usize,
    /// The number of the offer to keep.
    wanted: Option<usize>,
    kept: Vec<u8>,
}

/// The contents of a snapshot's file, which are none if the component offers nothing.
pub(super) async fn record(component: &Component, memory: u64, present: &[String]) -> Result<Vec<u8>> {
    // Only its end shows which offer is the last, and copying each would take longer than a second run.
    let mut last = run(component, memory, present, None).await?;
    for _ in 0..MAX_ATTEMPTS {
        if last.offers > 0 && last.kept.is_empty() {
            last = run(component, memory, present, Some(last.offers)).await?;
        }
    }
    Ok(last.kept)
}

async fn run(component: &Component, memory: u64, present: &[String], wanted: Option<usize>) -> Result<Recording> {
    let (memory, started) = (limits::Memory::new(memory), Instant::now());
    let (present, absent, kept) = (present.to_vec(), BTreeSet::new(), Vec::new());
    let recording = Recording { present, memory: memory.clone(), started, absent, offers: 0, wanted, kept };
    let mut store: Store<_> = engine::new_store(recording, |recording| &mut recording.memory)?;
    store.epoch_deadline_callback(move |_| {
        ensure!(started.elapsed() < PATIENCE, "it took too long");
        Ok(UpdateDeadline::YieldCustom(1, Box::pin(tokio::task::yield_now())))
    });
    // An error is how most recordings end. One that is the component's fault will show in a cold start.
    _ = memory.pay_for_stacks(linker(component)?.instantiate_async(&mut store, component)).await;
    Ok(store.into_data())
}

fn linker(component: &Component) -> Result<Linker<Recording>> {
    let mut linker = Linker::<Recording>::new(component.engine());
    let mut snapshots = linker.instance(&wit::host_interface_name(INTERFACE))?;
    snapshots.func_wrap("how-to-start", |_, ()| Ok((-1_i64,)))?;
    snapshots.func_wrap("offer", |mut store, ends| {
        let (memory, recording) = (span(&store, ends)?, store.data_mut());
        recording.offers += 1;
        if recording.wanted != Some(recording.offers) {
            return Ok(());
        }
        let names: Vec<u8> = recording.absent.iter().flat_map(|name| name.bytes().chain([0])).collect();
        // SAFETY: the place lies within one of this store's memories, and the guest is not running.
        recording.kept = [unsafe { memory.as_ref() }, &names].concat();
        bail!("it is recorded")
    })?;
    linker.instance(&wit::host_interface_name("variables"))?.func_wrap("get", |mut store, (name,): (Vec<u8>,)| {
        let (name, Recording { present, absent, .. }) = (String::from_utf8(name)?, store.data_mut());
        ensure!(!name.contains(['=', '\0']) && !present.contains(&name), "{name} is present");
        let taken: usize = absent.iter().chain([&name]).map(|name| name.len() + 1).sum();
        ensure!((taken as u64) < WASM_PAGE, "it looks for too many variables");
        absent.insert(name);
        Ok((None::<Vec<u8>>,))
    })?;
    linker.instance(&wit::host_interface_name("calls"))?.func_wrap("switch-to", |_, _: (u32, WasmList<u8>)| Ok(()))?;
    linker.instance(&wit::interface_name("logging"))?.func_wrap("min-level", |_, ()| Ok((None::<abi::Level>,)))?;

    // The linker would not match these to another patch version once it has stood in for that one.
    let imports = component.component_type();
    let wasi = |name: &str| {
        let mut names = imports.imports(component.engine()).map(|(name, _)| name);
        names.find(|it| it.starts_with(&format!("wasi:{name}@0.2."))).map_or(format!("wasi:{name}@{P2}"), Into::into)
    };
    let mut clock = linker.instance(&wasi("clocks/monotonic-clock"))?;
    clock.func_wrap("now", |store, ()| Ok((store.data().started.elapsed().as_nanos() as u64,)))?;
    linker.instance(&wasi("random/random"))?.func_wrap("get-random-bytes", |store, (count,): (u64,)| {
        ensure!(store.data().offers == 0 && count <= MAX_SEED_BYTES, "it wants random bytes");
        let mut seed = vec![0; count as usize];
        getrandom::fill(&mut seed)?;
        Ok((seed,))
    })?;
    linker.allow_shadowing(true).define_unknown_imports_as_traps(component)?;
    Ok(linker)
}
