//! A reply from an origin that may have been given a secret.

use std::mem;

use http::header::{CONTENT_ENCODING, CONTENT_LENGTH, CONTENT_RANGE, CONTENT_TYPE, SEC_WEBSOCKET_EXTENSIONS};
use http::{HeaderMap, HeaderValue, StatusCode};
use tfwasm_policy::Destination;

use super::login::hold_tokens;
use crate::capabilities::network::{Failure, Frames, Framing};
use crate::monitor::{Denial, Monitor};
use crate::secrets::Scrubber;

const MAX_LOGIN_BYTES: usize = 64 << 10;

pub(crate) struct Reply {
    monitor: Monitor,
    origin: Destination,
    /// Filled credentials as they were sent, each with what the guest had written.
    pub(super) echoes: Vec<(Vec<u8>, Vec<u8>)>,
    /// The variable that the request logged in with.
    pub(super) tokens_for: Option<String>,
    scrubber: Scrubber,
    /// For a body whose messages give their lengths, so that nothing in it can be replaced.
    frames: Option<Frames>,
    held: Vec<u8>,
}

impl Reply {
    pub(super) fn new(monitor: &Monitor, origin: &Destination) -> Reply {
        Reply {
            monitor: monitor.clone(),
            origin: origin.clone(),
            echoes: Vec::new(),
            tokens_for: None,
            scrubber: monitor.permit().secrets.held().scrubber.clone(),
            frames: None,
            held: Vec::new(),
        }
    }

    /// For a proxy's own errors, which may quote the request with the credentials that the host put in it.
    pub fn of_proxy(monitor: &Monitor, proxy: &Destination, credentials: &HeaderValue) -> Reply {
        let encoded = credentials.as_bytes().rsplit(|byte| *byte == b' ').next().unwrap_or_default();
        Reply { echoes: vec![(encoded.into(), b"hidden".into())], ..Reply::new(monitor, proxy) }
    }

    pub fn may_be_a_proxys(status: StatusCode, headers: &HeaderMap) -> bool {
        status.as_u16() >= 400 && !headers.contains_key(CONTENT_ENCODING)
    }

    /// Takes each head, the informational ones too.
    pub fn head(&mut self, status: StatusCode, headers: &mut HeaderMap, has_body: bool) -> Result<(), Failure> {
        // Tokens may have been issued since the request left.
        self.scrubber = self.monitor.permit().secrets.held().scrubber.with(self.echoes.clone());
        let codings = [CONTENT_ENCODING.as_str(), "grpc-encoding"].map(|name| headers.get_all(name));
        if has_body && codings.iter().flatten().any(|it| it != "identity")
            || headers.contains_key(SEC_WEBSOCKET_EXTENSIONS)
        {
            return Err(self.refuse("it was compressed although tfwasm asked otherwise, so it could hide a secret"));
        }
        if has_body && is_partial(status, headers) {
            return Err(self.refuse("it was a range of bytes, so it could hold a part of a secret"));
        }
        let is_grpc = headers.get(CONTENT_TYPE).is_some_and(|kind| kind.as_bytes().starts_with(b"application/grpc"));
        let framing = (status == StatusCode::SWITCHING_PROTOCOLS).then_some(Framing::WebSocket);
        self.frames = framing.or(is_grpc.then_some(Framing::Grpc)).map(Frames::new);
        self.tokens_for.take_if(|_| !(status.is_informational() || status.is_success() && has_body));
        if has_body {
            headers.remove(CONTENT_LENGTH);
        }
        self.fields(headers);
        Ok(())
    }

    pub fn fields(&self, fields: &mut HeaderMap) {
        for value in fields.values_mut().filter(|value| self.scrubber.finds(value.as_bytes())) {
            *value = HeaderValue::from_bytes(&self.text(value.as_bytes())).unwrap_or(HeaderValue::from_static(""));
        }
    }

    pub fn text(&self, text: &[u8]) -> Vec<u8> {
        if self.scrubber.finds(text) {
            self.warn();
        }
        self.scrubber.scrub(text)
    }

    /// What the guest may have so far. A line or a message is never held back once it is whole.
    pub fn piece(&mut self, piece: &[u8]) -> Result<Vec<u8>, Failure> {
        let start = self.held.len();
        self.held.extend_from_slice(piece);
        if self.tokens_for.is_some() {
            let has_room = self.held.len() <= MAX_LOGIN_BYTES;
            return has_room.then(Vec::new).ok_or_else(|| self.refuse("it is too long for the reply to a login"));
        }
        let boundary = match &mut self.frames {
            Some(frames) => frames.follow(piece).map(|end| start + end),
            None => self.scrubber.last_line(&self.held),
        };
        let released = self.scrubber.release(&mut self.held, boundary.unwrap_or(0));
        match (released.is_changed, &self.frames) {
            (true, Some(_)) => {
                return Err(self.refuse("it held a secret, inside a message where nothing can be replaced"));
            }
            (true, None) => self.warn(),
            (false, _) => {}
        }
        Ok(released.bytes)
    }

    /// The rest of a body that came whole. Of one that did not, the rest may be the start of a secret.
    pub fn end(&mut self) -> Result<Vec<u8>, Failure> {
        let (rest, secrets) = (mem::take(&mut self.held), &self.monitor.permit().secrets);
        let Some(name) = self.tokens_for.take() else { return Ok(self.text(&rest)) };
        let held = hold_tokens(secrets, &name, &rest);
        let held = held.ok_or_else(|| self.refuse("it has no access_token field, so tfwasm cannot hold its tokens"))?;
        self.scrubber = secrets.held().scrubber.with(self.echoes.clone());
        Ok(self.text(&held))
    }

    /// The bytes that have come, and that the guest has yet to get.
    pub fn held_back(&self) -> usize {
        self.held.len()
    }

    pub fn refuse(&self, reason: &str) -> Failure {
        let reason =
            format!("{reason}. If the provider needs such replies, revoke --secret and grant the variable with --env");
        let denial =
            Denial::new(format!("a reply from {}", self.origin), format!("read a reply from {}", self.origin), reason);
        self.monitor.deny_and_doubt(denial);
        Failure::REFUSED
    }

    fn warn(&self) {
        let detail = "The provider was given its placeholder instead, and may store that in the state.".into();
        self.monitor.warn(&format!("A reply from {} held a secret", self.origin), detail);
    }
}

/// Ranges in other units, such as rows, are whole values.
fn is_partial(status: StatusCode, headers: &HeaderMap) -> bool {
    let is_part = |range: &HeaderValue| {
        let range = String::from_utf8_lossy(range.as_bytes()).to_ascii_lowercase();
        let Some(span) = range.strip_prefix("bytes") else { return false };
        let ends = span.trim_start().strip_prefix("0-").and_then(|rest| rest.split_once('/'));
        let size =
            ends.and_then(|(last, size)| Some((last.parse::<u64>().ok()?.checked_add(1)?, size.parse::<u64>().ok()?)));
        size.is_none_or(|(sent, whole)| sent != whole)
    };
    match headers.contains_key(CONTENT_RANGE) {
        true => status.is_success() && headers.get_all(CONTENT_RANGE).iter().any(is_part),
        false => status == StatusCode::PARTIAL_CONTENT,
    }
}
