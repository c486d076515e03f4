//! How the bodies of a guest's HTTP requests and responses are passed on.

use std::time::Duration;

use bytes::Bytes;
use futures::{StreamExt, TryStreamExt, future, stream};
use http::header::CONTENT_LENGTH;
use http::{HeaderValue, Method, Request};
use http_body::{Body, Frame};
use http_body_util::{BodyExt, BodyStream, Full, Limited, StreamBody};
use wasmtime_wasi_http::{Error, WasiBody};

use crate::capabilities::http::secrets::{Reply, Upload, WHOLE_BODY_BYTES};

/// A guest may hold its body back until the response has begun, so the wait for it is bounded.
const FIRST_FRAME_WAIT: Duration = Duration::from_secs(1);

/// Keeps a request with no body from going out chunked, which many servers refuse. WASI shows that a body is empty
/// only by ending it.
pub(super) async fn settle_if_empty(request: Request<WasiBody>) -> Request<WasiBody> {
    let (mut head, mut body) = request.into_parts();
    if head.headers.contains_key(CONTENT_LENGTH) || matches!(head.method, Method::GET | Method::HEAD) {
        return Request::from_parts(head, body);
    }
    body = match within(Some(FIRST_FRAME_WAIT), body.frame()).await {
        Some(None) => WasiBody::default(),
        Some(Some(first)) => StreamBody::new(stream::iter([first]).chain(BodyStream::new(body))).boxed_unsync(),
        None => body,
    };
    if body.is_end_stream() && matches!(head.method, Method::POST | Method::PUT | Method::PATCH) {
        head.headers.insert(CONTENT_LENGTH, HeaderValue::from(0));
    }
    Request::from_parts(head, body)
}

pub(super) async fn read_whole(body: WasiBody) -> Result<Vec<u8>, Error> {
    let whole = Limited::new(body, WHOLE_BODY_BYTES).collect().await;
    whole.map(|whole| whole.to_bytes().into()).map_err(|_| Error::HttpRequestBodySize(None))
}

pub(super) fn of_bytes(bytes: Vec<u8>) -> WasiBody {
    Full::new(Bytes::from(bytes)).map_err(|never| match never {}).boxed_unsync()
}

pub(super) fn checked(body: WasiBody, mut upload: Upload) -> WasiBody {
    let frames = BodyStream::new(body).and_then(move |frame| {
        let verdict = frame.data_ref().map_or(Ok(()), |piece| upload.check(piece));
        future::ready(verdict.map(|()| frame).map_err(|_| Error::HttpRequestDenied))
    });
    StreamBody::new(frames).boxed_unsync()
}

/// It ends at the first error, with what `reply` holds back unsent.
pub(super) fn scrubbed(body: WasiBody, reply: Reply) -> WasiBody {
    let frames = stream::try_unfold(Some((body, reply)), async |state| {
        let Some((mut body, mut reply)) = state else { return Ok::<_, Error>(None) };
        let (data, mut trailers, has_more) = match body.frame().await.transpose()?.map(Frame::into_data) {
            Some(Ok(piece)) => (reply.piece(&piece), None, true),
            end => (reply.end(), end.and_then(|frame| frame.err()?.into_trailers().ok()), false),
        };
        let data = Some(data.map_err(|_| Error::HttpRequestDenied)?).filter(|data| !data.is_empty());
        trailers.iter_mut().for_each(|trailers| reply.fields(trailers));
        let frames = data.map(|data| Frame::data(Bytes::from(data))).into_iter().chain(trailers.map(Frame::trailers));
        Ok(Some((stream::iter(frames.map(Ok)), has_more.then_some((body, reply)))))
    });
    StreamBody::new(frames.try_flatten().fuse()).boxed_unsync()
}

/// Applies the guest's limit on the pause between two pieces of a response. The host sets none of its own.
pub(super) fn paced(body: WasiBody, limit: Option<Duration>) -> WasiBody {
    if limit.is_none() {
        return body;
    }
    let frames = stream::try_unfold(body, move |mut body| async move {
        let frame = within(limit, body.frame()).await.ok_or(Error::ConnectionReadTimeout)?;
        Ok(frame.transpose()?.map(|frame| (frame, body)))
    });
    StreamBody::new(frames.fuse()).boxed_unsync()
}

pub(super) async fn within<T>(limit: Option<Duration>, future: impl Future<Output = T>) -> Option<T> {
    match limit {
        Some(limit) => tokio::time::timeout(limit, future).await.ok(),
        None => Some(future.await),
    }
}
