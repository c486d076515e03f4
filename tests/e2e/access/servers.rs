//! Servers on loopback that record what reaches them.

use std::convert::Infallible;
use std::net::SocketAddr;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use bytes::Bytes;
use futures::{StreamExt, stream};
use http::{Request, Response};
use http_body_util::combinators::UnsyncBoxBody;
use http_body_util::{BodyExt, Full, StreamBody};
use hyper::body::{Frame, Incoming};
use hyper::server::conn::{http1, http2};
use hyper_util::rt::{TokioExecutor, TokioIo};
use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt, copy_bidirectional};
use tokio::net::{TcpListener, TcpStream};
use tokio::runtime::Runtime;
use tokio_rustls::TlsAcceptor;

pub type Log = Arc<Mutex<Vec<String>>>;

/// Stops when dropped.
pub struct Server {
    pub port: u16,
    log: Log,
    connections: Arc<AtomicUsize>,
    _runtime: Runtime,
}

impl Server {
    /// Answers each request with its own text. Some paths do more: see [`answer`].
    pub fn http() -> Server {
        Server::start(|stream, log| serve_http(stream, log, false))
    }

    pub fn https(authority: &Authority, protocol: &str) -> Server {
        let (acceptor, is_http2) = (authority.acceptor(protocol), protocol == "h2");
        Server::start(move |stream, log| {
            let accepting = acceptor.accept(stream);
            async move {
                if let Ok(stream) = accepting.await {
                    serve_http(stream, log, is_http2).await;
                }
            }
        })
    }

    /// Puts TLS in front of the plain server on `port`.
    pub fn tls_for(authority: &Authority, port: u16) -> Server {
        let acceptor = authority.acceptor("http/1.1");
        Server::start(move |stream, _| {
            let accepting = acceptor.accept(stream);
            async move {
                if let Ok(mut stream) = accepting.await {
                    let _ = copy_bidirectional(&mut stream, &mut connect(port).await).await;
                }
            }
        })
    }

    /// Sends back in upper case what it is sent.
    pub fn tcp() -> Server {
        Server::start(async |mut stream: TcpStream, log: Log| {
            let mut text = String::new();
            stream.read_to_string(&mut text).await.unwrap();
            log.lock().unwrap().push(text.clone());
            stream.write_all(text.to_uppercase().as_bytes()).await.unwrap();
        })
    }

    /// A proxy that takes every host for this machine. It records the head of each connection's first request.
    pub fn proxy() -> Server {
        Server::start(async |mut client: TcpStream, log: Log| {
            let mut head = String::new();
            while !head.ends_with("\r\n\r\n") {
                let Ok(byte) = client.read_u8().await else { return };
                head.push(byte.into());
            }
            log.lock().unwrap().push(head.clone());
            let target: http::Uri = head.split(' ').nth(1).unwrap().parse().unwrap();
            let mut origin = connect(target.port_u16().unwrap()).await;
            match head.starts_with("CONNECT ") {
                true => client.write_all(b"HTTP/1.1 200 OK\r\n\r\n").await.unwrap(),
                false => origin.write_all(head.as_bytes()).await.unwrap(),
            }
            let _ = copy_bidirectional(&mut client, &mut origin).await;
        })
    }

    pub fn origin(&self) -> String {
        format!("http://127.0.0.1:{}", self.port)
    }

    pub fn received(&self) -> Vec<String> {
        self.log.lock().unwrap().clone()
    }

    pub fn connections(&self) -> usize {
        self.connections.load(Ordering::SeqCst)
    }

    pub fn start<F: Future<Output = ()> + Send + 'static>(
        serve: impl Fn(TcpStream, Log) -> F + Send + 'static,
    ) -> Server {
        let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build().unwrap();
        let listener = runtime.block_on(TcpListener::bind("127.0.0.1:0")).unwrap();
        let port = listener.local_addr().unwrap().port();
        let (log, connections) = (Log::default(), Arc::<AtomicUsize>::default());
        let shared = (log.clone(), connections.clone());
        runtime.spawn(async move {
            while let Ok((stream, _)) = listener.accept().await {
                shared.1.fetch_add(1, Ordering::SeqCst);
                stream.set_nodelay(true).unwrap();
                tokio::spawn(serve(stream, shared.0.clone()));
            }
        });
        Server { port, log, connections, _runtime: runtime }
    }
}

