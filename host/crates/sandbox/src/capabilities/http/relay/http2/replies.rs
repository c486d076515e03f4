//! The frames from the server. Unless it may have been given a secret, they pass unread.

use std::convert::Infallible;

use h2::frame::{Headers, Kind, Pseudo, StreamId};
use tokio::io::AsyncRead;

use super::Shared;
use super::frames::{self, Frame, HeaderCodec, NOT_HTTP2};
use crate::capabilities::http::relay::input::{Halt, Input};
use crate::capabilities::http::secrets::Reply;
use crate::capabilities::network::Failure;

/// A reply that is awaited or under way.
pub(super) struct Receiving {
    watch: Option<Reply>,
    is_for_head: bool,
    /// The room that the server has spent, and that the guest has had no bytes for.
    pub owed: usize,
    /// The bytes that the guest has had beyond those, since a placeholder may be longer than its secret.
    pub surplus: usize,
}

/// The frames that take the place of one.
#[derive(Default)]
struct Rewritten {
    /// Each is for the guest, in this order.
    data: Vec<u8>,
    headers: Option<Headers>,
    /// Room to give back on the stream and on the connection.
    credit: usize,
}

pub(super) struct Replies<'a, 'b> {
    shared: &'a Shared<'b>,
    codec: Option<HeaderCodec>,
}

impl<'a, 'b> Replies<'a, 'b> {
    pub fn new(shared: &'a Shared<'b>) -> Self {
        Replies { shared, codec: shared.reads_replies.then(HeaderCodec::new) }
    }

    pub async fn run(mut self, input: &mut Input<impl AsyncRead + Unpin>) -> Result<Infallible, Halt> {
        loop {
            let frame = Frame::read(input).await?;
            let _ = self.shared.greeted.set(());
            if frame.kind() == Kind::Reset {
                self.shared.tell_server(&self.shared.forget(frame.stream())).await;
            }
            match (&mut self.codec, frame.kind()) {
                (Some(_), Kind::WindowUpdate) if frame.stream().is_zero() => {
                    let update = frames::debited(&frame, Some(&mut self.shared.streams().surplus))?;
                    self.shared.tell_guest(&update).await?;
                }
                (None, _) | (_, Kind::Settings | Kind::Ping | Kind::WindowUpdate | Kind::Reset) => {
                    self.shared.tell_guest(&frame.bytes).await?;
                }
                (Some(codec), Kind::Headers | Kind::Data) => pass(self.shared, codec, &frame).await?,
                (_, Kind::GoAway) => self.shared.tell_guest(&frames::bare_go_away(&frame)?).await?,
                (_, Kind::PushPromise | Kind::Continuation) => return Err(NOT_HTTP2),
                _ => {}
            }
            if frame.ends_stream() {
                self.shared.open.send_if_modified(|open| open.remove(&frame.stream()));
            }
        }
    }
}

async fn pass(shared: &Shared<'_>, codec: &mut HeaderCodec, frame: &Frame) -> Result<(), Halt> {
    let (stream, is_last, is_data) = (frame.stream(), frame.ends_stream(), frame.kind() == Kind::Data);
    let (headers, data, size) =
        if is_data { (None, frame.data()?, frame.size()) } else { (Some(codec.decode(frame)?), &[][..], 0) };
    let outcome = shared.streams().receiving.get_mut(&stream).map(|it| it.rewrite(headers, data, size, is_last));
    let Rewritten { data, headers, credit } = match outcome {
        Some(Ok(rewritten)) => rewritten,
        Some(Err(_)) => return shared.abort(stream).await,
        None => {
            shared.tell_server(&frames::credit(StreamId::ZERO, size)).await;
            return Ok(());
        }
    };
    let mut out = frames::data(stream, &data, is_last && is_data);
    out.extend(headers.map(|headers| codec.encode(headers, is_last)).transpose()?.unwrap_or_default());
    if is_last {
        shared.streams().receiving.remove(&stream);
    }
    shared.tell_guest(&out).await?;
    let on_stream = frames::credit(stream, if is_last { 0 } else { credit });
    shared.tell_server(&[frames::credit(StreamId::ZERO, credit), on_stream].concat()).await;
    Ok(())
}

impl Receiving {
    pub fn new(watch: Option<Reply>, is_for_head: bool) -> Receiving {
        Receiving { watch, is_for_head, owed: 0, surplus: 0 }
    }

    fn rewrite(
        &mut self,
        headers: Option<Headers>,
        data: &[u8],
        size: usize,
        is_last: bool,
    ) -> Result<Rewritten, Failure> {
        self.owed += size;
        let mut parts = headers.map(|headers| (headers.stream_id(), headers.into_parts()));
        let mut out = Rewritten::default();
        match (&mut self.watch, &mut parts) {
            (None, _) => out.data = data.into(),
            (Some(watch), None) => out.data = watch.piece(data)?,
            (Some(watch), Some((_, (pseudo, fields)))) => match pseudo.status {
                Some(status) => {
                    watch.head(status, fields, !is_last && !self.is_for_head && !status.is_informational())?
                }
                None => watch.fields(fields),
            },
        }
        if let Some(watch) = self.watch.as_mut().filter(|_| is_last) {
            out.data.extend(watch.end()?);
        }
        out.headers = parts.map(|(stream, (pseudo, fields))| {
            Headers::new(stream, Pseudo { status: pseudo.status, ..Pseudo::default() }, fields)
        });
        self.surplus += out.data.len().saturating_sub(self.owed);
        let unsent = self.owed.saturating_sub(out.data.len());
        self.owed = unsent.min(self.watch.as_ref().map_or(0, Reply::held_back));
        out.credit = unsent - self.owed;
        Ok(out)
    }
}
