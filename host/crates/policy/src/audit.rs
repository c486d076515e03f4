//! The records of the audit log, each of which is one line of JSON.

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};
use tfwasm_contract::{Address, Digest};

use crate::{Grant, RuleKind};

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
    pub fn access(kind: &str, target: impl ToString, allowed: bool, needs: &[Grant]) -> Event {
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
        let kind = RuleKind::named(&self.kind).with_context(|| format!("{:?} is not a kind of grant", self.kind))?;
        Ok(Grant::parse(kind, &self.target)?.marked(self.apply_only, self.force))
    }
}

impl From<&Grant> for Entry {
    fn from(Grant { rule, apply_only, force }: &Grant) -> Entry {
        Entry { kind: rule.kind().name().into(), target: rule.target(), apply_only: *apply_only, force: *force }
    }
}
