//! What the binary does when a CLI starts it as a package's provider.

use std::path::PathBuf;

use anyhow::Result;
use tfwasm_machine::{Machine, Process, load_policy};
use tfwasm_package::Launcher;
use tfwasm_server::Assembly;

pub fn run(manifest: PathBuf) -> Result<()> {
    #[cfg(unix)]
    if let Some(relayed) = tfwasm_confine::run_if_confined(&manifest) {
        return relayed;
    }
    tfwasm_server::run_managed(Box::new(move || {
        let assembly = Assembly::of_package(&Launcher::read(&manifest)?, load_policy()?, Machine::here()?)?;
        Ok(crate::audience::of_cli(assembly, Process::this().parent()))
    }))
}
