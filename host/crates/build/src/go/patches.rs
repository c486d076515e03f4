//! Applies each `_patches/patches.toml` of the bridge. `guests/go/_patches/patches.toml` describes the format.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::Result;
use serde::Deserialize;

use super::packages::{Package, Packages, System, Variant};
use super::scratch::PATCHES;
use super::sources::Sources;
use super::toolchain::Toolchain;
use crate::Assets;

#[derive(Deserialize)]
struct Manifest {
    patch: Vec<Patch>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Patch {
    packages: Vec<String>,
    as_linux: bool,
    takes: Vec<String>,
    add: Option<String>,
    #[serde(skip)]
    added: &'static [u8],
    replace: bool,
    remove: Vec<String>,
    overrides: Vec<String>,
    edits: Vec<Edit>,
    postpones: Vec<String>,
    optimises: bool,
    calls: Option<String>,
    if_skipped: Option<String>,
    only_for: Option<Vec<String>>,
    unless_used: Vec<String>,
    if_found: Option<String>,
    unless_found: Option<String>,
}

/// The file, the old text, the new text, and how often the old text must occur.
#[derive(Deserialize)]
struct Edit(String, String, String, #[serde(default = "once")] usize);

fn once() -> usize {
    1
}

pub struct Patches<'a> {
    all: Vec<Patch>,
    packages: &'a Packages,
    go: &'a Toolchain,
}

impl<'a> Patches<'a> {
    pub fn read(assets: Assets, packages: &'a Packages, go: &'a Toolchain, debug: bool) -> Result<Patches<'a>> {
        let files: BTreeMap<_, _> = assets.files("guests/go").collect();
        let mut all = Vec::new();
        for (path, text) in files.iter().filter(|(path, _)| path.ends_with(Path::new(PATCHES).join("patches.toml"))) {
            for patch in toml_edit::de::from_slice::<Manifest>(text)?.patch {
                let added = patch.add.as_ref().map_or(&[][..], |name| files[&*path.with_file_name(name)]);
                all.push(Patch { added, ..patch });
            }
        }
        all.retain(|patch| !(debug && patch.optimises));
        Ok(Patches { all, packages, go })
    }

    pub fn apply(&self, package: &'a Package, chosen: &'a Variant, warn: &impl Fn(String)) -> Result<Sources<'a>> {
        let path = &package.import_path;
        let patches = || self.all.iter().filter(|patch| patch.packages.contains(path));
        let linux = package.variant(System::Linux).filter(|_| patches().any(|patch| patch.as_linux));
        let mut sources = Sources::new(package, linux.unwrap_or(chosen));
        for patch in patches() {
            if !patch.suits(&sources, self.packages) {
                continue;
            }
            let version = if package.standard { &self.go.version } else { &package.module.version };
            let misfit = || format!("this tfwasm does not fit package {path} of {version}");
            match (patch.change(sources.clone()), &patch.if_skipped) {
                (Ok(changed), _) if patch.replace => return Ok(changed),
                (Ok(changed), _) => sources = changed,
                (Err(why), Some(effect)) => warn(format!("{} ({why:#}), so a patch is skipped and {effect}", misfit())),
                (Err(why), None) => {
                    return Err(why.context(misfit() + "; upgrade tfwasm, or build with an earlier release"));
                }
            }
        }
        Ok(sources)
    }
}

impl Patch {
    fn suits(&self, sources: &Sources, packages: &Packages) -> bool {
        let mut importers = packages.importers(&sources.package.import_path);
        let needs_the_original = |importer: &Package| {
            let uses =
                |text: &String| importer.variants.iter().take(1).any(|it| Sources::new(importer, it).holds(text));
            self.only_for.as_ref().is_some_and(|allowed| !allowed.contains(&importer.import_path))
                || self.unless_used.iter().any(uses)
        };
        self.if_found.as_ref().is_none_or(|text| sources.holds(text))
            && !self.unless_found.as_ref().is_some_and(|text| sources.holds(text))
            && !importers.any(needs_the_original)
    }

    fn change<'a>(&self, mut sources: Sources<'a>) -> Result<Sources<'a>> {
        if self.replace {
            sources.files.clear();
        }
        self.remove.iter().try_for_each(|name| sources.remove(name))?;
        self.takes.iter().try_for_each(|name| sources.take(name))?;
        self.overrides.iter().try_for_each(|function| sources.set_aside(function))?;
        self.add.iter().try_for_each(|name| sources.add(&format!("tfwasm_{name}"), self.added))?;
        self.postpones.iter().try_for_each(|variable| sources.postpone(variable))?;
        self.edits.iter().try_for_each(|Edit(name, old, new, count)| sources.edit(name, old, new, *count))?;
        sources.calls.extend(self.calls.clone());
        Ok(sources)
    }
}
