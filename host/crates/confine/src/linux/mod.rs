//! Confinement on Linux, in two layers made from one set of rules.
//!
//! Landlock is the boundary: the kernel holds the CLI and its children to the allowed files and programs. But it can
//! only allow whole trees and whole programs. So seccomp also stops each call that names a file, a program or a socket
//! until a supervisor in this process has looked at it. That layer keeps `.git` out of the checkout's tree, lets git
//! have its shell without the configuration having it too, and knows what to tell the operator.

mod calls;
mod files;
mod filter;
mod git;
mod kernel;
mod programs;
mod refusal;
mod supervisor;

use std::os::fd::AsRawFd;
use std::os::unix::process::CommandExt;
use std::process::{Command, ExitStatus};
use std::sync::mpsc;
use std::thread;

use anyhow::Result;
use rustix::process::{DumpableBehavior, set_dumpable_behavior};

use self::files::Files;
use self::programs::Programs;
use self::supervisor::Supervisor;
use super::{Allowance, cannot_confine, process};

pub(super) async fn run_confined(
    mut command: Command,
    allowance: &Allowance<'_>,
    warn: &impl Fn(String),
) -> Result<ExitStatus> {
    let programs = Programs::new(allowance)?;
    let files = Files::new(allowance, &programs);
    let ruleset = kernel::ruleset(&files, &programs).map_err(cannot_confine)?;
    // This process holds the secrets.
    set_dumpable_behavior(DumpableBehavior::NotDumpable)?;
    // SAFETY: `enter` makes system calls and nothing else, so it may run between fork and exec.
    unsafe { command.pre_exec(move || kernel::enter(ruleset.as_raw_fd())) };

    let (hand_over, listener) = mpsc::channel();
    let (report, refusals) = mpsc::channel();
    let supervisor = Supervisor::new(files, programs, report);
    // Started from here, since a thread that is under the filter would wait for its own answer.
    thread::Builder::new().spawn(move || listener.recv().map(|listener| supervisor.watch(listener)))?;
    let status = process::run(command, move || {
        kernel::drop_capabilities().map_err(cannot_confine)?;
        Ok(hand_over.send(filter::install().map_err(|error| cannot_confine(format!("seccomp: {error}")))?)?)
    })
    .await?;
    refusal::explain(refusals.try_iter(), status, allowance).into_iter().for_each(warn);
    Ok(status)
}