async fn connect(port: u16) -> TcpStream {
    TcpStream::connect(SocketAddr::from(([127, 0, 0, 1], port))).await.unwrap()
}

async fn serve_http(stream: impl AsyncRead + AsyncWrite + Send + Unpin + 'static, log: Log, is_http2: bool) {
    let service = hyper::service::service_fn(move |request| answer(request, log.clone()));
    let _ = match is_http2 {
        true => http2::Builder::new(TokioExecutor::new()).serve_connection(TokioIo::new(stream), service).await,
        false => http1::Builder::new().serve_connection(TokioIo::new(stream), service).await,
    };
}

async fn answer(request: Request<Incoming>, log: Log) -> hyper::Result<Response<UnsyncBoxBody<Bytes, Infallible>>> {
    let (head, body) = request.into_parts();
    let body = body.collect().await?.to_bytes();
    let headers: String =
        head.headers.iter().map(|(name, value)| format!("{name}: {}\n", value.to_str().unwrap())).collect();
    let shown =
        if body.len() > 10_000 { format!("{} bytes", body.len()) } else { String::from_utf8_lossy(&body).into() };
    let text = format!("{} {} {:?}\n{headers}\n{shown}", head.method, head.uri, head.version);
    let first = {
        let mut log = log.lock().unwrap();
        log.push(text.clone());
        log[0].clone()
    };
    let whole = |text: String| Full::new(Bytes::from(text)).boxed_unsync();
    let mut response = Response::builder();
    if let Some(credentials) = head.headers.get("authorization") {
        response = response.header("x-echo", credentials);
    }
    let response = match head.uri.path() {
        "/redirect" => response.status(302).header("location", head.uri.query().unwrap()).body(whole(text)),
        "/first" => response.body(whole(first)),
        "/gzip" => response.header("content-encoding", "gzip").body(whole(text)),
        "/huge-header" => response.header("x-huge", "a".repeat(200_000)).body(whole(text)),
        "/never" => std::future::pending().await,
        "/stall" => response.body(StreamBody::new(stream::pending()).boxed_unsync()),
        "/drip" => {
            let pieces: Vec<_> = text.as_bytes().chunks(5).map(Bytes::copy_from_slice).collect();
            let frames = stream::iter(pieces).then(async |piece| {
                tokio::time::sleep(Duration::from_millis(1)).await;
                Ok(Frame::data(piece))
            });
            response.body(StreamBody::new(frames).boxed_unsync())
        }
        _ => response.body(whole(text)),
    };
    Ok(response.unwrap())
}

/// A private certificate authority.
pub struct Authority(CertifiedIssuer<'static, KeyPair>);

impl Authority {
    pub fn new() -> Authority {
        let mut params = CertificateParams::default();
        params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        params.distinguished_name.push(DnType::CommonName, "Test CA");
        Authority(CertifiedIssuer::self_signed(params, KeyPair::generate().unwrap()).unwrap())
    }

    pub fn pem(&self) -> String {
        self.0.pem()
    }

    fn acceptor(&self, protocol: &str) -> TlsAcceptor {
        let key = KeyPair::generate().unwrap();
        let names = CertificateParams::new(["localhost", "api.localhost"].map(String::from)).unwrap();
        let chain = vec![names.signed_by(&key, &self.0).unwrap().der().clone()];
        let builder = rustls::ServerConfig::builder_with_provider(rustls::crypto::aws_lc_rs::default_provider().into());
        let builder = builder.with_safe_default_protocol_versions().unwrap().with_no_client_auth();
        let mut config = builder.with_single_cert(chain, key.serialize_der().try_into().unwrap()).unwrap();
        config.alpn_protocols = vec![protocol.into()];
        Arc::new(config).into()
    }
}
