//! HTTP/1.1 and HTTP/2, with replies that can go wrong in chosen ways.

use std::future::pending;
use std::io;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use futures::{Stream, StreamExt, stream};
use http::request::Parts;
use http::response::Builder;
use http_body_util::combinators::UnsyncBoxBody;
use http_body_util::{BodyExt, Full, StreamBody};
use hyper::body::{Frame, Incoming};
use hyper::server::conn::{http1, http2};
use hyper_util::rt::{TokioExecutor, TokioIo};
use tokio::io::{AsyncRead, AsyncWrite};

use super::{Record, Server, Tls};

type Handler = Arc<dyn Fn(Request) -> Reply + Send + Sync>;
type Body = UnsyncBoxBody<Bytes, io::Error>;

impl Server {
    /// The handler has a thread of its own for each request, so it may block.
    pub fn http(handler: impl Fn(Request) -> Reply + Send + Sync + 'static) -> Server {
        let handler: Handler = Arc::new(handler);
        Server::tcp(move |stream, record| serve(stream, false, handler.clone(), record))
    }

    pub fn https(tls: Tls, handler: impl Fn(Request) -> Reply + Send + Sync + 'static) -> Server {
        let (acceptor, is_http2, handler): (_, _, Handler) = (tls.acceptor(), tls.is_http2, Arc::new(handler));
        Server::tcp(move |stream, record| {
            let (accepting, handler) = (acceptor.accept(stream), handler.clone());
            async move { serve(accepting.await?, is_http2, handler, record).await }
        })
    }
}

async fn serve(
    stream: impl AsyncRead + AsyncWrite + Send + Unpin + 'static,
    is_http2: bool,
    handler: Handler,
    record: Record,
) -> io::Result<()> {
    let service = hyper::service::service_fn(move |request| answer(request, handler.clone(), record.clone()));
    let served = match is_http2 {
        true => http2::Builder::new(TokioExecutor::new()).serve_connection(TokioIo::new(stream), service).await,
        false => http1::Builder::new().serve_connection(TokioIo::new(stream), service).await,
    };
    served.map_err(io::Error::other)
}

async fn answer(
    request: http::Request<Incoming>,
    handler: Handler,
    record: Record,
) -> io::Result<http::Response<Body>> {
    let (head, body) = request.into_parts();
    let request = Request { head, body: body.collect().await.map_err(io::Error::other)?.to_bytes() };
    record.add(&request.text());
    Ok(tokio::task::spawn_blocking(move || handler(request)).await?.send(record).await)
}

/// A request whose whole body has arrived.
pub struct Request {
    pub head: Parts,
    pub body: Bytes,
}

impl Request {
    pub fn method(&self) -> &str {
        self.head.method.as_str()
    }

    /// As it was sent: neither decoded nor normalised.
    pub fn path(&self) -> &str {
        self.head.uri.path()
    }

    pub fn header(&self, name: &str) -> Option<&str> {
        self.head.headers.get(name).map(|value| value.to_str().unwrap())
    }

    /// The request line, a line for each header with its name in lower case, and the body, or the size of a long one.
    pub fn text(&self) -> String {
        let Request { head, body } = self;
        let headers: String =
            head.headers.iter().map(|(name, value)| format!("{name}: {}\n", value.to_str().unwrap())).collect();
        let shown =
            if body.len() > 10_000 { format!("{} bytes", body.len()) } else { String::from_utf8_lossy(body).into() };
        format!("{} {} {:?}\n{headers}\n{shown}", head.method, head.uri, head.version)
    }
}

pub struct Reply {
    head: Builder,
    body: Bytes,
    delivery: Delivery,
}

enum Delivery {
    Whole,
    Dripping,
    CutShort,
    Stalled,
    Never,
}

impl Reply {
    pub fn status(status: u16) -> Reply {
        Reply { head: Builder::new().status(status), body: Bytes::new(), delivery: Delivery::Whole }
    }

    pub fn ok(body: impl Into<Bytes>) -> Reply {
        Reply::status(200).body(body)
    }

    /// The file's contents, or a 404.
    pub fn file(path: &Path) -> Reply {
        let is_json = path.extension().is_some_and(|ending| ending == "json");
        let kind = if is_json { "application/json" } else { "application/octet-stream" };
        std::fs::read(path).map_or(Reply::status(404), |bytes| Reply::ok(bytes).header("content-type", kind))
    }

    /// Not even the head is sent.
    pub fn never() -> Reply {
        Reply { delivery: Delivery::Never, ..Reply::status(200) }
    }

    /// The head is sent, and the body never.
    pub fn stalled() -> Reply {
        Reply { delivery: Delivery::Stalled, ..Reply::status(200) }
    }

    /// The head promises a body, and then the connection closes.
    pub fn cut_short() -> Reply {
        Reply { delivery: Delivery::CutShort, ..Reply::status(200).header("content-length", "100") }
    }

    /// Sends the body a few bytes at a time.
    pub fn dripping(self) -> Reply {
        Reply { delivery: Delivery::Dripping, ..self }
    }

    pub fn header(self, name: &str, value: &str) -> Reply {
        Reply { head: self.head.header(name, value), ..self }
    }

    pub fn body(self, body: impl Into<Bytes>) -> Reply {
        Reply { body: body.into(), ..self }
    }

    pub fn json(self, body: &serde_json::Value) -> Reply {
        self.header("content-type", "application/json").body(body.to_string())
    }

    async fn send(self, record: Record) -> http::Response<Body> {
        let body = match self.delivery {
            Delivery::Whole => Full::new(self.body).map_err(io::Error::other).boxed_unsync(),
            Delivery::Dripping => {
                let pieces: Vec<_> = self.body.chunks(5).map(|piece| Ok(self.body.slice_ref(piece))).collect();
                paced(stream::iter(pieces))
            }
            Delivery::CutShort => paced(stream::iter([Err(io::ErrorKind::ConnectionAborted.into())])),
            Delivery::Stalled => paced(stream::once(keep_waiting(record))),
            Delivery::Never => keep_waiting(record).await,
        };
        self.head.body(body).unwrap()
    }
}

/// Pauses before each piece, so that what came before it is flushed alone.
fn paced(pieces: impl Stream<Item = io::Result<Bytes>> + Send + 'static) -> Body {
    let frames = pieces.then(async |piece| {
        tokio::time::sleep(Duration::from_millis(1)).await;
        piece.map(Frame::data)
    });
    StreamBody::new(frames).boxed_unsync()
}

/// hyper drops this future when the client hangs up.
async fn keep_waiting<T>(record: Record) -> T {
    struct Waiter(Record);
    impl Drop for Waiter {
        fn drop(&mut self) {
            self.0.with(|seen| seen.hang_ups += 1);
        }
    }
    record.with(|seen| seen.kept_waiting += 1);
    let _waiter = Waiter(record);
    pending().await
}
