//! `tfwasm list`.

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::path::PathBuf;

use anyhow::Result;
use tfwasm_contract::{Address, text};
use tfwasm_machine::{Machine, load_policy};
use tfwasm_package::{Installed, Mirror};
use tfwasm_policy::{Facts, Grant, Grants, Place, Rule, Signer};
use tfwasm_project::Review;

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
    let (mirror, here) = (Mirror::at(args.mirror.as_deref())?, Machine::here()?);
    let policy = load_policy()?.at(here.working_dir());
    let mut out = io::stdout();
    // By their contents, because an address without a host lies in the mirror twice.
    let mut providers: BTreeMap<Address, BTreeMap<_, _>> = BTreeMap::new();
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
        providers.entry(launcher.address.clone()).or_default().insert((version, launcher.digests()), launcher);
    }
    if providers.is_empty() {
        writeln!(out, "No provider is installed in {}", text::line(&mirror.root().to_string_lossy()))?;
    }
    for (address, versions) in &providers {
        for ((version, _), launcher) in versions {
            writeln!(out, "{address} {version}")?;
            launcher.components.iter().try_for_each(|it| writeln!(out, "  {}  {}", it.digest, it.name()))?;
            show_grants(address, &launcher.grants(&policy))?;
        }
        for key in policy.signing_keys(address) {
            writeln!(out, "  trusted   {}", Grant::from(Rule::SignedBy(Signer::Key(key.into()))))?;
        }
    }
    let is_installed = |address: &Address| providers.keys().any(|other| other.overlaps(address));
    for (place, address, grants) in policy.entries() {
        let shown = || grants.iter().filter(|grant| grant.rule.is_access() || grant.rule.signing_key().is_some());
        let folder = place.folder().map(|folder| text::shell_word(&folder.to_string_lossy())).unwrap_or_default();
        let (heading, word) = match place {
            Place::Project(_) => (format!("with --project {folder}"), "approved"),
            _ if shown().next().is_none() => continue,
            _ if !is_installed(address) && place.folder().is_none() => ("not in this mirror".into(), "granted "),
            Place::Folder(path) if !is_installed(address) || path != here.working_dir() => {
                (format!("with --in {folder}"), "there   ")
            }
            _ => continue,
        };
        writeln!(out, "{address} ({heading})")?;
        let lines: Vec<_> = if place.is_project() { grants.iter().collect() } else { shown().collect() };
        lines.into_iter().try_for_each(|grant| writeln!(out, "  {word}  {}", Review::describe(grant)))?;
    }
    Ok(())
}

fn show_grants(address: &Address, grants: &Grants) -> io::Result<()> {
    let mut out = io::stdout();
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
