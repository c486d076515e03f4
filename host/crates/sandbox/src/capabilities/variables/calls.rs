//! Links `tfwasm:host/variables`, and WASI's one way to read variables, which is a scan.

#[cfg(unix)]
use std::os::unix::process::parent_id;

use tfwasm_contract::wit;
use wasmtime::Result;
use wasmtime::component::Linker;

use crate::Guest;
use crate::capabilities::{P2, P3};
use crate::threads::identify_caller;

#[cfg(windows)]
fn parent_id() -> u32 {
    0
}

pub(super) fn link_host(linker: &mut Linker<Guest>) -> Result<()> {
    let mut variables = linker.instance(&wit::host_interface_name("variables"))?;
    variables.func_wrap("get", |mut store, (name,): (Vec<u8>,)| {
        identify_caller(&mut store);
        Ok((str::from_utf8(&name).ok().and_then(|name| store.data().brokers.variables.get(name)),))
    })?;
    variables.func_wrap("host-name", |_, ()| Ok((hostname::get()?.into_encoded_bytes(),)))?;
    variables.func_wrap("process-id", |_, (of_parent,): (bool,)| {
        Ok((if of_parent { parent_id() } else { std::process::id() },))
    })?;
    variables.func_wrap("scan", |mut store, ()| {
        identify_caller(&mut store);
        let all = store.data().brokers.variables.scan();
        Ok((all.iter().flat_map(|(name, value)| [name.as_bytes(), b"=", value, b"\0"].concat()).collect::<Vec<_>>(),))
    })
}

pub(super) fn link_p2(linker: &mut Linker<Guest>) -> Result<()> {
    link_wasi(linker, P2)
}

pub(super) fn link_p3(linker: &mut Linker<Guest>) -> Result<()> {
    link_wasi(linker, P3)
}

fn link_wasi(linker: &mut Linker<Guest>, version: &str) -> Result<()> {
    linker.instance(&format!("wasi:cli/environment@{version}"))?.func_wrap("get-environment", |mut store, ()| {
        identify_caller(&mut store);
        let all = store.data().brokers.variables.scan().into_iter();
        // WASI can carry only Unicode.
        Ok((all.filter_map(|(name, value)| Some((name, String::from_utf8(value).ok()?))).collect::<Vec<_>>(),))
    })
}
