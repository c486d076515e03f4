//! The parts of an HTTP/1 message. httparse reads each.

use std::collections::HashMap;

use bytes::Bytes;
use heck::ToTrainCase;
use http::header::{CONTENT_LENGTH, TRANSFER_ENCODING};
use http::{HeaderMap, HeaderName, HeaderValue, Method, StatusCode};
use httparse::{EMPTY_HEADER, Header, ParserConfig, Status};
use tokio::io::AsyncRead;

use crate::capabilities::http::relay::declared_length;
use crate::capabilities::http::relay::input::{Halt, Input, Parsed};

pub(super) const REQUEST_HEAD_BYTES: usize = 256 << 10;
pub(super) const REPLY_HEAD_BYTES: usize = 1 << 20;
const CHUNK_LINE_BYTES: usize = 4096;
const MAX_FIELDS: usize = 10_000;
const NOT_HTTP: &str = "it is not well-formed HTTP";

/// Headers or trailers.
#[derive(Default)]
pub(super) struct Fields {
    pub map: HeaderMap,
    /// As they were spelt and ordered, which some servers and signatures mind.
    names: Vec<String>,
}

pub(super) struct RequestHead {
    pub method: Method,
    pub target: String,
    pub minor_version: u8,
    pub fields: Fields,
}

pub(super) struct ReplyHead {
    pub status: StatusCode,
    pub reason: String,
    pub minor_version: u8,
    pub fields: Fields,
}

/// What is left of a body.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Body {
    Bytes(u64),
    UntilClose,
    Chunks,
    InChunk(u64),
    Trailers,
}

pub(super) enum Piece {
    Data,
    ChunkStart(u64),
    ChunkEnd,
    Trailers(Fields),
}

impl Fields {
    fn of(headers: &[Header]) -> Result<Fields, &'static str> {
        let mut fields = Fields::default();
        for Header { name, value } in headers {
            let both = HeaderName::try_from(*name).ok().zip(HeaderValue::from_bytes(&unfolded(value)).ok());
            both.and_then(|(name, value)| fields.map.try_append(name, value).ok()).ok_or(NOT_HTTP)?;
            fields.names.push((*name).into());
        }
        Ok(fields)
    }

    /// With the empty line that ends them.
    pub fn write(&self, out: &mut Vec<u8>) {
        let mut left: HashMap<_, _> =
            self.map.keys().map(|name| (name.as_str(), self.map.get_all(name).iter())).collect();
        let added = self.map.iter().map(|(name, _)| name.as_str().to_train_case());
        for spelling in self.names.iter().cloned().chain(added) {
            if let Some(value) = left.get_mut(&*spelling.to_ascii_lowercase()).and_then(Iterator::next) {
                [spelling.as_bytes(), b": ", value.as_bytes(), b"\r\n"].iter().for_each(|part| out.extend(*part));
            }
        }
        out.extend(b"\r\n");
    }

    /// The words of a header that holds a list, in lower case.
    pub fn words(&self, name: HeaderName) -> Vec<String> {
        let values = self.map.get_all(name).into_iter().map(|value| String::from_utf8_lossy(value.as_bytes()));
        values
            .flat_map(|list| list.split(',').map(|word| word.trim().to_ascii_lowercase()).collect::<Vec<_>>())
            .collect()
    }

    /// `None` if they do not say how long the body is.
    pub fn body(&self, minor_version: u8) -> Result<Option<Body>, &'static str> {
        match (&self.words(TRANSFER_ENCODING)[..], declared_length(&self.map)?) {
            ([], length) => Ok(length.map(Body::Bytes)),
            ([coding], None) if coding == "chunked" && minor_version == 1 => Ok(Some(Body::Chunks)),
            _ => Err("its Transfer-Encoding leaves it unclear where it ends"),
        }
    }
}

impl ReplyHead {
    /// As Go reads it: chunks come before a length, and HTTP/1.0 has none.
    pub fn body(&mut self) -> Result<Option<Body>, &'static str> {
        if self.fields.map.contains_key(TRANSFER_ENCODING) {
            self.fields.map.remove(if self.minor_version == 0 { TRANSFER_ENCODING } else { CONTENT_LENGTH });
        }
        self.fields.body(self.minor_version)
    }
}

fn unfolded(value: &[u8]) -> Vec<u8> {
    value.split(|byte| *byte == b'\n').map(<[u8]>::trim_ascii).collect::<Vec<_>>().join(&b' ')
}

