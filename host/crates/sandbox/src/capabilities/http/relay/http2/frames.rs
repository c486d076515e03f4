//! HTTP/2's frames. h2 reads and writes those that hold headers.

use std::io::Cursor;

use bytes::{BufMut, Bytes, BytesMut};
use futures::{FutureExt, SinkExt, StreamExt};
use h2::frame::{self, Head, Headers, Kind, Ping, Reset, Settings, StreamId, WindowUpdate};
use h2::{Codec, Reason};
use tokio::io::{AsyncRead, Join, join};

use crate::capabilities::http::relay::input::{Halt, Input, Parsed};

const HEAD_BYTES: usize = 9;
/// As Go has it. A guest cannot ask a server for larger ones.
const FRAME_BYTES: u32 = 1 << 20;
/// Every peer takes a frame of this size.
const DATA_BYTES: usize = 16 << 10;
const HEADER_LIST_BYTES: usize = 256 << 10;
const HEADER_TABLE_BYTES: usize = 64 << 10;
const END_STREAM: u8 = 0x1;
const END_HEADERS: u8 = 0x4;
const PADDED: u8 = 0x8;

pub(super) const NOT_HTTP2: Halt = Halt::Malformed("it is not well-formed HTTP/2");

/// One frame, or one block of headers with its continuations.
pub(super) struct Frame {
    head: Head,
    pub bytes: Bytes,
}

impl Frame {
    pub async fn read(input: &mut Input<impl AsyncRead + Unpin>) -> Result<Frame, Halt> {
        let (length, head) = input.peek(HEAD_BYTES + FRAME_BYTES as usize, measure).await?;
        Ok(Frame { head, bytes: input.take(length) })
    }

    pub fn kind(&self) -> Kind {
        self.head.kind()
    }

    pub fn stream(&self) -> StreamId {
        self.head.stream_id()
    }

    pub fn ends_stream(&self) -> bool {
        matches!(self.kind(), Kind::Data | Kind::Headers) && self.head.flag() & END_STREAM != 0
    }

    /// What it counts for in flow control.
    pub fn size(&self) -> usize {
        self.bytes.len() - HEAD_BYTES
    }

    /// Without any padding.
    pub fn data(&self) -> Result<&[u8], Halt> {
        match &self.bytes[HEAD_BYTES..] {
            payload if self.head.flag() & PADDED == 0 => Ok(payload),
            [padding, rest @ ..] => Ok(&rest[..rest.len().checked_sub((*padding).into()).ok_or(NOT_HTTP2)?]),
            [] => Err(NOT_HTTP2),
        }
    }
}

fn measure(bytes: &[u8]) -> Parsed<Head> {
    const MAX_CONTINUATIONS: usize = 128;
    let mut length = 0;
    for _ in 0..=MAX_CONTINUATIONS {
        let Some(next @ [high, middle, low, ..]) = bytes.get(length..length + HEAD_BYTES) else { return Ok(None) };
        let head = Head::parse(next);
        length += HEAD_BYTES + u32::from_be_bytes([0, *high, *middle, *low]) as usize;
        if !matches!(head.kind(), Kind::Headers | Kind::PushPromise | Kind::Continuation)
            || head.flag() & END_HEADERS != 0
        {
            return Ok((bytes.len() >= length).then(|| (length, Head::parse(bytes))));
        }
    }
    Err("its headers are in too many pieces")
}

/// Decodes the blocks of headers that go one way, in order, and encodes them afresh.
pub(super) struct HeaderCodec(Codec<Join<Cursor<Bytes>, Vec<u8>>, Bytes>);

impl HeaderCodec {
    pub fn new() -> HeaderCodec {
        let mut codec = Codec::with_max_recv_frame_size(join(Cursor::default(), Vec::new()), HEADER_LIST_BYTES);
        codec.set_max_recv_header_list_size(HEADER_LIST_BYTES);
        codec.set_recv_header_table_size(HEADER_TABLE_BYTES);
        // With no table, a block may be dropped or changed with no effect on the next, and a guess at a secret
        // cannot be tested by the size of what is sent.
        codec.set_send_header_table_size(0);
        HeaderCodec(codec)
    }

