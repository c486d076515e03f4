//! Passes the CLI's output on through a [`Defuser`].

use std::fs::File;
use std::io::{self, PipeReader, Read, Write};
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::fs::MetadataExt;
use std::process::Command;
use std::sync::mpsc::{Receiver, Sender, channel};
use std::thread;
use std::time::Duration;

use tfwasm_contract::text::Defuser;

/// For output that a process which outlives the CLI still holds open.
const PATIENCE: Duration = Duration::from_secs(1);

/// Dropping it waits for the rest of the output. Drop the command first.
pub struct Output(Receiver<bool>);

impl Output {
    pub fn of(command: &mut Command, edits_lines: bool) -> io::Result<Output> {
        let own = |stream: BorrowedFd| stream.try_clone_to_owned().map(File::from);
        let (stdout, stderr, (busy, signs)) = (own(io::stdout().as_fd())?, own(io::stderr().as_fd())?, channel());
        let identity = |file: &File| file.metadata().map(|it| (it.dev(), it.ino()));
        // One pipe keeps their order, and keeps a marker from being split between them.
        let is_one = identity(&stdout)? == identity(&stderr)?;
        let start = |to: File| {
            let ((from, pipe), busy) = (io::pipe()?, busy.clone());
            thread::Builder::new().spawn(move || pass_on(from, to, edits_lines, &busy)).map(|_| pipe)
        };
        let first = start(stdout)?;
        command.stderr(if is_one { first.try_clone() } else { start(stderr) }?).stdout(first);
        Ok(Output(signs))
    }
}

/// `busy` is told when a write begins and ends, since a pager can hold one up for as long as it likes.
fn pass_on(mut from: PipeReader, mut to: File, edits_lines: bool, busy: &Sender<bool>) -> io::Result<()> {
    let (mut defuser, mut buffer) = (Defuser::default(), vec![0; 1 << 16]);
    defuser.edits_lines = edits_lines;
    loop {
        let count = from.read(&mut buffer)?;
        _ = busy.send(true);
        let written = to.write_all(defuser.pass(&buffer[..count], count == 0).as_bytes());
        _ = busy.send(false);
        if written.map(|()| count)? == 0 {
            return Ok(());
        }
    }
}

impl Drop for Output {
    fn drop(&mut self) {
        let mut writing = 0;
        while let Some(begins) = if writing > 0 { self.0.recv().ok() } else { self.0.recv_timeout(PATIENCE).ok() } {
            writing += if begins { 1 } else { -1 };
        }
    }
}
