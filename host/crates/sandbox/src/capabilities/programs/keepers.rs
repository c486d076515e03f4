//! An instance's [keepers](super::keeper). One that has finished takes the next program, since starting a keeper takes
//! longer than many programs do.

use std::io::{self, IoSlice};
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::process::Stdio;
use std::sync::{Arc, Mutex};

use rustix::net::{self, SendAncillaryBuffer, SendAncillaryMessage};
use tfwasm_machine::system;
use tokio::io::AsyncWriteExt;

use super::gate::Order;
use super::keeper::{NAME, ROOM};

/// As many as the CLI makes calls at once.
const MAX_IDLE: usize = 10;
const LIBRARY_PATH: &str = "LD_LIBRARY_PATH";

#[derive(Clone, Default)]
pub(super) struct Keepers {
    idle: Arc<Mutex<Vec<Keeper>>>,
}

/// It ends when this is dropped and it has no program.
pub(super) struct Keeper(UnixStream);

impl Keepers {
    /// Gives the line for that program too.
    pub async fn order(&self, order: &Order, streams: [OwnedFd; 3]) -> io::Result<(Keeper, tokio::net::UnixStream)> {
        let (ours, theirs) = UnixStream::pair()?;
        let handles = [theirs.as_fd(), streams[0].as_fd(), streams[1].as_fd(), streams[2].as_fd()];
        let idle = self.idle.lock().ok().and_then(|mut idle| idle.pop());
        let keeper = match idle.and_then(|keeper| keeper.given(&handles).ok()) {
            Some(keeper) => keeper,
            None => Keeper::start()?.given(&handles)?,
        };
        drop((theirs, streams));

        ours.set_nonblocking(true)?;
        let mut line = tokio::net::UnixStream::from_std(ours)?;
        let order = postcard::to_stdvec(order).map_err(io::Error::other)?;
        line.write_all(&[&order.len().to_be_bytes()[..], &order].concat()).await?;
        Ok((keeper, line))
    }

    pub fn take_back(&self, keeper: Keeper) {
        if let Ok(mut idle) = self.idle.lock()
            && idle.len() < MAX_IDLE
        {
            idle.push(keeper);
        }
    }
}

impl Keeper {
    fn start() -> io::Result<Keeper> {
        let (ours, theirs) = UnixStream::pair()?;
        let mut keeper = tokio::process::Command::from(system::command_in_this_group_as(NAME)?);
        // A program can read its parent's variables, so a keeper has only what it needs to start.
        keeper.env_clear().envs(std::env::var_os(LIBRARY_PATH).map(|path| (LIBRARY_PATH, path)));
        keeper.stdin(OwnedFd::from(theirs)).stdout(Stdio::null()).stderr(Stdio::null()).spawn()?;
        Ok(Keeper(ours))
    }

    fn given(self, handles: &[BorrowedFd]) -> io::Result<Keeper> {
        let mut room = [MaybeUninit::uninit(); ROOM];
        let mut attached = SendAncillaryBuffer::new(&mut room);
        attached.push(SendAncillaryMessage::ScmRights(handles));
        net::sendmsg(&self.0, &[IoSlice::new(&[0])], &mut attached, net::SendFlags::empty())?;
        Ok(self)
    }
}
