//! Links `tfwasm:host/files`.

use rustix::fs::Stat;
use rustix::process::{getegid, geteuid, getgroups};
use tfwasm_contract::{text, wit};
use wasmtime::component::{ComponentType, Lift, Linker, Lower, WasmList, flags};
use wasmtime::{Result, StoreContextMut};

use super::Files;
use super::failure::Failure;
use super::locks::{LockKind, RangeLock};
use super::modes::bits_of;
use crate::Guest;
use crate::monitor::{Denial, SOME_CALL};
use crate::threads::identify_caller;

const MAX_WRITE_BYTES: usize = 1 << 20;
/// One more than any path may have, so that a longer one is refused without being copied whole.
const MAX_PATH_COPY: usize = 4097;

type Bytes = WasmList<u8>;

flags! {
    OpenFlags {
        #[component(name = "read")] const READ;
        #[component(name = "write")] const WRITE;
        #[component(name = "append")] const APPEND;
        #[component(name = "create")] const CREATE;
        #[component(name = "exclusive")] const EXCLUSIVE;
        #[component(name = "truncate")] const TRUNCATE;
        #[component(name = "directory")] const DIRECTORY;
        #[component(name = "no-follow")] const NO_FOLLOW;
        #[component(name = "sync")] const SYNC;
    }
}

#[derive(Clone, Copy, ComponentType, Lift)]
#[component(enum)]
#[repr(u8)]
#[allow(dead_code, reason = "only lifting makes one")]
pub(super) enum Whence {
    #[component(name = "start")]
    Start,
    #[component(name = "current")]
    Current,
    #[component(name = "end")]
    End,
}

#[derive(ComponentType, Lower)]
#[component(record)]
pub(super) struct Entry {
    pub inode: u64,
    pub name: Vec<u8>,
    pub mode: u32,
}

#[derive(ComponentType, Lower)]
#[component(record)]
struct Status {
    device: u64,
    inode: u64,
    links: u64,
    size: u64,
    accessed: i64,
    modified: i64,
    changed: i64,
    special: u64,
    #[component(name = "block-size")]
    block_size: u64,
    blocks: u64,
    mode: u32,
    user: u32,
    group: u32,
}

impl From<Stat> for Status {
    #[allow(clippy::unnecessary_cast, reason = "the widths differ between systems")]
    fn from(stat: Stat) -> Status {
        let time = |seconds: i64, nanoseconds: i64| seconds.saturating_mul(1_000_000_000).saturating_add(nanoseconds);
        Status {
            device: stat.st_dev as u64,
            inode: stat.st_ino as u64,
            links: stat.st_nlink as u64,
            size: stat.st_size as u64,
            accessed: time(stat.st_atime as i64, stat.st_atime_nsec as i64),
            modified: time(stat.st_mtime as i64, stat.st_mtime_nsec as i64),
            changed: time(stat.st_ctime as i64, stat.st_ctime_nsec as i64),
            special: stat.st_rdev as u64,
            block_size: stat.st_blksize as u64,
            blocks: stat.st_blocks as u64,
            mode: bits_of(stat.st_mode),
            user: stat.st_uid,
            group: stat.st_gid,
        }
    }
}

