//! `tfwasm upgrade-config`.

mod guests;

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::Result;
use tfwasm_contract::text;
use tfwasm_package::cli_config::Cli;
use tfwasm_package::{Installed, Mirror};
use tfwasm_project::Project;
use tfwasm_upgrade::{Upgrade, Used};

use crate::block_on;
use crate::terminal::warn;

const EXAMPLES: &str = "\
Examples:
  tfwasm upgrade-config
  tfwasm upgrade-config --write && terraform init -upgrade
  tfwasm upgrade-config live/prod --check";

/// Rewrite a module for the newest installed versions of its providers
///
/// Without --write it only prints the diff, and what must be changed by hand.
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// The module's folder. The local modules that it calls are upgraded too
    #[arg(default_value = ".")]
    dir: PathBuf,
    /// Change the files
    #[arg(long, conflicts_with = "check")]
    write: bool,
    /// Exit with status 3 if any file would change
    #[arg(long)]
    check: bool,
    /// The filesystem mirror to look in [default: those that the CLIs search, and the module's .terraform]
    #[arg(long, value_name = "DIR")]
    mirror: Option<PathBuf>,
}

pub fn run(args: Args) -> Result<ExitCode> {
    let mut upgrade = block_on(Upgrade::plan(&args.dir, &packages(&args)?, guests::start))?;
    if args.write {
        upgrade.save()?;
    }
    let mut out = anstream::stdout().lock();
    upgrade.rewrites.iter().try_for_each(|rewrite| rewrite.write_diff(&mut out))?;
    if !upgrade.rewrites.is_empty() {
        writeln!(out)?;
    }
    if !upgrade.notes.is_empty() {
        writeln!(out, "Left for you to do:")?;
        upgrade.notes.iter().try_for_each(|note| writeln!(out, "  {note}"))?;
        writeln!(out)?;
    }
    for Used { address, excluded, .. } in &upgrade.providers {
        if let Some(version) = excluded {
            warn(format_args!("{address} {version} is installed, but `version` in required_providers rules it out"));
        }
    }
    writeln!(out, "{}", summary(&upgrade, &args))?;
    Ok(if args.check && !upgrade.rewrites.is_empty() { super::FOUND_SOMETHING.into() } else { ExitCode::SUCCESS })
}

fn packages(args: &Args) -> Result<Vec<Installed>> {
    let roots = match &args.mirror {
        Some(root) => {
            anyhow::ensure!(root.is_dir(), "the mirror {} is not a folder", root.display());
            vec![root.clone()]
        }
        None => {
            let mut roots: Vec<_> = Cli::ALL.into_iter().flat_map(Cli::mirrors).collect();
            roots.extend([tfwasm_machine::locations::default_mirror()?, ".terraform/providers".into()]);
            // The CLIs resolve a relative mirror in the module's folder.
            roots.iter().map(|root| args.dir.join(root)).collect()
        }
    };
    let mut packages = Vec::new();
    for root in roots {
        packages.extend(Mirror::at(Some(&root))?.packages()?);
    }
    Ok(packages)
}

/// In a project, `init` keeps each component at the version in its file.
fn next_command(upgrade: &Upgrade, dir: &Path) -> String {
    let project = Project::open(dir).ok();
    let flags = upgrade.providers.iter().filter_map(|Used { address, upgrading, .. }| {
        let (pinned, _) = project.as_ref()?.file.find(address)?.1.pinned()?;
        upgrading.as_ref().filter(|version| *version != pinned).map(|version| format!(" --upgrade {address}={version}"))
    });
    match String::from_iter(flags) {
        flags if flags.is_empty() => "init -upgrade".into(),
        flags => format!("tfwasm adopt {}{flags}", text::shell_word(&dir.to_string_lossy())),
    }
}

fn summary(upgrade: &Upgrade, args: &Args) -> String {
    let asked =
        upgrade.providers.iter().filter_map(|used| Some(format!("{} {}", used.address, used.upgrading.as_ref()?)));
    let providers = asked.collect::<Vec<_>>().join(", ");
    let count = upgrade.rewrites.len();
    let files = format!("{count} file{}", if count == 1 { "" } else { "s" });
    match (count, args.write) {
        _ if upgrade.providers.is_empty() => {
            "Nothing to change: no provider of this module is installed as a tfwasm package. Try --mirror.".into()
        }
        _ if providers.is_empty() => "Nothing to change: the installed providers have no upgrades.".into(),
        (0, _) => format!("Nothing to change for {providers}."),
        (_, true) => format!("Changed {files} for {providers}. Run `{}`, then plan.", next_command(upgrade, &args.dir)),
        (_, false) => format!("{files} would change for {providers}. Pass --write to apply this."),
    }
}
