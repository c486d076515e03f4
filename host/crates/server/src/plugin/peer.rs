//! The CLI at the other end of a connection.

use std::path::PathBuf;

use anyhow::{Context, Result};
use tfwasm_machine::Process;

use super::listener::Stream;

pub struct Peer {
    pid: Option<i32>,
}

impl Peer {
    #[cfg(unix)]
    pub(super) fn of(stream: &Stream) -> Peer {
        Peer { pid: stream.peer_cred().ok().and_then(|peer| peer.pid()) }
    }

    #[cfg(not(unix))]
    pub(super) fn of(_: &Stream) -> Peer {
        Peer { pid: None }
    }

    pub fn process(&self) -> Option<Process> {
        self.pid?.try_into().ok().map(Process)
    }

    /// Where the CLI runs, after its `-chdir`. A provider that it started itself would run there too.
    pub fn working_dir(&self) -> Result<PathBuf> {
        let found = self.pid.and_then(|pid| std::fs::read_link(format!("/proc/{pid}/cwd")).ok());
        found.context(
            "cannot tell which folder the CLI runs in, which is where relative paths start. Name it with \
             `tfwasm serve --working-dir DIR`",
        )
    }
}
