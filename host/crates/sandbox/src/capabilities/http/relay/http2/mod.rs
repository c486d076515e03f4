//! HTTP/2, frame by frame. Settings, pings, windows and resets pass from end to end, so the two peers see each other.

mod frames;
mod replies;
mod requests;

use std::collections::{HashMap, HashSet};
use std::sync::{Mutex, MutexGuard};

use h2::Reason;
use h2::frame::StreamId;
use tokio::io::{AsyncWrite, DuplexStream};
use tokio::sync::{Notify, SetOnce, watch};

use self::replies::{Receiving, Replies};
use self::requests::{Requests, Sending};
use super::input::Halt;
use super::{Link, send};
use crate::capabilities::network::Failure;
use crate::lock;
use crate::monitor::Denial;

const PREFACE: &[u8] = b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n";

/// Clients do not retry after this one, and gRPC reads it as "permission denied".
const REFUSED: Reason = Reason::INADEQUATE_SECURITY;

/// What the two directions share.
struct Shared<'a> {
    to_guest: tokio::sync::Mutex<&'a mut DuplexStream>,
    to_server: tokio::sync::Mutex<&'a mut (dyn AsyncWrite + Send + Unpin)>,
    streams: Mutex<Streams>,
    /// The connection leads to an origin that may have been given a secret.
    reads_replies: bool,
    /// The first frame that the guest gets must be the server's settings.
    greeted: SetOnce<()>,
    /// The streams whose replies have not ended.
    open: watch::Sender<HashSet<StreamId>>,
}

#[derive(Default)]
struct Streams {
    sending: HashMap<StreamId, Sending>,
    /// Kept only if replies are read.
    receiving: HashMap<StreamId, Receiving>,
    /// The bytes that the server has been sent beyond what the guest wrote.
    surplus: usize,
}

impl Shared<'_> {
    fn streams(&self) -> MutexGuard<'_, Streams> {
        lock(&self.streams)
    }

    async fn tell_guest(&self, frames: &[u8]) -> Result<(), Halt> {
        if !frames.is_empty() {
            self.greeted.wait().await;
            send(&mut *self.to_guest.lock().await, frames).await?;
        }
        Ok(())
    }

    /// If the server has left, reading tells why.
    async fn tell_server(&self, frames: &[u8]) {
        if !frames.is_empty() {
            let _ = send(&mut *self.to_server.lock().await, frames).await;
        }
    }

    /// Returns the room that the server spent on what the guest never got.
    fn forget(&self, stream: StreamId) -> Vec<u8> {
        self.open.send_if_modified(|open| open.remove(&stream));
        let mut streams = self.streams();
        streams.sending.remove(&stream);
        frames::credit(StreamId::ZERO, streams.receiving.remove(&stream).map_or(0, |it| it.owed))
    }

    async fn give_way_when_idle(&self, crowded: &Notify) {
        let mut open = self.open.subscribe();
        // A connection that has had no request yet is about to.
        let _ = open.changed().await;
        loop {
            let is_idle = open.borrow_and_update().is_empty();
            tokio::select! {
                biased;
                _ = open.changed() => {}
                () = crowded.notified(), if is_idle => return,
            }
        }
    }

    /// Ends a stream that both peers know of.
    async fn abort(&self, stream: StreamId) -> Result<(), Halt> {
        self.tell_server(&[frames::reset(stream, Reason::CANCEL), self.forget(stream)].concat()).await;
        self.tell_guest(&frames::reset(stream, REFUSED)).await
    }
}

pub(crate) fn is_preface(first_bytes: &[u8]) -> bool {
    first_bytes.starts_with(&PREFACE[..4])
}

/// A server's first frame is its settings.
pub(crate) fn is_greeting(first_bytes: &[u8]) -> bool {
    matches!(first_bytes, [0, _, _, 4, ..])
}

/// `knows_callers` is false for a client whose one thread writes for every call.
pub(crate) async fn relay(link: &mut Link, knows_callers: bool) -> Result<(), Failure> {
    let Link { monitor, route, guest, server, crowded, .. } = link;
    let (to_guest, to_server) = ((&mut guest.output).into(), tokio::sync::Mutex::new(&mut server.output as _));
    let reads_replies = route.origins().any(|to| monitor.permit().has_secret_at(to));
    let shared = Shared {
        to_guest,
        to_server,
        reads_replies,
        streams: Mutex::default(),
        greeted: SetOnce::new(),
        open: Default::default(),
    };
    let writer = knows_callers.then_some(&*guest.writer);
    let (halt, attempt) = tokio::select! {
        Err(halt) = Requests::new(&shared, monitor, route, &mut guest.input, writer).run() => (halt, "send a request to"),
        Err(halt) = Replies::new(&shared).run(&mut server.input) => (halt, "read a reply from"),
        () = shared.give_way_when_idle(crowded) => return Ok(()),
    };
    match halt {
        Halt::Ended => Ok(()),
        Halt::Failed(failure) => Err(failure),
        Halt::Malformed(why) => {
            let why = if reads_replies { format!("{why}. Without --secret, replies pass unread") } else { why.into() };
            monitor.deny_and_doubt(Denial::new(&route.to, format!("{attempt} {}", route.to), why));
            Err(Failure::REFUSED)
        }
    }
}
