//! A provider's grants, resolved against this process's variables and a working directory.

use std::env;
use std::sync::atomic::AtomicU64;
use std::sync::{Arc, Mutex};

use anyhow::Result;
use tfwasm_contract::Address;
use tfwasm_contract::wit::Diagnostic;
use tfwasm_machine::Machine;
use tfwasm_policy::Grants;

use crate::audit_log::AuditLog;
use crate::secrets::Secrets;

/// What the instances of one provider may reach.
pub struct Permit {
    address: Address,
    pub(crate) grants: Grants,
    pub(crate) machine: Machine,
    pub(crate) secrets: Arc<Secrets>,
    pub(crate) audit: Option<AuditLog>,
    pub(crate) tally: Option<Arc<Tally>>,
    /// The instance only gives its schema.
    pub(crate) is_describing: bool,
}

/// What a provider's instances did, for a command that watches them.
#[derive(Default)]
pub struct Tally {
    pub calls: AtomicU64,
    pub denials: Mutex<Vec<Diagnostic>>,
}

impl Permit {
    pub fn new(address: &Address, grants: Grants, machine: Machine, tally: Option<Arc<Tally>>) -> Result<Permit> {
        let secrets = Arc::new(Secrets::read(&grants, |name| env::var(name).ok()));
        Ok(Permit {
            address: address.clone(),
            grants,
            machine,
            secrets,
            audit: AuditLog::open()?,
            tally,
            is_describing: false,
        })
    }

    pub(crate) fn address(&self) -> &Address {
        &self.address
    }

    /// For asking a component for its schema: the same variables, with no files and no network.
    pub fn for_describing(&self) -> Permit {
        Permit {
            address: self.address.clone(),
            grants: self.grants.variables_only(),
            machine: self.machine.clone(),
            secrets: self.secrets.clone(),
            audit: None,
            tally: None,
            is_describing: true,
        }
    }

    /// Replaces the value of each secret with its placeholder.
    pub fn redact(&self, text: String) -> String {
        self.secrets.redact(text)
    }
}
