//! A provider's grants, resolved against this process's variables and a working directory.

use std::env;
use std::sync::Arc;

use anyhow::Result;
use tfwasm_contract::Address;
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
}

impl Permit {
    pub fn new(address: &Address, grants: Grants, machine: Machine) -> Result<Permit> {
        let secrets = Arc::new(Secrets::read(&grants, |name| env::var(name).ok()));
        Ok(Permit { address: address.clone(), grants, machine, secrets, audit: AuditLog::open()? })
    }

    pub(crate) fn address(&self) -> &Address {
        &self.address
    }

    /// The same variables, with no files and no network.
    pub fn variables_only(&self) -> Permit {
        Permit {
            address: self.address.clone(),
            grants: self.grants.variables_only(),
            machine: self.machine.clone(),
            secrets: self.secrets.clone(),
            audit: None,
        }
    }

    /// Replaces the value of each secret with its placeholder.
    pub fn redact(&self, text: String) -> String {
        self.secrets.redact(text)
    }
}
