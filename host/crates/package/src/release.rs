//! A version as zips, with the files that a network mirror and a registry want beside them.
//!
//! All of it goes in `HOST/NAMESPACE/TYPE/`, which makes the output a packed filesystem mirror too.

use std::collections::BTreeMap;
use std::fs;
use std::io::{self, Cursor, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use bytes::Bytes;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use tfwasm_contract::{Digest, Platform, Protocol};
use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, DateTime, System, ZipWriter};

use super::contents::lock_hash;
use super::{EXECUTABLE_PREFIX, File, Package};

#[derive(Clone)]
pub struct Archive {
    pub lock_hash: String,
    pub standalone: bool,
    zip: Bytes,
}

pub struct Release<'a> {
    package: &'a Package,
    /// For a registry.
    manifest: String,
    pub archives: BTreeMap<Platform, Archive>,
}

/// `index.json`
#[derive(Default, Serialize, Deserialize)]
struct Index {
    versions: BTreeMap<String, serde_json::Value>,
}

/// `VERSION.json`
#[derive(Default, Serialize, Deserialize)]
struct Listing {
    archives: BTreeMap<String, Location>,
}

#[derive(Serialize, Deserialize)]
struct Location {
    url: String,
    #[serde(default)]
    hashes: Vec<String>,
}

impl<'a> Release<'a> {
    /// A platform in `hosts` gets a standalone package with that binary. The other Unix platforms get the launcher.
    pub fn new(package: &'a Package, protocols: &[Protocol], hosts: BTreeMap<Platform, Bytes>) -> Result<Self> {
        let portable = Archive::new(&package.portable(), false)?;
        let mut archives = BTreeMap::from(Platform::portable().map(|platform| (platform, portable.clone())));
        for (platform, host) in hosts {
            let archive = Archive::new(&package.standalone(&platform, host), true)?;
            archives.insert(platform, archive);
        }
        let versions = Vec::from_iter(protocols.iter().map(|it| format!("{}.0", it.number())));
        let manifest = serde_json::json!({"version": 1, "metadata": {"protocol_versions": versions}});
        Ok(Release { package, manifest: format!("{manifest}\n"), archives })
    }

    /// Adds the version to the mirror at `root`, and returns the folder of each host.
    pub fn write(&self, root: &Path, force: bool) -> Result<Vec<PathBuf>> {
        let addresses = self.package.address.qualified();
        let folders: Vec<_> = addresses.iter().map(|address| root.join(address.to_string())).collect();
        if !force {
            folders.iter().try_for_each(|folder| self.check_unchanged(folder))?;
        }
        for folder in &folders {
            self.write_into(folder).with_context(|| format!("cannot write the release to {}", folder.display()))?;
        }
        Ok(folders)
    }

    fn check_unchanged(&self, folder: &Path) -> Result<()> {
        let Listing { archives } = read_json(&self.listing_path(folder))?;
        for (platform, old) in archives {
            let new = platform.parse().ok().and_then(|platform| self.archives.get(&platform));
            ensure!(
                new.is_some_and(|new| old.hashes.contains(&new.lock_hash)),
                "{} already holds version {} with other contents for {platform}\n\
                 Lock files record those contents. Package under a new --version, or pass --force to replace them.",
                folder.display(),
                self.package.version
            );
        }
        Ok(())
    }

    /// Each file is written before any that refers to it, so the folder can be served meanwhile.
    fn write_into(&self, folder: &Path) -> Result<()> {
        let mut index: Index = read_json(&folder.join("index.json"))?;
        let prefix = format!("{EXECUTABLE_PREFIX}{}_{}_", self.package.address.type_name(), self.package.version);
        let mut assets = BTreeMap::from([(format!("{prefix}manifest.json"), self.manifest.as_bytes())]);
        let mut listing = Listing::default();
        for (platform, archive) in &self.archives {
            let url = format!("{prefix}{platform}.zip");
            assets.insert(url.clone(), &archive.zip);
            listing.archives.insert(platform.to_string(), Location { url, hashes: vec![archive.lock_hash.clone()] });
        }

        fs::create_dir_all(folder)?;
        let mut sums = String::new();
        for (name, bytes) in &assets {
            replace(&folder.join(name), bytes)?;
            sums += &format!("{}  {name}\n", Digest::of(bytes).hex());
        }
        replace(&folder.join(format!("{prefix}SHA256SUMS")), sums.as_bytes())?;
        replace(&self.listing_path(folder), &serde_json::to_vec_pretty(&listing)?)?;
        index.versions.entry(self.package.version.to_string()).or_insert(serde_json::json!({}));
        replace(&folder.join("index.json"), &serde_json::to_vec_pretty(&index)?)?;

        for entry in fs::read_dir(folder)? {
            let name = entry?.file_name().to_string_lossy().into_owned();
            if name.starts_with(&prefix) && name.ends_with(".zip") && !assets.contains_key(&name) {
                fs::remove_file(folder.join(name))?;
            }
        }
        Ok(())
    }

    fn listing_path(&self, folder: &Path) -> PathBuf {
        folder.join(format!("{}.json", self.package.version))
    }
}

impl Archive {
    /// The zip has no entries for folders, which would give it another `h1:` than its unpacked form.
    fn new(files: &[File], standalone: bool) -> Result<Archive> {
        let options = SimpleFileOptions::default()
            .compression_method(CompressionMethod::Deflated)
            .last_modified_time(DateTime::default())
            .system(System::Unix);
        let mut zip = ZipWriter::new(Cursor::new(Vec::new()));
        for file in files {
            zip.start_file(&file.path, options.unix_permissions(if file.executable { 0o755 } else { 0o644 }))?;
            zip.write_all(&file.bytes)?;
        }
        Ok(Archive { lock_hash: lock_hash(files), standalone, zip: zip.finish()?.into_inner().into() })
    }
}

fn read_json<T: DeserializeOwned + Default>(path: &Path) -> Result<T> {
    let read = || match fs::read_to_string(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(T::default()),
        text => anyhow::Ok(serde_json::from_str(text?.trim_start_matches('\u{feff}'))?),
    };
    read().with_context(|| format!("cannot read {}; mend or remove it", path.display()))
}

fn replace(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let partial = path.with_added_extension("partial");
    fs::write(&partial, bytes)?;
    fs::rename(partial, path)
}
