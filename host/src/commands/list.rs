//! `tfwasm list`.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, Write};
use std::path::PathBuf;

use anyhow::Result;
use tfwasm_contract::{Address, Digest, text};
use tfwasm_machine::load_policy;
use tfwasm_package::{Installed, Mirror};
use tfwasm_policy::{Grant, Policy, Rule};

use crate::terminal::warn;

/// Show the installed providers and their grants
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  tfwasm list\n  tfwasm list --mirror ./providers")]
pub struct Args {
    /// The filesystem mirror to look in [default: ~/.terraform.d/plugins]
    #[arg(long, value_name = "DIR")]
    mirror: Option<PathBuf>,
}

pub fn run(args: Args) -> Result<()> {
    let (mirror, policy) = (Mirror::at(args.mirror.as_deref())?, load_policy()?);
    let mut out = io::stdout();
    // A set, because an address without a host lies in the mirror twice.
    let mut providers: BTreeMap<Address, BTreeSet<_>> = BTreeMap::new();
    for Installed { address, version, launcher, .. } in mirror.packages()? {
        let launcher = match launcher {
            Ok(launcher) => launcher,
            Err(error) => {
                warn(format_args!("{error:#}"));
                continue;
            }
        };
        if !launcher.address.covers(&address) {
            warn(format_args!("the package at {address} {version} claims to be {}", launcher.address));
        }
        let components: Vec<_> = launcher.components.iter().map(|it| (it.name().to_owned(), it.digest)).collect();
        providers.entry(launcher.address).or_default().insert((version, components));
    }
    if providers.is_empty() {
        writeln!(out, "No provider is installed in {}", text::line(&mirror.root().to_string_lossy()))?;
    }
    for (address, versions) in &providers {
        for (version, components) in versions {
            writeln!(out, "{address} {version}")?;
            for (name, digest) in components {
                writeln!(out, "  {digest}  {name}")?;
            }
            let digests: Vec<_> = components.iter().map(|(_, digest)| *digest).collect();
            show_grants(&policy, address, &digests)?;
        }
    }
    let is_installed = |address: &Address| providers.keys().any(|other| other.covers(address) || address.covers(other));
    for address in policy.addresses().filter(|it| !is_installed(it) && !policy.grants_trusting(it).is_empty()) {
        writeln!(out, "{address} (not in this mirror)")?;
        show_grants(&policy, address, &[])?;
    }
    Ok(())
}

fn show_grants(policy: &Policy, address: &Address, digests: &[Digest]) -> io::Result<()> {
    let mut out = io::stdout();
    let grants = policy.grants(address, digests);
    let withheld = grants.withheld();
    if grants.is_empty() && withheld.is_empty() {
        writeln!(out, "  nothing granted")?;
    }
    grants.iter().try_for_each(|grant| writeln!(out, "  granted   {grant}"))?;
    withheld.iter().try_for_each(|grant| writeln!(out, "  withheld  {grant}"))?;
    if !withheld.is_empty() && !grants.unlisted().is_empty() {
        let listing: Vec<Grant> = grants.unlisted().iter().map(|digest| Rule::Component(*digest).into()).collect();
        writeln!(
            out,
            "  The policy does not list these bytes. To trust them: {}",
            tfwasm_policy::command(address, &listing)
        )?;
    }
    Ok(())
}
