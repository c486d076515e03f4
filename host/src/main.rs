//! The `tfwasm` binary: the command line, and the wiring between the crates. `docs/architecture.md` describes them.

mod audience;
mod commands;
mod plugin;
mod signals;
mod sources;
mod terminal;

use std::process::{ExitCode, Termination};

use anyhow::{Context, Result};
use tfwasm_build::Assets;
use tfwasm_package::Launcher;

const ASSETS: Assets = Assets(include!(concat!(env!("OUT_DIR"), "/assets.rs")));

/// What a process is when it is no command. The provider is last, because a standalone package plays the others too.
const ROLES: &[fn() -> Option<Result<()>>] = &[
    #[cfg(unix)]
    tfwasm_sandbox::keep_if_asked,
    tfwasm_sandbox::compile_if_asked,
    tfwasm_project::guard_if_asked,
    || Launcher::of_this_process().map(plugin::run),
];

fn main() -> ExitCode {
    let result = ROLES.iter().find_map(|role| role()).map_or_else(commands::run, |done| done.map(Termination::report));
    result.unwrap_or_else(|error| terminal::fail(&error))
}

/// Runs a future to its end, on a runtime of its own.
fn block_on<T>(future: impl Future<Output = Result<T>>) -> Result<T> {
    let runtime = tokio::runtime::Runtime::new().context("cannot start the async runtime")?;
    let result = runtime.block_on(future);
    // A guest's blocking task must not keep the command from ending.
    runtime.shutdown_background();
    result
}
