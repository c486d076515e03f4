//! Servers that follow a script, so that they can do what no HTTP library would. Each connection goes on where the last
//! one left off. These are the steps:
//!
//! | Step | Does |
//! |---|---|
//! | `<` | Reads a request, and records it |
//! | `<head`, `<body` | The same in two parts |
//! | `echo N` | Sends the next N bytes back |
//! | `close`, `drop`, `reset` | Ends the connection: in good order, with no TLS farewell, or with a reset |
//! | `half-record` | Sends the start of a TLS record |
//! | `:STATUS NAME=VALUE...`, `:trailers NAME=VALUE...`, `:data TEXT`, `:end`, `:refuse`, `:cancel`, `:go-away` | HTTP/2 |
//! | Any other | Is sent as it is |

use std::collections::VecDeque;
use std::io;
use std::sync::{Arc, Mutex};

use bytes::Bytes;
use futures::{SinkExt, StreamExt};
use h2::frame::{Data, Frame, GoAway, Headers, Ping, Pseudo, Reset, Settings, StreamId, WindowUpdate};
use h2::{Codec, Reason};
use http::{HeaderMap, HeaderName};
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt, BufReader};
use tokio::net::TcpStream;

use super::{Record, Server, Tls};

#[derive(Clone)]
struct Script(Arc<Mutex<VecDeque<Vec<u8>>>>);

impl Server {
    /// It speaks HTTP/2 if any step is for that.
    pub fn scripted(tls: Option<Tls>, steps: &[impl AsRef<[u8]>]) -> Server {
        let is_http2 = steps.iter().any(|step| step.as_ref().starts_with(b":"));
        let script = Script(Arc::new(Mutex::new(steps.iter().map(|step| step.as_ref().into()).collect())));
        let acceptor = tls.map(|tls| if is_http2 { tls.http2() } else { tls }.acceptor());
        Server::tcp(move |mut socket: TcpStream, record| {
            let (script, acceptor) = (script.clone(), acceptor.clone());
            async move {
                let last = match acceptor {
                    None => script.follow(&mut socket, is_http2, &record, "connection".into()).await?,
                    Some(acceptor) => {
                        let stream = acceptor.accept(&mut socket).await?;
                        let tls = stream.get_ref().1;
                        let protocol = tls.alpn_protocol().map(String::from_utf8_lossy);
                        let settings =
                            (tls.protocol_version(), tls.server_name(), protocol, tls.peer_certificates().is_some());
                        let greeting = format!("connection {settings:?}");
                        script.follow(stream, is_http2, &record, greeting).await?
                    }
                };
                match &last[..] {
                    b"reset" => socket.set_zero_linger(),
                    b"half-record" => socket.write_all(b"\x17\x03\x03\x01\x00abc").await,
                    _ => Ok(()),
                }
            }
        })
    }
}

impl Script {
    /// Returns the step that ends the connection. `greeting` is recorded before its first request.
    async fn follow(
        &self,
        io: impl AsyncRead + AsyncWrite + Unpin,
        is_http2: bool,
        record: &Record,
        greeting: String,
    ) -> io::Result<Vec<u8>> {
        let mut io = BufReader::new(io);
        if io.fill_buf().await?.is_empty() {
            return Ok(Vec::new());
        }
        record.add(&greeting);
        let last = if is_http2 { self.http2(&mut io, record).await? } else { self.http1(&mut io, record).await? };
        match &last[..] {
            b"close" => io.shutdown().await?,
            b"" => drop(tokio::io::copy(&mut io, &mut tokio::io::sink()).await?),
            _ => {}
        }
        Ok(last)
    }

    /// `Err` holds the step that ends the connection, which is empty at the end of the script.
    fn next(&self) -> Result<Vec<u8>, Vec<u8>> {
        let step = self.0.lock().unwrap().pop_front().unwrap_or_default();
        if matches!(&step[..], b"" | b"close" | b"drop" | b"reset" | b"half-record") { Err(step) } else { Ok(step) }
    }

    async fn http1(
        &self,
        io: &mut BufReader<impl AsyncRead + AsyncWrite + Unpin>,
        record: &Record,
    ) -> io::Result<Vec<u8>> {
        let mut head = String::new();
        loop {
            let step = match self.next() {
                Ok(step) => step,
                Err(last) => return Ok(last),
            };
            if matches!(&step[..], b"<" | b"<head") {
                head = read_fields(io).await?;
                record.add(&head);
            }
            match (&step[..], step.strip_prefix(b"echo ")) {
                (b"<head", _) => {}
                (b"<" | b"<body", _) => record.add(&read_body(io, &head.to_lowercase()).await?),
                (_, Some(count)) => {
                    let mut bytes = vec![0; str::from_utf8(count).unwrap().parse().unwrap()];
                    io.read_exact(&mut bytes).await?;
                    io.write_all(&bytes).await?;
                }
                _ => io.write_all(&step).await?,
            }
            io.flush().await?;
        }
    }

