//! A connection to a server, with or without TLS.

use std::io;
use std::net::SocketAddr;
use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use socket2::{SockRef, TcpKeepalive};
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio::net::TcpStream;

/// As Go's dialer has it.
const KEEP_ALIVE: Duration = Duration::from_secs(15);

pub(crate) trait Io: AsyncRead + AsyncWrite + Send + Sync + Unpin {}

impl<T: AsyncRead + AsyncWrite + Send + Sync + Unpin> Io for T {}

pub(crate) struct Stream {
    io: Box<dyn Io>,
    /// Many servers close TLS with no farewell. Between two records, Go takes that for the end.
    may_end: Option<Arc<AtomicBool>>,
}

impl Stream {
    pub fn new(io: impl Io + 'static) -> Stream {
        Stream { io: Box::new(io), may_end: None }
    }

    pub(super) fn of_tls(io: impl Io + 'static, is_between_records: Arc<AtomicBool>) -> Stream {
        Stream { io: Box::new(io), may_end: Some(is_between_records) }
    }

    /// Gives the local address too.
    pub async fn connect(address: SocketAddr) -> io::Result<(Stream, SocketAddr)> {
        let socket = TcpStream::connect(address).await?;
        // These fail only if the server has left already, which the first read tells better.
        let _ = socket.set_nodelay(true);
        let _ = SockRef::from(&socket)
            .set_tcp_keepalive(&TcpKeepalive::new().with_time(KEEP_ALIVE).with_interval(KEEP_ALIVE));
        let local = socket.local_addr()?;
        Ok((Stream::new(socket), local))
    }
}

impl AsyncRead for Stream {
    fn poll_read(mut self: Pin<&mut Self>, cx: &mut Context, buffer: &mut ReadBuf) -> Poll<io::Result<()>> {
        let result = ready!(Pin::new(&mut self.io).poll_read(cx, buffer));
        let is_end = |error: &io::Error| {
            error.kind() == io::ErrorKind::UnexpectedEof && self.may_end.as_ref().is_some_and(|it| it.load(Relaxed))
        };
        Poll::Ready(result.or_else(|error| if is_end(&error) { Ok(()) } else { Err(error) }))
    }
}

impl AsyncWrite for Stream {
    fn poll_write(mut self: Pin<&mut Self>, cx: &mut Context, bytes: &[u8]) -> Poll<io::Result<usize>> {
        Pin::new(&mut self.io).poll_write(cx, bytes)
    }

    fn poll_flush(mut self: Pin<&mut Self>, cx: &mut Context) -> Poll<io::Result<()>> {
        Pin::new(&mut self.io).poll_flush(cx)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, cx: &mut Context) -> Poll<io::Result<()>> {
        Pin::new(&mut self.io).poll_shutdown(cx)
    }
}