    pub fn decode(&mut self, block: &Frame) -> Result<Headers, Halt> {
        *self.0.get_mut().reader_mut() = Cursor::new(block.bytes.clone());
        match self.0.next().now_or_never() {
            Some(Some(Ok(frame::Frame::Headers(headers)))) if !headers.is_over_size() => Ok(headers),
            _ => Err(NOT_HTTP2),
        }
    }

    pub fn encode(&mut self, mut headers: Headers, ends_stream: bool) -> Result<Vec<u8>, Halt> {
        if ends_stream {
            headers.set_end_stream();
        }
        self.0.send(headers.into()).now_or_never().and_then(Result::ok).ok_or(NOT_HTTP2)?;
        Ok(std::mem::take(self.0.get_mut().writer_mut()))
    }
}

pub(super) fn data(stream: StreamId, data: &[u8], ends_stream: bool) -> Vec<u8> {
    let mut out = Vec::new();
    for piece in data.chunks(DATA_BYTES) {
        Head::new(Kind::Data, 0, stream).encode(piece.len(), &mut out);
        out.put_slice(piece);
    }
    if ends_stream {
        Head::new(Kind::Data, END_STREAM, stream).encode(0, &mut out);
    }
    out
}

pub(super) fn reset(stream: StreamId, reason: Reason) -> Vec<u8> {
    let mut out = Vec::new();
    Reset::new(stream, reason).encode(&mut out);
    out
}

/// Gives a sender back the room that it spent on bytes which its peer will never see.
pub(super) fn credit(stream: StreamId, bytes: usize) -> Vec<u8> {
    let mut out = Vec::new();
    if bytes > 0 {
        WindowUpdate::new(stream, bytes as u32).encode(&mut out);
    }
    out
}

/// A window update, less what its sender has been given beyond what its peer spent.
pub(super) fn debited(update: &Frame, surplus: Option<&mut usize>) -> Result<Vec<u8>, Halt> {
    let room =
        WindowUpdate::load(update.head, &update.bytes[HEAD_BYTES..]).map_err(|_| NOT_HTTP2)?.size_increment() as usize;
    let debt = surplus.map_or(0, |surplus| std::mem::replace(surplus, surplus.saturating_sub(room)));
    Ok(credit(update.stream(), room.saturating_sub(debt)))
}

/// A guest's settings, ping, reset or farewell, written afresh. `leaves_room` is for replies that may grow on the way.
pub(super) fn control(frame: &Frame, leaves_room: bool) -> Result<Vec<u8>, Halt> {
    let (head, payload, mut out) = (frame.head, &frame.bytes[HEAD_BYTES..], BytesMut::new());
    let written = match frame.kind() {
        Kind::Ping => Ping::load(head, payload).map(|ping| ping.encode(&mut out)),
        Kind::Reset => Reset::load(head, payload).map(|reset| reset.encode(&mut out)),
        Kind::Settings => Settings::load(head, payload).map(|mut settings| {
            settings.set_max_frame_size(settings.max_frame_size().map(|size| size.min(FRAME_BYTES)));
            let shrink = |size| if leaves_room && size > FRAME_BYTES { size / 4 } else { size };
            settings.set_initial_window_size(settings.initial_window_size().map(shrink));
            settings.encode(&mut out);
        }),
        _ => return bare_go_away(frame),
    };
    written.map(|()| out.into()).map_err(|_| NOT_HTTP2)
}

/// A farewell, without its free text.
pub(super) fn bare_go_away(frame: &Frame) -> Result<Vec<u8>, Halt> {
    let (given, mut out) =
        (frame::GoAway::load(frame.head, &frame.bytes[HEAD_BYTES..]).map_err(|_| NOT_HTTP2)?, BytesMut::new());
    frame::GoAway::new(given.last_stream_id(), given.reason()).encode(&mut out);
    Ok(out.into())
}
