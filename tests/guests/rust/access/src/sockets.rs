//! Steps on sockets: through the standard library for WASI 0.2, and by hand for 0.3.

use std::io::{Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream, UdpSocket};

use wasip3::sockets::ip_name_lookup::resolve_addresses;
use wasip3::sockets::types::{self, IpAddress, IpAddressFamily, IpSocketAddress, Ipv4SocketAddress, TcpSocket};

use crate::{Outcome, done};

pub fn p2(words: &[&str]) -> Outcome {
    match *words {
        ["tcp", endpoint, text] => {
            let (mut stream, mut answer) = (TcpStream::connect(endpoint)?, String::new());
            stream.write_all(text.as_bytes())?;
            stream.shutdown(Shutdown::Write)?;
            stream.read_to_string(&mut answer)?;
            Ok(answer)
        }
        ["listen"] => done(TcpListener::bind("127.0.0.1:0")),
        ["udp"] => done(UdpSocket::bind("127.0.0.1:0")),
        _ => Err("unknown step".into()),
    }
}

pub async fn p3(words: &[&str]) -> Outcome {
    match *words {
        ["tcp", endpoint, text] => {
            let (host, port) = endpoint.rsplit_once(':').ok_or("no port")?;
            let Some(&IpAddress::Ipv4(address)) = resolve_addresses(host.into()).await?.first() else {
                return Err("no IPv4 address".into());
            };
            let socket = TcpSocket::create(IpAddressFamily::Ipv4)?;
            socket.connect(IpSocketAddress::Ipv4(Ipv4SocketAddress { address, port: port.parse()? })).await?;
            let (mut writer, outgoing) = wasip3::wit_stream::new();
            let sent = socket.send(outgoing);
            writer.write_all(text.into()).await;
            drop(writer);
            sent.await?;
            let (incoming, _closed) = socket.receive();
            Ok(String::from_utf8(incoming.collect().await)?)
        }
        ["listen"] => {
            let socket = TcpSocket::create(IpAddressFamily::Ipv4)?;
            socket.bind(IpSocketAddress::Ipv4(Ipv4SocketAddress { address: (127, 0, 0, 1), port: 0 }))?;
            done(socket.listen())
        }
        ["udp"] => done(types::UdpSocket::create(IpAddressFamily::Ipv4)),
        _ => Err("unknown step".into()),
    }
}
