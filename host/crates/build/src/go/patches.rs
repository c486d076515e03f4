//! Applies each `_patches/patches.toml` of the bridge. `guests/go/_patches/patches.toml` describes the format.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use serde::Deserialize;

use super::packages::{Package, Packages};
use super::scratch::{PATCHES, Scratch};
use super::toolchain::Toolchain;
use crate::{Assets, write_file};

#[derive(Deserialize)]
struct Manifest {
    patch: Vec<Patch>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Patch {
    packages: Vec<String>,
    add: Option<String>,
    replace: bool,
    remove: Vec<String>,
    overrides: Vec<String>,
    edits: Vec<Edit>,
    calls: Option<String>,
    if_skipped: Option<String>,
    only_for: Option<Vec<String>>,
    unless_found: Option<String>,
}

/// The file, the old text, the new text, and how often the old text must occur.
#[derive(Deserialize)]
struct Edit(String, String, String, #[serde(default = "once")] usize);

fn once() -> usize {
    1
}

/// The text of each file of one package that has been added or edited, by name.
type Changed = BTreeMap<String, String>;

/// Changes the scratch copies, and writes the overlay for the standard library.
/// Returns each package that now calls into the bridge, with the bridge's package that it calls.
pub fn apply(
    assets: Assets,
    scratch: &Scratch,
    packages: &Packages,
    go: &Toolchain,
    warn: &impl Fn(String),
) -> Result<Vec<(String, String)>> {
    let (mut changes, mut calls) = (BTreeMap::<&str, (&Package, Changed)>::new(), Vec::new());
    for (patch, added) in read(assets)? {
        for package in patch.packages.iter().filter_map(|path| packages.get(path)) {
            if !patch.suits(package, packages) {
                continue;
            }
            let path = &package.import_path;
            let (_, changed) = changes.entry(path).or_insert((package, Changed::new()));
            let version = if package.standard { &go.version } else { &package.module.version };
            let misfit = || format!("this tfwasm does not fit package {path} of {version}");
            match (patch.change(package, changed.clone(), added.clone()), &patch.if_skipped) {
                (Ok(more), _) => *changed = more,
                (Err(why), Some(effect)) => {
                    warn(format!("{} ({why:#}), so a patch is skipped and {effect}", misfit()));
                    continue;
                }
                (Err(why), None) => {
                    return Err(why.context(misfit() + "; upgrade tfwasm, or build with an earlier release"));
                }
            }
            let removed = if patch.replace { &package.go_files } else { &patch.remove };
            removed.iter().try_for_each(|name| fs::remove_file(scratch.dir_of(package).join(name)))?;
            calls.extend(patch.calls.clone().map(|ours| (path.clone(), ours)));
        }
    }
    write(changes.into_values(), scratch)?;
    Ok(calls)
}

/// Every patch, with the file that it adds.
fn read(assets: Assets) -> Result<Vec<(Patch, Changed)>> {
    let sources: BTreeMap<_, _> = assets.files("guests/go").collect();
    let mut patches = Vec::new();
    for (path, text) in sources.iter().filter(|(path, _)| path.ends_with(Path::new(PATCHES).join("patches.toml"))) {
        for patch in toml_edit::de::from_slice::<Manifest>(text)?.patch {
            let source = |name: &String| String::from_utf8_lossy(sources[&*path.with_file_name(name)]).into();
            let added = patch.add.iter().map(|name| (format!("tfwasm_{name}"), source(name))).collect();
            patches.push((patch, added));
        }
    }
    Ok(patches)
}

fn write<'a>(changes: impl Iterator<Item = (&'a Package, Changed)>, scratch: &Scratch) -> Result<()> {
    let mut overlay = BTreeMap::new();
    for (package, changed) in changes {
        for (name, text) in changed {
            let copy = scratch.dir_of(package).join(&name);
            write_file(&copy, text)?;
            overlay.extend(package.standard.then(|| (package.dir.join(name), copy)));
        }
    }
    write_file(&scratch.overlay(), serde_json::to_vec(&BTreeMap::from([("Replace", overlay)]))?)
}

