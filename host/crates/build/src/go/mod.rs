//! Builds a Go provider as a component, with stock Go and without touching its source.
//!
//! The packages that it needs are copied into a scratch module, beside the bridge from `guests/go`. There the
//! servers of terraform-plugin-go are swapped for ones that hand the provider to the bridge, and an overlay gives
//! the standard library a scheduler hook and a network. The bridge's `_patches` folders hold every change.

mod choices;
mod component;
mod failure;
mod flags;
mod mends;
mod packages;
mod patches;
mod scratch;
mod sources;
mod toolchain;

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use anyhow::{Context, Result};
use choices::Choices;
use flags::Flags;
use mends::Mends;
use packages::{Packages, System};
use patches::Patches;
use scratch::Scratch;
use tfwasm_contract::Provenance;
use toolchain::Toolchain;

use crate::{Assets, Options};

pub fn is_source(dir: &Path) -> bool {
    let mut files = fs::read_dir(dir).into_iter().flatten().flatten().map(|entry| entry.path());
    files.any(|file| file.ends_with("go.mod") || file.extension().is_some_and(|extension| extension == "go"))
}

/// Builds the main package in `dir`.
pub fn build(dir: &Path, options: &Options, assets: Assets, warn: &impl Fn(String)) -> Result<(Vec<u8>, Provenance)> {
    let go = Toolchain::find(dir)?;
    let flags = Flags::new(&go.flags, options);
    let lists = System::ALL.into_iter().map(|system| Ok((system, go.list(dir, &flags, system)?)));
    let packages = Packages::new(dir, lists.collect::<Result<_>>()?)?;
    eprintln!("Compiling {} with {}", packages.main().import_path, go.version);
    go.untested().into_iter().for_each(warn);

    let (patches, mends) =
        (Patches::read(assets, &packages, &go, options.debug)?, Mends::read(options.patches.as_deref(), &packages)?);
    let (mut scratch, mut choices) = (Scratch::create(&packages, assets)?, Choices::new(&packages, &mends));
    let (mut stale, mut calls) = (Vec::from_iter(packages.iter()), BTreeMap::new());
    let progress = toolchain::progress(packages.iter().count());
    // Go's cache keeps what compiled, so each round pays only for the packages that take other files.
    let outcomes = loop {
        for package in stale {
            let mut sources = patches.apply(package, choices.of(package), warn)?;
            mends.apply(&mut sources);
            scratch.lay_out(&sources)?;
            calls.insert(&*package.import_path, (sources.calls.clone(), sources.is_adapted()));
        }
        scratch.add_entry_point([])?;
        let mut outcomes = go.compile(&scratch, &flags, &progress)?;
        if outcomes.faults.is_empty() {
            let linked = calls.iter().filter(|(path, _)| outcomes.imported.contains(**path));
            scratch.add_entry_point(linked.flat_map(|(_, (calls, _))| calls))?;
            match go.link(&scratch, &flags, &progress)? {
                None => break outcomes,
                Some(output) => outcomes.faults = failure::blame(&packages, &output),
            }
        }
        stale = choices.revise(&outcomes.faults);
        if stale.is_empty() {
            return Err(failure::explain(&packages, choices.errors(outcomes.faults)));
        }
    };
    drop(progress);

    let linked =
        || packages.iter().filter(|package| !package.standard && outcomes.imported.contains(&package.import_path));
    let adapted = linked().filter(|package| calls[&*package.import_path].1).map(|package| &*package.import_path);
    list("Adapted these packages, by compiling their files for Linux:", adapted.collect());
    let own = linked().filter(|package| choices.keeps_its_own(package)).map(|package| &*package.import_path);
    list("These have files of their own for WebAssembly, which may do less than those for Linux:", own.collect());
    let asking = linked().filter(|package| choices.asks_for_linux(package)).map(|package| &*package.import_path);
    list("These may ask whether runtime.GOOS is \"linux\", and will find \"wasip1\":", asking.collect());
    list("Mended these packages with your patches:", mends.packages().collect());

    let mut module = fs::read(scratch.module()).context("cannot read what Go built")?;
    if !options.debug {
        let optimised = tfwasm_optimise::optimise(&module, go.minor().filter(|_| go.untested().is_none()));
        module = optimised.context("tfwasm cannot optimise what Go built; `tfwasm build --debug` does without")?.module;
    }
    let own = &packages.main().module.path;
    let others = linked().map(|package| &package.module).filter(|module| module.path != *own);
    let dependencies = others.map(|module| (module.path.clone(), module.described_version())).collect();
    let provenance = Provenance { module: own.clone(), toolchain: go.version, dependencies, ..Provenance::default() };
    Ok((component::wrap(module, assets, scratch.spare())?, provenance))
}

fn list(title: &str, packages: Vec<&str>) {
    if !packages.is_empty() {
        eprintln!("{title}\n  {}", packages.join("\n  "));
    }
}
