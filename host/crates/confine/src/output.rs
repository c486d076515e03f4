//! Passes the CLI's output on through a [`Defuser`].

use std::fs::File;
use std::io::{self, IsTerminal, Read, Write};
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::unix::fs::MetadataExt;
use std::process::Command;
use std::sync::mpsc::{Receiver, Sender, channel};
use std::thread;
use std::time::Duration;

use rustix::event::{PollFd, PollFlags, poll};
use rustix::fs::{Mode, OFlags};
use rustix::io::FdFlags;
use rustix::{pty, termios};
use tfwasm_contract::text::Defuser;

/// For output that a process which outlives the CLI still holds open.
const PATIENCE: Duration = Duration::from_secs(1);

pub struct Output(Receiver<Sign>);

/// A pager can hold a write up for as long as it likes.
enum Sign {
    Writing,
    Written { has_escaped: bool },
}

impl Output {
    pub fn of(command: &mut Command, edits_lines: bool) -> io::Result<Output> {
        let own = |stream: BorrowedFd| stream.try_clone_to_owned().map(File::from);
        let (stdout, stderr, (tell, signs)) = (own(io::stdout().as_fd())?, own(io::stderr().as_fd())?, channel());
        let identity = |file: &File| file.metadata().map(|it| (it.dev(), it.ino()));
        // One pipe keeps their order, and keeps a marker from being split between them.
        let is_one = identity(&stdout)? == identity(&stderr)?;
        let start = |to: File| {
            let ((from, pipe), tell) = (stand_in_for(&to)?, tell.clone());
            thread::Builder::new().spawn(move || pass_on(from.into(), &to, edits_lines, &tell)).map(|_| pipe)
        };
        let first = start(stdout)?;
        command.stderr(if is_one { first.try_clone() } else { start(stderr) }?).stdout(first);
        Ok(Output(signs))
    }

    /// Waits for the rest of the output, and says whether any was escaped. Drop the command first.
    pub fn finish(self) -> bool {
        let (mut writing, mut any) = (0, false);
        while let Some(sign) = if writing > 0 { self.0.recv().ok() } else { self.0.recv_timeout(PATIENCE).ok() } {
            match sign {
                Sign::Writing => writing += 1,
                Sign::Written { has_escaped } => (writing, any) = (writing - 1, any || has_escaped),
            }
        }
        any
    }
}

/// The two ends of a pipe, or of a terminal if `real` is one. The CLIs take their width from that, and prompt only there.
fn stand_in_for(real: &File) -> io::Result<(OwnedFd, OwnedFd)> {
    if !real.is_terminal() {
        return io::pipe().map(|(from, to)| (from.into(), to.into()));
    }
    let ours = pty::openpt(pty::OpenptFlags::RDWR | pty::OpenptFlags::NOCTTY)?;
    rustix::io::fcntl_setfd(&ours, FdFlags::CLOEXEC).and(pty::grantpt(&ours)).and(pty::unlockpt(&ours))?;
    let flags = OFlags::WRONLY | OFlags::NOCTTY | OFlags::CLOEXEC;
    let theirs = rustix::fs::open(pty::ptsname(&ours, Vec::new())?, flags, Mode::empty())?;
    let mut settings = termios::tcgetattr(&theirs)?;
    settings.make_raw();
    termios::tcsetattr(&theirs, termios::OptionalActions::Now, &settings)?;
    termios::tcsetwinsize(&theirs, termios::tcgetwinsize(real)?)?;
    Ok((ours, theirs))
}

fn pass_on(mut from: File, to: &File, edits_lines: bool, tell: &Sender<Sign>) {
    let (mut defuser, mut buffer) = (Defuser::default(), vec![0; 1 << 16]);
    defuser.edits_lines = edits_lines;
    loop {
        // A terminal ends with an error.
        let count = from.read(&mut buffer).unwrap_or(0);
        _ = tell.send(Sign::Writing);
        let written = Patient(to).write_all(defuser.pass(&buffer[..count], count == 0).as_bytes());
        _ = tell.send(Sign::Written { has_escaped: defuser.has_escaped });
        if written.is_err() || count == 0 {
            return;
        }
    }
}

/// Waits for a file that its other users have made non-blocking.
struct Patient<'a>(&'a File);

impl Write for Patient<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        loop {
            match self.0.write(bytes) {
                Err(error) if error.kind() == io::ErrorKind::WouldBlock => {
                    poll(&mut [PollFd::new(self.0, PollFlags::OUT)], None)?
                }
                written => return written,
            };
        }
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
