//! The components that a command is given, as files or OCI references.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, bail};
use bytesize::ByteSize;
use indicatif::ProgressBar;
use tfwasm_contract::{Digest, Source};
use tfwasm_machine::Machine;
use tfwasm_package::{Signatures, oci};
use tfwasm_policy::Signed;
use tfwasm_sandbox::{Cache, Runnable};
use tfwasm_server::{Assembly, Provider};

use crate::{block_on, terminal};

/// A component, and the place where its signatures would be.
pub struct Found {
    pub source: Source,
    place: Place,
}

enum Place {
    File(PathBuf),
    Registry(oci::Reference),
}

pub fn read(arguments: &[PathBuf]) -> Result<Vec<Source>> {
    arguments.iter().map(|argument| Ok(find(argument)?.source)).collect()
}

pub fn find(argument: &Path) -> Result<Found> {
    match reference_in(argument) {
        Some(reference) => pull(&reference.parse()?),
        None => Ok(Found { source: Source::read(argument)?, place: Place::File(argument.into()) }),
    }
}

pub fn reference_in(argument: &Path) -> Option<&str> {
    argument.to_str().filter(|text| text.contains("://"))
}

fn pull(reference: &oci::Reference) -> Result<Found> {
    let bar = terminal::transfer_bar(format_args!("Pulling {reference}"));
    let pulled = block_on(reference.pull(&shown_on(&bar)))?;
    drop(bar);
    if pulled.pinned.to_string() != reference.to_string() {
        terminal::note(format_args!("a tag can move; these bytes are always {}", pulled.pinned));
    }
    Ok(Found { source: Source::from_bytes(pulled.name, pulled.bytes)?, place: Place::Registry(pulled.pinned) })
}

impl Found {
    /// The reference by digest, if it came from a registry.
    pub fn pinned(&self) -> Option<&oci::Reference> {
        if let Place::Registry(reference) = &self.place { Some(reference) } else { None }
    }

    pub fn signatures(&self) -> Result<Signatures> {
        match &self.place {
            Place::File(file) => Signatures::beside(file),
            Place::Registry(reference) => block_on(reference.signatures()),
        }
    }

    /// Fails unless one of `keys` signed it.
    pub fn verify(&self, keys: &[&[u8]]) -> Result<Signed> {
        let (signatures, Source { name, digest, .. }) = (self.signatures()?, &self.source);
        if signatures.is_empty() {
            match &self.place {
                Place::Registry(reference) => {
                    bail!("{name} must be signed, and the registry has no signature of {reference}")
                }
                Place::File(file) => {
                    bail!("{name} must be signed, and there is no {0}.sigstore.json or {0}.sig", file.display())
                }
            }
        }
        let key = keys.iter().find(|key| signatures.vouch(key, &self.source)).with_context(|| {
            format!(
                "no signature of {name} ({digest}) is by a key of --signed-by. It was changed, or another key signed it"
            )
        })?;
        Ok(Signed { component: *digest, key: Digest::of(key) })
    }
}

pub fn shown_on(bar: &ProgressBar) -> impl Fn(u64, u64) {
    |done, total| {
        bar.set_length(total);
        bar.set_position(done);
    }
}

/// Compiles the components into the cache, and checks that they make one provider. They run with nothing granted.
pub fn check(sources: &[Source]) -> Result<Arc<Provider>> {
    sources.iter().for_each(|source| Cache::get().iter().for_each(|cache| cache.verify(&source.digest.hex())));
    let provider = block_on(async {
        let components: Vec<_> = sources.iter().cloned().map(Runnable::from).collect();
        for component in &components {
            let (name, size) = (&component.source().name, ByteSize(component.source().bytes()?.len() as u64));
            let count =
                terminal::counter(format_args!("Compiling {name} ({size})"), component.source().function_count()?);
            component.compiled_with(count).await?;
        }
        let assembly = Assembly::ungranted(&"tfwasm/unchecked".parse()?, components, Machine::here()?);
        crate::audience::of_nobody(assembly).assemble().await
    });
    Cache::take_complaints().into_iter().for_each(terminal::warn);
    for doubted in provider.iter().flat_map(|it| it.components()).filter(|it| it.has_doubtful_schema()) {
        terminal::warn(format_args!(
            "component {:?} was refused something as it gave its schema, which may be another once a plan has named the grant",
            doubted.name()
        ));
    }
    provider
}
