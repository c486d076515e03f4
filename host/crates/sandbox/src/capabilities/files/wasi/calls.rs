//! Puts a check in front of each WASI function that takes a path or changes an open file.

use rustix::io::Errno;
use wasmtime::StoreContextMut;
use wasmtime::component::{Access, Accessor, Linker, StreamReader};
use wasmtime_wasi::filesystem::{WasiFilesystem, WasiFilesystemView};
use wasmtime_wasi::{p2, p3};

use super::Fd;
use crate::Guest;
use crate::capabilities::files::failure::{Failure, Outcome};
use crate::capabilities::files::reach::Intent::{self, Change, Create, Inspect, MakeFolder, Write};
use crate::capabilities::files::walk::Last;
use crate::capabilities::stoppable::make_stoppable;
use crate::capabilities::{Brokers, P2, P3, lower};
use crate::threads::identify_caller;

/// The functions are the same in both versions of WASI. `$define` wraps one in that version's calling convention,
/// and `$at_once` does so for one that wasmtime has no part in.
macro_rules! path_functions {
    ($define:ident, $at_once:ident) => {
        // The walk follows links, and wasmtime must not.
        let last = |flags: &mut PathFlags| {
            Last::following(std::mem::replace(flags, PathFlags::empty()).contains(PathFlags::SYMLINK_FOLLOW))
        };
        $define!("stat-at", stat_at(fd: Fd, flags: PathFlags, path: String), |files, table| {
            files.route(table, (&mut fd, &mut path), Inspect, last(&mut flags))
        });
        $define!("metadata-hash-at", metadata_hash_at(fd: Fd, flags: PathFlags, path: String), |files, table| {
            files.route(table, (&mut fd, &mut path), Inspect, last(&mut flags))
        });
        $define!("readlink-at", readlink_at(fd: Fd, path: String), |files, table| {
            files.route(table, (&mut fd, &mut path), Inspect, Last::Kept)
        });
        $define!("open-at", open_at(
            fd: Fd, flags: PathFlags, path: String, how: OpenFlags, mode: DescriptorFlags
        ), |files, table| {
            let writes = how.intersects(OpenFlags::CREATE | OpenFlags::TRUNCATE) || mode.contains(DescriptorFlags::WRITE);
            let intent = Intent::to_open(writes, how.contains(OpenFlags::CREATE | OpenFlags::EXCLUSIVE));
            let last = Some(last(&mut flags)).filter(|_| intent != Create).unwrap_or(Last::Name);
            files.admit_open()?;
            let place = files.route(table, (&mut fd, &mut path), intent, last)?;
            if files.prepare_open(&place, intent, how.contains(OpenFlags::CREATE))? {
                how &= !OpenFlags::EXCLUSIVE;
            }
            Ok(place)
        }, note_opened);
        $define!("create-directory-at", create_directory_at(fd: Fd, path: String), |files, table| {
            let place = files.route(table, (&mut fd, &mut path), MakeFolder, Last::Name)?;
            // wasmtime would call `..` an escape.
            if place.status.is_some() {
                return Err(Errno::EXIST.into());
            }
            files.warn_of_lost_mode(&place);
            Ok(place)
        });
        $define!("remove-directory-at", remove_directory_at(fd: Fd, path: String), |files, table| {
            files.route(table, (&mut fd, &mut path), Change, Last::Name)
        });
        $define!("unlink-file-at", unlink_file_at(fd: Fd, path: String), |files, table| {
            files.route(table, (&mut fd, &mut path), Change, Last::Name)
        });
        $define!("set-times-at", set_times_at(
            fd: Fd, flags: PathFlags, path: String, accessed: NewTimestamp, modified: NewTimestamp
        ), |files, table| {
            files.route(table, (&mut fd, &mut path), Change, last(&mut flags))
        });
        $define!("set-size", set_size(fd: Fd, size: u64), |files, table| { files.seal_if_stopped(table, &fd); Ok(()) });
        $define!("set-times", set_times(fd: Fd, accessed: NewTimestamp, modified: NewTimestamp), |files, table| {
            files.seal_if_stopped(table, &fd); Ok(())
        });
        // wasmtime would do these later, on another thread, and a link's check does not survive a move.
        $at_once!("symlink-at", (fd: Fd, target: String, path: String), |files, table| {
            let place = files.find(table, &fd, &path, Create, Last::Name)?;
            files.make_link(place, target.as_ref())
        });
        $at_once!("rename-at", (fd: Fd, path: String, new_fd: Fd, new_path: String), |files, table| {
            let from = files.find(table, &fd, &path, Change, Last::Name);
            let to = files.find(table, &new_fd, &new_path, Write, Last::Name);
            files.move_place(from?, to?)
        });
        $at_once!("link-at", (fd: Fd, flags: PathFlags, path: String, new_fd: Fd, new_path: String), |files, table| {
            let from = files.find(table, &fd, &path, Change, last(&mut flags))?;
            let to = files.find(table, &new_fd, &new_path, Create, Last::Name)?;
            files.link_place(from, to)
        });
    };
}

