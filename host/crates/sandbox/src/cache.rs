//! A private folder of compiled components and their schemas, shared by all of a user's tfwasm processes.
//!
//! The cache only saves time: when it cannot be used, callers do the work again and carry on.

use std::fs::{self, DirBuilder, File};
use std::io::{self, BufRead, BufReader, Write};
#[cfg(unix)]
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;
use std::sync::{LazyLock, Mutex};
use std::time::Duration;

use anyhow::{Context, Result, anyhow};
use bytesize::ByteSize;
use serde::{Deserialize, Serialize};
use tfwasm_machine::locations;

use crate::lock;
use crate::log::{self, Level};
use crate::residency::is_in_memory;

const DEFAULT_SIZE: ByteSize = ByteSize::gib(4);

/// Another program may have read an entry back from the disk. Eviction goes by the same time.
const VERIFY_AFTER: Duration = Duration::from_secs(24 * 3600);

/// The ending of the file beside an entry that holds its [`Seal`].
const SEAL: &str = ".seal";

/// A folder of our own inside the configured one, so that eviction never meets anybody else's files.
const SUBFOLDER: &str = "entries";

pub struct Cache {
    dir: PathBuf,
    max_size: u64,
}

/// What an entry held, and what the file system said of it then.
#[derive(Serialize, Deserialize)]
struct Seal {
    checksum: u32,
    stamp: Stamp,
}

type Stamp = (u64, u64, i64, i64);

/// No program can write to a file and keep its time of change.
#[cfg(unix)]
fn stamp(file: &fs::Metadata) -> Stamp {
    (file.ino(), file.len(), file.ctime(), file.ctime_nsec())
}

#[cfg(windows)]
fn stamp(file: &fs::Metadata) -> Stamp {
    (std::os::windows::fs::MetadataExt::last_write_time(file), file.len(), 0, 0)
}

impl Seal {
    fn of(file: File) -> io::Result<Seal> {
        let (stamp, mut checksum) = (stamp(&file.metadata()?), crc32fast::Hasher::new());
        let mut file = BufReader::with_capacity(1 << 18, file);
        while let bytes @ [_, ..] = file.fill_buf()? {
            checksum.update(bytes);
            let count = bytes.len();
            file.consume(count);
        }
        Ok(Seal { checksum: checksum.finalize(), stamp })
    }
}

static COMPLAINTS: Mutex<Vec<String>> = Mutex::new(Vec::new());

fn complain(text: String) {
    log::host(Level::Warn, &text);
    let mut all = lock(&COMPLAINTS);
    if !all.contains(&text) {
        all.push(text);
    }
}

