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
mod sockets;
mod supervisor;
mod usage;

use std::os::fd::AsRawFd;
use std::os::unix::process::CommandExt;
use std::process::{Command, ExitStatus};
use std::sync::{Arc, mpsc};
use std::{env, fs, thread};

use anyhow::Result;
use rustix::process::{DumpableBehavior, set_dumpable_behavior};
use tfwasm_policy::Proxies;
use tokio::task::JoinSet;

use self::files::Files;
use self::programs::Programs;
use self::refusal::{Asker, Refusal};
use self::sockets::Sockets;
use self::supervisor::Supervisor;
use super::proxy::Proxy;
use super::{Allowance, cannot_confine, process};

pub(super) async fn run_confined(
    mut command: Command,
    allowance: &Allowance<'_>,
    findings: &mut Vec<String>,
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
    let (refused, destinations) = mpsc::channel();
    let (network, hosts, limits) = (allowance.network.clone(), allowance.private.hosts(), allowance.limits);
    fs::write(&hosts, network.hosts_file())?;
    let proxy = Proxy { network: network.clone(), next: Proxies::read(|name| env::var(name).ok()), refused };
    allowance.proxy.set_nonblocking(true)?;
    let mut serving = JoinSet::new();
    serving.spawn(Arc::new(proxy).serve(allowance.proxy.try_clone()?.try_into()?));

    let usage = usage::Watch::start(limits, files.write.clone())?;
    let supervisor = Supervisor::new(
        files,
        programs,
        Sockets { network, proxy: allowance.proxy.local_addr()?, hosts },
        allowance.may_lock,
        report,
    );
    // Started from here, since a thread that is under the filter would wait for its own answer.
    thread::Builder::new().spawn(move || listener.recv().map(|listener| supervisor.watch(listener)))?;
    let status = process::run(command, move || {
        kernel::drop_capabilities().map_err(cannot_confine)?;
        Ok(hand_over.send(filter::install().map_err(|error| cannot_confine(format!("seccomp: {error}")))?)?)
    })
    .await?;
    let excess = usage.finish();
    let refusals = destinations.try_iter().map(|to| (Asker::Program, Refusal::Reach(to))).chain(refusals.try_iter());
    findings.extend(refusal::explain(refusals, status, allowance));
    excess.map_or(Ok(status), |why| Err(anyhow::anyhow!(why)))
}
