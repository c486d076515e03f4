//! A process that stands between the host and each program. When its line to the host closes, however the host ended, it
//! kills the program and all that this started. A process group could not: daemons leave it, and it has no terminal.
//!
//! The host sends the program's three streams, and then signals, which are negative for the whole group. The keeper
//! answers with the process id or a negative errno, and later the status.

use std::ffi::OsString;
use std::io::{self, IoSlice, IoSliceMut, Read, Write};
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;
use std::{fs, thread};

use anyhow::{Context, Result};
use rustix::net::{self, RecvAncillaryBuffer, RecvAncillaryMessage, SendAncillaryBuffer, SendAncillaryMessage};
use rustix::process::{self, Pid, Signal, WaitOptions};
use tfwasm_machine::system;

use super::calls::Group;
use super::gate::Start;

const NAME: &str = "tfwasm-keeper";
const ROOM: usize = rustix::cmsg_space!(ScmRights(3));

static HAS_ENDED: AtomicBool = AtomicBool::new(false);

pub(super) fn start(
    start: &Start,
    streams: [OwnedFd; 3],
) -> io::Result<(tokio::process::Child, tokio::net::UnixStream)> {
    let ((ours, theirs), mut room) = (UnixStream::pair()?, [MaybeUninit::uninit(); ROOM]);
    let (mut attached, streams) = (SendAncillaryBuffer::new(&mut room), streams.each_ref().map(AsFd::as_fd));
    attached.push(SendAncillaryMessage::ScmRights(&streams));
    net::sendmsg(&ours, &[IoSlice::new(&[start.group as u8])], &mut attached, net::SendFlags::empty())?;

    let mut keeper = tokio::process::Command::new(system::this_program()?);
    keeper.arg0(NAME).arg(NAME).arg(&start.program).arg(&start.name).args(&start.arguments);
    keeper.current_dir(&start.folder).env_clear().envs(&start.variables);
    keeper.stdin(OwnedFd::from(theirs)).stdout(Stdio::null()).stderr(Stdio::null());
    ours.set_nonblocking(true)?;
    Ok((keeper.spawn()?, tokio::net::UnixStream::from_std(ours)?))
}

/// Keeps a program, if that is what this process was started for.
pub fn keep_if_asked() -> Option<Result<()>> {
    system::arguments_as(NAME).map(keep)
}

fn keep(mut words: impl Iterator<Item = OsString>) -> Result<()> {
    let mut line = UnixStream::from(io::stdin().as_fd().try_clone_to_owned()?);
    let (group, [input, output, errors]) = receive(&line)?;
    #[cfg(target_os = "linux")]
    process::set_child_subreaper(Some(process::getpid()))?;

    let program = words.next().context("name a program")?;
    let mut command = Command::new(&program);
    command.arg0(words.next().context("name it again")?).args(words).stdin(input).stdout(output).stderr(errors);
    let prepare = move || {
        #[cfg(target_os = "linux")]
        process::set_parent_process_death_signal(Some(Signal::KILL))?;
        match group {
            Group::Shared => {}
            Group::New => process::setpgid(None, None)?,
            Group::Session => _ = process::setsid()?,
        }
        Ok(())
    };
    // SAFETY: it makes system calls, and allocates nothing.
    unsafe { command.pre_exec(prepare) };
    let started = check_format(&program).and_then(|()| command.spawn()).map(|child| Pid::from_child(&child));
    drop(command);
    // The program stays where Ctrl-C reaches it. Whatever ends the host's group must not end its keeper.
    process::setpgid(None, None)?;
    let answer = started.as_ref().map_or_else(|error| -error.raw_os_error().unwrap_or(1), |pid| pid.as_raw_pid());
    let (child, listening) = (started, line.try_clone()?);
    let _ = line.write_all(&answer.to_be_bytes());
    let child = child?;
    thread::spawn(move || obey(listening, child));

    while let Ok(Some((pid, status))) = process::wait(WaitOptions::empty()) {
        if pid == child && !HAS_ENDED.swap(true, Relaxed) {
            let _ = line.write_all(&status.as_raw().to_be_bytes());
        }
    }
    Ok(())
}

/// The C library would hand a text with no `#!` line to a shell. Go does not, and no grant says so.
fn check_format(program: &OsString) -> io::Result<()> {
    let mut start = Vec::new();
    let is_read = fs::File::open(program).and_then(|file| file.take(64).read_to_end(&mut start)).is_ok();
    if is_read && !start.starts_with(b"#!") && !start.contains(&0) {
        Err(rustix::io::Errno::NOEXEC.into())
    } else {
        Ok(())
    }
}

fn receive(line: &UnixStream) -> Result<(Group, [OwnedFd; 3])> {
    let (mut flag, mut room) = ([0], [MaybeUninit::uninit(); ROOM]);
    let mut attached = RecvAncillaryBuffer::new(&mut room);
    net::recvmsg(line, &mut [IoSliceMut::new(&mut flag)], &mut attached, net::RecvFlags::empty())?;
    let Some(RecvAncillaryMessage::ScmRights(streams)) = attached.drain().next() else {
        anyhow::bail!("no streams came")
    };
    // A copy closes when the program starts.
    let streams = streams.map(|stream| stream.try_clone()).collect::<io::Result<Vec<_>>>()?;
    let group = [Group::New, Group::Session].into_iter().find(|group| [*group as u8] == flag);
    Ok((group.unwrap_or(Group::Shared), streams.try_into().ok().context("too few streams came")?))
}

fn obey(mut line: UnixStream, child: Pid) -> ! {
    let mut number = [0; 4];
    while line.read_exact(&mut number).is_ok() {
        let number = i32::from_be_bytes(number);
        let _ = match Signal::from_named_raw(number.wrapping_abs()) {
            Some(signal) if number < 0 => process::kill_process_group(child, signal),
            Some(signal) if !HAS_ENDED.load(Relaxed) => process::kill_process(child, signal),
            _ => Ok(()),
        };
    }
    // Each orphan becomes a child in turn. The process ends when it has none.
    loop {
        for child in children().chain((!HAS_ENDED.load(Relaxed)).then_some(child)) {
            let _ = process::kill_process(child, Signal::KILL);
        }
        thread::sleep(Duration::from_millis(5));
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
