//! Replaces byte strings, in whole texts and in bodies that arrive in pieces.

use std::cmp::Reverse;

use bytes::Bytes;
use futures::{StreamExt, TryStreamExt, stream};
use http::header::CONTENT_LENGTH;
use http::{HeaderMap, HeaderValue, Response};
use http_body::Frame;
use http_body_util::{BodyExt, BodyStream, StreamBody};
use memchr::memmem;
use wasmtime_wasi_http::{Error, WasiBody};

#[derive(Clone, Default)]
pub(super) struct Scrubber {
    replacements: Vec<(Vec<u8>, Vec<u8>)>,
}

impl Scrubber {
    pub fn add(&mut self, from: &[u8], to: &[u8]) {
        if !from.is_empty() && !self.replacements.iter().any(|(known, _)| known == from) {
            self.replacements.push((from.into(), to.into()));
        }
    }

    pub fn scrub(&self, text: &[u8]) -> Vec<u8> {
        self.scrub_start(text, text.len()).0
    }

    pub fn scrub_response(self, response: Response<WasiBody>, is_head: bool) -> Response<WasiBody> {
        let (mut head, body) = response.into_parts();
        self.scrub_headers(&mut head.headers);
        if !is_head {
            head.headers.remove(CONTENT_LENGTH);
        }
        let mut held = Vec::new();
        // `None` marks the end, where what was held back is let go.
        let frames = BodyStream::new(body).map_ok(Some).chain(stream::iter([Ok(None)])).map_ok(move |frame| {
            let (data, trailers) = match frame.map(Frame::into_data) {
                Some(Ok(data)) => (self.scrub_piece(&mut held, &data), None),
                end => {
                    (self.scrub(&std::mem::take(&mut held)), end.and_then(|frame| frame.err()?.into_trailers().ok()))
                }
            };
            let data = (!data.is_empty()).then(|| Frame::data(Bytes::from(data)));
            let trailers = trailers.map(|mut trailers| {
                self.scrub_headers(&mut trailers);
                Frame::trailers(trailers)
            });
            stream::iter(data.into_iter().chain(trailers).map(Ok::<_, Error>))
        });
        // After an error, the bytes held back may be the start of a secret, so the body ends there.
        let mut failed = false;
        let frames = frames
            .try_flatten()
            .take_while(move |frame| std::future::ready(!std::mem::replace(&mut failed, frame.is_err())));
        Response::from_parts(head, StreamBody::new(frames).boxed_unsync())
    }

    fn scrub_headers(&self, headers: &mut HeaderMap) {
        for value in headers.values_mut() {
            *value = HeaderValue::from_bytes(&self.scrub(value.as_bytes())).unwrap_or(HeaderValue::from_static(""));
        }
    }

    /// Holds back the end of each piece, since a match may span two. The amount does not depend on the text, or a
    /// guest could have its guesses echoed and learn from the pauses how much of each was right.
    fn scrub_piece(&self, held: &mut Vec<u8>, piece: &[u8]) -> Vec<u8> {
        held.extend_from_slice(piece);
        let longest = self.replacements.iter().map(|(from, _)| from.len()).max().unwrap_or(1);
        let (scrubbed, used) = self.scrub_start(held, held.len().saturating_sub(longest - 1));
        held.drain(..used);
        scrubbed
    }

    /// Scrubs `text` up to `end`, or past it to finish a match. Returns the result and how many bytes it stands for.
    fn scrub_start(&self, text: &[u8], end: usize) -> (Vec<u8>, usize) {
        let find =
            |from: &[u8], start: usize| memmem::find(&text[start..], from).map(|at| start + at).filter(|at| *at < end);
        let mut next: Vec<_> = self.replacements.iter().map(|(from, _)| find(from, 0)).collect();
        let (mut scrubbed, mut done) = (Vec::with_capacity(end), 0);
        loop {
            let matches = next.iter().zip(&self.replacements).filter_map(|(at, pair)| Some(((*at)?, pair)));
            let Some((at, (from, to))) = matches.min_by_key(|(at, (from, _))| (*at, Reverse(from.len()))) else {
                break;
            };
            scrubbed.extend_from_slice(&text[done..at]);
            scrubbed.extend_from_slice(to);
            done = at + from.len();
            for (at, (from, _)) in
                next.iter_mut().zip(&self.replacements).filter(|(at, _)| at.is_some_and(|at| at < done))
            {
                *at = find(from, done);
            }
        }
        let end = end.max(done);
        scrubbed.extend_from_slice(&text[done..end]);
        (scrubbed, end)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_body_is_scrubbed_the_same_wherever_it_is_cut() {
        let mut random = fastrand::Rng::with_seed(8);
        let mut text = |length: std::ops::Range<usize>| -> Vec<u8> {
            (0..random.usize(length)).map(|_| random.u8(b'a'..=b'c')).collect()
        };
        for round in 0..2000 {
            let (secrets, body) = ([text(1..5), text(2..7)], text(0..60));
            let mut scrubber = Scrubber::default();
            secrets.iter().for_each(|secret| scrubber.add(secret, b"#"));
            let whole = scrubber.scrub(&body);
            assert!(secrets.iter().all(|secret| memmem::find(&whole, secret).is_none()));

            let mut held = Vec::new();
            let mut pieces: Vec<u8> =
                body.chunks(1 + round % 9).flat_map(|piece| scrubber.scrub_piece(&mut held, piece)).collect();
            pieces.extend(scrubber.scrub(&held));
            assert_eq!(pieces, whole);
        }
    }
}
