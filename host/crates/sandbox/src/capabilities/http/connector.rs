//! Opens the connections that carry a guest's HTTP requests: direct or through a proxy, plain or with TLS.

use std::convert::Infallible;
use std::error::Error;
use std::net::SocketAddr;
use std::pin::Pin;
use std::sync::{Arc, LazyLock};
use std::task::{Context, Poll};
use std::time::Duration;
use std::{fmt, future, io};

use futures::FutureExt;
use futures::future::BoxFuture;
use http::Uri;
use hyper_util::client::legacy::connect::proxy::Tunnel;
use hyper_util::client::legacy::connect::{Connected, Connection, HttpConnector};
use hyper_util::client::proxy::matcher::{Intercept, Matcher};
use hyper_util::rt::TokioIo;
use rustls::pki_types::ServerName;
use tfwasm_policy::{Destination, Host, Protocol};
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio_rustls::TlsConnector;
use tower_service::Service;

use super::gate::Gate;
use crate::capabilities::network::{LookupError, TLS, Tls};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(30);
const KEEP_ALIVE: Duration = Duration::from_secs(30);

/// The proxy for a destination, by `HTTPS_PROXY`, `HTTP_PROXY`, `ALL_PROXY` and `NO_PROXY`.
pub(super) fn proxy_for(to: &Destination, uri: &Uri) -> Option<Intercept> {
    static PROXIES: LazyLock<Matcher> = LazyLock::new(Matcher::from_env);
    // To a proxy on another machine, loopback would mean that machine.
    let is_local = |proxy: &Intercept| Destination::of_uri(proxy.uri()).is_ok_and(|proxy| proxy.host.is_loopback());
    PROXIES.intercept(uri).filter(|proxy| !to.host.is_loopback() || is_local(proxy))
}

/// Why no connection was made. The cause is for the operator, since WASI gives a guest only a code.
#[derive(Clone, Debug)]
pub(super) enum Failure {
    Denied,
    TooMany,
    NameNotFound,
    Timeout,
    Unreachable(String),
    Certificate(String),
    Tls(String),
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        fmt::Debug::fmt(self, f)
    }
}

impl Error for Failure {}

#[derive(Clone)]
pub(super) struct Connector(pub Arc<Gate>);

impl Service<Uri> for Connector {
    type Response = TokioIo<Stream>;
    type Error = Failure;
    type Future = BoxFuture<'static, Result<Self::Response, Failure>>;

    fn poll_ready(&mut self, _: &mut Context) -> Poll<Result<(), Failure>> {
        Poll::Ready(Ok(()))
    }

    fn call(&mut self, uri: Uri) -> Self::Future {
        let connecting = tokio::time::timeout(CONNECT_TIMEOUT, connect(self.0.clone(), uri));
        connecting.map(|stream| stream.unwrap_or(Err(Failure::Timeout)).map(TokioIo::new)).boxed()
    }
}

async fn connect(gate: Arc<Gate>, uri: Uri) -> Result<Stream, Failure> {
    let to = Destination::of_uri(&uri).map_err(|_| Failure::Denied)?;
    if !gate.monitor.admit_descriptor() {
        return Err(Failure::TooMany);
    }
    let stream = match proxy_for(&to, &uri) {
        Some(proxy) => through_proxy(&proxy, &to, uri).await?,
        None => {
            let addresses = gate.addresses(&to).await.map_err(|error| match error {
                LookupError::Denied => Failure::Denied,
                LookupError::InvalidName | LookupError::NotFound => Failure::NameNotFound,
            })?;
            let addresses = addresses.into_iter().map(move |ip| SocketAddr::new(ip, to.port));
            let mut connector = tuned(HttpConnector::new_with_resolver(Ready(addresses)));
            Stream::new(connector.call(uri).await.map_err(unreachable)?.into_inner())
        }
    };
    match to.protocol {
        Protocol::Https => secure(stream, &to.host, |tls| &tls.to_origin).await,
        _ => Ok(stream),
    }
}

