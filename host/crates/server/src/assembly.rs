//! The one place where components and grants become a provider.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Result;
use tfwasm_contract::Address;
use tfwasm_contract::wit::GetSchemaResponse;
use tfwasm_machine::Machine;
use tfwasm_package::Launcher;
use tfwasm_policy::{Facts, Grants, Policy};
use tfwasm_sandbox::{Permit, Print, Runnable, Tally, Watch};

use crate::Provider;
use crate::mux::Member;

/// Says whether the operator is sure to see a warning from the first call of a provider with that schema.
pub type IsHeard = Box<dyn Fn(&Address, &Machine, &GetSchemaResponse) -> bool + Send + Sync>;

/// All that a provider is made of. Each constructor stands for one reason to trust its components.
pub struct Assembly {
    address: Address,
    components: Vec<Runnable>,
    grants: Grants,
    /// As the CLI sees it.
    machine: Machine,
    untrusted: Vec<PathBuf>,
    tally: Option<Arc<Tally>>,
    watch: Option<Arc<Watch>>,
    is_heard: Option<IsHeard>,
    print: Option<Print>,
}

impl Assembly {
    /// A package, which has its address's grants only if the policy lists its components, or a key that signed them.
    pub fn of_package(launcher: &Launcher, policy: Policy, machine: Machine) -> Result<Assembly> {
        let components = launcher.sources()?.into_iter().map(Runnable::from).collect();
        let grants = launcher.grants(&policy.at(machine.working_dir()));
        Ok(Assembly { grants, ..Assembly::ungranted(&launcher.address, components, machine) })
    }

    /// Components that the operator named on the command line, and so trusts with the address's grants.
    pub fn of_named(address: &Address, components: Vec<Runnable>, policy: Policy, machine: Machine) -> Assembly {
        let grants = policy.at(machine.working_dir()).grants_trusting(address);
        Assembly { grants, ..Assembly::ungranted(address, components, machine) }
    }

    /// A component under test, with grants that are in no policy. What it does goes into `tally`.
    pub fn under_test(
        address: &Address,
        component: Runnable,
        grants: Grants,
        tally: Arc<Tally>,
        machine: Machine,
    ) -> Assembly {
        Assembly { grants, tally: Some(tally), ..Assembly::ungranted(address, vec![component], machine) }
    }

    /// A component on trial for a project, with the grants that the operator has agreed to so far.
    pub fn on_trial(
        address: &Address,
        component: Runnable,
        grants: Grants,
        watch: Arc<Watch>,
        machine: Machine,
    ) -> Assembly {
        Assembly { grants, watch: Some(watch), ..Assembly::ungranted(address, vec![component], machine) }
    }

    /// Components that get nothing, whatever the policy says.
    pub fn ungranted(address: &Address, components: Vec<Runnable>, machine: Machine) -> Assembly {
        let (address, grants) = (address.clone(), Grants::nothing());
        Assembly {
            address,
            components,
            grants,
            machine,
            untrusted: Vec::new(),
            tally: None,
            watch: None,
            is_heard: None,
            print: None,
        }
    }

    /// For a configuration whose author could have put anything at these real paths.
    pub fn distrusting(self, untrusted: Vec<PathBuf>) -> Assembly {
        Assembly { untrusted, ..self }
    }

    /// Otherwise, what a component is refused as it starts fails its schema, which may rest on it.
    pub fn heard_if(self, is_heard: IsHeard) -> Assembly {
        Assembly { is_heard: Some(is_heard), ..self }
    }

    /// Otherwise it gives no notes, and what no reply carries is only logged.
    pub fn printing_with(self, print: Print) -> Assembly {
        Assembly { print: Some(print), ..self }
    }

    /// Describes the components, compiling those that the cache lacks, and checks that they fit together.
    pub async fn assemble(self) -> Result<Arc<Provider>> {
        let permit = Permit::new(&self.address, self.grants, self.machine.clone(), self.tally)?;
        let permit = permit.distrusting(self.untrusted).watched_by(self.watch).printing_with(self.print);
        let is_unheard = |provider: &Provider| {
            self.is_heard.as_ref().is_some_and(|is_heard| !is_heard(&self.address, &self.machine, &provider.schema()))
        };
        let mut provider = Provider::load(self.components, permit).await?;
        if provider.components().iter().any(Member::was_refused) && is_unheard(&provider) {
            provider.doubt_starts().await?;
        }
        Ok(Arc::new(provider))
    }
}
