//! `tfwasm uninstall`.

mod unpin;

use std::collections::BTreeSet;
use std::io::{self, Write};
use std::path::PathBuf;

use anyhow::{Result, ensure};
use tfwasm_contract::{Address, Digest};
use tfwasm_machine::PolicyEditor;
use tfwasm_package::{Installed, Mirror, Version};
use tfwasm_policy::Place;

use crate::terminal::note;

const EXAMPLES: &str = "\
Examples:
  tfwasm uninstall acme/widgets
  tfwasm uninstall acme/widgets --version 1.0.0 --mirror ./providers
  tfwasm uninstall hashicorp/null --only-here";

/// Remove an installed provider. Native packages are left alone
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// The provider, as [host/]namespace/type
    address: Address,
    /// Remove only this version
    #[arg(long)]
    version: Option<Version>,
    /// The filesystem mirror to remove it from [default: ~/.terraform.d/plugins]
    #[arg(long, value_name = "DIR")]
    mirror: Option<PathBuf>,
    /// Only take this folder's project off it. The package stays, and need not be on this machine
    #[arg(long)]
    only_here: bool,
}

pub fn run(Args { address, version, mirror, only_here }: Args) -> Result<()> {
    let mirror = Mirror::at(mirror.as_deref())?;
    let is_meant = |it: &Installed| address.covers(&it.address) && version.as_ref().is_none_or(|v| *v == it.version);
    let (is_installed, root) = (mirror.packages()?.iter().any(is_meant), mirror.root().display());
    if only_here {
        unpin::only_here(&address, version.as_ref(), &mut PolicyEditor::open()?)?;
        if is_installed {
            note(format_args!(
                "a CLI that searches {root} still finds the component there first, until you uninstall it"
            ));
        }
        return Ok(());
    }
    ensure!(
        is_installed,
        "{address}{} is not installed in {root}; `tfwasm list` shows what is. --only-here frees a project that is still pinned to it",
        version.as_ref().map(|version| format!(" {version}")).unwrap_or_default()
    );

    let mut editor = PolicyEditor::open()?;
    let locked = mirror.lock()?;
    let removed: Vec<_> = mirror.packages()?.into_iter().filter(is_meant).collect();
    unpin::with(&removed, &mut editor)?;
    removed.iter().try_for_each(|package| locked.remove(package))?;
    let digests = removed.iter().flat_map(|package| &package.launcher).flat_map(|launcher| launcher.digests());
    distrust_unused(&mut editor, &mirror, &address, digests.collect())?;

    for version in removed.iter().map(|package| &package.version).collect::<BTreeSet<_>>() {
        writeln!(io::stdout(), "Uninstalled {address} {version}")?;
    }
    let held = editor.policy().inheritance(&address);
    if !held.is_empty() && !mirror.packages()?.iter().any(|package| address.covers(&package.address)) {
        note(format_args!("{address} keeps its grants for a later install, unless you `tfwasm revoke` them:\n{held}"));
    }
    Ok(())
}

/// Ends the grants of those `digests` that no package of this provider in the mirror still has.
pub(super) fn distrust_unused(
    editor: &mut PolicyEditor,
    mirror: &Mirror,
    address: &Address,
    mut digests: Vec<Digest>,
) -> Result<()> {
    for launcher in mirror.packages()?.iter().flat_map(|package| &package.launcher) {
        if launcher.address.overlaps(address) {
            digests.retain(|digest| !launcher.digests().contains(digest));
        }
    }
    editor
        .revoke(&Place::Everywhere, address, |rule| rule.component().is_some_and(|digest| digests.contains(&digest)))?;
    editor.save()
}
