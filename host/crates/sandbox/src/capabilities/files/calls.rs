//! Puts routing in front of each WASI function that takes a path.

use wasmtime::StoreContextMut;
use wasmtime::component::{Accessor, Linker, Resource};
use wasmtime_wasi::filesystem::{Descriptor, WasiFilesystem, WasiFilesystemView};
use wasmtime_wasi::{p2, p3};

use super::routing::{Intent, Refused};
use crate::Guest;
use crate::capabilities::{Brokers, P2, P3, lower};

type Fd = Resource<Descriptor>;

/// The functions are the same in both versions of WASI. `$define` wraps one in that version's calling convention.
macro_rules! path_functions {
    ($define:ident) => {
        let follows = |flags: PathFlags| flags.contains(PathFlags::SYMLINK_FOLLOW);
        $define!("stat-at", stat_at(fd: Fd, flags: PathFlags, path: String), |files, table| {
            files.route(table, (&mut fd, &mut path), Intent::Inspect, follows(flags))
        });
        $define!("metadata-hash-at", metadata_hash_at(fd: Fd, flags: PathFlags, path: String), |files, table| {
            files.route(table, (&mut fd, &mut path), Intent::Inspect, follows(flags))
        });
        $define!("readlink-at", readlink_at(fd: Fd, path: String), |files, table| {
            files.route(table, (&mut fd, &mut path), Intent::Inspect, false)
        });
        $define!("open-at", open_at(
            fd: Fd, flags: PathFlags, path: String, how: OpenFlags, mode: DescriptorFlags
        ), |files, table| {
            let alters = how.intersects(OpenFlags::CREATE | OpenFlags::TRUNCATE);
            let writes = alters || mode.contains(DescriptorFlags::WRITE);
            files.admit_open()?;
            files.route(table, (&mut fd, &mut path), if writes { Intent::Write } else { Intent::Read }, follows(flags))
        });
        $define!("create-directory-at", create_directory_at(fd: Fd, path: String), |files, table| {
            files.route(table, (&mut fd, &mut path), Intent::MakeDirectory, false)
        });
        $define!("remove-directory-at", remove_directory_at(fd: Fd, path: String), |files, table| {
            files.route(table, (&mut fd, &mut path), Intent::Write, false)
        });
        $define!("unlink-file-at", unlink_file_at(fd: Fd, path: String), |files, table| {
            files.route(table, (&mut fd, &mut path), Intent::Write, false)
        });
        $define!("set-times-at", set_times_at(
            fd: Fd, flags: PathFlags, path: String, accessed: NewTimestamp, modified: NewTimestamp
        ), |files, table| {
            files.route(table, (&mut fd, &mut path), Intent::Write, follows(flags))
        });
        $define!("symlink-at", symlink_at(fd: Fd, target: String, path: String), |files, table| {
            files.route(table, (&mut fd, &mut path), Intent::Write, false)?;
            files.admit_link_target(&target)
        });
        $define!("rename-at", rename_at(fd: Fd, path: String, new_fd: Fd, new_path: String), |files, table| {
            files.route(table, (&mut fd, &mut path), Intent::Write, false)?;
            files.route(table, (&mut new_fd, &mut new_path), Intent::Write, false)
        });
        // A hard link is a way to write the file that it links to.
        $define!("link-at", link_at(
            fd: Fd, flags: PathFlags, path: String, new_fd: Fd, new_path: String
        ), |files, table| {
            files.route(table, (&mut fd, &mut path), Intent::Write, false)?;
            files.route(table, (&mut new_fd, &mut new_path), Intent::Write, false)
        });
    };
}

