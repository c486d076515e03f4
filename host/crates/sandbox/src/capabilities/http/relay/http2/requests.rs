//! The frames from the guest.

use std::collections::VecDeque;
use std::convert::Infallible;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use h2::frame::{Headers, Kind, Pseudo, StreamId};
use http::header::{CONTENT_LENGTH, HOST};
use http::{HeaderMap, Method};
use tokio::io::AsyncRead;

use super::frames::{self, Frame, HeaderCodec, NOT_HTTP2};
use super::replies::Receiving;
use super::{PREFACE, REFUSED, Shared};
use crate::capabilities::http::relay::declared_length;
use crate::capabilities::http::relay::input::{Halt, Input};
use crate::capabilities::http::secrets::{Upload, WHOLE_BODY_BYTES, Watch, wants_whole_body};
use crate::capabilities::http::{Head, Route, admit};
use crate::monitor::{CallId, Denial, Monitor, SOME_CALL};

const MAX_OPEN_STREAMS: usize = 2000;
/// Other streams wait while a body is awaited, and may hold the room that it needs.
const PATIENCE_FOR_A_BODY: Duration = Duration::from_secs(2);
const MAX_FRAMES_AHEAD: usize = 256;
const MAX_BYTES_AHEAD: usize = 1 << 20;

/// A request whose body is under way.
pub(super) struct Sending {
    /// A server that speaks HTTP/1 further on would take any more for another request.
    remaining: Option<u64>,
    watch: Option<Upload>,
}

pub(super) struct Requests<'a, 'b, R> {
    shared: &'a Shared<'b>,
    monitor: &'a Monitor,
    route: &'a Route,
    input: &'a mut Input<R>,
    writer: Option<&'a AtomicU32>,
    codec: HeaderCodec,
    ahead: VecDeque<(Frame, CallId)>,
    last_seen: StreamId,
    /// The server takes a frame for a later stream than this as an error.
    last_sent: StreamId,
}

impl<'a, 'b, R: AsyncRead + Unpin> Requests<'a, 'b, R> {
    pub fn new(
        shared: &'a Shared<'b>,
        monitor: &'a Monitor,
        route: &'a Route,
        input: &'a mut Input<R>,
        writer: Option<&'a AtomicU32>,
    ) -> Self {
        let (codec, ahead) = (HeaderCodec::new(), VecDeque::new());
        Requests {
            shared,
            monitor,
            route,
            input,
            writer,
            codec,
            ahead,
            last_seen: StreamId::ZERO,
            last_sent: StreamId::ZERO,
        }
    }

    pub async fn run(mut self) -> Result<Infallible, Halt> {
        let measure = |bytes: &[u8]| Ok(bytes.get(..PREFACE.len()).map(|start| (start.len(), start == PREFACE)));
        self.input.peek(PREFACE.len(), measure).await?.1.then_some(()).ok_or(NOT_HTTP2)?;
        self.shared.tell_server(&self.input.take(PREFACE.len())).await;
        loop {
            let (frame, call) = match self.ahead.pop_front() {
                Some(next) => next,
                None => self.read().await?,
            };
            let stream = frame.stream();
            match frame.kind() {
                Kind::Headers if stream > self.last_seen => self.begin(&frame, &self.monitor.pinned_to(call)).await?,
                Kind::Headers | Kind::Data => self.go_on(&frame).await?,
                Kind::WindowUpdate if stream <= self.last_sent => {
                    let update = frames::debited(
                        &frame,
                        self.shared.streams().receiving.get_mut(&stream).map(|it| &mut it.surplus),
                    )?;
                    self.shared.tell_server(&update).await;
                }
                Kind::Settings | Kind::Ping | Kind::GoAway | Kind::Reset if stream <= self.last_sent => {
                    let control = frames::control(&frame, self.shared.reads_replies)?;
                    self.shared.tell_server(&[control, self.shared.forget(stream)].concat()).await;
                }
                Kind::PushPromise | Kind::Continuation => return Err(NOT_HTTP2),
                // Priorities are hints, and an extension's frames could mean anything.
                _ => {}
            }
        }
    }