    async fn http2(&self, io: &mut (impl AsyncRead + AsyncWrite + Unpin), record: &Record) -> io::Result<Vec<u8>> {
        io.read_exact(&mut [0; 24]).await?;
        let (mut codec, mut stream) = (Codec::from(io), StreamId::ZERO);
        codec.send(Settings::default().into()).await.map_err(io::Error::other)?;
        loop {
            let step = match self.next() {
                Ok(step) => String::from_utf8(step).unwrap(),
                Err(last) => return Ok(last),
            };
            let (verb, rest) = step.split_once(' ').unwrap_or((&step, ""));
            let fields = || -> HeaderMap {
                let pairs = rest.split(' ').filter_map(|pair| pair.split_once('='));
                pairs.map(|(name, value)| (HeaderName::try_from(name).unwrap(), value.parse().unwrap())).collect()
            };
            let frame: Frame = match verb {
                "<" => {
                    stream = read_stream(&mut codec, record).await?;
                    continue;
                }
                ":data" | ":end" => {
                    let mut data = Data::new(stream, Bytes::from(rest.to_owned()));
                    data.set_end_stream(verb == ":end");
                    data.into()
                }
                ":trailers" => Headers::trailers(stream, fields()).into(),
                ":refuse" => Reset::new(stream, Reason::REFUSED_STREAM).into(),
                ":cancel" => Reset::new(stream, Reason::CANCEL).into(),
                ":go-away" => GoAway::new((u32::from(stream).saturating_sub(2)).into(), Reason::NO_ERROR).into(),
                status => Headers::new(stream, Pseudo::response(status[1..].parse().unwrap()), fields()).into(),
            };
            codec.send(frame).await.map_err(io::Error::other)?;
        }
    }
}

/// With the empty line at their end.
async fn read_fields(io: &mut (impl AsyncBufReadExt + Unpin)) -> io::Result<String> {
    let mut fields = String::new();
    loop {
        match io.read_line(&mut fields).await? {
            0 => return Err(io::ErrorKind::UnexpectedEof.into()),
            1 | 2 => return Ok(fields),
            _ => {}
        }
    }
}

async fn read_body(io: &mut (impl AsyncBufReadExt + Unpin), head: &str) -> io::Result<String> {
    if !head.contains("transfer-encoding: chunked") {
        let length =
            head.lines().find_map(|line| line.strip_prefix("content-length: ")).map_or(0, |it| it.parse().unwrap());
        let mut body = vec![0; length];
        return io.read_exact(&mut body).await.map(|_| describe(&body));
    }
    let mut body = Vec::new();
    loop {
        let mut line = String::new();
        io.read_line(&mut line).await?;
        let mut chunk = match usize::from_str_radix(line.trim(), 16).map_err(io::Error::other)? {
            0 => return Ok(describe(&body) + " then " + &read_fields(io).await?),
            size => vec![0; size + 2],
        };
        io.read_exact(&mut chunk).await?;
        body.extend(&chunk[..chunk.len() - 2]);
    }
}

/// Reads one request. Its headers are sorted, since Go sends them in any order.
async fn read_stream(
    codec: &mut Codec<impl AsyncRead + AsyncWrite + Unpin, Bytes>,
    record: &Record,
) -> io::Result<StreamId> {
    let mut body = Vec::new();
    loop {
        let frame = codec.next().await.ok_or(io::ErrorKind::UnexpectedEof)?.map_err(|_| io::ErrorKind::InvalidData)?;
        let (ended, answers): (_, Vec<Frame>) = match frame {
            Frame::Headers(headers) => {
                let (stream, is_last, (pseudo, fields)) =
                    (headers.stream_id(), headers.is_end_stream(), headers.into_parts());
                let mut lines: Vec<_> =
                    fields.iter().map(|(name, value)| format!("{name}: {}", value.to_str().unwrap())).collect();
                lines.sort();
                let target =
                    [pseudo.scheme, pseudo.authority, pseudo.path].map(|part| part.map(|part| part.to_string()));
                record.add(&format!(
                    "{:?} {} {lines:?}",
                    pseudo.method,
                    target.map(Option::unwrap_or_default).join(" ")
                ));
                (is_last.then_some(stream), vec![])
            }
            Frame::Data(data) => {
                body.extend(data.payload());
                let (stream, size) = (data.stream_id(), data.payload().len() as u32);
                let room = [StreamId::ZERO, stream].map(|stream| WindowUpdate::new(stream, size).into());
                (data.is_end_stream().then_some(stream), room.into_iter().filter(|_| size > 0).collect())
            }
            Frame::Settings(settings) if !settings.is_ack() => (None, vec![Settings::ack().into()]),
            Frame::Ping(ping) => (None, vec![Ping::pong(ping.into_payload()).into()]),
            _ => (None, vec![]),
        };
        for answer in answers {
            codec.send(answer).await.map_err(io::Error::other)?;
        }
        if let Some(stream) = ended {
            record.add(&describe(&body));
            return Ok(stream);
        }
    }
}

fn describe(body: &[u8]) -> String {
    format!("{} bytes: {:.200}", body.len(), String::from_utf8_lossy(body))
}
