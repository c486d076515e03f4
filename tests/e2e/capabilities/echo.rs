//! Servers that send back what reached them.

use std::sync::OnceLock;

use support::{Record, Reply, Request, Server, Tls};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;

pub fn http() -> Server {
    Server::http(handler())
}

pub fn https(tls: Tls) -> Server {
    Server::https(tls, handler())
}

/// Answers in upper case.
pub fn tcp() -> Server {
    Server::tcp(async |mut stream: TcpStream, record: Record| {
        let mut text = String::new();
        stream.read_to_string(&mut text).await?;
        record.add(&text);
        stream.write_all(text.to_uppercase().as_bytes()).await
    })
}

/// Answers each request with its own text, but for the paths that do more.
fn handler() -> impl Fn(Request) -> Reply {
    let first = OnceLock::new();
    move |request| {
        let text = request.text();
        let first = first.get_or_init(|| text.clone());
        let reply = match request.path() {
            "/redirect" => Reply::status(302).header("location", request.head.uri.query().unwrap()).body(text),
            "/first" => Reply::ok(first.clone()),
            "/gzip" => Reply::ok(text).header("content-encoding", "gzip"),
            "/huge-header" => Reply::ok(text).header("x-huge", &"a".repeat(200_000)),
            "/never" => Reply::never(),
            "/stall" => Reply::stalled(),
            "/drip" => Reply::ok(text).dripping(),
            _ => Reply::ok(text),
        };
        match request.header("authorization") {
            Some(credentials) => reply.header("x-echo", credentials),
            None => reply,
        }
    }
}
