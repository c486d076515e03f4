//! The sources that travel inside the binary, so that `build` and `new` need no checkout.
//!
//! `host/assets/` mirrors the repository with symlinks, which `cargo package` replaces with what they point to.
//! It leaves out any folder that holds a `Cargo.toml`, so a crate is linked entry by entry, and its manifest under
//! the name `Cargo.toml.embedded`.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use include_dir::{Dir, include_dir};

static ASSETS: Dir = include_dir!("$CARGO_MANIFEST_DIR/assets");

/// Every file below `folder`, which is named as in the repository (`guests/go`). Paths are relative to it, and sorted.
pub fn files(folder: &str) -> Vec<(PathBuf, &'static [u8])> {
    let mut found = Vec::new();
    let mut pending = vec![&ASSETS];
    while let Some(dir) = pending.pop() {
        pending.extend(dir.dirs());
        found.extend(dir.files().filter_map(|file| {
            let path = file.path().strip_prefix(folder).ok()?;
            let renamed = path.extension().is_some_and(|extension| extension == "embedded");
            Some((if renamed { path.with_extension("") } else { path.to_owned() }, file.contents()))
        }));
    }
    found.sort();
    found
}

/// Writes the [`files`] of `folder` into `destination`. Equal files are left alone, which keeps build caches valid.
pub fn extract(folder: &str, destination: &Path) -> Result<()> {
    for (name, contents) in files(folder) {
        let path = destination.join(name);
        if fs::read(&path).is_ok_and(|present| present == contents) {
            continue;
        }
        fs::create_dir_all(path.parent().unwrap_or(destination))
            .and_then(|()| fs::write(&path, contents))
            .with_context(|| format!("cannot write {}", path.display()))?;
    }
    Ok(())
}
