//! `tfwasm check`.

use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use tfwasm_contract::text;
use tfwasm_package::Mirror;
use tfwasm_project::Project;

use crate::terminal::warn;

/// Exit with status 3 if a provider would run outside the sandbox, and .tfwasm.toml does not say so
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  tfwasm check\n  tfwasm check envs/prod --mirror /srv/providers")]
pub struct Args {
    /// The root module's folder
    #[arg(default_value = ".")]
    dir: PathBuf,
    /// The shared mirror that the project's packages are in
    #[arg(long, value_name = "DIR")]
    mirror: Option<PathBuf>,
}

pub fn run(Args { dir, mirror }: Args) -> Result<ExitCode> {
    let project = Project::open(&dir)?;
    let faults = project.faults(mirror.map(|root| Mirror::at(Some(&root))).transpose()?.as_ref())?;
    project.fence_risk().into_iter().for_each(warn);
    let mut out = io::stdout();
    faults.iter().try_for_each(|fault| writeln!(out, "{}.", text::line(fault)))?;
    if !faults.is_empty() {
        return Ok(super::FOUND_SOMETHING.into());
    }
    for (address, locked) in &project.lock.providers {
        let is_native = project.file.is_native(address);
        writeln!(out, "{}  {address} {}", if is_native { "native   " } else { "sandboxed" }, locked.version)?;
    }
    Ok(ExitCode::SUCCESS)
}