static CACHE: LazyLock<Result<Cache, String>> = LazyLock::new(|| {
    Cache::open().map_err(|error| format!("{error:#}")).inspect_err(|why| {
        complain(format!("compiling at every start, without a cache: {why}"));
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

    /// The path of an entry that is whole. Entries are replaced whole and never changed in place.
    ///
    /// It is read through if its file was touched since that was last done, or a day has passed, or any of it must come
    /// from the disk, which can lose a bit and leave no sign. So a warm start reads nothing.
    pub fn find(&self, key: &str) -> Option<PathBuf> {
        let (path, (seal, age)) = (self.dir.join(key), self.seal_of(key)?);
        let (file, metadata) = File::open(&path).and_then(|file| file.metadata().map(|it| (file, it))).ok()?;
        let is_untouched = seal.stamp == stamp(&metadata) && age < VERIFY_AFTER && is_in_memory(&file, metadata.len());
        (is_untouched || self.is_whole(key, &seal)).then_some(path)
    }

    /// The contents of an entry that is whole.
    pub fn read(&self, key: &str) -> Option<Vec<u8>> {
        let (bytes, (seal, _)) = (fs::read(self.find(key)?).ok()?, self.seal_of(key)?);
        (crc32fast::hash(&bytes) == seal.checksum || self.is_whole(key, &seal)).then_some(bytes)
    }

    /// Reads through each entry whose key starts so, and removes those that are damaged.
    pub fn verify(&self, start: &str) {
        let names = fs::read_dir(&self.dir).into_iter().flatten().flatten().flat_map(|it| it.file_name().into_string());
        for key in names.filter(|key| key.starts_with(start)) {
            self.seal_of(&key).iter().for_each(|(seal, _)| _ = self.is_whole(&key, seal));
        }
    }

    /// What has gone wrong since the last call, for a command that has no log.
    pub fn take_complaints() -> Vec<String> {
        std::mem::take(&mut lock(&COMPLAINTS))
    }

    fn seal_of(&self, key: &str) -> Option<(Seal, Duration)> {
        let path = self.dir.join(format!("{key}{SEAL}"));
        let age = fs::metadata(&path).and_then(|seal| seal.modified()).ok()?.elapsed().unwrap_or_default();
        Some((serde_json::from_slice(&fs::read(path).ok()?).ok()?, age))
    }

    fn is_whole(&self, key: &str, seal: &Seal) -> bool {
        let path = self.dir.join(key);
        let Ok(found) = File::open(&path).and_then(Seal::of) else { return false };
        if found.checksum != seal.checksum {
            complain(format!("{} in the cache was damaged, and is made again", path.display()));
            _ = fs::remove_file(path);
            return false;
        }
        // On a read-only disk it is read through each time.
        _ = self.write_seal(key, &found);
        true
    }

    /// Waits until no other process is making this entry. The lock ends with the file, or with the process.
    pub fn lock(&self, key: &str) -> Option<File> {
        let file = File::create(self.dir.join(format!("{key}.lock"))).ok()?;
        file.lock().ok().map(|()| file)
    }

    /// Whether an entry that one can do without is small enough to leave the others in place.
    pub fn can_spare(&self, size: usize) -> bool {
        size as u64 <= self.max_size / 8
    }

    pub fn store(&self, key: &str, bytes: &[u8]) -> bool {
        let store = || {
            self.make_room(bytes.len() as u64)?;
            // Otherwise a reader could take the old seal for this entry's.
            _ = fs::remove_file(self.dir.join(format!("{key}{SEAL}")));
            let stamp = stamp(&self.write(key, bytes)?.metadata()?);
            self.write_seal(key, &Seal { checksum: crc32fast::hash(bytes), stamp })
        };
        let stored = store();
        if let Err(error) = &stored {
            complain(format!(
                "cannot write to the cache {}: {error}. Each start will do the work again. Make room there, or set \
                 TFWASM_CACHE_DIR",
                self.dir.display()
            ));
        }
        stored.is_ok()
    }

    pub fn remove(&self, key: &str) {
        ["", SEAL].iter().for_each(|ending| _ = fs::remove_file(self.dir.join(format!("{key}{ending}"))));
    }

    fn write_seal(&self, key: &str, seal: &Seal) -> io::Result<()> {
        self.write(&format!("{key}{SEAL}"), &serde_json::to_vec(seal)?).map(drop)
    }

    fn write(&self, name: &str, bytes: &[u8]) -> io::Result<File> {
        let mut file = tempfile::NamedTempFile::new_in(&self.dir)?;
        file.write_all(bytes)?;
        // Otherwise a power cut could leave an entry of the right length, full of holes. A seal like that is no seal.
        if !name.ends_with(SEAL) {
            file.as_file().sync_data()?;
        }
        Ok(file.persist(self.dir.join(name))?)
    }

    /// Removes the files used longest ago, which also clears away what killed processes left.
    fn make_room(&self, needed: u64) -> io::Result<()> {
        let Some(allowed) = self.max_size.checked_sub(needed) else {
            return Err(io::Error::other("the entry is larger than TFWASM_CACHE_SIZE"));
        };
        let mut files: Vec<_> = fs::read_dir(&self.dir)?
            .filter_map(|entry| {
                let entry = entry.ok()?;
                let metadata = entry.metadata().ok()?;
                let sealed = fs::metadata(entry.path().with_added_extension(&SEAL[1..])).and_then(|it| it.modified());
                Some((sealed.or(metadata.modified()).ok()?, metadata.len(), entry.path()))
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
    let metadata = fs::metadata(dir)?;
    anyhow::ensure!(
        metadata.uid() == rustix::process::geteuid().as_raw() && metadata.mode() & 0o022 == 0,
        "other users can write to {}; run `chmod 700` on it, or set TFWASM_CACHE_DIR to a folder of your own",
        dir.display()
    );
    Ok(())
}
