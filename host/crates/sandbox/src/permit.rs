//! A provider's grants, resolved against this process's variables and a working directory.

use std::collections::BTreeMap;
use std::env;
use std::path::PathBuf;
use std::sync::atomic::AtomicU64;
use std::sync::{Arc, Mutex, OnceLock};

use anyhow::Result;
use serde::{Deserialize, Serialize};
use tfwasm_contract::wit::{Diagnostic, Value};
use tfwasm_contract::{Address, Digest};
use tfwasm_machine::Machine;
use tfwasm_policy::{Destination, Facts, Grant, Grants, Proxies, Rule, Sight, Trait};

use crate::Watch;
use crate::asides::{Asides, Print};
use crate::audit_log::AuditLog;
use crate::capabilities::files::Incidental;
use crate::capabilities::network::check_pem_file;
use crate::secrets::{self, Secrets};

/// What the instances of one provider may reach.
pub struct Permit {
    address: Address,
    pub(crate) grants: Grants,
    pub(crate) machine: Machine,
    pub(crate) incidental: Incidental,
    /// The latest of the `provider` block.
    pub(crate) configuration: Mutex<Option<Value>>,
    /// Those that are set, and that a scan leaves out.
    pub(crate) hidden_variables: OnceLock<BTreeMap<String, Sight>>,
    pub(crate) secrets: Arc<Secrets>,
    pub(crate) proxies: Arc<Proxies>,
    pub(crate) audit: Option<AuditLog>,
    pub(crate) asides: Option<Asides>,
    pub(crate) tally: Option<Arc<Tally>>,
    pub(crate) watch: Option<Arc<Watch>>,
    /// Under `tfwasm exec`, the real paths at which a stranger could have put something.
    pub(crate) untrusted: Vec<PathBuf>,
    /// The bytes that they have added to the disk.
    pub(crate) disk_used: AtomicU64,
    /// The instance only gives its schema.
    pub(crate) is_describing: bool,
}

/// What a provider's instances did, for a command that watches them.
#[derive(Default)]
pub struct Tally {
    pub calls: AtomicU64,
    pub denials: Mutex<Vec<Diagnostic>>,
}

/// Fails if this process could not act on `grant`.
pub fn check_grant(grant: &Grant) -> Result<()> {
    match &grant.rule {
        Rule::Secret(secret) => secrets::value_of(secret, |name| env::var(name).ok()).map(drop),
        rule => check_pem_file(rule),
    }
}

impl Permit {
    pub fn new(address: &Address, grants: Grants, machine: Machine, tally: Option<Arc<Tally>>) -> Result<Permit> {
        let secrets = Arc::new(Secrets::read(&grants, |name| env::var(name).ok())?);
        let proxies = Arc::new(Proxies::read(|name| env::var(name).ok()));
        Ok(Permit { audit: AuditLog::open()?, tally, ..Permit::unwatched(address, grants, machine, secrets, proxies) })
    }

    fn unwatched(
        address: &Address,
        grants: Grants,
        machine: Machine,
        secrets: Arc<Secrets>,
        proxies: Arc<Proxies>,
    ) -> Permit {
        Permit {
            address: address.clone(),
            grants,
            incidental: Incidental::new(&machine),
            configuration: Mutex::default(),
            hidden_variables: OnceLock::new(),
            machine,
            secrets,
            proxies,
            audit: None,
            asides: None,
            tally: None,
            watch: None,
            untrusted: Vec::new(),
            disk_used: AtomicU64::new(0),
            is_describing: false,
        }
    }

    pub fn distrusting(self, untrusted: Vec<PathBuf>) -> Permit {
        Permit { untrusted, ..self }
    }

    pub fn watched_by(self, watch: Option<Arc<Watch>>) -> Permit {
        Permit { watch, ..self }
    }

    /// After [`Self::distrusting`].
    pub fn printing_with(self, print: Option<Print>) -> Permit {
        let (folder, is_a_strangers) = (self.machine.working_dir(), !self.untrusted.is_empty());
        Permit { asides: print.map(|print| Asides::new(&self.address, folder, is_a_strangers, print)), ..self }
    }

    /// Says why a project's `grant` no longer holds.
    pub(crate) fn broken_pin(&self, grant: &Grant) -> Option<String> {
        let file = self.grants.changed_file(grant, &self.machine, |file| Digest::of_file(file).ok())?;
        Some(format!(
            "{} is not as it was when this project was approved. Review it, and run `tfwasm sync`",
            file.display()
        ))
    }

    /// Only `tfwasm test` keeps a tally.
    pub(crate) fn is_under_test(&self) -> bool {
        self.tally.is_some()
    }

    /// For that tally.
    pub fn note_told(&self, denials: impl IntoIterator<Item = Diagnostic>) {
        if let Some(tally) = &self.tally {
            crate::lock(&tally.denials).extend(denials);
        }
    }

    pub(crate) fn address(&self) -> &Address {
        &self.address
    }

    /// For asking a component for its schema: the same variables, with no files and no network.
    pub fn for_describing(&self) -> Permit {
        let Permit { address, grants, machine, secrets, proxies, .. } = self;
        let same =
            Permit::unwatched(address, grants.variables_only(), machine.clone(), secrets.clone(), proxies.clone());
        Permit { is_describing: true, ..same }
    }

    /// Whether it may reach some of what it was `refused`, or the operator may have to be told of that.
    pub fn must_describe_fully(&self, refused: Refused) -> bool {
        let could_help = |grant: &Grant| match &grant.rule {
            Rule::Read(_) | Rule::Write(_) => refused.file,
            // Clients look at a socket before they connect.
            Rule::Unix(_) if refused.file => true,
            rule => refused.other && rule.is_access() && !rule.kind().is(Trait::Inert),
        };
        refused.in_a_call || self.grants.is_watched() && refused.is_any() || self.grants.iter().any(could_help)
    }

    /// For asking again, with all that it may reach.
    pub fn for_describing_fully(&self) -> Result<Permit> {
        Ok(Permit {
            grants: self.grants.clone(),
            audit: AuditLog::open()?,
            tally: self.tally.clone(),
            watch: self.watch.clone(),
            untrusted: self.untrusted.clone(),
            ..self.for_describing()
        })
    }

    pub fn notice_configuration(&self, value: &Value) {
        self.incidental.note_named(value, &self.machine);
        *crate::lock(&self.configuration) = Some(value.clone());
    }

    /// Whether `origin` may have been given a secret that is set.
    pub(crate) fn has_secret_at(&self, origin: &Destination) -> bool {
        self.secrets.variables.iter().any(|variable| self.grants.is_keeper_of(&variable.name, origin))
    }

    /// Replaces the value of each secret with its placeholder.
    pub fn redact(&self, text: String) -> String {
        self.secrets.redact(text)
    }
}

/// What an instance has looked for with no grant.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct Refused {
    /// Whether or not it exists.
    pub(crate) file: bool,
    /// Something in `/proc` or `/sys`, which no grant allows.
    pub(crate) of_the_kernel: bool,
    /// Such as a server or a program.
    pub(crate) other: bool,
    /// And not as it started, which each instance does again and tells of.
    pub in_a_call: bool,
}

impl Refused {
    pub fn is_any(self) -> bool {
        self.file || self.of_the_kernel || self.other
    }
}
