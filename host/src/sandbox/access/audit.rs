//! The audit log: one JSON object on each line of the file that `TFWASM_AUDIT` names.

use std::env;
use std::fs::File;
use std::io::Write;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};

use crate::address::Address;
use crate::digest::Digest;
use crate::policy::{Grant, Kind};

#[derive(Serialize, Deserialize)]
pub struct Record {
    pub time: String,
    pub pid: u32,
    pub provider: Address,
    pub component: String,
    pub digest: Digest,
    pub phase: String,
    #[serde(flatten)]
    pub event: Event,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Event {
    /// `grants` when an instance starts, and otherwise the kind of access.
    pub event: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub method: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub target: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub address: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub allowed: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub grants: Option<Vec<Entry>>,
    /// The smallest grants that allow this access.
    pub needs: Vec<Entry>,
}

impl Event {
    pub(super) fn access(kind: &str, target: impl ToString, allowed: bool, needs: &[Grant]) -> Event {
        let (target, needs) = (Some(target.to_string()), needs.iter().map(Entry::from).collect());
        Event { event: kind.into(), target, allowed: Some(allowed), needs, ..Event::default() }
    }
}

/// A grant as the log spells it.
#[derive(Serialize, Deserialize)]
pub struct Entry {
    kind: String,
    target: String,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    apply_only: bool,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    force: bool,
}

impl Entry {
    pub fn to_grant(&self) -> Result<Grant> {
        let kind = Kind::named(&self.kind).with_context(|| format!("{:?} is not a kind of grant", self.kind))?;
        Ok(Grant::parse(kind, &self.target)?.marked(self.apply_only, self.force))
    }
}

impl From<&Grant> for Entry {
    fn from(Grant { rule, apply_only, force }: &Grant) -> Entry {
        Entry { kind: rule.kind().name().into(), target: rule.target(), apply_only: *apply_only, force: *force }
    }
}

pub(super) struct AuditLog {
    path: PathBuf,
    file: File,
}

impl AuditLog {
    pub fn open() -> Result<Option<AuditLog>> {
        let Some(path) = env::var_os("TFWASM_AUDIT").filter(|path| !path.is_empty()).map(PathBuf::from) else {
            return Ok(None);
        };
        let open = || {
            // The working directory may hold a link of that name, to any file that the operator can write.
            let is_linked = path.ancestors().any(|step| step.is_symlink());
            ensure!(path.is_absolute() || !is_linked, "it is reached through a symbolic link; give an absolute path");
            let mut options = File::options();
            #[cfg(unix)]
            std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
            Ok(options.append(true).create(true).open(&path)?)
        };
        let file = open().with_context(|| format!("cannot open the audit log {} (TFWASM_AUDIT)", path.display()))?;
        Ok(Some(AuditLog { path, file }))
    }

    /// One write in append mode, so that the lines of different processes never mix.
    pub fn append(&self, line: String) -> Result<()> {
        let written = (&self.file).write_all((line + "\n").as_bytes());
        written.with_context(|| format!("cannot write the audit log {}", self.path.display()))
    }
}
