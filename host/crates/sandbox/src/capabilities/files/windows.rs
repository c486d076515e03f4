//! Files on Windows: there are none. The walk that keeps a guest within its grants rests on how Unix names files.

#[path = "incidental.rs"]
mod incidental;

use tfwasm_contract::wit;
use tfwasm_machine::system::NOT_ON_WINDOWS;
use wasmtime::component::{Linker, Resource, Val};
use wasmtime::{Result, ensure};
use wasmtime_wasi::filesystem::Descriptor;
use wasmtime_wasi::{WasiCtxBuilder, p3};

pub(crate) use self::incidental::{Incidental, lost_files_in, lost_scratch, lost_write};
use super::{Broker, Import, P2, P3, Shared};
use crate::Guest;
use crate::limits::Exceeded;
use crate::monitor::{Denial, Monitor};
use crate::threads::identify_caller;

pub(crate) const SCRATCH: &str = "/.tfwasm/scratch";

/// As WASI preview 1 numbers them.
const ABSENT: u32 = 44;
const NOT_CAPABLE: u32 = 76;

/// The functions of `tfwasm:host/files` that can fail.
const FALLIBLE: &str = "open close read write seek resize sync read-folder duplicate lock lock-range get-status \
    set-mode set-times make-folder remove rename link symlink read-link real-folder";

pub(crate) struct Files {
    monitor: Monitor,
}

impl Broker for Files {
    const IMPORTS: &[Import] = &[
        ("wasi:filesystem/", "0.2.", |linker| link_wasi(linker, P2)),
        ("wasi:filesystem/", "0.3.", |linker| {
            p3::filesystem::add_to_linker(linker).and_then(|()| link_wasi(linker, P3))
        }),
        ("tfwasm:host/files", "0.1.", link_host),
    ];

    fn new(shared: &Shared, _: &mut WasiCtxBuilder) -> Files {
        Files { monitor: shared.monitor.clone() }
    }
}

impl Files {
    pub fn check_quota(&mut self) -> Result<(), Exceeded> {
        Ok(())
    }

    /// Runtimes probe the system's files of Unix, which a native provider would not find here either.
    fn refuse(&self, path: &str) -> u32 {
        if ["/etc/", "/usr/", "/proc/", "/sys/", "/.tfwasm/user"].iter().any(|folder| path.starts_with(folder)) {
            return ABSENT;
        }
        self.monitor.deny_and_doubt(Denial::new(path, format!("use the file {path}"), NOT_ON_WINDOWS));
        NOT_CAPABLE
    }
}

/// With no folders, a guest would take every file for absent. Go's adapter asks for them, and never uses them.
fn link_wasi(linker: &mut Linker<Guest>, version: &str) -> Result<()> {
    linker.instance(&format!("wasi:filesystem/preopens@{version}"))?.func_wrap("get-directories", |store, ()| {
        ensure!(
            store.data().brokers.files.monitor.runnable().imports_host("calls"),
            "it uses a file, and {NOT_ON_WINDOWS}"
        );
        Ok((Vec::<(Resource<Descriptor>, String)>::new(),))
    })
}

fn link_host(linker: &mut Linker<Guest>) -> Result<()> {
    let mut files = linker.instance(&wit::host_interface_name("files"))?;
    for name in FALLIBLE.split_whitespace() {
        files.func_new(name, |mut store, _, arguments, results| {
            identify_caller(&mut store);
            let byte = |value: &Val| if let Val::U8(byte) = value { Some(*byte) } else { None };
            let path = arguments.iter().find_map(|it| if let Val::List(all) = it { Some(all) } else { None });
            let path = Vec::from_iter(path.into_iter().flatten().take(4096).filter_map(byte));
            let number = store.data().brokers.files.refuse(&String::from_utf8_lossy(&path));
            results.fill(Val::Result(Err(Some(Val::U32(number).into()))));
            Ok(())
        })?;
    }
    files.func_wrap("set-umask", |_, _: (u32,)| Ok((0_u32,)))?;
    // It has been refused the file already.
    files.func_wrap("note-impossible", |_, _: (String, bool)| Ok(()))?;
    files.func_wrap("further-group", |_, _: (u32,)| Ok((-1_i64,)))?;
    // As Go has it on Windows.
    ["user", "group"].into_iter().try_for_each(|name| files.func_wrap(name, |_, ()| Ok((u32::MAX,))))
}
