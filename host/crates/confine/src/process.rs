//! Runs the CLI as a child that gets each signal exactly once: a second interrupt makes it drop its work.

use std::ffi::{c_int, c_void};
use std::fs::File;
use std::io::IsTerminal;
use std::os::fd::AsRawFd;
use std::os::unix::process::CommandExt;
use std::process::{Command, ExitStatus};
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicI32};
use std::{io, mem, ptr, thread};

use anyhow::{Context, Result};
use tfwasm_machine::system;

const FORWARDED: [c_int; 4] = [libc::SIGINT, libc::SIGTERM, libc::SIGHUP, libc::SIGQUIT];

static CHILD: AtomicI32 = AtomicI32::new(0);
/// A signal that has not been sent on yet.
static PENDING: AtomicI32 = AtomicI32::new(0);
static SHARES_TERMINAL: AtomicBool = AtomicBool::new(false);

/// Starts `command` from a new thread, once `prepare` has run there. The child inherits what that thread gave up.
pub async fn run(mut command: Command, prepare: impl FnOnce() -> Result<()> + Send + 'static) -> Result<ExitStatus> {
    // On a terminal the CLI stays in our job, so that it can prompt, be suspended and be piped to a pager.
    // Elsewhere it gets a group of its own, so that a signal to our group reaches it only through us.
    match is_interactive() {
        true => SHARES_TERMINAL.store(true, SeqCst),
        false => drop(command.process_group(0)),
    }
    forward_signals().context("cannot handle signals")?;
    let (done, status) = tokio::sync::oneshot::channel();
    let start_and_wait = move || {
        prepare()?;
        let mut child = command.spawn().with_context(|| format!("cannot start {}", command.get_program().display()))?;
        // It holds the ends of the CLI's output.
        drop(command);
        CHILD.store(child.id() as i32, SeqCst);
        send_pending();
        let status = child.wait();
        CHILD.store(0, SeqCst);
        Ok(status?)
    };
    thread::Builder::new().spawn(move || done.send(start_and_wait()))?;
    status.await?
}

/// The CLI's process, while it runs.
pub fn child() -> Option<u32> {
    u32::try_from(CHILD.load(SeqCst)).ok().filter(|pid| *pid != 0)
}

fn is_interactive() -> bool {
    // SAFETY: these calls take only numbers.
    let is_in_front = |terminal: &File| unsafe { libc::tcgetpgrp(terminal.as_raw_fd()) == libc::getpgrp() };
    File::open("/dev/tty").is_ok_and(|terminal| io::stdin().is_terminal() || is_in_front(&terminal))
}

fn forward_signals() -> io::Result<()> {
    for signal in FORWARDED.into_iter().filter(|signal| *signal != libc::SIGHUP || !system::ignores_hangup()) {
        // SAFETY: zeroes are a valid `sigaction`, and the handler uses only atomics and `kill`.
        let failed = unsafe {
            let mut action: libc::sigaction = mem::zeroed();
            action.sa_sigaction = on_signal as *const () as usize;
            action.sa_flags = libc::SA_SIGINFO | libc::SA_RESTART;
            libc::sigaction(signal, &action, ptr::null_mut()) != 0
        };
        if failed {
            return Err(io::Error::last_os_error());
        }
    }
    Ok(())
}

extern "C" fn on_signal(signal: c_int, info: *mut libc::siginfo_t, _: *mut c_void) {
    // SAFETY: with SA_SIGINFO, the system passes a valid `siginfo_t`.
    let info = unsafe { &*info };
    #[cfg(target_os = "linux")]
    let from_system = info.si_code == libc::SI_KERNEL;
    #[cfg(not(target_os = "linux"))]
    let from_system = info.si_pid == 0;
    let is_key_press = from_system && matches!(signal, libc::SIGINT | libc::SIGQUIT);
    if !(is_key_press && SHARES_TERMINAL.load(SeqCst) && CHILD.load(SeqCst) != 0) {
        PENDING.store(signal, SeqCst);
        send_pending();
    }
}

fn send_pending() {
    if let child @ 1.. = CHILD.load(SeqCst)
        && let signal @ 1.. = PENDING.swap(0, SeqCst)
    {
        // SAFETY: `kill` touches no memory.
        unsafe { libc::kill(child, signal) };
    }
}
