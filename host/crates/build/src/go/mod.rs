//! Builds a Go provider as a component, with stock Go and without touching its source.
//!
//! The packages that it needs are copied into a scratch module, beside the bridge from `guests/go`. There the
//! servers of terraform-plugin-go are swapped for ones that hand the provider to the bridge, and an overlay gives
//! the standard library a scheduler hook and a network. The bridge's `_patches` folders hold every change.

mod component;
mod failure;
mod flags;
mod packages;
mod patches;
mod scratch;
mod toolchain;

use std::fs;
use std::path::Path;

use anyhow::{Context, Result};
use flags::Flags;
use packages::Packages;
use scratch::Scratch;
use toolchain::Toolchain;

use crate::{Assets, Options};

pub fn is_source(dir: &Path) -> bool {
    let mut files = fs::read_dir(dir).into_iter().flatten().flatten().map(|entry| entry.path());
    files.any(|file| file.ends_with("go.mod") || file.extension().is_some_and(|extension| extension == "go"))
}

/// Builds the main package in `dir`.
pub fn build(dir: &Path, options: &Options, assets: Assets, warn: &impl Fn(String)) -> Result<Vec<u8>> {
    let go = Toolchain::find(dir)?;
    let flags = Flags::new(&go.flags, options);
    let packages = Packages::new(dir, go.list(dir, &flags)?)?;
    eprintln!("Compiling {} with {}", packages.main().import_path, go.version);
    go.untested().into_iter().for_each(warn);

    let scratch = Scratch::create(&packages, assets)?;
    let calls = patches::apply(assets, &scratch, &packages, &go, warn)?;
    let linked = go.dependencies(&scratch, &flags).map_err(|output| failure::explain(&packages, &output))?;
    scratch.add_entry_point(calls.into_iter().filter(|(caller, _)| linked.contains(caller)).map(|(_, ours)| ours))?;
    go.compile(&scratch, &flags, &linked).map_err(|output| failure::explain(&packages, &output))?;

    let module = fs::read(scratch.module()).context("cannot read what Go built")?;
    component::wrap(module, assets, scratch.spare())
}
