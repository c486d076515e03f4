//! The guest's end of one connection. A task of its own moves the bytes.

use std::future::poll_fn;
use std::io;
use std::net::SocketAddr;
use std::pin::Pin;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicU32};
use std::sync::{Arc, Mutex, OnceLock};
use std::task::{Context, Poll, Waker};
use std::time::Duration;

use bytes::Bytes;
use futures::{FutureExt, StreamExt, stream};
use tfwasm_policy::{Phase, Protocol};
use tokio::io::{AsyncBufRead, BufReader, DuplexStream};
use tokio::sync::{Notify, mpsc};
use tokio_util::io::StreamReader;
use tokio_util::sync::CancellationToken;

use super::dial::Passage;
use super::handshake::{Handshake, Pending};
use super::stages::Stages;
use crate::capabilities::http::relay::{GuestEnd, Input, Link, ServerEnd};
use crate::capabilities::network::{Failure, Stream};
use crate::capabilities::tcp::Gate;
use crate::lock;
use crate::monitor::{CallId, Monitor, SOME_CALL};

pub(super) const PIECE_BYTES: usize = 64 << 10;
const WAITING_PIECES: usize = 4;
/// How long what a guest wrote before it closed has to leave.
const LINGER: Duration = Duration::from_secs(10);

pub(super) struct Connection {
    /// Each piece goes with the call that wrote it, which is who a refusal is held against.
    written: Mutex<Option<mpsc::Sender<(Bytes, CallId)>>>,
    received: Mutex<BufReader<DuplexStream>>,
    pub handshakes: mpsc::Sender<Handshake>,
    pub pending: Mutex<Option<Pending>>,
    pub state: Arc<State>,
    pub closed: CancellationToken,
    opened_in: Phase,
}

#[derive(Default)]
pub(super) struct State {
    /// Set before the guest can see that the connection has ended.
    pub failure: OnceLock<Failure>,
    is_raw: AtomicBool,
}

impl State {
    pub fn is_raw(&self) -> bool {
        self.is_raw.load(Acquire)
    }

    pub fn set_raw(&self) {
        self.is_raw.store(true, Release);
    }
}

impl Connection {
    /// `is_for_a_request` says that it is net/http's or the like, whose bytes are written by the call that they are for.
    pub fn start(
        gate: &Gate,
        stream: Stream,
        peer: Option<SocketAddr>,
        Passage { route, aliases }: Passage,
        is_for_a_request: bool,
        crowded: Arc<Notify>,
    ) -> Connection {
        let ((written, mut pieces), (handshakes, asked)) = (mpsc::channel(WAITING_PIECES), mpsc::channel(1));
        let ((received, output), writer) = (tokio::io::duplex(PIECE_BYTES), Arc::new(AtomicU32::new(SOME_CALL)));
        let (state, closed, noted) = (Arc::<State>::default(), CancellationToken::new(), writer.clone());
        let pieces = stream::poll_fn(move |cx| pieces.poll_recv(cx)).map(move |(bytes, call)| {
            noted.store(call, Relaxed);
            Ok(bytes)
        });
        if route.to.protocol == Protocol::Tcp {
            state.set_raw();
        }
        let guest =
            GuestEnd { input: Input::new(StreamReader::new(Box::new(pieces))), output, writer, closed: closed.clone() };
        let (monitor, resolver) = (gate.monitor.pinned_to(SOME_CALL), gate.resolver.clone());
        let link =
            Link { monitor, resolver, route, is_in_tunnel: false, crowded, guest, server: ServerEnd::new(stream) };
        let address = peer.map(|peer| peer.ip());
        let mut stages =
            Stages { link, peer, address, aliases, handshakes: asked, state: state.clone(), is_for_a_request };
        let (shared, gone) = (state.clone(), closed.clone());
        tokio::spawn(async move {
            tokio::select! {
                outcome = stages.run() => outcome.unwrap_or_else(|failure| _ = shared.failure.set(failure)),
                () = gone.cancelled().then(|()| tokio::time::sleep(LINGER)) => {}
            }
        });
        let received = BufReader::with_capacity(PIECE_BYTES, received).into();
        Connection {
            written: Some(written).into(),
            received,
            handshakes,
            pending: None.into(),
            state,
            closed,
            opened_in: gate.monitor.phase(),
        }
    }

    pub fn read(&self) -> Result<Option<Vec<u8>>, Failure> {
        let mut received = lock(&self.received);
        let Poll::Ready(bytes) = Pin::new(&mut *received).poll_fill_buf(&mut Context::from_waker(Waker::noop())) else {
            return Ok(None);
        };
        let bytes = bytes?.to_vec();
        Pin::new(&mut *received).consume(bytes.len());
        match self.state.failure.get() {
            Some(failure) if bytes.is_empty() => Err(failure.clone()),
            _ => Ok(Some(bytes)),
        }
    }

    pub async fn wait_to_read(&self) {
        let ready = poll_fn(|cx| Pin::new(&mut *lock(&self.received)).poll_fill_buf(cx).map(drop));
        self.closed.run_until_cancelled(ready).await;
    }

    /// False if there is no room for it now.
    pub fn write(&self, bytes: Bytes, monitor: &Monitor) -> Result<bool, Failure> {
        // It may rest on grants that have switched off again. A client takes this for a stale connection.
        if (self.opened_in, monitor.phase()) == (Phase::Apply, Phase::Plan) {
            self.close();
        }
        if self.state.is_raw() && monitor.is_stopped() {
            return Err(Failure::STOPPED);
        }
        match lock(&self.written).as_ref().map(|written| written.try_send((bytes, monitor.acting_for()))) {
            Some(Ok(())) => Ok(true),
            Some(Err(mpsc::error::TrySendError::Full(_))) => Ok(false),
            _ => Err(self.state.failure.get().cloned().unwrap_or(io::Error::from(io::ErrorKind::BrokenPipe).into())),
        }
    }

    pub async fn wait_to_write(&self) {
        let Some(written) = lock(&self.written).clone() else { return };
        self.closed.run_until_cancelled(written.reserve()).await;
    }

    pub fn end_writing(&self) {
        lock(&self.written).take();
        lock(&self.pending).take();
    }

    pub fn close(&self) {
        self.end_writing();
        self.closed.cancel();
    }
}

impl Drop for Connection {
    fn drop(&mut self) {
        self.close();
    }
}