pub(super) fn link(linker: &mut Linker<Guest>) -> Result<()> {
    let mut files = linker.instance(&wit::host_interface_name("files"))?;
    /// `[paths]` are copied out of the guest's memory before the call.
    macro_rules! define {
        ($($name:literal ($($arg:ident: $type:ty),*) [$($path:ident),*] |$files:ident| $call:expr;)*) => {$(
            files.func_wrap($name, |mut store, ($($arg,)*): ($($type,)*)| {
                $(let $path = &copy(&store, &$path, MAX_PATH_COPY);)*
                let $files = broker(&mut store);
                Ok(($call.map_err(Failure::number),))
            })?;
        )*};
    }
    define! {
        "close" (file: u32) [] |files| files.close(file);
        "seek" (file: u32, offset: i64, whence: Whence) [] |files| files.seek(file, offset, whence);
        "resize" (file: u32, size: u64) [] |files| files.resize(file, size);
        "sync" (file: u32) [] |files| files.sync(file);
        "read-folder" (folder: u32, count: u32) [] |files| files.read_folder(folder, count);
        "duplicate" (file: u32) [] |files| files.duplicate(file);
        "lock" (file: u32, kind: LockKind) [] |files| files.lock(file, kind);
        "lock-range" (file: u32, wanted: RangeLock, only_asks: bool) [] |files| files.lock_range(file, wanted, only_asks);
        "get-status" (at: u32, path: Bytes, follow: bool) [path] |files| files.get_status(at, path, follow).map(Status::from);
        "set-mode" (at: u32, path: Bytes, mode: u32) [path] |files| files.set_mode(at, path, mode);
        "set-times" (at: u32, path: Bytes, accessed: i64, modified: i64, follow: bool) [path]
            |files| files.set_times(at, path, accessed, modified, follow);
        "make-folder" (at: u32, path: Bytes, mode: u32) [path] |files| files.make_folder(at, path, mode);
        "remove" (at: u32, path: Bytes, is_folder: bool) [path] |files| files.remove(at, path, is_folder);
        "rename" (at: u32, path: Bytes, to_at: u32, to: Bytes) [path, to] |files| files.rename(at, path, to_at, to);
        "link" (at: u32, path: Bytes, to_at: u32, to: Bytes) [path, to] |files| files.link(at, path, to_at, to);
        "symlink" (target: Bytes, at: u32, path: Bytes) [target, path] |files| files.symlink(target, at, path);
        "read-link" (at: u32, path: Bytes) [path] |files| files.read_link(at, path);
        "real-folder" (at: u32, path: Bytes) [path] |files| files.real_folder(at, path);
    }
    files.func_wrap_async("open", |mut store, (at, path, how, mode): (u32, Bytes, OpenFlags, u32)| {
        let path = copy(&store, &path, MAX_PATH_COPY);
        Box::new(async move { Ok((broker(&mut store).open(at, &path, how, mode).await.map_err(Failure::number),)) })
    })?;
    files.func_wrap_async("read", |mut store, (file, length, offset): (u32, u32, i64)| {
        Box::new(async move { Ok((broker(&mut store).read(file, length, offset).await.map_err(Failure::number),)) })
    })?;
    files.func_wrap_async("write", |mut store, (file, bytes, offset): (u32, Bytes, i64)| {
        let bytes = copy(&store, &bytes, MAX_WRITE_BYTES);
        Box::new(async move { Ok((broker(&mut store).write(file, bytes, offset).await.map_err(Failure::number),)) })
    })?;
    files.func_wrap("set-umask", |mut store, (mask,): (u32,)| Ok((broker(&mut store).umask.replace(mask),)))?;
    files.func_wrap("note-impossible", |mut store, (call, is_change): (String, bool)| {
        let (call, reason) = (text::clip(&call, 32), "no grant allows that, and the provider was given an error");
        let monitor = &broker(&mut store).monitor;
        let blamed = if is_change { monitor.acting_for() } else { SOME_CALL };
        monitor.deny_to(blamed, Denial::new(&call, format!("call {call}"), reason));
        Ok(())
    })?;
    files.func_wrap("further-group", |_, (index,): (u32,)| {
        Ok((getgroups()?.get(index as usize).map_or(-1, |group| i64::from(group.as_raw())),))
    })?;
    files.func_wrap("user", |_, ()| Ok((geteuid().as_raw(),)))?;
    files.func_wrap("group", |_, ()| Ok((getegid().as_raw(),)))
}

fn broker<'a>(store: &'a mut StoreContextMut<Guest>) -> &'a mut Files {
    identify_caller(&mut *store);
    &mut store.data_mut().brokers.files
}

fn copy(store: &StoreContextMut<Guest>, bytes: &Bytes, limit: usize) -> Vec<u8> {
    bytes.as_le_slice(store)[..bytes.len().min(limit)].to_vec()
}
