//! `/.tfwasm`, the files that every guest has with no grant.

use std::cell::OnceCell;
use std::fs::{self, File};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use pem::{EncodeConfig, LineEnding, Pem};
use rustix::io::Result;
use rustix::process::{geteuid, getuid};
use tempfile::TempDir;
use tfwasm_machine::locations::{own_folder, temp_dir};
use tfwasm_policy::OWN_FOLDER;

use super::failure::errno_of;
use super::walk::Folder;
use crate::capabilities::network::SYSTEM;

pub(super) const ROOT: &str = "/.tfwasm";
/// An empty folder that only this instance sees, for temporary files.
pub(crate) const SCRATCH: &str = "/.tfwasm/scratch";
/// The roots that the host trusts, for a guest that verifies servers itself.
const CA_ROOTS: &str = "/.tfwasm/ca-roots.pem";
/// The operator's own line of `/etc/passwd`, if it has one.
const USER: &str = "/.tfwasm/user";

const PURPOSE: &str = "scratch-";

/// It is made at its first use, is locked while it is in use, and is removed with the instance.
#[derive(Default)]
pub(super) struct Private(OnceCell<(Arc<File>, TempDir, File)>);

impl Private {
    pub fn handle(&self) -> Result<Arc<File>> {
        if let Some((handle, ..)) = self.0.get() {
            return Ok(handle.clone());
        }
        remove_abandoned();
        let folder = own_folder(PURPOSE).map_err(errno_of)?;
        let handle = Folder::open(folder.path())?.handle;
        let lock = File::open(folder.path()).map_err(errno_of)?;
        // Where there are no locks, no other process can take one either.
        _ = lock.lock();
        self.0.get_or_init(|| (handle.clone(), folder, lock));
        fs::create_dir(self.on_host(Path::new(SCRATCH))).map_err(errno_of)?;
        Ok(handle)
    }

    /// Writes the file at `path`, if it is one that is made on demand.
    pub fn prepare(&self, path: &Path) -> Result<()> {
        let text = match path.to_str() {
            Some(CA_ROOTS) => ca_roots,
            Some(USER) => || entry_of(getuid().as_raw(), &fs::read("/etc/passwd").unwrap_or_default()),
            _ => return Ok(()),
        };
        if self.on_host(path).exists() { Ok(()) } else { fs::write(self.on_host(path), text()).map_err(errno_of) }
    }

    /// The host's name for what a guest calls `path`.
    pub fn on_host(&self, path: &Path) -> PathBuf {
        match (self.0.get(), path.strip_prefix(ROOT)) {
            (Some((_, folder, _)), Ok(rest)) => folder.path().join(rest),
            _ => path.into(),
        }
    }
}

fn ca_roots() -> String {
    let roots: Vec<_> = SYSTEM.roots.certificates().iter().map(|root| Pem::new("CERTIFICATE", root.to_vec())).collect();
    pem::encode_many_config(&roots, EncodeConfig::new().set_line_ending(LineEnding::LF))
}

/// Without the password, which old systems keep there.
fn entry_of(user: u32, users: &[u8]) -> String {
    let entry = |line: &str| match line.splitn(4, ':').collect::<Vec<_>>()[..] {
        [name, _, id, rest] if id.parse() == Ok(user) && !name.starts_with(['#', '+', '-']) => {
            Some(format!("{name}:x:{id}:{rest}\n"))
        }
        _ => None,
    };
    String::from_utf8_lossy(users).lines().find_map(entry).unwrap_or_default()
}

/// Removes what killed providers left. A folder gets its scratch only once it is locked.
fn remove_abandoned() {
    let prefix = format!("{OWN_FOLDER}{PURPOSE}");
    let entries = fs::read_dir(temp_dir()).into_iter().flatten().flatten();
    for entry in entries.filter(|entry| entry.file_name().as_encoded_bytes().starts_with(prefix.as_bytes())) {
        let is_ours = entry.metadata().is_ok_and(|it| it.is_dir() && it.uid() == geteuid().as_raw());
        if is_ours
            && entry.path().join("scratch").exists()
            && File::open(entry.path()).is_ok_and(|it| it.try_lock().is_ok())
        {
            _ = fs::remove_dir_all(entry.path());
        }
    }
}

pub(super) fn is_in_scratch(path: &Path) -> bool {
    path.parent().is_some_and(|folder| folder.starts_with(SCRATCH))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_users_own_entry_is_shown_and_no_password() {
        let users = b"root:x:0:7:::\n#old:x:7:7:::\nbuild:$6$hash:7:8:Build \xff,,,:/srv:/bin/sh\nalias:x:7:8:::";
        assert_eq!(entry_of(7, users), "build:x:7:8:Build \u{fffd},,,:/srv:/bin/sh\n");
        assert_eq!(entry_of(8, users), "");
    }
}