/// One for each line of a head, or none until it is whole.
fn room(bytes: &[u8]) -> Option<Vec<Header<'_>>> {
    let is_last = |at: &usize| matches!(bytes[at + 1..], [b'\n', ..] | [b'\r', b'\n', ..]);
    let lines = memchr::memchr_iter(b'\n', bytes).position(|at| is_last(&at))?;
    Some(vec![EMPTY_HEADER; MAX_FIELDS.min(lines + 1)])
}

/// Until a head is whole only its start is looked at, which tells another protocol early and costs little.
fn start_of(bytes: &[u8]) -> (&[u8], Vec<Header<'_>>) {
    room(bytes).map_or_else(|| (&bytes[..bytes.len().min(128)], vec![EMPTY_HEADER; 64]), |room| (bytes, room))
}

pub(super) fn parse_request(bytes: &[u8]) -> Parsed<RequestHead> {
    let (bytes, mut room) = start_of(bytes);
    let mut head = httparse::Request::new(&mut room);
    let Status::Complete(length) = head.parse(bytes).map_err(|_| NOT_HTTP)? else { return Ok(None) };
    let method = head.method.and_then(|method| method.parse().ok()).ok_or(NOT_HTTP)?;
    let (target, minor_version) = head.path.map(String::from).zip(head.version).ok_or(NOT_HTTP)?;
    Ok(Some((length, RequestHead { method, target, minor_version, fields: Fields::of(head.headers)? })))
}

/// As lenient as Go is.
pub(super) fn parse_reply(bytes: &[u8]) -> Parsed<ReplyHead> {
    let ((bytes, mut room), mut lenient) = (start_of(bytes), ParserConfig::default());
    lenient
        .allow_obsolete_multiline_headers_in_responses(true)
        .allow_multiple_spaces_in_response_status_delimiters(true);
    lenient.allow_spaces_after_header_name_in_responses(true).ignore_invalid_headers_in_responses(true);
    let mut head = httparse::Response::new(&mut room);
    let Status::Complete(length) = lenient.parse_response(&mut head, bytes).map_err(|_| NOT_HTTP)? else {
        return Ok(None);
    };
    let (status, minor_version) = head.code.and_then(|code| code.try_into().ok()).zip(head.version).ok_or(NOT_HTTP)?;
    let reason = head.reason.unwrap_or_default().into();
    Ok(Some((length, ReplyHead { status, reason, minor_version, fields: Fields::of(head.headers)? })))
}

fn parse_trailers(bytes: &[u8]) -> Parsed<Fields> {
    let mut room = match bytes {
        [b'\r', b'\n', ..] | [b'\n', ..] => Vec::new(),
        _ => match room(bytes) {
            Some(room) => room,
            None => return Ok(None),
        },
    };
    match httparse::parse_headers(bytes, &mut room).map_err(|_| NOT_HTTP)? {
        Status::Complete((length, trailers)) => Ok(Some((length, Fields::of(trailers)?))),
        Status::Partial => Ok(None),
    }
}

fn parse_chunk_start(bytes: &[u8]) -> Parsed<u64> {
    match httparse::parse_chunk_size(bytes).map_err(|_| NOT_HTTP)? {
        Status::Complete(_) if !bytes[0].is_ascii_hexdigit() => Err(NOT_HTTP),
        Status::Complete(both) => Ok(Some(both)),
        Status::Partial => Ok(None),
    }
}

fn parse_chunk_end(bytes: &[u8]) -> Parsed<()> {
    match bytes {
        [b'\r', b'\n', ..] => Ok(Some((2, ()))),
        [] | [b'\r'] => Ok(None),
        _ => Err(NOT_HTTP),
    }
}

impl Body {
    pub const NONE: Body = Body::Bytes(0);