/// Runs one function's checks, and gives the place and the arguments as rewritten, or the code for the guest.
macro_rules! checked {
    ($store:expr, ($($arg:ident),*), |$files:ident, $table:ident| $check:block) => {{
        identify_caller(&mut $store);
        let Guest { brokers: Brokers { files: $files, .. }, table: $table, .. } = $store.data_mut();
        let mut check = || -> Outcome<_> { $check };
        check().map(|place| (place, $($arg,)*)).map_err(|failure| match failure {
            Failure::Refused => ErrorCode::NotPermitted,
            Failure::System(Errno::MFILE) => ErrorCode::Quota,
            Failure::System(errno) => ErrorCode::from(&std::io::Error::from(errno)),
        })
    }};
}

/// Shows the broker's method `$after`, if there is one, what a function returned.
macro_rules! afterwards {
    ($store:expr, $result:ident, $place:ident $(, $after:ident)?) => {
        $(if let Ok(value) = &$result {
            let Guest { brokers, table, .. } = $store.data_mut();
            brokers.files.$after(table, value, $place);
        })?
    };
}

#[allow(unused_mut, reason = "only the arguments that hold a path are rewritten")]
pub fn link_p2(linker: &mut Linker<Guest>) -> wasmtime::Result<()> {
    use p2::bindings::filesystem::types::{
        DescriptorFlags, ErrorCode, HostDescriptor, NewTimestamp, OpenFlags, PathFlags,
    };

    link_preopens(linker, P2)?;
    let mut types = linker.instance(&format!("wasi:filesystem/types@{P2}"))?;
    macro_rules! define {
        ($name:literal, $method:ident($($arg:ident: $type:ty),*), |$files:ident, $table:ident| $check:block $(, $after:ident)?) => {
            let name = concat!("[method]descriptor.", $name);
            types.func_wrap_async(name, move |mut store, ($(mut $arg,)*): ($($type,)*)| {
                Box::new(async move {
                    match checked!(store, ($($arg),*), |$files, $table| $check) {
                        Ok((_place, $($arg,)*)) => {
                            let result = store.data_mut().filesystem().$method($($arg),*).await;
                            afterwards!(store, result, _place $(, $after)?);
                            lower(result)
                        }
                        Err(code) => Ok((Err(code),)),
                    }
                })
            })?;
        };
    }
    macro_rules! at_once {
        ($name:literal, ($($arg:ident: $type:ty),*), |$files:ident, $table:ident| $body:block) => {
            types.func_wrap(concat!("[method]descriptor.", $name), move |mut store, ($(mut $arg,)*): ($($type,)*)| {
                Ok((checked!(store, (), |$files, $table| $body).map(drop),))
            })?;
        };
    }
    path_functions!(define, at_once);
    define!("write", write(fd: Fd, bytes: Vec<u8>, offset: u64), |files, table| { files.seal_if_stopped(table, &fd); Ok(()) });
    macro_rules! streaming {
        ($name:literal, $method:ident($($arg:ident: $type:ty),*)) => {
            types.func_wrap(concat!("[method]descriptor.", $name), |mut store, (fd, $($arg,)*): (Fd, $($type,)*)| {
                let guest = store.data_mut();
                let is_stopped = guest.brokers.files.wasi.stop_check(&guest.table, &fd);
                let stream = guest.filesystem().$method(fd, $($arg),*);
                lower(stream.inspect(|stream| make_stoppable(guest, stream, is_stopped)))
            })?;
        };
    }
    streaming!("write-via-stream", write_via_stream(offset: u64));
    streaming!("append-via-stream", append_via_stream());
    types.func_wrap_async("[method]descriptor.read-directory", |mut store, (fd,): (Fd,)| {
        Box::new(async move {
            let Guest { brokers, table, .. } = store.data_mut();
            let Some(size) = brokers.files.wasi.listings.admit(table, &fd) else {
                return Ok((Err(ErrorCode::InsufficientMemory),));
            };
            let listing = store.data_mut().filesystem().read_directory(fd).await;
            lower(listing.inspect(|listing| store.data_mut().brokers.files.wasi.listings.opened(listing, size)))
        })
    })
}

