//! Opens the connections that carry a guest's `wasi:http` requests: direct or through a proxy, plain or with TLS.

use std::net::{IpAddr, SocketAddr};
use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::task::{Context, Poll};
use std::time::Duration;
use std::{future, io};

use futures::FutureExt;
use futures::future::BoxFuture;
use http::Uri;
use hyper::rt::{Read, ReadBufCursor, Write};
use hyper_util::client::legacy::connect::proxy::Tunnel;
use hyper_util::client::legacy::connect::{Connected, Connection, HttpConnector};
use hyper_util::rt::TokioIo;
use tfwasm_policy::{Destination, Protocol, Proxy};
use tower_service::Service;

use crate::capabilities::http::gate::record_connection;
use crate::capabilities::network::{Failure, Mishap, Resolver, Stream, Wishes, check_for_proxy, reachable, secure};
use crate::monitor::Monitor;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(30);
const KEEP_ALIVE: Duration = Duration::from_secs(15);

pub(super) fn proxy_for<'a>(monitor: &'a Monitor, to: &Destination) -> Option<&'a Proxy> {
    let permit = monitor.permit();
    // That is on loopback, and a proxy could read the secret.
    permit.proxies.choose(to).filter(|_| to.protocol == Protocol::Https || !permit.has_secret_at(to))
}

#[derive(Clone)]
pub(super) struct Connector(pub Monitor, pub Arc<Resolver>);

/// Set once a connection has carried a response.
#[derive(Clone, Default)]
pub(super) struct HasAnswered(pub Arc<AtomicBool>);

pub(super) struct Link {
    io: TokioIo<Stream>,
    is_http2: bool,
    /// The other end is a proxy that expects whole URLs.
    forwards: bool,
}

impl Service<Uri> for Connector {
    type Response = Link;
    type Error = Failure;
    type Future = BoxFuture<'static, Result<Link, Failure>>;

    fn poll_ready(&mut self, _: &mut Context) -> Poll<Result<(), Failure>> {
        Poll::Ready(Ok(()))
    }

    fn call(&mut self, uri: Uri) -> Self::Future {
        let connecting = tokio::time::timeout(CONNECT_TIMEOUT, self.clone().connect(uri));
        connecting.map(|link| link.map_err(io::Error::from)?).boxed()
    }
}

impl Connector {
    async fn connect(self, uri: Uri) -> Result<Link, Failure> {
        let (Connector(monitor, resolver), to) = (&self, Destination::of_uri(&uri).map_err(|_| Failure::REFUSED)?);
        if !monitor.admit_descriptor() {
            return Err(Failure::TooMany);
        }
        let proxy = proxy_for(monitor, &to);
        let mut stream = match proxy {
            Some(proxy) => {
                record_connection(monitor, &to, check_for_proxy(monitor, resolver, &to).await?)?;
                let failed = |why| Failure::Io(io::ErrorKind::Other, format!("the proxy {} failed: {why}", proxy.url));
                self.through(proxy, &to, uri).await.map_err(failed)?
            }
            None => {
                let addresses = reachable(monitor, std::slice::from_ref(&to), resolver.resolve(&to.host).await?)?;
                record_connection(monitor, &to, addresses.first().copied())?;
                dial(&to, addresses).await?
            }
        };
        let mut protocol = Vec::new();
        if to.protocol == Protocol::Https {
            (stream, protocol) = self.secure(stream, &to, &["h2", "http/1.1"]).await?;
        }
        let forwards = proxy.is_some() && to.protocol == Protocol::Http;
        Ok(Link { io: TokioIo::new(stream), is_http2: protocol == b"h2", forwards })
    }

    /// The operator chose the proxy, so it needs no grant.
    async fn through(&self, proxy: &Proxy, to: &Destination, uri: Uri) -> Result<Stream, Failure> {
        let at = proxy.at.as_ref().ok_or(Failure::Other("only http and https proxies are supported".into()))?;
        let mut stream = dial(at, self.1.resolve(&at.host).await?).await?;
        if at.protocol == Protocol::Https {
            stream = self.secure(stream, at, &[]).await?.0;
        }
        if to.protocol == Protocol::Http {
            return Ok(stream);
        }
        let mut tunnel = Tunnel::new(uri.clone(), Given(Some(TokioIo::new(stream))));
        if let Some(credentials) = &proxy.authorization {
            tunnel = tunnel.with_auth(credentials.clone());
        }
        Ok(tunnel.call(uri).await.map_err(unreachable)?.into_inner())
    }

    /// Gives the protocol that the server chose too.
    async fn secure(&self, stream: Stream, to: &Destination, protocols: &[&str]) -> Result<(Stream, Vec<u8>), Failure> {
        let secured = secure(&self.0, stream, to, Wishes::usual(&to.host, protocols), |_| true).await;
        secured.map(|(stream, agreed)| (stream, agreed.protocol)).map_err(|mishap| match mishap {
            Mishap::Failed(failure) | Mishap::HungUp(failure) => failure,
            Mishap::Shortfall(why) => Failure::Other(why),
        })
    }
}

/// hyper's connector races the addresses of the two families.
async fn dial(to: &Destination, addresses: Vec<IpAddr>) -> Result<Stream, Failure> {
    let addresses: Vec<_> = addresses.into_iter().map(|ip| SocketAddr::new(ip, to.port)).collect();
    let mut connector = HttpConnector::new_with_resolver(Given(Some(addresses.into_iter())));
    connector.enforce_http(false);
    connector.set_nodelay(true);
    connector.set_keepalive(Some(KEEP_ALIVE));
    connector.set_connect_timeout(Some(CONNECT_TIMEOUT));
    let uri = to.to_string().parse::<Uri>().map_err(unreachable)?;
    Ok(Stream::new(connector.call(uri).await.map_err(unreachable)?.into_inner()))
}

fn unreachable(error: impl std::error::Error + Send + Sync + 'static) -> Failure {
    Failure::Io(io::ErrorKind::Other, format!("{:#}", anyhow::Error::new(error)))
}

/// Hands hyper what it would otherwise get for itself: the addresses that were checked, or a connection.
#[derive(Clone)]
struct Given<T>(Option<T>);

impl<T, Wanted> Service<Wanted> for Given<T> {
    type Response = T;
    type Error = io::Error;
    type Future = future::Ready<io::Result<T>>;

    fn poll_ready(&mut self, _: &mut Context) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }

    fn call(&mut self, _: Wanted) -> Self::Future {
        future::ready(self.0.take().ok_or_else(|| io::ErrorKind::NotConnected.into()))
    }
}

impl Connection for Link {
    fn connected(&self) -> Connected {
        let connected = Connected::new().proxy(self.forwards).extra(HasAnswered::default());
        if self.is_http2 { connected.negotiated_h2() } else { connected }
    }
}

impl Read for Link {
    fn poll_read(mut self: Pin<&mut Self>, cx: &mut Context, buffer: ReadBufCursor) -> Poll<io::Result<()>> {
        Pin::new(&mut self.io).poll_read(cx, buffer)
    }
}

impl Write for Link {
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
