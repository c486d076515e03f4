//! Applies `guests/go/_patches/patches.toml`, which describes its own format.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use serde::Deserialize;

use super::packages::{Package, Packages};
use super::scratch::{Scratch, write};
use super::toolchain::Toolchain;
use crate::assets;

#[derive(Deserialize)]
struct Manifest {
    patch: Vec<Patch>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Patch {
    package: String,
    add: Option<String>,
    replace: bool,
    remove: Vec<String>,
    edits: Vec<(String, String, String)>,
    optional: bool,
    only_for: Option<Vec<String>>,
    unless_found: Option<String>,
}

/// Changes the scratch copies, and writes the overlay for the standard library.
pub fn apply(scratch: &Scratch, packages: &Packages, go: &Toolchain) -> Result<()> {
    let sources: BTreeMap<_, _> = assets::files("guests/go/_patches").into_iter().collect();
    let manifest: Manifest = toml_edit::de::from_slice(sources[Path::new("patches.toml")])?;
    let mut overlay = BTreeMap::new();
    for patch in &manifest.patch {
        let Some(package) = packages.get(&patch.package).filter(|package| patch.suits(package, packages)) else {
            continue;
        };
        let added = patch.add.as_ref().map(|name| (format!("tfwasm_{name}"), sources[Path::new(name)]));
        let files = match patch.changed_files(package, added) {
            Ok(files) => files,
            Err(_) if patch.optional => continue,
            Err(error) => {
                let version = if package.standard { &go.version } else { &package.module.version };
                return Err(error.context(format!(
                    "this tfwasm does not fit package {} of {version}; upgrade tfwasm, or build with an earlier \
                     release (tfwasm is tested with Go 1.26)",
                    patch.package
                )));
            }
        };
        let dir = scratch.dir_of(package);
        let removed = if patch.replace { &package.go_files } else { &patch.remove };
        removed.iter().try_for_each(|name| fs::remove_file(dir.join(name)))?;
        for (name, text) in files {
            write(&dir.join(&name), text)?;
            if package.standard {
                overlay.insert(package.dir.join(&name), dir.join(name));
            }
        }
    }
    write(&scratch.overlay(), serde_json::to_vec(&BTreeMap::from([("Replace", overlay)]))?)
}

impl Patch {
    fn suits(&self, package: &Package, packages: &Packages) -> bool {
        let holds = |text: &String| {
            let mut files = package.go_files.iter().filter_map(|name| fs::read_to_string(package.dir.join(name)).ok());
            files.any(|source| source.contains(text))
        };
        let imported_only_by = |allowed: &Vec<String>| {
            packages.importers(&self.package).all(|importer| allowed.contains(&importer.import_path))
        };
        !self.unless_found.as_ref().is_some_and(holds) && self.only_for.as_ref().is_none_or(imported_only_by)
    }

    fn changed_files(&self, package: &Package, added: Option<(String, &[u8])>) -> Result<BTreeMap<String, String>> {
        for name in &self.remove {
            ensure!(package.go_files.contains(name), "{name} is not compiled");
        }
        let mut files = BTreeMap::from_iter(added.map(|(name, text)| (name, String::from_utf8_lossy(text).into())));
        for (name, old, new) in &self.edits {
            let text = match files.remove(name) {
                Some(text) => text,
                None => fs::read_to_string(package.dir.join(name)).with_context(|| format!("cannot read {name}"))?,
            };
            ensure!(text.contains(old), "{name} does not hold `{old}`");
            files.insert(name.clone(), text.replace(old, new));
        }
        Ok(files)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_edit_that_matches_nothing_is_an_error() {
        let dir = tempfile::tempdir().unwrap();
        fs::write(dir.path().join("a.go"), "one one").unwrap();
        let package = Package { dir: dir.path().into(), ..Package::default() };
        let edit = |old: &str| {
            let patch = Patch { edits: vec![("a.go".into(), old.into(), "two".into())], ..Patch::default() };
            patch.changed_files(&package, None)
        };
        assert_eq!(edit("one").unwrap()["a.go"], "two two");
        assert_eq!(edit("three").unwrap_err().to_string(), "a.go does not hold `three`");
    }
}
