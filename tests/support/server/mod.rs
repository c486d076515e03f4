//! The server that tests run on loopback. A test gives it a handler, and it records what arrives.

mod http;
mod relays;
mod scripted;
mod tls;

use std::io;
use std::net::{Ipv4Addr, SocketAddr};
use std::path::Path;
use std::sync::{Arc, Mutex};

use tokio::net::{TcpListener, TcpSocket, TcpStream, UnixListener};
use tokio::runtime::Runtime;

pub use self::http::{Reply, Request};
pub use self::tls::{Authority, Tls};

/// Stops when dropped.
#[must_use]
pub struct Server {
    pub port: u16,
    record: Record,
    runtime: Runtime,
}

/// What has reached a server.
#[derive(Clone, Default)]
pub struct Record(Arc<Mutex<Seen>>);

#[derive(Default)]
struct Seen {
    messages: Vec<String>,
    connections: usize,
    kept_waiting: usize,
    hang_ups: usize,
}

impl Record {
    /// Adds to [`Server::received`].
    pub fn add(&self, message: &str) {
        self.with(|seen| seen.messages.push(message.into()));
    }

    fn with<T>(&self, access: impl FnOnce(&mut Seen) -> T) -> T {
        access(&mut self.0.lock().unwrap())
    }
}

impl Server {
    /// Hands each connection to `serve`, whose error only ends that connection.
    pub fn tcp<F: Future<Output = io::Result<()>> + Send + 'static>(
        serve: impl Fn(TcpStream, Record) -> F + Send + 'static,
    ) -> Server {
        let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build().unwrap();
        let listener = runtime.block_on(TcpListener::bind(loopback(0))).unwrap();
        let (port, record) = (listener.local_addr().unwrap().port(), Record::default());
        let shared = record.clone();
        runtime.spawn(async move {
            while let Ok((stream, _)) = listener.accept().await {
                shared.with(|seen| seen.connections += 1);
                stream.set_nodelay(true).unwrap();
                tokio::spawn(serve(stream, shared.clone()));
            }
        });
        Server { port, record, runtime }
    }

    /// Serves on a Unix socket too.
    pub fn also_at(&self, path: &Path) {
        let (listener, port) = (self.runtime.block_on(async { UnixListener::bind(path).unwrap() }), self.port);
        self.runtime.spawn(async move {
            while let Ok((mut client, _)) = listener.accept().await {
                let mut server = TcpStream::connect(loopback(port)).await.unwrap();
                tokio::spawn(async move { tokio::io::copy_bidirectional(&mut client, &mut server).await });
            }
        });
    }

    /// `127.0.0.1:PORT`.
    pub fn address(&self) -> String {
        loopback(self.port).to_string()
    }

    /// The origin of a server without TLS.
    pub fn origin(&self) -> String {
        format!("http://{}", self.address())
    }

    /// The [text](Request::text) of each HTTP request, or what a TCP handler recorded.
    pub fn received(&self) -> Vec<String> {
        self.record.with(|seen| seen.messages.clone())
    }

    pub fn connections(&self) -> usize {
        self.record.with(|seen| seen.connections)
    }

    /// How many requests have had a reply that never comes or never ends.
    pub fn kept_waiting(&self) -> usize {
        self.record.with(|seen| seen.kept_waiting)
    }

    /// How many of those the client has given up on.
    pub fn hang_ups(&self) -> usize {
        self.record.with(|seen| seen.hang_ups)
    }
}

/// A port that refuses connections. It stays bound, so that no other test's server can take it.
pub fn closed_port() -> u16 {
    let socket = Box::leak(Box::new(TcpSocket::new_v4().unwrap()));
    socket.bind(loopback(0)).unwrap();
    socket.local_addr().unwrap().port()
}

fn loopback(port: u16) -> SocketAddr {
    (Ipv4Addr::LOCALHOST, port).into()
}