    /// The next piece, with the bytes that spelt it.
    pub async fn next(&mut self, input: &mut Input<impl AsyncRead + Unpin>) -> Result<Option<(Piece, Bytes)>, Halt> {
        let (length, piece, rest) = match *self {
            Body::NONE => return Ok(None),
            Body::UntilClose => return Ok(input.has_more().await?.then(|| (Piece::Data, input.take_all()))),
            Body::InChunk(0) => (input.peek(2, parse_chunk_end).await?.0, Piece::ChunkEnd, Body::Chunks),
            Body::Bytes(_) | Body::InChunk(_) if !input.has_more().await? => return Err(Halt::Ended),
            Body::Bytes(left) | Body::InChunk(left) => {
                let length = left.min(input.waiting().len() as u64);
                let rest = if matches!(self, Body::Bytes(_)) { Body::Bytes } else { Body::InChunk };
                (length as usize, Piece::Data, rest(left - length))
            }
            Body::Chunks => {
                let (length, size) = input.peek(CHUNK_LINE_BYTES, parse_chunk_start).await?;
                (length, Piece::ChunkStart(size), if size == 0 { Body::Trailers } else { Body::InChunk(size) })
            }
            Body::Trailers => {
                let (length, trailers) = input.peek(REQUEST_HEAD_BYTES, parse_trailers).await?;
                (length, Piece::Trailers(trailers), Body::NONE)
            }
        };
        *self = rest;
        Ok(Some((piece, input.take(length))))
    }
}

#[cfg(test)]
mod tests {
    use futures::executor::block_on;
    use futures::stream;
    use tokio_util::io::StreamReader;

    use super::*;

    /// Each request's target and body, and whether the stream ended between two.
    fn read_all(bytes: &[u8], piece_size: usize) -> (Vec<(String, Vec<u8>)>, bool) {
        let pieces = bytes.chunks(piece_size).map(std::io::Result::Ok);
        let (mut input, mut requests) = (Input::new(StreamReader::new(stream::iter(pieces))), Vec::new());
        let outcome: Result<(), Halt> = block_on(async {
            while input.has_more().await? {
                let (length, head) = input.peek(REQUEST_HEAD_BYTES, parse_request).await?;
                input.take(length);
                let mut body = head.fields.body(head.minor_version).map_err(Halt::Malformed)?.unwrap_or(Body::NONE);
                let mut data = Vec::new();
                while let Some((piece, bytes)) = body.next(&mut input).await? {
                    data.extend(bytes.into_iter().filter(|_| matches!(piece, Piece::Data)));
                }
                requests.push((head.target, data));
            }
            Ok(())
        });
        (requests, outcome.is_ok())
    }

    #[test]
    fn requests_are_the_same_wherever_the_stream_is_cut_and_damage_never_panics() {
        let mut random = fastrand::Rng::with_seed(15);
        for _ in 0..500 {
            let (mut stream, mut expected) = (String::new(), Vec::new());
            for index in 0..random.usize(1..4) {
                let texts = ["x", "\r\n\r\n", "0\r\n\r\n", "GET /hidden HTTP/1.1\r\n\r\n"];
                let parts: Vec<_> = (0..random.usize(..4)).map(|_| random.choice(texts).unwrap()).collect();
                let chunks: String = parts.iter().map(|part| format!("{:x};e=1\r\n{part}\r\n", part.len())).collect();
                stream += &format!("POST /{index} HTTP/1.1\r\nLong: {}\r\n", "a".repeat(random.usize(..200)));
                stream += &match random.u8(..3) {
                    0 => format!("Content-Length: {}\r\n\r\n{}", parts.concat().len(), parts.concat()),
                    1 => format!("Transfer-Encoding: Chunked\r\n\r\n{chunks}0\r\n\r\n"),
                    _ => format!("Transfer-Encoding: chunked\r\n\r\n{chunks}0\r\nSum: 1\r\n\r\n"),
                };
                expected.push((format!("/{index}"), parts.concat().into_bytes()));
            }
            assert_eq!(read_all(stream.as_bytes(), random.usize(1..40)), (expected, true), "{stream}");

            let mut damaged = stream.into_bytes();
            let at = random.usize(..damaged.len());
            damaged[at] = random.u8(..);
            assert_eq!(read_all(&damaged, 1), read_all(&damaged, 1000), "{}", damaged.escape_ascii());
        }
    }

    #[test]
    fn fields_are_written_as_they_were_spelt_with_the_hosts_changes() {
        let (_, mut head) = parse_request(b"GET / HTTP/1.1\nx-B: 1\nGone: 2\nX-a:3\nX-b: 4\n\n").unwrap().unwrap();
        head.fields.map.remove("gone");
        head.fields.map.insert("new", 5.into());
        let mut out = Vec::new();
        head.fields.write(&mut out);
        assert_eq!(str::from_utf8(&out).unwrap(), "x-B: 1\r\nX-a: 3\r\nX-b: 4\r\nNew: 5\r\n\r\n");
    }
}
