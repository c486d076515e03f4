//! The files of a package, as a function of its address, version, components, signatures and licences alone.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use bytes::Bytes;
use tfwasm_contract::{Address, Digest, Platform, Source};
use walkdir::WalkDir;

use super::launcher::{MAX_COMPONENTS, STANDALONE_MANIFEST, is_name_char};
use super::{ComponentFile, EXECUTABLE_PREFIX, Launcher, Signatures, Version, signatures};

const MAX_STEM_LENGTH: usize = 100;
/// Of a provider that does not start, the CLIs show only its path. This sorts before `_v`, so they start this copy.
const HINT: &str = "_install-tfwasm-on-PATH-to-run-this";
/// A checkout chooses what is hashed, so these bound the work.
const MAX_PACKAGE_FILES: usize = 1000;
const MAX_PACKAGE_BYTES: u64 = 4 << 30;

pub struct Package {
    pub address: Address,
    pub version: Version,
    components: Vec<File>,
    signatures: Signatures,
    licences: Vec<File>,
    has_hint: bool,
}

#[derive(Clone)]
pub struct File {
    /// Relative to the package, with `/` between its parts.
    pub path: String,
    pub bytes: Bytes,
    pub digest: Digest,
    pub executable: bool,
}

impl File {
    fn new(path: String, bytes: Bytes, executable: bool) -> File {
        File { path, digest: Digest::of(&bytes), bytes, executable }
    }
}

impl Package {
    /// Takes each component's name and bytes. Their order does not matter.
    pub fn new(address: Address, version: Version, components: Vec<(String, Bytes)>) -> Result<Package> {
        ensure!(components.len() <= MAX_COMPONENTS, "a provider can have at most {MAX_COMPONENTS} components");
        let mut named: Vec<_> = components.into_iter().map(|(name, bytes)| (portable_stem(&name), bytes)).collect();
        named.sort();
        let mut components: Vec<File> = Vec::new();
        for (stem, bytes) in named {
            // In a folder of their own, so that the CLI cannot take `terraform-provider-x.wasm` for the executable.
            let mut path = format!("components/{stem}.wasm");
            let mut copy = 1;
            while components.iter().any(|taken| taken.path == path) {
                copy += 1;
                path = format!("components/{stem}-{copy}.wasm");
            }
            components.push(File::new(path, bytes, false));
        }
        Ok(Package {
            address,
            version,
            components,
            signatures: Signatures::default(),
            licences: Vec::new(),
            has_hint: false,
        })
    }

    /// Components from before [`Source::provenance`] get no hint, so that the hashes in lock files still hold.
    pub fn of(address: Address, version: Version, sources: &[Source]) -> Result<Package> {
        let named = sources.iter().map(|source| Ok((source.name.clone(), Bytes::copy_from_slice(&source.bytes()?))));
        let has_hint = sources.iter().any(|source| source.provenance().is_some());
        Ok(Package { has_hint, ..Package::new(address, version, named.collect::<Result<_>>()?)? })
    }

    /// A project's package, whose lock hash follows from its address, version and digest.
    pub fn for_project(address: &Address, version: &Version, component: Bytes) -> Result<Package> {
        let named = vec![(address.type_name().into(), component)];
        Ok(Package { has_hint: true, ..Package::new(address.clone(), version.clone(), named)? })
    }

    /// That hash, with no need of the component.
    pub fn lock_hash_for_project(address: &Address, version: &Version, digest: Digest) -> Result<String> {
        let mut package = Package::for_project(address, version, Bytes::new())?;
        package.components[0].digest = digest;
        Ok(package.lock_hash())
    }

    pub fn with_signatures(self, signatures: Signatures) -> Package {
        Package { signatures, ..self }
    }

    /// Puts a file beside the launcher, under its own name.
    pub fn with_licence(mut self, file: &Path) -> Result<Package> {
        let name = file.file_name().unwrap_or_default().to_string_lossy().into_owned();
        let taken =
            self.licences.iter().map(|it| &*it.path).chain(["components", signatures::FOLDER, STANDALONE_MANIFEST]);
        let is_taken =
            { taken }.any(|it| it.eq_ignore_ascii_case(&name)) || name.to_lowercase().starts_with(EXECUTABLE_PREFIX);
        ensure!(
            !is_taken && name.chars().all(is_name_char),
            "a package cannot hold a licence named {name:?}; copy it to a name such as LICENSE or NOTICE.txt"
        );
        let bytes = fs::read(file).with_context(|| format!("cannot read the licence {}", file.display()))?;
        self.licences.push(File::new(name, bytes.into(), false));
        Ok(self)
    }

    pub fn lock_hash(&self) -> String {
        lock_hash(&self.portable())
    }

    pub fn components(&self) -> Vec<ComponentFile> {
        self.components.iter().map(|file| ComponentFile { file: file.path.clone(), digest: file.digest }).collect()
    }

    /// The package for every Unix: the launcher and the components.
    pub fn portable(&self) -> Vec<File> {
        let hint = self.has_hint.then(|| format!("{EXECUTABLE_PREFIX}{}{HINT}", self.address.type_name()));
        self.with(hint.into_iter().chain([self.executable_name()]).map(|name| File::new(name, self.manifest(), true)))
    }