impl Patch {
    fn suits(&self, package: &Package, packages: &Packages) -> bool {
        let holds = |text: &String| {
            let mut files = package.go_files.iter().filter_map(|name| fs::read_to_string(package.dir.join(name)).ok());
            files.any(|source| source.contains(text))
        };
        let imported_only_by = |allowed: &Vec<String>| {
            packages.importers(&package.import_path).all(|importer| allowed.contains(&importer.import_path))
        };
        !self.unless_found.as_ref().is_some_and(holds) && self.only_for.as_ref().is_none_or(imported_only_by)
    }

    /// Adds this patch's changes to those that earlier ones made.
    fn change(&self, package: &Package, mut changed: Changed, added: Changed) -> Result<Changed> {
        for name in &self.remove {
            ensure!(package.go_files.contains(name), "{name} is not compiled");
        }
        for function in &self.overrides {
            set_aside(function, package, &mut changed)?;
        }
        changed.extend(added);
        for Edit(name, old, new, expected) in &self.edits {
            let text = match changed.remove(name) {
                Some(text) => text,
                None => {
                    // An edit to a file that Go leaves out would match, and do nothing.
                    ensure!(package.go_files.contains(name), "{name} is not compiled");
                    fs::read_to_string(package.dir.join(name)).with_context(|| format!("cannot read {name}"))?
                }
            };
            let found = text.matches(old).count();
            ensure!(found == *expected, "{name} holds `{old}` {found} times, and not {expected}");
            changed.insert(name.clone(), text.replace(old, new));
        }
        Ok(changed)
    }
}

/// Renames `function`, which may have a receiver before it, from `name` to `stockName`.
fn set_aside(function: &str, package: &Package, changed: &mut Changed) -> Result<()> {
    let (receiver, name) = function.split_at(function.rfind(' ').map_or(0, |space| space + 1));
    let renamed = format!("\nfunc {receiver}stock{}{}(", name[..1].to_uppercase(), &name[1..]);
    let declaration = format!("\nfunc {function}(");
    for file in &package.go_files {
        let text = changed.get(file).cloned().map_or_else(|| fs::read_to_string(package.dir.join(file)), Ok)?;
        if text.contains(&declaration) {
            changed.insert(file.clone(), text.replacen(&declaration, &renamed, 1));
            return Ok(());
        }
    }
    bail!("it does not declare {function}")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_edit_must_match_a_compiled_file_as_often_as_it_says() {
        let dir = tempfile::tempdir().unwrap();
        ["a.go", "ignored.go"].iter().for_each(|name| fs::write(dir.path().join(name), "one one two").unwrap());
        let package = Package { dir: dir.path().into(), go_files: vec!["a.go".into()], ..Package::default() };
        let edit = |edit: &str| {
            let patch: Patch = toml_edit::de::from_str(&format!("edits = [[{edit}]]")).unwrap();
            let changed = patch.change(&package, Changed::new(), Changed::new());
            changed.map_or_else(|why| why.to_string(), |changed| changed["a.go"].clone())
        };
        assert_eq!(edit("'a.go', 'two', '2'"), "one one 2");
        assert_eq!(edit("'a.go', 'one', '1', 2"), "1 1 two");
        assert_eq!(edit("'a.go', 'one', '1'"), "a.go holds `one` 2 times, and not 1");
        assert_eq!(edit("'a.go', 'three', '3'"), "a.go holds `three` 0 times, and not 1");
        assert_eq!(edit("'ignored.go', 'two', '2'"), "ignored.go is not compiled");
    }

    #[test]
    fn an_override_renames_one_declaration() {
        let dir = tempfile::tempdir().unwrap();
        fs::write(dir.path().join("a.go"), "\nfunc (t T) run() { run() }\nfunc run() {}").unwrap();
        let package = Package { dir: dir.path().into(), go_files: vec!["a.go".into()], ..Package::default() };
        let mut changed = Changed::new();
        set_aside("run", &package, &mut changed).unwrap();
        assert_eq!(changed["a.go"], "\nfunc (t T) run() { run() }\nfunc stockRun() {}");
        set_aside("(t T) run", &package, &mut changed).unwrap();
        assert!(changed["a.go"].starts_with("\nfunc (t T) stockRun() { run() }"));
        assert_eq!(set_aside("ru", &package, &mut changed).unwrap_err().to_string(), "it does not declare ru");
    }
}
