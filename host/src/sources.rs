//! The components that a command is given, as files or OCI references.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Result;
use bytes::Bytes;
use bytesize::ByteSize;
use indicatif::ProgressBar;
use tfwasm_contract::{Address, Source};
use tfwasm_package::{Package, Version, oci};
use tfwasm_sandbox::{Runnable, counting_functions};
use tfwasm_server::{Assembly, Provider};

use crate::{block_on, terminal};

pub fn read(arguments: &[PathBuf]) -> Result<Vec<Source>> {
    let read = |argument: &PathBuf| match argument.to_str().filter(|text| text.contains("://")) {
        Some(reference) => pull(&reference.parse()?),
        None => Source::read(argument),
    };
    arguments.iter().map(read).collect()
}

fn pull(reference: &oci::Reference) -> Result<Source> {
    let bar = terminal::transfer_bar(format_args!("Pulling {reference}"));
    let pulled = block_on(reference.pull(&shown_on(&bar)))?;
    drop(bar);
    if pulled.pinned.to_string() != reference.to_string() {
        terminal::note(format_args!("a tag can move; these bytes are always {}", pulled.pinned));
    }
    Source::from_bytes(pulled.name, pulled.bytes)
}

pub fn shown_on(bar: &ProgressBar) -> impl Fn(u64, u64) {
    |done, total| {
        bar.set_length(total);
        bar.set_position(done);
    }
}

/// Compiles the components into the cache, and checks that they make one provider. They run with nothing granted.
pub fn check(sources: &[Source]) -> Result<Arc<Provider>> {
    block_on(async {
        let components: Vec<_> = sources.iter().cloned().map(Runnable::from).collect();
        for component in &components {
            let (name, size) = (&component.source().name, ByteSize(component.source().bytes()?.len() as u64));
            let count =
                terminal::counter(format_args!("Compiling {name} ({size})"), component.source().function_count()?);
            counting_functions(count, component.compiled()).await?;
        }
        Assembly::ungranted(&"tfwasm/unchecked".parse()?, components).assemble().await
    })
}

pub fn package(address: Address, version: Version, sources: &[Source]) -> Result<Package> {
    let named = sources.iter().map(|source| Ok((source.name.clone(), Bytes::copy_from_slice(&source.bytes()?))));
    Package::new(address, version, named.collect::<Result<_>>()?)
}
