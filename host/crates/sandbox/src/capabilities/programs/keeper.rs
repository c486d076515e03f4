//! A process that stands between the host and a program. When its line to the host closes, however the host ended, it
//! kills the program and all that this started. A process group could not: daemons leave it, and it has no terminal.
//!
//! For each program the host sends a new line and three streams. Down the line go an `Order`, and then signals, which
//! are negative for the whole group. The keeper answers with the process id or a negative errno, perhaps `LEFT`, the
//! status, and `IDLE`.

use std::io::{self, IoSliceMut, Read, Write};
use std::mem::MaybeUninit;
use std::net::Shutdown;
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Command;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};
use std::{fs, thread};

use anyhow::Result;
use rustix::net::{self, RecvAncillaryBuffer, RecvAncillaryMessage};
use rustix::process::{self, Pid, Signal, WaitOptions};
use tfwasm_machine::system;

use super::calls::Group;
use super::gate::Order;

pub(super) const NAME: &str = "tfwasm-keeper";
pub(super) const ROOM: usize = rustix::cmsg_space!(ScmRights(4));
/// All that the program started has ended too. No status has this value.
pub(super) const IDLE: u32 = u32::MAX;
/// The program has ended, and left something running.
pub(super) const LEFT: u32 = IDLE - 1;

/// A program that has started.
struct Kept {
    pid: Pid,
    has_ended: AtomicBool,
    /// From then on its number may be a stranger's.
    has_group_ended: AtomicBool,
    have_all_ended: AtomicBool,
}

/// Keeps programs, if that is what this process was started for.
pub fn keep_if_asked() -> Option<Result<()>> {
    system::arguments_as(NAME).map(|_| take_orders())
}

fn take_orders() -> Result<()> {
    #[cfg(target_os = "linux")]
    process::set_child_subreaper(Some(process::getpid()))?;
    // SAFETY: it only reads a number. rustix cannot give the 0 of a group that is led from outside a namespace.
    let hosts_group = Pid::from_raw(unsafe { libc::getpgrp() });
    while let Some([line, input, output, errors]) = receive()? {
        let mut line = UnixStream::from(line);
        let started = Order::read(&mut line)?.start([input, output, errors], hosts_group);
        // The program stays where Ctrl-C reaches it. Whatever ends the host's group must not end its keeper.
        process::setpgid(None, None)?;
        let answer = started.as_ref().map_or_else(|error| -error.raw_os_error().unwrap_or(1), |pid| pid.as_raw_pid());
        let _ = line.write_all(&answer.to_be_bytes());
        let [has_ended, has_group_ended, have_all_ended] = Default::default();
        Kept { pid: started?, has_ended, has_group_ended, have_all_ended }.keep(&line);
        if hosts_group.is_none() {
            // Another program could not join it.
            break;
        }
        line.write_all(&IDLE.to_be_bytes())?;
    }
    Ok(())
}

/// Gives nothing when the host has no more use for this keeper.
fn receive() -> Result<Option<[OwnedFd; 4]>> {
    let mut room = [MaybeUninit::uninit(); ROOM];
    let mut attached = RecvAncillaryBuffer::new(&mut room);
    net::recvmsg(io::stdin(), &mut [IoSliceMut::new(&mut [0])], &mut attached, net::RecvFlags::empty())?;
    let Some(RecvAncillaryMessage::ScmRights(handles)) = attached.drain().next() else { return Ok(None) };
    // A copy closes when the program starts.
    Ok(handles.map(|handle| handle.try_clone()).collect::<io::Result<Vec<_>>>()?.try_into().ok())
}

impl Order {
    fn read(line: &mut UnixStream) -> Result<Order> {
        let mut length = [0; size_of::<usize>()];
        line.read_exact(&mut length)?;
        let mut bytes = vec![0; usize::from_be_bytes(length)];
        line.read_exact(&mut bytes)?;
        Ok(postcard::from_bytes(&bytes)?)
    }

