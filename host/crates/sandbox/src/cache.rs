//! A private folder of compiled components and their schemas, shared by all of a user's tfwasm processes.
//!
//! The cache only saves time: when it cannot be used, callers do the work again and carry on.

use std::fs::{self, DirBuilder, File};
use std::io::Write;
use std::path::PathBuf;
use std::sync::LazyLock;
use std::time::{Duration, SystemTime};

use anyhow::{Context, Result, anyhow};
use bytesize::ByteSize;
use tfwasm_machine::locations;

use crate::log::{self, Level};

const DEFAULT_SIZE: ByteSize = ByteSize::gib(4);

/// Eviction goes by modification time, which a use refreshes at most this often.
const REFRESH_AFTER: Duration = Duration::from_secs(3600);

/// A folder of our own inside the configured one, so that eviction never meets anybody else's files.
const SUBFOLDER: &str = "entries";

pub struct Cache {
    dir: PathBuf,
    max_size: u64,
}

static CACHE: LazyLock<Result<Cache, String>> = LazyLock::new(|| {
    Cache::open().map_err(|error| format!("{error:#}")).inspect_err(|why| {
        log::host(Level::Warn, format_args!("compiling at every start, without a cache: {why}"));
    })
});

impl Cache {
    /// The user's cache, or why there is none.
    pub fn get() -> Result<&'static Cache, &'static str> {
        CACHE.as_ref().map_err(String::as_str)
    }

    fn open() -> Result<Self> {
        let max_size = match std::env::var("TFWASM_CACHE_SIZE") {
            Ok(size) => size.parse().map_err(|why| anyhow!("TFWASM_CACHE_SIZE is not a size such as 2GiB: {why}"))?,
            Err(_) => DEFAULT_SIZE,
        };
        let root = locations::cache_dir()?;
        let dir = root.join(SUBFOLDER);
        let mut builder = DirBuilder::new();
        #[cfg(unix)]
        std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
        builder.recursive(true).create(&dir).with_context(|| format!("cannot create {}", dir.display()))?;
        #[cfg(unix)]
        for folder in [&root, &dir] {
            check_private(folder)?;
        }
        Ok(Cache { dir, max_size: max_size.as_u64() })
    }

    /// The path of an entry that exists. Entries are replaced whole and never changed in place.
    pub fn find(&self, key: &str) -> Option<PathBuf> {
        let path = self.dir.join(key);
        let age = fs::metadata(&path).and_then(|entry| entry.modified()).ok()?.elapsed();
        if age.is_ok_and(|age| age > REFRESH_AFTER) {
            // On a read-only disk nothing is evicted either.
            let _ = File::open(&path).and_then(|file| file.set_modified(SystemTime::now()));
        }
        Some(path)
    }

    /// Waits until no other process is making this entry. The lock ends with the file, or with the process.
    pub fn lock(&self, key: &str) -> Option<File> {
        let file = File::create(self.dir.join(format!("{key}.lock"))).ok()?;
        file.lock().ok().map(|()| file)
    }

    pub fn store(&self, key: &str, bytes: &[u8]) {
        if let Err(error) = self.make_room(bytes.len() as u64).and_then(|()| self.write(key, bytes)) {
            log::host(Level::Warn, format_args!("cannot write to the cache {}: {error}", self.dir.display()));
        }
    }

    fn write(&self, key: &str, bytes: &[u8]) -> std::io::Result<()> {
        let mut file = tempfile::NamedTempFile::new_in(&self.dir)?;
        file.write_all(bytes)?;
        // Otherwise a power cut could leave an entry of the right length, full of holes.
        file.as_file().sync_data()?;
        file.persist(self.dir.join(key))?;
        Ok(())
    }

    /// Removes the files used longest ago, which also clears away what killed processes left.
    fn make_room(&self, needed: u64) -> std::io::Result<()> {
        let Some(allowed) = self.max_size.checked_sub(needed) else {
            return Err(std::io::Error::other("the entry is larger than TFWASM_CACHE_SIZE"));
        };
        let mut files: Vec<_> = fs::read_dir(&self.dir)?
            .filter_map(|entry| {
                let entry = entry.ok()?;
                let metadata = entry.metadata().ok()?;
                Some((metadata.modified().ok()?, metadata.len(), entry.path()))
            })
            .collect();
        files.sort();
        let mut total: u64 = files.iter().map(|(_, size, _)| size).sum();
        for (_, size, path) in files {
            if total <= allowed {
                break;
            }
            // Another process may have got there first.
            let _ = fs::remove_file(path);
            total -= size;
        }
        Ok(())
    }
}

/// The cache holds native code, so whoever can write to it can run anything as this user.
#[cfg(unix)]
fn check_private(dir: &std::path::Path) -> Result<()> {
    use std::os::unix::fs::MetadataExt;
    let metadata = fs::metadata(dir)?;
    anyhow::ensure!(
        metadata.uid() == rustix::process::geteuid().as_raw() && metadata.mode() & 0o022 == 0,
        "other users can write to {}; run `chmod 700` on it, or set TFWASM_CACHE_DIR to a folder of your own",
        dir.display()
    );
    Ok(())
}
