//! Passes on the HTTP that a guest's own client writes. Only what has been parsed and allowed is sent, and it is written
//! afresh. Replies go back byte for byte, unless they could hold a secret.

pub(crate) mod http1;
pub(crate) mod http2;
mod input;

use std::io;
use std::sync::Arc;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

use bytes::Bytes;
use tfwasm_policy::Destination;
use tokio::io::{AsyncWrite, AsyncWriteExt, BufWriter, DuplexStream, ReadHalf, WriteHalf};
use tokio::sync::Notify;
use tokio_util::io::StreamReader;
use tokio_util::sync::CancellationToken;

pub(crate) use self::input::Input;
use super::Route;
use super::secrets::Reply;
use crate::capabilities::network::{AUTHORITY_BYTES, Failure, Resolver, Stream};
use crate::monitor::Monitor;

type Written = Box<dyn futures::Stream<Item = io::Result<Bytes>> + Send + Sync + Unpin>;

/// One connection, between its two ends.
pub(crate) struct Link {
    pub monitor: Monitor,
    pub resolver: Arc<Resolver>,
    pub route: Route,
    pub is_in_tunnel: bool,
    /// Asks the connection that has been idle longest to end, as a server may at any time.
    pub crowded: Arc<Notify>,
    pub guest: GuestEnd,
    pub server: ServerEnd,
}

pub(crate) struct GuestEnd {
    pub input: Input<StreamReader<Written, Bytes>>,
    pub output: DuplexStream,
    /// The call that wrote the latest bytes of `input`.
    pub writer: Arc<AtomicU32>,
    /// The guest has let go of the connection.
    pub closed: CancellationToken,
}

pub(crate) struct ServerEnd {
    pub input: Input<ReadHalf<Stream>>,
    pub output: BufWriter<WriteHalf<Stream>>,
}

impl ServerEnd {
    pub fn new(stream: Stream) -> ServerEnd {
        let (input, output) = tokio::io::split(stream);
        ServerEnd { input: Input::new(input), output: BufWriter::new(output) }
    }

    pub fn take_stream(&mut self) -> Stream {
        let ServerEnd { input, output } = std::mem::replace(self, ServerEnd::new(Stream::new(tokio::io::empty())));
        input.into_inner().unsplit(output.into_inner())
    }
}

impl Link {
    pub fn caller(&self) -> Monitor {
        self.monitor.pinned_to(self.guest.writer.load(Relaxed))
    }

    /// Passes bytes both ways unparsed, until the guest closes.
    pub async fn splice(&mut self, mut reply: Option<Box<Reply>>) -> Result<(), Failure> {
        let Link { guest, server, .. } = self;
        let upload = async {
            while guest.input.has_more().await? {
                send(&mut server.output, &guest.input.take_all()).await?;
            }
            Ok::<_, Failure>(server.output.shutdown().await?)
        };
        let download = async {
            while server.input.has_more().await? {
                let piece = server.input.take_all();
                let checked = reply.as_mut().map(|reply| reply.piece(&piece)).transpose()?;
                send(&mut guest.output, checked.as_deref().unwrap_or(&piece)).await?;
            }
            Ok::<_, Failure>(guest.output.shutdown().await?)
        };
        let (mut upload, mut download) = (std::pin::pin!(upload), std::pin::pin!(download));
        // A server that refuses more may still have said why, so its side is read to the end first.
        let (mut uploaded, mut is_downloaded) = (None, false);
        loop {
            tokio::select! {
                outcome = &mut upload, if uploaded.is_none() => uploaded = Some(outcome),
                outcome = &mut download, if !is_downloaded => is_downloaded = outcome.map(|()| true)?,
                () = guest.closed.cancelled(), if uploaded.is_some() => return Ok(()),
            }
            if is_downloaded && uploaded.is_some() {
                return Ok(());
            }
        }
    }
}

async fn send(output: &mut (impl AsyncWrite + Unpin), bytes: &[u8]) -> io::Result<()> {
    output.write_all(bytes).await?;
    output.flush().await
}

/// The origin that a request's `Host` stands for, on a connection to `to`. Clients may leave a port out of it.
fn origin_named(authority: &[u8], to: &Destination) -> Option<Destination> {
    let is_plain = |byte: &u8| byte.is_ascii_alphanumeric() || b"-_.:[]".contains(byte);
    if authority.len() > AUTHORITY_BYTES || !authority.iter().all(is_plain) {
        return None;
    }
    let authority = str::from_utf8(authority).ok()?;
    if authority.is_empty() {
        return Some(to.clone());
    }
    let named = Destination::parse_origin(&format!("{}://{authority}", to.protocol.scheme())).ok()?;
    let has_port = authority.rsplit_once(':').is_some_and(|(_, port)| !port.ends_with(']'));
    Some(if !has_port && named.host == to.host { to.clone() } else { named })
}

impl Route {
    /// A socket has one server, whatever a request calls it.
    fn origin_named(&self, authority: &[u8]) -> Option<Destination> {
        if self.socket.is_some() { Some(self.to.clone()) } else { origin_named(authority, &self.to) }
    }
}

/// Every declared length must be the same number.
fn declared_length(headers: &http::HeaderMap) -> Result<Option<u64>, &'static str> {
    let mut lengths = headers.get_all(http::header::CONTENT_LENGTH).iter().map(|value| {
        let digits = value.to_str().ok().filter(|text| text.bytes().all(|byte| byte.is_ascii_digit()));
        digits.and_then(|digits| digits.parse().ok())
    });
    match lengths.next() {
        None => Ok(None),
        Some(Some(first)) if lengths.all(|next| next == Some(first)) => Ok(Some(first)),
        _ => Err("its Content-Length is not one number"),
    }
}