/// Runs one function's checks, and gives its arguments as rewritten, or the code for the guest.
macro_rules! checked {
    ($guest:expr, ($($arg:ident),*), |$files:ident, $table:ident| $check:block) => {{
        let Guest { brokers: Brokers { files: $files, .. }, table: $table, .. } = $guest;
        let mut check = || -> Result<(), Refused> { $check };
        check().map(|()| ($($arg,)*)).map_err(|refused| match refused {
            Refused::NoEntry => ErrorCode::NoEntry,
            Refused::NotPermitted => ErrorCode::NotPermitted,
            Refused::Exists => ErrorCode::Exist,
            Refused::NameTooLong => ErrorCode::NameTooLong,
            Refused::TooManyOpen => ErrorCode::Quota,
            Refused::Io(error) => ErrorCode::from(&error),
        })
    }};
}

#[allow(unused_mut, reason = "only the arguments that hold a path are rewritten")]
pub(super) fn link_p2(linker: &mut Linker<Guest>) -> wasmtime::Result<()> {
    use p2::bindings::filesystem::types::{
        DescriptorFlags, ErrorCode, HostDescriptor, NewTimestamp, OpenFlags, PathFlags,
    };

    link_preopens(linker, P2)?;
    let mut types = linker.instance(&format!("wasi:filesystem/types@{P2}"))?;
    macro_rules! define {
        ($name:literal, $method:ident($($arg:ident: $type:ty),*), |$files:ident, $table:ident| $check:block) => {
            let name = concat!("[method]descriptor.", $name);
            types.func_wrap_async(name, move |mut store, ($(mut $arg,)*): ($($type,)*)| {
                Box::new(async move {
                    match checked!(store.data_mut(), ($($arg),*), |$files, $table| $check) {
                        Ok(($($arg,)*)) => lower(store.data_mut().filesystem().$method($($arg),*).await),
                        Err(code) => Ok((Err(code),)),
                    }
                })
            })?;
        };
    }
    path_functions!(define);
    types.func_wrap_async("[method]descriptor.read-directory", |mut store, (fd,): (Fd,)| {
        Box::new(async move {
            let Guest { brokers, table, .. } = store.data_mut();
            let Some(size) = brokers.files.listings.admit(table, &fd) else {
                return Ok((Err(ErrorCode::InsufficientMemory),));
            };
            let listing = store.data_mut().filesystem().read_directory(fd).await;
            lower(listing.inspect(|listing| store.data_mut().brokers.files.listings.opened(listing, size)))
        })
    })
}

#[allow(unused_mut, reason = "only the arguments that hold a path are rewritten")]
pub(super) fn link_p3(linker: &mut Linker<Guest>) -> wasmtime::Result<()> {
    use p3::bindings::filesystem::types::{
        DescriptorFlags, ErrorCode, HostDescriptorWithStore, NewTimestamp, OpenFlags, PathFlags,
    };

    p3::filesystem::add_to_linker(linker)?;
    link_preopens(linker, P3)?;
    let mut types = linker.instance(&format!("wasi:filesystem/types@{P3}"))?;
    macro_rules! define {
        ($name:literal, $method:ident($($arg:ident: $type:ty),*), |$files:ident, $table:ident| $check:block) => {
            let name = concat!("[method]descriptor.", $name);
            types.func_wrap_concurrent(name, move |store: &Accessor<Guest>, ($(mut $arg,)*): ($($type,)*)| {
                Box::pin(async move {
                    match store.with(|mut store| checked!(store.data_mut(), ($($arg),*), |$files, $table| $check)) {
                        Ok(($($arg,)*)) => {
                            let store = store.with_getter::<WasiFilesystem>(Guest::filesystem);
                            lower(WasiFilesystem::$method(&store, $($arg),*).await)
                        }
                        Err(code) => Ok((Err(code),)),
                    }
                })
            })?;
        };
    }
    path_functions!(define);
    Ok(())
}

fn link_preopens(linker: &mut Linker<Guest>, version: &str) -> wasmtime::Result<()> {
    let mut preopens = linker.instance(&format!("wasi:filesystem/preopens@{version}"))?;
    preopens.func_wrap("get-directories", |mut store: StoreContextMut<Guest>, (): ()| {
        let Guest { brokers, table, .. } = store.data_mut();
        Ok((brokers.files.preopens(table)?,))
    })
}
