//! What the binary does when a CLI starts it as a package's provider.

use std::path::PathBuf;

use anyhow::Result;
use tfwasm_contract::wit::Diagnostic;
use tfwasm_machine::{Machine, load_policy};
use tfwasm_package::Launcher;
use tfwasm_policy::Facts;
use tfwasm_server::Assembly;

pub fn run(manifest: PathBuf) -> Result<()> {
    #[cfg(unix)]
    if let Some(relayed) = tfwasm_confine::run_if_confined(&manifest) {
        return relayed;
    }
    tfwasm_server::run_managed(Box::new(move || {
        let (launcher, policy, machine) = (Launcher::read(&manifest)?, load_policy()?, Machine::here()?);
        let approval = Some(policy.approval(machine.working_dir())).filter(|approval| !approval.is_empty());
        let warning = approval.and_then(|approval| tfwasm_project::widened_lock(machine.working_dir(), &approval));
        let warning = warning.map(|detail| Diagnostic::warning("The lock file allows native code", detail));
        Ok(Assembly::of_package(&launcher, policy, machine)?.with_warning(warning))
    }))
}
