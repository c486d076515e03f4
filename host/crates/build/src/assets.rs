//! Sources that travel inside the binary, so that `build` and `new` need no checkout.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result};

/// Each file's path in the repository, and its bytes. The binary embeds them, so that a change to one recompiles no
/// other crate.
#[derive(Clone, Copy)]
pub struct Assets(pub &'static [(&'static str, &'static [u8])]);

impl Assets {
    /// Every file below `folder`, which is named as in the repository (`guests/go`). Paths are relative to it.
    pub fn files(self, folder: &str) -> impl Iterator<Item = (&'static Path, &'static [u8])> {
        self.0.iter().filter_map(move |(path, bytes)| Some((Path::new(*path).strip_prefix(folder).ok()?, *bytes)))
    }

    /// Writes the files below `folder` into `destination`.
    pub fn extract(self, folder: &str, destination: &Path) -> Result<()> {
        self.files(folder).try_for_each(|(name, contents)| write_file(&destination.join(name), contents))
    }
}

/// Writes a file, and makes the folders above it.
pub fn write_file(path: &Path, contents: impl AsRef<[u8]>) -> Result<()> {
    fs::create_dir_all(path.parent().unwrap_or(path))
        .and_then(|()| fs::write(path, contents))
        .with_context(|| format!("cannot write {}", path.display()))
}
