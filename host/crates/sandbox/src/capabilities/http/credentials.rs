//! Puts secrets into requests for their origin, and takes them out of its responses.

use base64::prelude::{BASE64_STANDARD, Engine as _};
use bytes::Bytes;
use futures::{StreamExt, TryStreamExt, stream};
use http::header::{ACCEPT_ENCODING, AUTHORIZATION, CONTENT_LENGTH};
use http::{HeaderMap, HeaderValue, Response};
use http_body::Frame;
use http_body_util::{BodyExt, BodyStream, StreamBody};
use memchr::memmem;
use tfwasm_policy::Destination;
use wasmtime_wasi_http::{Error, WasiBody};

use crate::secrets::{Held, Scrubber, Secrets};

/// Swaps in the secrets of `to`. If it has any, returns what the response must pass through, even when this request
/// carries none, since the origin may have kept an earlier one. The error is the name of a secret that cannot be sent.
pub(super) fn fill_in<'a>(
    all: &'a Secrets,
    headers: &mut HeaderMap,
    to: &Destination,
) -> Result<Option<Scrubber>, &'a str> {
    let secrets = all.sent_to(to);
    if secrets.is_empty() {
        return Ok(None);
    }
    let filler = Scrubber::new(secrets.iter().map(|it| (it.placeholder.clone().into(), it.value.clone().into())));
    let mut encodings = Vec::new();
    for (name, header) in headers.iter_mut() {
        let given = header.as_bytes();
        let (plain, encoded) = match basic_credentials(given).filter(|_| name == AUTHORIZATION) {
            Some((plain, encoded)) => (plain, Some(encoded)),
            None => (given.to_owned(), None),
        };
        let is_used = |secret: &&Held| memmem::find(&plain, secret.placeholder.as_bytes()).is_some();
        let Some(used) = secrets.iter().copied().find(is_used) else { continue };
        let mut filled = filler.scrub(&plain);
        if let Some(encoded) = encoded {
            let real = BASE64_STANDARD.encode(filled);
            filled = format!("Basic {real}").into();
            encodings.push((real.into(), encoded.into()));
        }
        *header = HeaderValue::from_bytes(&filled).map_err(|_| used.name.as_str())?;
        header.set_sensitive(true);
    }
    headers.insert(ACCEPT_ENCODING, HeaderValue::from_static("identity"));
    Ok(Some(all.scrubber.with(encodings)))
}

/// The decoded and the encoded credentials of a Basic header.
fn basic_credentials(header: &[u8]) -> Option<(Vec<u8>, &[u8])> {
    let (scheme, rest) = header.split_at_checked("basic ".len())?;
    let encoded = scheme.eq_ignore_ascii_case(b"basic ").then(|| rest.trim_ascii())?;
    Some((BASE64_STANDARD.decode(encoded).ok()?, encoded))
}

pub(super) fn scrub_response(scrubber: Scrubber, response: Response<WasiBody>, is_head: bool) -> Response<WasiBody> {
    let (mut head, body) = response.into_parts();
    scrub_headers(&scrubber, &mut head.headers);
    if !is_head {
        head.headers.remove(CONTENT_LENGTH);
    }
    let mut held = Vec::new();
    // `None` marks the end, where what was held back is let go.
    let frames = BodyStream::new(body).map_ok(Some).chain(stream::iter([Ok(None)])).map_ok(move |frame| {
        let (data, trailers) = match frame.map(Frame::into_data) {
            Some(Ok(data)) => (scrubber.scrub_piece(&mut held, &data), None),
            end => {
                (scrubber.scrub(&std::mem::take(&mut held)), end.and_then(|frame| frame.err()?.into_trailers().ok()))
            }
        };
        let data = (!data.is_empty()).then(|| Frame::data(Bytes::from(data)));
        let trailers = trailers.map(|mut trailers| {
            scrub_headers(&scrubber, &mut trailers);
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

fn scrub_headers(scrubber: &Scrubber, headers: &mut HeaderMap) {
    for value in headers.values_mut() {
        *value = HeaderValue::from_bytes(&scrubber.scrub(value.as_bytes())).unwrap_or(HeaderValue::from_static(""));
    }
}
