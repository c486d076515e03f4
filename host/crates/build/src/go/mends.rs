//! `--patches`: the user's own files for packages that are not theirs.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use walkdir::WalkDir;

use super::packages::{Package, Packages};
use super::sources::Sources;

/// The files for each import path, by name.
#[derive(Default)]
pub struct Mends(BTreeMap<String, BTreeMap<String, Vec<u8>>>);

impl Mends {
    pub fn read(folder: Option<&Path>, packages: &Packages) -> Result<Mends> {
        let mut mends = Mends::default();
        let Some(folder) = folder else { return Ok(mends) };
        for entry in WalkDir::new(folder).follow_links(true).sort_by_file_name() {
            let entry = entry.context("cannot read the folder of --patches")?;
            let (path, name) = (entry.path(), entry.file_name().to_string_lossy());
            if !entry.file_type().is_file() || !name.ends_with(".go") || name.ends_with("_test.go") {
                continue;
            }
            let import_path = path.strip_prefix(folder)?.parent().unwrap_or(path).to_string_lossy();
            ensure!(
                packages.get(&import_path).is_some(),
                "{} is a patch for {import_path:?}, which the provider does not import. Put each file in {}/IMPORT/PATH",
                path.display(),
                folder.display()
            );
            let text = fs::read(path).with_context(|| format!("cannot read {}", path.display()))?;
            mends.0.entry(import_path.into()).or_default().insert(name.into(), text);
        }
        ensure!(!mends.0.is_empty(), "--patches names {}, which holds no .go file", folder.display());
        Ok(mends)
    }

    pub fn packages(&self) -> impl Iterator<Item = &str> {
        self.0.keys().map(String::as_str)
    }

    /// Whether a new file fills a gap in the package's own files for wasip1.
    pub fn is_for_wasi(&self, package: &Package) -> bool {
        self.0.get(&package.import_path).is_some_and(|files| files.keys().any(|name| name.ends_with("_wasip1.go")))
    }

    /// A file takes the place of its namesake, if that is compiled. A new one is compiled whatever system it names.
    pub fn apply(&self, sources: &mut Sources) {
        for (name, text) in self.0.get(&sources.package.import_path).into_iter().flatten() {
            let is_cgo = || sources.package.text(name).contains("import \"C\"");
            if sources.files.contains_key(name) || sources.package.all_files().all(|file| file != name) || is_cgo() {
                sources.files.insert(name.clone(), Some(text.clone()));
            }
        }
    }
}