    async fn read(&mut self) -> Result<(Frame, CallId), Halt> {
        let frame = Frame::read(self.input).await?;
        Ok((frame, self.writer.map_or(SOME_CALL, |writer| writer.load(Relaxed))))
    }

    async fn begin(&mut self, frame: &Frame, monitor: &Monitor) -> Result<(), Halt> {
        let (stream, (pseudo, headers)) = (frame.stream(), self.codec.decode(frame)?.into_parts());
        self.last_seen = stream;
        let remaining = declared_length(&headers).map_err(Halt::Malformed)?;
        let mut head =
            head_of(&pseudo, headers, self.route).filter(|_| !frame.ends_stream() || remaining.unwrap_or(0) == 0);
        let head = head.as_mut().ok_or(Halt::Malformed("it does not name one origin, method, path and length"))?;
        let wants_body = !frame.ends_stream() && wants_whole_body(monitor, self.route, head, remaining);
        let (mut whole, spent) = if wants_body { self.take_whole_body(stream).await? } else { None }.unzip();

        let Some(Watch { upload, reply }) = self.admit(monitor, head, whole.as_mut()) else {
            let credit = frames::credit(StreamId::ZERO, spent.unwrap_or(0));
            return self.shared.tell_guest(&[frames::reset(stream, REFUSED), credit].concat()).await;
        };
        {
            let mut streams = self.shared.streams();
            if streams.sending.len().max(self.shared.open.borrow().len()) >= MAX_OPEN_STREAMS {
                return Err(Halt::Malformed("too many are under way on one connection"));
            }
            if !frame.ends_stream() && whole.is_none() {
                streams.sending.insert(stream, Sending { remaining, watch: upload });
            }
            streams.surplus += whole.as_ref().map_or(0, Vec::len).saturating_sub(spent.unwrap_or(0));
            if self.shared.reads_replies {
                streams.receiving.insert(stream, Receiving::new(reply, head.method == Method::HEAD));
            }
        }
        whole.iter().for_each(|whole| _ = head.headers.insert(CONTENT_LENGTH, whole.len().into()));
        let mut out =
            self.codec.encode(Headers::new(stream, pseudo, std::mem::take(&mut head.headers)), frame.ends_stream())?;
        out.extend(whole.iter().flat_map(|whole| frames::data(stream, whole, true)));
        self.last_sent = stream;
        self.shared.open.send_modify(|open| _ = open.insert(stream));
        self.shared.tell_server(&out).await;
        let unspent = spent.unwrap_or(0).saturating_sub(whole.map_or(0, |whole| whole.len()));
        self.shared.tell_guest(&frames::credit(StreamId::ZERO, unspent)).await
    }

    /// `None` if it is refused.
    fn admit(&self, monitor: &Monitor, head: &mut Head, body: Option<&mut Vec<u8>>) -> Option<Watch> {
        let origin = head.origin.clone();
        let refuse =
            |reason: &str| monitor.deny_and_doubt(Denial::new(&origin, format!("send a request to {origin}"), reason));
        if head.target.contains(' ') && !self.route.is_unrestricted {
            refuse("its URL has a space, which some servers take for the end of it. Write %20");
        } else if !self.shared.reads_replies && monitor.permit().has_secret_at(&origin) {
            refuse(&format!("that origin has your secrets, and the connection is for {}", self.route.to));
        } else {
            return admit(monitor, self.route, head, body).ok();
        }
        None
    }

