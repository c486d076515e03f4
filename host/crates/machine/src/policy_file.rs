//! Reads and replaces the policy file.

use std::fs::{self, File};
use std::io::{ErrorKind, Read, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use tfwasm_contract::{Address, Digest};
use tfwasm_policy::{Draft, Grant, Policy, Rule, Trait, vet};

use crate::{Machine, locations, real_path};

const MAX_SIZE: u64 = 4 << 20;

/// Reads the operator's policy. A missing file grants nothing.
pub fn load_policy() -> Result<Policy> {
    let path = locations::policy_file()?;
    Policy::parse(&read(&path)?, &path)
}

/// The policy, locked against other editors until it is dropped.
pub struct PolicyEditor {
    path: PathBuf,
    draft: Draft,
    _lock: File,
}

impl PolicyEditor {
    pub fn open() -> Result<PolicyEditor> {
        // A policy that is a link into someone's dotfiles stays one.
        let path = real_path(&locations::policy_file()?);
        let lock = lock(&path).with_context(|| format!("cannot lock the policy {} to change it", path.display()))?;
        Ok(PolicyEditor { draft: Draft::parse(&read(&path)?, &path)?, path, _lock: lock })
    }

    /// The policy with the changes made so far.
    pub fn policy(&self) -> &Policy {
        self.draft.policy()
    }

    /// Makes the grants of `address` apply to these components. Returns whether any of them was new.
    pub fn trust(&mut self, address: &Address, digests: &[Digest]) -> Result<bool> {
        digests.iter().try_fold(false, |new, digest| Ok(self.grant(address, &Rule::Component(*digest).into())? || new))
    }

    /// Adds `grant`, unless it would undo the sandbox on this machine. Returns whether anything changed.
    pub fn grant(&mut self, address: &Address, grant: &Grant) -> Result<bool> {
        if grant.rule.kind().is(Trait::Force) {
            vet(grant, &self.policy().grants_trusting(address), &Machine::at(Path::new("."))?)?;
        }
        self.draft.grant(address, grant)
    }

    /// Removes the `unwanted` rules from every entry that applies to `address`, and returns them.
    pub fn revoke(&mut self, address: &Address, unwanted: impl Fn(&Rule) -> bool) -> Result<Vec<Grant>> {
        self.draft.revoke(address, unwanted)
    }

    /// Replaces the file in one step, so a provider that starts meanwhile reads the old policy or the new one.
    pub fn save(&self) -> Result<()> {
        let Some(text) = self.draft.changed_text() else { return Ok(()) };
        let write = || -> Result<()> {
            let mut new = tempfile::NamedTempFile::new_in(self.path.parent().context("it has no folder")?)?;
            if let Ok(old) = self.path.metadata() {
                ensure!(old.is_file(), "it is not a file");
                new.as_file().set_permissions(old.permissions())?;
            }
            new.write_all(text.as_bytes())?;
            new.as_file().sync_all()?;
            new.persist(&self.path)?;
            Ok(())
        };
        write().with_context(|| format!("cannot write the policy {}", self.path.display()))
    }
}

/// Locks a file beside the policy, because saving replaces the policy itself.
fn lock(policy: &Path) -> Result<File> {
    fs::create_dir_all(policy.parent().context("it has no folder")?)?;
    let lock = File::options().append(true).create(true).open(policy.with_added_extension("lock"))?;
    lock.lock()?;
    Ok(lock)
}

/// The text of a file, which is empty if there is none.
pub(crate) fn read(path: &Path) -> Result<String> {
    let read = || {
        match path.metadata() {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(String::new()),
            metadata => ensure!(metadata?.is_file() || path == Path::new("/dev/null"), "it is not a file"),
        }
        let mut bytes = Vec::new();
        File::open(path)?.take(MAX_SIZE + 1).read_to_end(&mut bytes)?;
        ensure!(bytes.len() as u64 <= MAX_SIZE, "it is larger than {} MiB", MAX_SIZE >> 20);
        String::from_utf8(bytes).ok().filter(|text| !text.contains('\0')).context("it is not UTF-8; save it as UTF-8")
    };
    read().with_context(|| format!("cannot read the policy {}", path.display()))
}