    /// The package that needs no `tfwasm`, because it carries `host`.
    pub fn standalone(&self, platform: &Platform, host: Bytes) -> Vec<File> {
        let name = self.executable_name() + if platform.is_windows() { ".exe" } else { "" };
        self.with([File::new(name, host, true), File::new(STANDALONE_MANIFEST.into(), self.manifest(), false)])
    }

    fn with(&self, more: impl IntoIterator<Item = File>) -> Vec<File> {
        let signatures =
            self.signatures.0.iter().map(|(digest, bytes)| {
                File::new(format!("{}/{}", signatures::FOLDER, digest.hex()), bytes.clone(), false)
            });
        let mut files: Vec<_> =
            self.components.iter().chain(&self.licences).cloned().chain(signatures).chain(more).collect();
        files.sort_by(|a, b| a.path.cmp(&b.path));
        files
    }

    fn executable_name(&self) -> String {
        format!("{EXECUTABLE_PREFIX}{}_v{}", self.address.type_name(), self.version)
    }

    fn manifest(&self) -> Bytes {
        Launcher::render(&self.address, &self.version, &self.components()).into()
    }
}

/// The `h1:` hash that a lock file records for these files, which are sorted by path.
pub(super) fn lock_hash(files: &[File]) -> String {
    hash_listing(files.iter().map(|file| (&file.path, file.digest)))
}

/// The `h1:` hash of any unpacked package.
pub fn lock_hash_of_folder(package: &Path) -> Result<String> {
    let (mut names, mut bytes) = (BTreeSet::new(), 0);
    // The folder itself counts as the first entry.
    for (count, entry) in (1..).zip(WalkDir::new(package).min_depth(1)) {
        let entry = entry?;
        if !entry.file_type().is_dir() {
            let name = entry.path().strip_prefix(package)?.to_str().unwrap_or("\n");
            // What a link leads to could change after it is hashed, and a line break could forge an entry.
            ensure!(entry.file_type().is_file() && !name.contains('\n'), "it holds more than plain files");
            bytes += entry.metadata()?.len();
            names.insert(name.to_owned());
        }
        ensure!(count < MAX_PACKAGE_FILES && bytes <= MAX_PACKAGE_BYTES, "it is too large");
    }
    // Only now, so that a refusal does not wait for gigabytes to be read.
    let digests = names.iter().map(|name| Ok(Digest::of_file(&package.join(name))?)).collect::<Result<Vec<_>>>()?;
    Ok(hash_listing(names.iter().zip(digests)))
}

fn hash_listing<'a>(files: impl Iterator<Item = (&'a String, Digest)>) -> String {
    let listing: String = files.map(|(path, digest)| format!("{}  {path}\n", digest.hex())).collect();
    format!("h1:{}", BASE64_STANDARD.encode(Digest::of(listing.as_bytes()).as_bytes()))
}

/// A name that means the same on every file system, and in TOML.
fn portable_stem(name: &str) -> String {
    let name = name.to_ascii_lowercase();
    let stem = name.strip_suffix(".wasm").unwrap_or(&name);
    let stem: String = stem.chars().map(|c| if is_name_char(c) { c } else { '-' }).take(MAX_STEM_LENGTH).collect();
    match stem.trim_matches(['.', '-']) {
        "" => "component".into(),
        stem => stem.into(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn package(components: &[(&str, &'static str)]) -> Package {
        let components = components.iter().map(|&(name, bytes)| (name.into(), bytes.into())).collect();
        Package::new("acme/widgets".parse().unwrap(), "1.2.3".parse().unwrap(), components).unwrap()
    }

    /// A change here breaks every lock file that names a tfwasm provider.
    #[test]
    fn the_launcher_and_its_lock_hash_never_change() {
        let files = package(&[("b.wasm", "two"), ("a.wasm", "one")]).portable();
        let paths: Vec<_> = files.iter().map(|file| file.path.as_str()).collect();
        assert_eq!(paths, ["components/a.wasm", "components/b.wasm", "terraform-provider-widgets_v1.2.3"]);
        let golden = r#"#!/usr/bin/env tfwasm
format = 1
address = "acme/widgets"
version = "1.2.3"

[[components]]
file = "components/a.wasm"
sha256 = "7692c3ad3540bb803c020b3aee66cd8887123234ea0c6e7143c0add73ff431ed"

[[components]]
file = "components/b.wasm"
sha256 = "3fc4ccfe745870e2c0d99f71f30ff0656c8dedd41cc1d7d3d376b0dbe685e2f3"
"#;
        assert_eq!(files[2].bytes, golden);
        assert_eq!(lock_hash(&files), "h1:t6UjnF9KkkszsPBsdd7/I6V8suv6mDvLUUgPVrk8pRE=");
    }

    #[test]
    fn awkward_and_equal_names_become_distinct_plain_ones() {
        let names = [("My \"Widgets\".WASM", "1"), ("../..", "2"), ("x.wasm", "3"), ("X.wasm", "4"), ("x-2", "5")];
        let files: Vec<_> = package(&names).components().into_iter().map(|component| component.file).collect();
        assert_eq!(
            files,
            ["component", "my--widgets", "x", "x-2", "x-2-2"].map(|stem| format!("components/{stem}.wasm"))
        );
    }
}
