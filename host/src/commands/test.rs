//! `tfwasm test`.

mod bench;
mod go_test;
mod verdicts;

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result};
use tfwasm_build as build;

use self::bench::Bench;
use self::verdicts::judge;
use super::build::GoOptions;
use super::rule_flags::RuleFlags;
use crate::signals::interruptible;
use crate::terminal::warn;
use crate::{ASSETS, sources};

/// Run a Go provider's acceptance tests, unchanged, against its component
#[derive(clap::Args)]
#[command(after_help = "\
The component may write in a private temporary folder, read its module's folder, reach loopback and run any program.
The flags of `tfwasm grant` add to that; your policy is not used. The tests themselves
run outside the sandbox, with TF_ACC=1.

Examples:
  tfwasm test
  tfwasm test terraform-provider-widgets --cli tofu --env 'WIDGETS_*' --http https://api.example.com
  tfwasm test --package ./internal/provider -- -run TestAccWidget -parallel 2")]
pub struct Args {
    /// The folder of the provider's main package
    #[arg(default_value = ".")]
    dir: PathBuf,
    /// The CLI that the tests run [default: terraform, or else tofu]
    #[arg(long, value_name = "PROGRAM")]
    cli: Option<PathBuf>,
    /// The packages to test, from the module's folder
    #[arg(long, value_name = "PATTERN", default_value = "./...")]
    package: Vec<String>,
    #[command(flatten)]
    go: GoOptions,
    #[command(flatten)]
    rules: RuleFlags,
    /// As for `tfwasm grant`
    #[arg(long)]
    force: bool,
    /// Flags for `go test`
    #[arg(last = true, value_name = "GO FLAGS")]
    go_flags: Vec<String>,
}

pub fn run(args: Args) -> Result<ExitCode> {
    let cli = match &args.cli {
        Some(cli) => which::which(cli).with_context(|| format!("cannot find {}", cli.display()))?,
        None => which::which("terraform")
            .or_else(|_| which::which("tofu"))
            .context("neither terraform nor tofu is on PATH; install one, or name it with --cli")?,
    };
    let grants = args.rules.parse()?.into_iter().map(|grant| grant.marked(false, args.force)).collect();
    let options = args.go.into_options(false);
    // Here, so that it is removed after an interrupt too.
    let folder = tfwasm_machine::locations::own_folder("test-")?;
    let bench = Bench::new(folder.path(), &args.dir, cli, grants, &options, args.go_flags)?;

    let component = build::component(&args.dir, &options, ASSETS, warn)?;
    sources::check(std::slice::from_ref(&component))?;
    bench.install(&component)?;
    interruptible(move || judge(&bench, &args.package))
}
