//! Servers that pass bytes on to another one on loopback.

use tokio::io::{AsyncReadExt, AsyncWriteExt, copy_bidirectional};
use tokio::net::TcpStream;

use super::{Record, Server, Tls, loopback};

impl Server {
    /// Puts TLS in front of the plain server on `port`.
    pub fn tls_for(tls: Tls, port: u16) -> Server {
        let acceptor = tls.acceptor();
        Server::tcp(move |stream, _| {
            let accepting = acceptor.accept(stream);
            async move {
                let mut client = accepting.await?;
                copy_bidirectional(&mut client, &mut TcpStream::connect(loopback(port)).await?).await.map(drop)
            }
        })
    }

    /// A proxy that takes every host for this machine. It records the head of each connection's first request.
    pub fn proxy() -> Server {
        Server::tcp(async |mut client: TcpStream, record: Record| {
            let mut head = String::new();
            while !head.ends_with("\r\n\r\n") {
                head.push(client.read_u8().await?.into());
            }
            record.add(&head);
            let target: http::Uri = head.split(' ').nth(1).unwrap().parse().unwrap();
            let mut origin = TcpStream::connect(loopback(target.port_u16().unwrap())).await?;
            match head.starts_with("CONNECT ") {
                true => client.write_all(b"HTTP/1.1 200 OK\r\n\r\n").await?,
                false => origin.write_all(head.as_bytes()).await?,
            }
            copy_bidirectional(&mut client, &mut origin).await.map(drop)
        })
    }
}
