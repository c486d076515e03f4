//! The zips of a packed filesystem mirror.

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use tfwasm_contract::{Address, Digest, Platform};
use tfwasm_machine::locations;
use zip::ZipArchive;

use crate::launcher::STANDALONE_MANIFEST;
use crate::{EXECUTABLE_PREFIX, Mirror, Version, addresses_in};

impl Mirror {
    /// Unpacks each zip of components for this platform into a mirror of its own, in tfwasm's data folder. Returns those.
    pub fn unpack_zips(&self, is_wanted: impl Fn(&Address) -> bool) -> Result<Vec<PathBuf>> {
        let mut roots = Vec::new();
        for address in addresses_in(self.root()).filter(is_wanted) {
            let (start, end) =
                (format!("{EXECUTABLE_PREFIX}{}_", address.type_name()), format!("_{}.zip", Platform::current()));
            for file in fs::read_dir(self.root().join(address.to_string()))?.flatten().map(|entry| entry.path()) {
                let name = file.file_name().unwrap_or_default().to_string_lossy();
                let version = name.strip_prefix(&start).and_then(|rest| rest.strip_suffix(&end)?.parse().ok());
                let unpacked = version.map_or(Ok(None), |version| unpack(&file, &address, &version));
                roots.extend(unpacked.with_context(|| format!("cannot unpack {}", file.display()))?);
            }
        }
        Ok(roots)
    }
}

fn unpack(zip: &Path, address: &Address, version: &Version) -> Result<Option<PathBuf>> {
    // One that cannot be read is left for the CLI to complain of, if it is ever asked for.
    let Ok(mut archive) = ZipArchive::new(File::open(zip)?) else { return Ok(None) };
    let has = |start: &str| archive.file_names().flatten().any(|name| name.starts_with(start));
    if !has("components/") || has(STANDALONE_MANIFEST) {
        return Ok(None);
    }
    let root = locations::data_dir()?
        .join("unpacked")
        .join(Digest::of(format!("{address} {version} {}", Digest::of_file(zip)?).as_bytes()).hex());
    let folder = Mirror::at(Some(&root))?.folder_of(address, version);
    if !folder.exists() {
        fs::create_dir_all(folder.parent().unwrap_or(&root))?;
        let scratch = tempfile::tempdir_in(&root)?;
        archive.extract(&scratch)?;
        // Another process may have got there first.
        fs::rename(&scratch, &folder).or_else(|error| if folder.exists() { Ok(()) } else { Err(error) })?;
    }
    Ok(Some(root))
}
