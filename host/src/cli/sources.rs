//! The components that a command is given, as files or OCI references.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Result;
use bytes::Bytes;
use bytesize::ByteSize;
use indicatif::ProgressBar;

use super::{block_on, spinner, terminal};
use crate::address::Address;
use crate::mux::Provider;
use crate::package::{Package, Version, oci};
use crate::policy::Grants;
use crate::sandbox::Source;
use crate::sandbox::access::Access;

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
        for source in sources {
            let size = ByteSize(source.bytes()?.len() as u64);
            let _spinner = spinner(format_args!("Compiling {} ({size})", source.name));
            source.compiled().await?;
        }
        let ungranted = Access::new(&"tfwasm/unchecked".parse()?, Grants::default())?;
        Provider::load(sources.to_vec(), ungranted).await
    })
}

pub fn package(address: Address, version: Version, sources: &[Source]) -> Result<Package> {
    let named = sources.iter().map(|source| Ok((source.name.clone(), Bytes::copy_from_slice(&source.bytes()?))));
    Package::new(address, version, named.collect::<Result<_>>()?)
}
