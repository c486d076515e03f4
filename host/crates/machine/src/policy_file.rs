//! Reads and replaces the policy file.

use std::fs::{self, File};
use std::io::{ErrorKind, Read, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use tfwasm_contract::{Address, Digest};
use tfwasm_policy::{ASK, Dialect, Draft, Entries, Facts, Grant, Place, Policy, Rule, Signed, vet};

use crate::{Machine, locations, real_path};

const MAX_SIZE: u64 = 4 << 20;

/// Reads the operator's policy. A missing file grants nothing.
pub fn load_policy() -> Result<Policy> {
    let path = locations::policy_file()?;
    Policy::parse(&read(&path)?, &path, Dialect::Policy)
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
        Ok(PolicyEditor { draft: Draft::parse(&read(&path)?, &path, Dialect::Policy)?, path, _lock: lock })
    }

    /// The policy with the changes made so far.
    pub fn policy(&self) -> &Policy {
        self.draft.policy()
    }

    /// Makes the grants of `address` apply to these components: to the `signed` ones only while their keys are trusted.
    pub fn trust(&mut self, address: &Address, digests: &[Digest], signed: Vec<Signed>) -> Result<()> {
        for grant in signed.into_iter().map(Rule::Signed).map(Grant::from) {
            self.draft.grant(&Place::Everywhere, address, &grant)?;
        }
        let listed = self.policy().grants(address, digests);
        let mut new = listed.unlisted().iter().map(|digest| Rule::Component(*digest).into());
        new.try_for_each(|grant| self.draft.grant(&Place::Everywhere, address, &grant).map(drop))
    }

    /// Adds `grant`, unless it would undo the sandbox on `machine`. One that is relative holds only in its working
    /// directory, as each does with `only_here`. Returns whether anything changed.
    pub fn grant(&mut self, address: &Address, grant: &Grant, machine: &Machine, only_here: bool) -> Result<bool> {
        let here = machine.working_dir();
        vet(grant, &self.policy().clone().at(here).grants_trusting(address), machine)?;
        let place =
            if only_here || grant.is_relative(machine) { Place::Folder(here.into()) } else { Place::Everywhere };
        self.add(&place, address, grant)
    }

    /// Makes these entries all that holds for the project in the real path `folder`.
    pub fn approve(&mut self, folder: &Path, entries: &Entries) -> Result<()> {
        let place = Place::Project(folder.into());
        for (address, old) in self.policy().approval(folder) {
            let new = entries.get(&address).map_or(&[][..], Vec::as_slice);
            let gone: Vec<_> = old.iter().filter(|grant| !new.contains(grant)).map(|grant| &grant.rule).collect();
            self.revoke(&place, &address, |rule| gone.contains(&rule))?;
        }
        for (address, grants) in entries {
            grants.iter().try_for_each(|grant| self.add(&place, address, grant).map(drop))?;
        }
        Ok(())
    }

    fn add(&mut self, place: &Place, address: &Address, grant: &Grant) -> Result<bool> {
        if let Some(folder) = place.folder() {
            ensure!(
                folder.to_str().is_some(),
                "the policy cannot name {}, which is not UTF-8; rename it",
                folder.display()
            );
        }
        self.draft.grant(place, address, grant)
    }

    /// Removes the `unwanted` rules from every entry of `place` that applies to `address`, and returns them.
    pub fn revoke(&mut self, place: &Place, address: &Address, unwanted: impl Fn(&Rule) -> bool) -> Result<Vec<Grant>> {
        let had_code = self.policy().has_had_code(address);
        let revoked = self.draft.revoke(place, address, unwanted)?;
        if self.policy().inheritance(address).is_empty() {
            self.draft.revoke(&Place::Everywhere, address, |rule| matches!(rule, Rule::NewBytes(_)))?;
        } else if had_code && !self.policy().has_had_code(address) {
            self.draft.grant(&Place::Everywhere, address, &Rule::NewBytes(ASK.into()).into())?;
        }
        Ok(revoked)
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

/// Locks the policy's folder, because saving replaces the policy itself. That takes no right to write.
fn lock(policy: &Path) -> Result<File> {
    let folder = policy.parent().context("it has no folder")?;
    fs::create_dir_all(folder)?;
    let lock = File::open(folder)?;
    lock.lock()?;
    Ok(lock)
}

fn read(path: &Path) -> Result<String> {
    read_text(path).with_context(|| format!("cannot read the policy {}", path.display()))
}

/// The text of a small file, which is empty if there is none.
pub fn read_text(path: &Path) -> Result<String> {
    match path.metadata() {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(String::new()),
        metadata => ensure!(metadata?.is_file() || path == Path::new("/dev/null"), "it is not a file"),
    }
    let mut bytes = Vec::new();
    File::open(path)?.take(MAX_SIZE + 1).read_to_end(&mut bytes)?;
    ensure!(bytes.len() as u64 <= MAX_SIZE, "it is larger than {} MiB", MAX_SIZE >> 20);
    String::from_utf8(bytes).ok().filter(|text| !text.contains('\0')).context("it is not UTF-8; save it as UTF-8")
}