/// The operator chose the proxy, so it needs no grant. It resolves the origin's name itself.
async fn through_proxy(proxy: &Intercept, to: &Destination, uri: Uri) -> Result<Stream, Failure> {
    let failed = |why: String| Failure::Unreachable(format!("the proxy {} failed: {why}", proxy.uri()));
    let at =
        Destination::of_uri(proxy.uri()).map_err(|_| failed("only http and https proxies are supported".into()))?;
    let connected = tuned(HttpConnector::new()).call(proxy.uri().clone()).await;
    let mut stream = Stream::new(connected.map_err(|error| failed(causes(error)))?.into_inner());
    if at.protocol == Protocol::Https {
        stream = secure(stream, &at.host, |tls| &tls.to_proxy).await?;
    }
    if to.protocol == Protocol::Http {
        return Ok(Stream { forwards: true, ..stream });
    }
    let mut tunnel = Tunnel::new(proxy.uri().clone(), Once(Some(TokioIo::new(stream))));
    if let Some(credentials) = proxy.basic_auth() {
        tunnel = tunnel.with_auth(credentials.clone());
    }
    Ok(tunnel.call(uri).await.map_err(|error| failed(causes(error)))?.into_inner())
}

fn tuned<R>(mut connector: HttpConnector<R>) -> HttpConnector<R> {
    connector.enforce_http(false);
    connector.set_nodelay(true);
    connector.set_keepalive(Some(KEEP_ALIVE));
    connector.set_connect_timeout(Some(CONNECT_TIMEOUT));
    connector
}

async fn secure(stream: Stream, host: &Host, choose: fn(&Tls) -> &TlsConnector) -> Result<Stream, Failure> {
    let name = match host {
        Host::Name(name) => ServerName::try_from(name.clone()).map_err(|error| Failure::Tls(error.to_string()))?,
        Host::Ip(ip) => ServerName::from(*ip),
    };
    let tls = tokio::task::spawn_blocking(|| &*TLS).await.map_err(unreachable)?;
    let stream = choose(tls).connect(name, stream.io).await.map_err(|error| {
        match error.get_ref().and_then(|cause| cause.downcast_ref()) {
            Some(rustls::Error::InvalidCertificate(why)) => {
                let problems: String = tls.problems.iter().map(|problem| format!(" Also, tfwasm {problem}.")).collect();
                Failure::Certificate(format!(
                    "the certificate of {host} is not trusted: {why}. For a private CA, set SSL_CERT_FILE to a PEM \
                     file that holds the CA's certificate.{problems}"
                ))
            }
            _ => Failure::Tls(format!("the TLS handshake with {host} failed: {error}")),
        }
    })?;
    Ok(Stream { is_http2: stream.get_ref().1.alpn_protocol() == Some(b"h2"), ..Stream::new(stream) })
}

fn unreachable(error: impl Error + Send + Sync + 'static) -> Failure {
    Failure::Unreachable(causes(error))
}

fn causes(error: impl Error + Send + Sync + 'static) -> String {
    format!("{:#}", anyhow::Error::new(error))
}

/// Gives hyper's connector the addresses that were already checked, in place of a resolver.
#[derive(Clone)]
struct Ready<T>(T);

impl<T: Clone, Name> Service<Name> for Ready<T> {
    type Response = T;
    type Error = Infallible;
    type Future = future::Ready<Result<T, Infallible>>;

    fn poll_ready(&mut self, _: &mut Context) -> Poll<Result<(), Infallible>> {
        Poll::Ready(Ok(()))
    }

    fn call(&mut self, _: Name) -> Self::Future {
        future::ready(Ok(self.0.clone()))
    }
}

/// Gives hyper's tunnel the connection that was already made, in place of a connector.
struct Once<T>(Option<T>);

impl<T> Service<Uri> for Once<T> {
    type Response = T;
    type Error = io::Error;
    type Future = future::Ready<io::Result<T>>;

    fn poll_ready(&mut self, _: &mut Context) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }

    fn call(&mut self, _: Uri) -> Self::Future {
        future::ready(self.0.take().ok_or_else(|| io::ErrorKind::NotConnected.into()))
    }
}

trait Io: AsyncRead + AsyncWrite + Send + Unpin {}

impl<T: AsyncRead + AsyncWrite + Send + Unpin> Io for T {}

pub(super) struct Stream {
    io: Box<dyn Io>,
    is_http2: bool,
    /// The other end is a proxy that expects whole URLs.
    forwards: bool,
}

impl Stream {
    fn new(io: impl Io + 'static) -> Stream {
        Stream { io: Box::new(io), is_http2: false, forwards: false }
    }
}

impl Connection for Stream {
    fn connected(&self) -> Connected {
        let connected = Connected::new().proxy(self.forwards);
        if self.is_http2 { connected.negotiated_h2() } else { connected }
    }
}

impl AsyncRead for Stream {
    fn poll_read(mut self: Pin<&mut Self>, cx: &mut Context, buffer: &mut ReadBuf) -> Poll<io::Result<()>> {
        Pin::new(&mut self.io).poll_read(cx, buffer)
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
