//! Turns the core module that Go builds into a component.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use tfwasm_contract::MAX_COMPONENT_SIZE;
use wasi_preview1_component_adapter_provider::{
    WASI_SNAPSHOT_PREVIEW1_ADAPTER_NAME, WASI_SNAPSHOT_PREVIEW1_REACTOR_ADAPTER,
};
use wit_component::{ComponentEncoder, StringEncoding};
use wit_parser::Resolve;

use crate::Assets;

/// The WIT is unpacked into `spare`.
pub fn wrap(mut module: Vec<u8>, assets: Assets, spare: &Path) -> Result<Vec<u8>> {
    ensure!(
        module.len() as u64 <= MAX_COMPONENT_SIZE.as_u64(),
        "the provider comes to {} MiB, and wasmtime takes no module over {MAX_COMPONENT_SIZE}. Leave out resource types, \
         or build them as several components of one provider",
        module.len() >> 20
    );
    let mut resolve = Resolve::default();
    let mut load = |folder: &str| {
        assets.extract(folder, &spare.join(folder))?;
        resolve.push_dir(spare.join(folder))
    };
    load("wit/provider")?;
    load("wit/host")?;
    let (bridge, _) = load("guests/go/world")?;
    let world = resolve.select_world(&[bridge], None)?;
    wit_component::embed_component_metadata(&mut module, &resolve, world, StringEncoding::UTF8)?;

    let mut encoder = ComponentEncoder::default()
        .module(&module)
        .context("the provider imports a WebAssembly function that the host does not offer")?
        .adapter(WASI_SNAPSHOT_PREVIEW1_ADAPTER_NAME, WASI_SNAPSHOT_PREVIEW1_REACTOR_ADAPTER)?;
    encoder.encode().context("cannot make a component of what Go built")
}
