//! `tfwasm:host/snapshots`: starts an instance from the memory that a recorded one had. `docs/architecture.md` has the rules.

mod recording;

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::ptr::NonNull;
use std::sync::Arc;

use tfwasm_contract::{Digest, wit};
use wasmtime::component::{Linker, WasmList};
use wasmtime::{AsContext, Result, ensure, format_err};

use crate::capabilities::variables;
use crate::log::{self, Level};
use crate::{Cache, Guest, Permit, Runnable, engine};

const INTERFACE: &str = "snapshots";
const WASM_PAGE: u64 = 1 << 16;

/// Variables that a snapshot took for absent, and that are present, lead to one that ends before them.
const MAX_ALTERNATIVES: usize = 8;
/// Go's collector lets the heap of a snapshot grow by nearly this much before it starts.
const HEADROOM: u64 = 320 << 20;

/// Its file holds the memory, and then the names, each with a NUL after it, in less than a page.
pub(crate) struct Snapshot {
    file: File,
    size: u64,
    /// The variables that the recorded instance looked for.
    absent: Vec<String>,
}

impl Snapshot {
    /// One that is right under `permit`. It is recorded now if the cache has none.
    pub async fn of(runnable: &Runnable, permit: &Arc<Permit>) -> Option<Snapshot> {
        let compiled = runnable.compiled().await.ok()?;
        // What the initialisers log would be lost.
        let is_watched = engine::is_debugging() || log::min_level().is_some();
        if is_watched || !runnable.imports_host(INTERFACE) {
            return None;
        }
        // The bridge's patches count on a look at the home to end a recording.
        let (cache, mut present) = (Cache::get().ok()?, vec!["HOME".to_owned()]);
        let memory = Some(permit.grants.memory()).filter(|memory| *memory > HEADROOM)?;
        for _ in 0..MAX_ALTERNATIVES {
            let alternative =
                Digest::of(format!("{} {memory} {present:?}", env!("CARGO_PKG_VERSION")).as_bytes()).hex();
            let key = format!("{}-{}.snapshot", runnable.source().digest.hex(), &alternative[..16]);
            if cache.find(&key).is_none() {
                make(cache, &key, recording::record(compiled.linked.component(), memory, &present)).await;
            }
            let (snapshot, count) = (Snapshot::read(File::open(cache.find(&key)?).ok()?)?, present.len());
            present.extend(snapshot.absent.iter().filter(|name| variables::value(permit, name).is_some()).cloned());
            if present.len() == count {
                return Some(snapshot).filter(|it| (1..=memory - HEADROOM).contains(&it.size));
            }
        }
        None
    }

    fn read(mut file: File) -> Option<Snapshot> {
        let length = file.metadata().ok()?.len();
        let mut names = vec![0; (length % WASM_PAGE) as usize];
        let size = length - names.len() as u64;
        file.seek(SeekFrom::Start(size)).and_then(|_| file.read_exact(&mut names)).ok()?;
        Some(Snapshot {
            file,
            size,
            absent: str::from_utf8(&names).ok()?.split_terminator('\0').map(Into::into).collect(),
        })
    }
}

/// An empty entry stands for a snapshot that cannot be had, so that no later start tries again.
async fn make(cache: &'static Cache, key: &str, record: impl Future<Output = Result<Vec<u8>>>) {
    let owned = key.to_owned();
    let lock = tokio::task::spawn_blocking(move || cache.lock(&owned)).await.ok().flatten();
    let is_writable = lock.as_ref().is_some_and(|mut file| file.write_all(b"\n").is_ok());
    if is_writable && cache.find(key).is_none() {
        let failed = |why: &_| log::host(Level::Warn, format_args!("cannot record a snapshot: {why:#}"));
        let recorded = record.await.inspect_err(failed).ok().filter(|it| cache.can_spare(it.len()));
        if !recorded.is_some_and(|recorded| cache.store(key, &recorded)) {
            cache.store(key, &[]);
        }
    }
}

/// From the start of `first` to the end of `last`. Both lie in the one memory that the import was lowered with.
fn span(store: &impl AsContext, (first, last): (WasmList<u8>, WasmList<u8>)) -> Result<NonNull<[u8]>> {
    let store = store.as_context();
    let (first, end) = (first.as_le_slice(&store), last.as_le_slice(&store).as_ptr_range().end);
    let size = end.addr().checked_sub(first.as_ptr().addr()).filter(|size| (*size as u64).is_multiple_of(WASM_PAGE));
    Ok(NonNull::slice_from_raw_parts(
        NonNull::from(first).cast(),
        size.ok_or_else(|| format_err!("its memory is not whole pages"))?,
    ))
}

/// # Safety
///
/// `memory` must lie within a guest's memory, which nothing else is using now.
#[cfg(unix)]
unsafe fn fill(memory: NonNull<[u8]>, file: &File) -> io::Result<()> {
    use rustix::mm::{MapFlags, ProtFlags, mmap};
    let (access, flags) = (ProtFlags::READ | ProtFlags::WRITE, MapFlags::PRIVATE | MapFlags::FIXED);
    // SAFETY: a guest's memory is a mapping that never moves. It stays readable and writable, and the kernel refuses a
    // start within a page. The cache's entries are never changed in place.
    Ok(unsafe { mmap(memory.as_ptr().cast(), memory.len(), access, flags, file, 0) }.map(drop)?)
}

/// # Safety
///
/// As on Unix.
#[cfg(windows)]
unsafe fn fill(mut memory: NonNull<[u8]>, mut file: &File) -> io::Result<()> {
    // SAFETY: the caller has seen to that.
    file.rewind().and_then(|()| file.read_exact(unsafe { memory.as_mut() }))
}

pub(crate) fn add_to_linker(linker: &mut Linker<Guest>) -> Result<()> {
    let mut snapshots = linker.instance(&wit::host_interface_name(INTERFACE))?;
    snapshots
        .func_wrap("how-to-start", |store, ()| Ok((store.data().snapshot.as_ref().map_or(0, |it| it.size as i64),)))?;
    snapshots.func_wrap("offer", |_, _: (WasmList<u8>, WasmList<u8>)| Ok(()))?;
    snapshots.func_wrap("restore", |mut store, ends| {
        let (memory, guest) = (span(&store, ends)?, store.data_mut());
        let Snapshot { file, size, absent } = guest.snapshot.take().ok_or_else(|| format_err!("it has no snapshot"))?;
        ensure!(memory.len() as u64 == size, "its memory has another size than its snapshot");
        // SAFETY: the place lies within one of this store's memories, and the guest is not running.
        unsafe { fill(memory, &file) }?;
        // A variable that is set and hidden is reported as after a cold start.
        absent.iter().for_each(|name| _ = guest.brokers.variables().get(name));
        Ok(())
    })
}