    fn start(self, [input, output, errors]: [OwnedFd; 3], hosts_group: Option<Pid>) -> io::Result<Pid> {
        check_format(self.program.as_ref())?;
        let mut command = Command::new(self.program);
        command.arg0(self.name).args(self.arguments).current_dir(self.folder).env_clear().envs(self.variables);
        let prepare = move || {
            #[cfg(target_os = "linux")]
            process::set_parent_process_death_signal(Some(Signal::KILL))?;
            match self.group {
                Group::Shared if hosts_group.is_none() => {}
                Group::Shared => process::setpgid(None, hosts_group)?,
                Group::New => process::setpgid(None, None)?,
                Group::Session => _ = process::setsid()?,
            }
            Ok(())
        };
        // SAFETY: it makes system calls, and allocates nothing.
        unsafe { command.pre_exec(prepare) };
        command.stdin(input).stdout(output).stderr(errors).spawn().map(|child| Pid::from_child(&child))
    }
}

/// The C library would hand a text with no `#!` line to a shell. Go does not, and no grant says so.
fn check_format(program: &Path) -> io::Result<()> {
    let mut start = Vec::new();
    let is_read = fs::File::open(program).and_then(|file| file.take(64).read_to_end(&mut start)).is_ok();
    if is_read && !start.starts_with(b"#!") && !start.contains(&0) {
        Err(rustix::io::Errno::NOEXEC.into())
    } else {
        Ok(())
    }
}

impl Kept {
    /// Returns when this process has no children.
    fn keep(&self, mut line: &UnixStream) {
        thread::scope(|scope| {
            scope.spawn(move || self.obey(line));
            while let Ok(Some((pid, status))) = process::wait(WaitOptions::empty()) {
                let is_the_program = pid == self.pid && !self.has_ended.swap(true, Relaxed);
                if is_the_program && has_lasting_children() {
                    let _ = line.write_all(&LEFT.to_be_bytes());
                }
                if self.has_ended.load(Relaxed) && process::test_kill_process_group(self.pid).is_err() {
                    self.has_group_ended.store(true, Relaxed);
                }
                if is_the_program {
                    let _ = line.write_all(&status.as_raw().to_be_bytes());
                }
            }
            self.have_all_ended.store(true, Relaxed);
            let _ = line.shutdown(Shutdown::Read);
        });
    }

    fn obey(&self, mut line: &UnixStream) {
        let mut number = [0; 4];
        while line.read_exact(&mut number).is_ok() {
            let number = i32::from_be_bytes(number);
            let _ = match Signal::from_named_raw(number.wrapping_abs()) {
                Some(_) if self.has_group_ended.load(Relaxed) => Ok(()),
                Some(signal) if number < 0 => process::kill_process_group(self.pid, signal),
                Some(signal) if !self.has_ended.load(Relaxed) => process::kill_process(self.pid, signal),
                _ => Ok(()),
            };
        }
        // Each orphan becomes a child in turn.
        while !self.have_all_ended.load(Relaxed) {
            for child in children().chain((!self.has_ended.load(Relaxed)).then_some(self.pid)) {
                let _ = process::kill_process(child, Signal::KILL);
            }
            thread::sleep(Duration::from_millis(5));
        }
    }
}

/// Those that are only finishing get a tenth of a second.
fn has_lasting_children() -> bool {
    let patience = Instant::now() + Duration::from_millis(100);
    loop {
        match process::wait(WaitOptions::NOHANG) {
            Err(_) => return false,
            Ok(_) if Instant::now() > patience => return true,
            Ok(Some(_)) => {}
            Ok(None) => thread::sleep(Duration::from_millis(2)),
        }
    }
}

fn children() -> impl Iterator<Item = Pid> {
    let own = std::process::id().to_string();
    fs::read_dir("/proc").into_iter().flatten().flatten().filter_map(move |entry| {
        let status = String::from_utf8_lossy(&fs::read(entry.path().join("stat")).ok()?).into_owned();
        let parent = status.rsplit_once(") ")?.1.split(' ').nth(1)?;
        Pid::from_raw(entry.file_name().to_str()?.parse().ok()?).filter(|_| parent == own)
    })
}
