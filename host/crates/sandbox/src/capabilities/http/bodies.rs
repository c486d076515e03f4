//! How the bodies of a guest's HTTP requests and responses are passed on.

use std::time::Duration;

use futures::{StreamExt, stream};
use http::header::CONTENT_LENGTH;
use http::{HeaderValue, Method, Request};
use http_body::Body;
use http_body_util::{BodyExt, BodyStream, StreamBody};
use wasmtime_wasi_http::{Error, WasiBody};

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