#[allow(unused_mut, reason = "only the arguments that hold a path are rewritten")]
pub fn link_p3(linker: &mut Linker<Guest>) -> wasmtime::Result<()> {
    use p3::bindings::filesystem::types::{
        DescriptorFlags, ErrorCode, HostDescriptorWithStore, NewTimestamp, OpenFlags, PathFlags,
    };

    p3::filesystem::add_to_linker(linker)?;
    link_preopens(linker, P3)?;
    let mut types = linker.instance(&format!("wasi:filesystem/types@{P3}"))?;
    macro_rules! define {
        ($name:literal, $method:ident($($arg:ident: $type:ty),*), |$files:ident, $table:ident| $check:block $(, $after:ident)?) => {
            let name = concat!("[method]descriptor.", $name);
            types.func_wrap_concurrent(name, move |store: &Accessor<Guest>, ($(mut $arg,)*): ($($type,)*)| {
                Box::pin(async move {
                    match store.with(|mut store| checked!(store, ($($arg),*), |$files, $table| $check)) {
                        Ok((_place, $($arg,)*)) => {
                            let filesystem = store.with_getter::<WasiFilesystem>(Guest::filesystem);
                            let result = WasiFilesystem::$method(&filesystem, $($arg),*).await;
                            store.with(|mut _store| { afterwards!(_store, result, _place $(, $after)?); });
                            lower(result)
                        }
                        Err(code) => Ok((Err(code),)),
                    }
                })
            })?;
        };
    }
    macro_rules! at_once {
        ($name:literal, ($($arg:ident: $type:ty),*), |$files:ident, $table:ident| $body:block) => {
            let name = concat!("[method]descriptor.", $name);
            types.func_wrap_concurrent(name, move |store: &Accessor<Guest>, ($(mut $arg,)*): ($($type,)*)| {
                Box::pin(async move { Ok((store.with(|mut store| checked!(store, (), |$files, $table| $body)).map(drop),)) })
            })?;
        };
    }
    path_functions!(define, at_once);
    macro_rules! streaming {
        ($name:literal, $method:ident($($arg:ident: $type:ty),*)) => {
            let name = concat!("[method]descriptor.", $name);
            types.func_wrap(name, |mut store, (fd, $($arg,)*): (Fd, $($type,)*)| {
                identify_caller(&mut store);
                let Guest { brokers, table, .. } = store.data_mut();
                brokers.files.seal_if_stopped(table, &fd);
                Ok((WasiFilesystem::$method(Access::<_, WasiFilesystem>::new(store, Guest::filesystem), fd, $($arg),*)?,))
            })?;
        };
    }
    streaming!("write-via-stream", write_via_stream(bytes: StreamReader<u8>, offset: u64));
    streaming!("append-via-stream", append_via_stream(bytes: StreamReader<u8>));
    Ok(())
}

fn link_preopens(linker: &mut Linker<Guest>, version: &str) -> wasmtime::Result<()> {
    let mut preopens = linker.instance(&format!("wasi:filesystem/preopens@{version}"))?;
    preopens.func_wrap("get-directories", |mut store: StoreContextMut<Guest>, (): ()| {
        let Guest { brokers, table, .. } = store.data_mut();
        Ok((brokers.files.preopens(table)?,))
    })
}