    /// Passes on a piece of a body, or its trailers.
    async fn go_on(&mut self, frame: &Frame) -> Result<(), Halt> {
        let (stream, is_data) = (frame.stream(), frame.kind() == Kind::Data);
        let trailers = if is_data { None } else { Some(self.codec.decode(frame)?.into_fields()) };
        let data = if is_data { frame.data()? } else { &[] };
        let verdict = self
            .shared
            .streams()
            .sending
            .get_mut(&stream)
            .map(|it| it.check(data, trailers.as_ref(), frame.ends_stream()));
        match verdict.transpose()? {
            Some(true) => {
                if frame.ends_stream() {
                    self.shared.streams().sending.remove(&stream);
                }
                let encoded =
                    trailers.map(|fields| self.codec.encode(Headers::trailers(stream, fields), true)).transpose()?;
                self.shared.tell_server(encoded.as_deref().unwrap_or(&frame.bytes)).await;
                return Ok(());
            }
            Some(false) => self.shared.abort(stream).await?,
            None => {}
        }
        self.shared.tell_guest(&frames::credit(StreamId::ZERO, if is_data { frame.size() } else { 0 })).await
    }

    /// A small body that comes at once, and what it counted for. Streams must start in order, so all else waits.
    async fn take_whole_body(&mut self, stream: StreamId) -> Result<Option<(Vec<u8>, usize)>, Halt> {
        let is_ours = |(frame, _): &(Frame, CallId)| frame.stream() == stream;
        let is_last =
            |entry: &(Frame, CallId)| is_ours(entry) && (entry.0.ends_stream() || entry.0.kind() != Kind::Data);
        let deadline = tokio::time::Instant::now() + PATIENCE_FOR_A_BODY;
        while !self.ahead.iter().any(is_last) {
            let is_full = self.ahead.len() >= MAX_FRAMES_AHEAD
                || self.ahead.iter().map(|(frame, _)| frame.size()).sum::<usize>() > MAX_BYTES_AHEAD;
            if is_full {
                return Ok(None);
            }
            let Ok(next) = tokio::time::timeout_at(deadline, self.read()).await else { return Ok(None) };
            self.ahead.push_back(next?);
        }
        let ours = || self.ahead.iter().filter(|entry| is_ours(entry)).map(|(frame, _)| frame);
        let spent = ours().map(Frame::size).sum();
        if spent > WHOLE_BODY_BYTES || ours().any(|frame| frame.kind() != Kind::Data) {
            return Ok(None);
        }
        let whole = ours().map(Frame::data).collect::<Result<Vec<_>, _>>()?.concat();
        self.ahead.retain(|entry| !is_ours(entry));
        Ok(Some((whole, spent)))
    }
}

impl Sending {
    /// Whether the rest of the request may go.
    fn check(&mut self, data: &[u8], trailers: Option<&HeaderMap>, is_last: bool) -> Result<bool, Halt> {
        if let Some(remaining) = &mut self.remaining {
            let left = remaining.checked_sub(data.len() as u64).filter(|left| !is_last || *left == 0);
            *remaining = left.ok_or(Halt::Malformed("its body is not of the length that it declared"))?;
        }
        let mut texts = trailers.into_iter().flat_map(HeaderMap::values).map(|value| value.as_bytes()).chain([data]);
        Ok(self.watch.as_mut().is_none_or(|watch| texts.all(|text| watch.check(text).is_ok())))
    }
}

fn head_of(pseudo: &Pseudo, headers: HeaderMap, route: &Route) -> Option<Head> {
    let authority = pseudo.authority.as_deref().map(str::as_bytes);
    let named = authority.into_iter().chain(headers.get_all(HOST).iter().map(|host| host.as_bytes()));
    let mut origins = named.map(|name| route.origin_named(name));
    let origin = origins.next().flatten().filter(|first| origins.all(|next| next.as_ref() == Some(first)))?;
    let target = pseudo.path.as_deref().filter(|path| path.starts_with('/') || *path == "*")?;
    let method = pseudo.method.clone().filter(|method| method != Method::CONNECT)?;
    let is_plain = matches!(pseudo.scheme.as_deref(), Some("http" | "https"))
        && (pseudo.protocol.is_none() && pseudo.status.is_none())
        && !target.bytes().any(|byte| byte.is_ascii_control());
    is_plain.then(|| Head { method, origin, target: target.into(), headers, is_websocket: false })
}
