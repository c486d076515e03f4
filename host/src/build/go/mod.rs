//! Builds a Go provider as a component, with stock Go and without touching its source.
//!
//! The packages that it needs are copied into a scratch module, beside the bridge from `guests/go`. There the
//! servers of terraform-plugin-go are swapped for ones that hand the provider to the bridge, and an overlay gives
//! the standard library a scheduler hook and a network. `guests/go/_patches/patches.toml` lists every change.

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

use super::Options;
use flags::Flags;
use packages::Packages;
use scratch::Scratch;
use toolchain::Toolchain;

pub fn is_source(dir: &Path) -> bool {
    let mut files = fs::read_dir(dir).into_iter().flatten().flatten().map(|entry| entry.path());
    files.any(|file| file.ends_with("go.mod") || file.extension().is_some_and(|extension| extension == "go"))
}

/// Builds the main package in `dir`.
pub fn build(dir: &Path, options: &Options) -> Result<Vec<u8>> {
    let go = Toolchain::find(dir)?;
    let flags = Flags::new(&go.flags, options);
    let packages = Packages::new(dir, go.list(dir, &flags)?)?;
    eprintln!("Compiling {} with {}", packages.main().import_path, go.version);

    let scratch = Scratch::create(&packages)?;
    patches::apply(&scratch, &packages, &go)?;
    let linked = go.dependencies(&scratch, &flags).map_err(|output| failure::explain(&packages, &output))?;
    scratch.add_entry_point(&linked)?;
    go.compile(&scratch, &flags, &linked).map_err(|output| failure::explain(&packages, &output))?;

    let module = fs::read(scratch.module()).context("cannot read what Go built")?;
    component::wrap(module, scratch.spare())
}
