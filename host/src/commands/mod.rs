//! Each command is one file, with its `Args` and a `run` function.

mod adopt;
mod build;
mod check;
mod completions;
mod diff;
#[cfg(unix)]
mod exec;
mod grant;
mod inspect;
mod install;
mod ledger;
mod list;
mod new;
mod package;
mod push;
mod revoke;
mod rule_flags;
mod serve;
#[cfg(unix)]
mod stand_in;
mod sync;
#[cfg(unix)]
mod test;
mod uninstall;
mod upgrade_config;

use std::process::{ExitCode, Termination};

use anyhow::Result;
use clap::{Parser, Subcommand};

const AFTER_HELP: &str = "\
Examples:
  tfwasm adopt
  tfwasm new widgets && tfwasm build widgets -o widgets.wasm
  tfwasm inspect widgets.wasm
  tfwasm install acme/widgets --version 1.0.0 widgets.wasm
  tfwasm grant acme/widgets --http https://api.example.com

Environment:
  TFWASM_POLICY     The file that holds the grants
  TFWASM_CACHE_DIR  The folder that holds compiled components
  TFWASM_DATA_DIR   The folder that holds the projects' packages
  NO_COLOR          Turns colour off

Exit status:
  0 success, 1 failure, 2 wrong usage, 3 a check found something";

/// The exit status of a check that found something.
const FOUND_SOMETHING: u8 = 3;

/// Runs Terraform and OpenTofu providers as sandboxed WebAssembly components
#[derive(Parser)]
#[command(name = "tfwasm", version, after_help = AFTER_HELP, max_term_width = 120)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

/// `run` returns `Result<()>`, or `Result<ExitCode>` if it has more to say.
macro_rules! commands {
    ($($(#[$only:meta])? $variant:ident => $module:ident,)*) => {
        #[derive(Subcommand)]
        enum Command {
            $($(#[$only])? $variant(Box<$module::Args>),)*
        }

        impl Command {
            fn run(self) -> Result<ExitCode> {
                match self {
                    $($(#[$only])? Command::$variant(args) => $module::run(*args).map(Termination::report),)*
                }
            }
        }
    };
}

// In the order that `--help` lists them: projects, then writing, installing, running and shipping.
commands! {
    Adopt => adopt,
    Sync => sync,
    Check => check,
    New => new,
    Build => build,
    #[cfg(unix)]
    Test => test,
    Inspect => inspect,
    Diff => diff,
    Install => install,
    List => list,
    Uninstall => uninstall,
    Grant => grant,
    Revoke => revoke,
    Serve => serve,
    UpgradeConfig => upgrade_config,
    #[cfg(unix)]
    Exec => exec,
    Package => package,
    Push => push,
    Completions => completions,
    #[cfg(unix)]
    StandIn => stand_in,
}

/// Runs the command that the process's arguments name.
pub fn run() -> Result<ExitCode> {
    Cli::parse().command.run()
}
