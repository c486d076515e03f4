//! The `tfwasm` binary: the command line, and the wiring between the crates. `docs/architecture.md` describes them.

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

fn main() -> ExitCode {
    // First, because each plan starts the provider several times.
    let result = match Launcher::of_this_process() {
        Some(manifest) => plugin::run(manifest).map(Termination::report),
        None => match tfwasm_sandbox::keep_if_asked().or_else(tfwasm_project::guard_if_asked) {
            Some(helped) => helped.map(Termination::report),
            None => commands::run(),
        },
    };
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
