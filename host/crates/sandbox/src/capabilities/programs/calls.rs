//! Links `tfwasm:host/programs`.

use std::io;
use std::sync::Arc;

use tfwasm_contract::wit;
use wasmtime::component::{Accessor, ComponentType, Lift, Linker};
use wasmtime::{Result, StoreContextMut};

use super::child::Child;
use super::gate;
use crate::capabilities::records;
use crate::threads::identify_caller;
use crate::{Guest, limits};

const KINDS: [(i32, &str); 4] = [
    (libc::ENOENT, "not-found"),
    (libc::EACCES, "not-executable"),
    (libc::ENOEXEC, "bad-format"),
    (libc::EMFILE, "too-many"),
];

records! {
    Lower Failure { kind "kind": String, detail "detail": String }
    Lift Command {
        program "program": Vec<u8>, arguments "arguments": Vec<Vec<u8>>, folder "folder": Vec<u8>,
        variables "variables": Vec<Vec<u8>>, has_input "has-input": bool, joins_output "joins-output": bool,
        group "group": Group
    }
}

#[derive(Clone, Copy, ComponentType, Lift)]
#[component(enum)]
#[repr(u8)]
#[allow(dead_code, reason = "only lifting makes one")]
pub(super) enum Output {
    #[component(name = "standard")]
    Standard,
    #[component(name = "error")]
    Error,
}

#[derive(Clone, Copy, PartialEq, ComponentType, Lift, serde::Serialize, serde::Deserialize)]
#[component(enum)]
#[repr(u8)]
pub(super) enum Group {
    #[component(name = "shared")]
    Shared,
    #[component(name = "new")]
    New,
    #[component(name = "session")]
    Session,
}

impl Failure {
    pub fn new(kind: &str, detail: impl ToString) -> Failure {
        Failure { kind: kind.into(), detail: detail.to_string() }
    }

    pub fn numbered(errno: i32) -> Failure {
        io::Error::from_raw_os_error(errno).into()
    }
}

impl<E: Into<io::Error>> From<E> for Failure {
    fn from(error: E) -> Failure {
        let error = error.into();
        let known = KINDS.iter().find(|(errno, _)| error.raw_os_error() == Some(*errno));
        Failure::new(known.map_or("other", |(_, kind)| kind), error)
    }
}

pub(super) fn link(linker: &mut Linker<Guest>) -> Result<()> {
    let mut programs = linker.instance(&wit::host_interface_name("programs"))?;
    programs.func_wrap("find", |store: StoreContextMut<Guest>, (name,): (Vec<u8>,)| {
        let found = gate::find(store.data().brokers.programs.monitor.permit(), &name);
        Ok((found.map(|path| path.into_os_string().into_encoded_bytes()),))
    })?;
    programs.func_wrap_concurrent("start", |store: &Accessor<Guest>, (command,): (Command,)| {
        Box::pin(async move { Ok((start(store, command).await,)) })
    })?;
    /// A child that has been released gives the default.
    macro_rules! waiting {
        ($($name:literal $method:ident($($arg:ident: $type:ty),*);)*) => {$(
            programs.func_wrap_concurrent($name, |store: &Accessor<Guest>, (id, $($arg),*): (u32, $($type),*)| {
                Box::pin(async move {
                    let child = store.with(|mut store| find(store.get(), id).cloned());
                    Ok((match child { Some(child) => child.$method($($arg),*).await, None => Default::default() },))
                })
            })?;
        )*};
    }
    waiting! {
        "write" write(bytes: Vec<u8>);
        "read" read(output: Output);
        "wait" wait();
    }
    programs.func_wrap("end-input", |store: StoreContextMut<Guest>, (id,): (u32,)| {
        find(store.data(), id).iter().for_each(|child| child.end_input());
        Ok(())
    })?;
    programs.func_wrap("end-output", |store: StoreContextMut<Guest>, (id, output): (u32, Output)| {
        find(store.data(), id).iter().for_each(|child| child.end_output(output));
        Ok(())
    })?;
    programs.func_wrap("signal", |store: StoreContextMut<Guest>, (id, number, whole_group): (u32, u8, bool)| {
        Ok((find(store.data(), id).is_some_and(|child| child.signal(number, whole_group)),))
    })?;
    programs.func_wrap("release", |mut store: StoreContextMut<Guest>, (id,): (u32,)| {
        store.data_mut().brokers.programs.children.remove(&id);
        Ok(())
    })
}

async fn start(store: &Accessor<Guest>, command: Command) -> Result<(u32, u32), Failure> {
    let (monitor, keepers, ended, count) = store.with(|mut store| {
        identify_caller(&mut store);
        let programs = &store.get().brokers.programs;
        (programs.monitor.pinned(), programs.keepers.clone(), programs.alive.token().clone(), programs.children.len())
    });
    if !monitor.admit_descriptor() || count >= limits::HANDLES {
        return Err(Failure::numbered(libc::EMFILE));
    }
    let child = Child::start(gate::admit(&monitor, command)?, monitor, keepers, ended).await?;
    store.with(|mut store| {
        let (programs, pid) = (&mut store.get().brokers.programs, child.pid);
        programs.last = programs.last.wrapping_add(1);
        programs.children.insert(programs.last, child.into());
        Ok((programs.last, pid))
    })
}

fn find(guest: &Guest, id: u32) -> Option<&Arc<Child>> {
    guest.brokers.programs.children.get(&id)
}
