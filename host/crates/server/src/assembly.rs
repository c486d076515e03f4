//! The one place where components and grants become a provider.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Result;
use tfwasm_contract::Address;
use tfwasm_machine::Machine;
use tfwasm_package::Launcher;
use tfwasm_policy::{Grants, Policy};
use tfwasm_sandbox::{Permit, Runnable, Tally};

use crate::Provider;

/// All that a provider is made of. Each constructor stands for one reason to trust its components.
pub struct Assembly {
    address: Address,
    components: Vec<Runnable>,
    grants: Grants,
    working_dir: PathBuf,
    untrusted: Vec<PathBuf>,
    tally: Option<Arc<Tally>>,
}

impl Assembly {
    /// A package, which has its address's grants only if the policy lists its components.
    pub fn of_package(launcher: &Launcher, policy: &Policy) -> Result<Assembly> {
        let components = launcher.sources()?.into_iter().map(Runnable::from).collect();
        let grants = policy.grants(&launcher.address, &launcher.digests());
        Ok(Assembly { grants, ..Assembly::ungranted(&launcher.address, components) })
    }

    /// Components that the operator named on the command line, and so trusts with the address's grants.
    pub fn of_named(address: &Address, components: Vec<Runnable>, policy: &Policy) -> Assembly {
        Assembly { grants: policy.grants_trusting(address), ..Assembly::ungranted(address, components) }
    }

    /// A component under test, with grants that are in no policy. What it does goes into `tally`.
    pub fn under_test(address: &Address, component: Runnable, grants: Grants, tally: Arc<Tally>) -> Assembly {
        Assembly { grants, tally: Some(tally), ..Assembly::ungranted(address, vec![component]) }
    }

    /// Components that get nothing, whatever the policy says.
    pub fn ungranted(address: &Address, components: Vec<Runnable>) -> Assembly {
        Assembly {
            address: address.clone(),
            components,
            grants: Grants::nothing(),
            working_dir: ".".into(),
            untrusted: Vec::new(),
            tally: None,
        }
    }

    /// For a CLI that runs in another folder than this process does.
    pub fn in_directory(self, working_dir: PathBuf) -> Assembly {
        Assembly { working_dir, ..self }
    }

    /// For a configuration whose author could have put anything at these real paths.
    pub fn distrusting(self, untrusted: Vec<PathBuf>) -> Assembly {
        Assembly { untrusted, ..self }
    }

    /// Describes the components, compiling those that the cache lacks, and checks that they fit together.
    pub async fn assemble(self) -> Result<Arc<Provider>> {
        let permit = Permit::new(&self.address, self.grants, Machine::at(&self.working_dir)?, self.tally)?;
        Provider::load(self.components, permit.distrusting(self.untrusted)).await
    }
}
