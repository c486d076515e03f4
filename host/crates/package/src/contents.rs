//! The files of a package, as a function of its address, version and components alone.

use anyhow::{Result, ensure};
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use bytes::Bytes;
use sha2::{Digest as _, Sha256};
use tfwasm_contract::{Address, Digest, Platform};

use super::launcher::{MAX_COMPONENTS, STANDALONE_MANIFEST, is_name_char};
use super::{ComponentFile, EXECUTABLE_PREFIX, Launcher, Version};

const MAX_STEM_LENGTH: usize = 100;

pub struct Package {
    pub address: Address,
    pub version: Version,
    components: Vec<File>,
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
        Ok(Package { address, version, components })
    }

    pub fn components(&self) -> Vec<ComponentFile> {
        self.components.iter().map(|file| ComponentFile { file: file.path.clone(), digest: file.digest }).collect()
    }

    /// The package for every Unix: the launcher and the components.
    pub fn portable(&self) -> Vec<File> {
        self.with([File::new(self.executable_name(), self.manifest(), true)])
    }

    /// The package that needs no `tfwasm`, because it carries `host`.
    pub fn standalone(&self, platform: &Platform, host: Bytes) -> Vec<File> {
        let name = self.executable_name() + if platform.is_windows() { ".exe" } else { "" };
        self.with([File::new(name, host, true), File::new(STANDALONE_MANIFEST.into(), self.manifest(), false)])
    }

    fn with(&self, more: impl IntoIterator<Item = File>) -> Vec<File> {
        let mut files: Vec<_> = self.components.iter().cloned().chain(more).collect();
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
    let listing: String = files.iter().map(|file| format!("{}  {}\n", file.digest.hex(), file.path)).collect();
    format!("h1:{}", BASE64_STANDARD.encode(Sha256::digest(listing)))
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
