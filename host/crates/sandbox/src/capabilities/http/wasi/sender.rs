//! Sends a guest's `wasi:http` requests. Redirects go back to the guest, whose next request is checked afresh.

use std::error::Error as _;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;
use std::{io, mem};

use http::header::{CONTENT_LENGTH, PROXY_AUTHORIZATION};
use http::request::Parts;
use http::{Extensions, Method, Request, Response, Uri};
use http_body_util::BodyExt;
use hyper::body::Incoming;
use hyper_util::client::legacy::connect::capture_connection;
use hyper_util::client::legacy::{self, Client};
use hyper_util::rt::{TokioExecutor, TokioTimer};
use tfwasm_policy::audit::Event;
use tfwasm_policy::{Destination, Protocol};
use tokio::sync::Semaphore;
use wasmtime_wasi_http::{Error, RequestOptions, WasiBody};

use super::bodies::{checked, of_bytes, paced, read_whole, scrubbed, settle_if_empty, within};
use super::connector::{Connector, HasAnswered, proxy_for};
use crate::capabilities::http::request::is_trace;
use crate::capabilities::http::secrets::{Reply, Watch, wants_whole_body};
use crate::capabilities::http::{Cover, Head, Route, admit, is_granted};
use crate::capabilities::network::{Failure, Resolver};
use crate::monitor::{Denial, Monitor, SOME_CALL};

/// One set of headers or trailers.
pub(super) const HEADER_BYTES: usize = 64 * 1024;
const MAX_HEADERS: usize = 1000;
/// Further requests wait until one of these has its response headers.
const WAITING_REQUESTS: usize = 256;
const IDLE_TIMEOUT: Duration = Duration::from_secs(60);
const IDLE_PER_ORIGIN: usize = 16;
/// The connection's window is far above a stream's, so that bodies which a guest never reads do not stall others.
const HTTP2_STREAM_WINDOW: u32 = 256 << 10;
const HTTP2_CONNECTION_WINDOW: u32 = 256 << 20;

pub(super) struct Sender {
    client: Client<Connector, WasiBody>,
    turns: Semaphore,
}

impl Sender {
    pub fn new(monitor: &Monitor, resolver: &Arc<Resolver>) -> Sender {
        let client = Client::builder(TokioExecutor::new())
            .pool_timer(TokioTimer::new())
            .pool_idle_timeout(IDLE_TIMEOUT)
            .pool_max_idle_per_host(IDLE_PER_ORIGIN)
            .http1_max_buf_size(HEADER_BYTES)
            .http1_max_headers(MAX_HEADERS)
            .http2_max_header_list_size(HEADER_BYTES as u32)
            .http2_initial_stream_window_size(HTTP2_STREAM_WINDOW)
            .http2_initial_connection_window_size(HTTP2_CONNECTION_WINDOW)
            .build(Connector(monitor.pinned_to(SOME_CALL), resolver.clone()));
        Sender { client, turns: Semaphore::new(WAITING_REQUESTS) }
    }

    pub async fn send(
        &self,
        monitor: Monitor,
        request: Request<WasiBody>,
        options: RequestOptions,
    ) -> Result<Response<WasiBody>, Error> {
        let to = Destination::of_uri(request.uri()).map_err(|_| Error::HttpRequestUriInvalid)?;
        let (mut head, mut body) = request.into_parts();
        head.uri = respell(&head.uri, &to).map_err(|_| Error::HttpRequestUriInvalid)?;
        let reply = prepare(&monitor, &to, &mut head, &mut body).await?;
        let is_head = head.method == Method::HEAD;
        let credentials = proxy_for(&monitor, &to).and_then(|proxy| proxy.authorization.clone());
        let credentials = credentials.filter(|_| to.protocol == Protocol::Http && !is_trace(&head.method));
        head.headers.extend(credentials.clone().map(|credentials| (PROXY_AUTHORIZATION, credentials)));
        let request = settle_if_empty(Request::from_parts(head, body)).await;
        let response = self
            .repeat_if_stale(request, options)
            .await
            .map_err(|error| error.unwrap_or_else(|it| classify(&monitor, &it, &to)))?;

        let (mut head, body) = response.into_parts();
        let mut body = paced(body.map_err(Error::Hyper).boxed_unsync(), options.between_bytes_timeout);
        let quotable = credentials.filter(|_| Reply::may_be_a_proxys(head.status, &head.headers));
        if let Some(mut reply) = reply.or_else(|| Some(Reply::of_proxy(&monitor, &to, &quotable?))) {
            reply.head(head.status, &mut head.headers, !is_head).map_err(|_| Error::HttpRequestDenied)?;
            body = scrubbed(body, reply);
        }
        Ok(Response::from_parts(head, body))
    }

    /// A server may close a kept connection just as a request arrives. A read is then sent again, as clients do.
    async fn repeat_if_stale(
        &self,
        request: Request<WasiBody>,
        options: RequestOptions,
    ) -> Result<Response<Incoming>, Trouble> {
        let ((head, body), has_body) = (request.into_parts(), Arc::<AtomicBool>::default());
        if !matches!(head.method, Method::GET | Method::HEAD) {
            return self.exchange(Request::from_parts(head, body), options).await;
        }
        let noted = has_body.clone();
        let mut body = body.inspect_frame(move |_| noted.store(true, Relaxed)).boxed_unsync();
        loop {
            match self.exchange(Request::from_parts(head.clone(), mem::take(&mut body)), options).await {
                Err(Err(error))
                    if is_stale(&error) && !has_body.load(Relaxed) && !head.headers.contains_key(CONTENT_LENGTH) => {}
                outcome => return outcome,
            }
        }
    }

    async fn exchange(
        &self,
        mut request: Request<WasiBody>,
        options: RequestOptions,
    ) -> Result<Response<Incoming>, Trouble> {
        let _turn = self.turns.acquire().await;
        let mut connection = capture_connection(&mut request);
        let deadlines = async {
            let connected = async { connection.wait_for_connection_metadata().await.is_some() };
            match within(options.connect_timeout, connected).await {
                None => Error::ConnectionTimeout,
                Some(_) => within(options.first_byte_timeout, std::future::pending())
                    .await
                    .unwrap_or(Error::ConnectionReadTimeout),
            }
        };
        let response = tokio::select! {
            response = self.client.request(request) => response.map_err(Err)?,
            timeout = deadlines => return Err(Ok(timeout)),
        };
        response.extensions().get().into_iter().for_each(|HasAnswered(flag)| flag.store(true, Relaxed));
        Ok(response)
    }
}

/// A code for the guest, or an error that has yet to get one.
type Trouble = Result<Error, legacy::Error>;

/// Asks the gate, and puts in the secrets.
async fn prepare(
    monitor: &Monitor,
    to: &Destination,
    parts: &mut Parts,
    body: &mut WasiBody,
) -> Result<Option<Reply>, Error> {
    if parts.method == Method::CONNECT {
        monitor.audit(|| Event { method: Some(Method::CONNECT.to_string()), ..Event::access("http", to, false, &[]) });
        let reason = "no grant allows a tunnel; raw connections take --tcp";
        monitor.deny_and_doubt(Denial::new("HTTP tunnels", format!("send CONNECT to {to}"), reason));
        return Err(Error::HttpRequestDenied);
    }
    let (method, headers) = (parts.method.clone(), mem::take(&mut parts.headers));
    let target = parts.uri.path_and_query().map_or("/", |target| target.as_str()).into();
    let mut head = Head { method, origin: to.clone(), target, headers, is_websocket: false };
    // The connector verifies every server, and a secret's origin is on loopback if it has no TLS.
    let route = Route::direct(to.clone(), Cover::Safe);
    let length = head.headers.get(CONTENT_LENGTH).and_then(|length| length.to_str().ok()?.parse().ok());
    let mut whole = match is_granted(monitor, to) && wants_whole_body(monitor, &route, &head, length) {
        true => Some(read_whole(mem::take(body)).await?),
        false => None,
    };
    let Watch { upload, reply } =
        admit(monitor, &route, &mut head, whole.as_mut()).map_err(|_| Error::HttpRequestDenied)?;
    parts.headers = head.headers;
    match (whole, upload) {
        (Some(whole), _) => {
            parts.headers.insert(CONTENT_LENGTH, whole.len().into());
            *body = of_bytes(whole);
        }
        (None, Some(upload)) => *body = checked(mem::take(body), upload),
        (None, None) => {}
    }
    Ok(reply)
}

fn is_stale(error: &legacy::Error) -> bool {
    let mut extras = Extensions::new();
    error.connect_info().into_iter().for_each(|connected| connected.get_extras(&mut extras));
    let cause = error.source().and_then(|cause| cause.downcast_ref::<hyper::Error>());
    extras.get().is_some_and(|HasAnswered(flag)| flag.load(Relaxed))
        && cause.is_some_and(|cause| !cause.is_parse() && !cause.is_user())
}

fn classify(monitor: &Monitor, error: &legacy::Error, to: &Destination) -> Error {
    let cause = error.source();
    let Some(failure) = cause.and_then(|cause| cause.downcast_ref::<Failure>()) else {
        return match cause.and_then(|cause| cause.downcast_ref::<hyper::Error>()) {
            Some(error) if error.is_parse_too_large() => Error::HttpResponseHeaderSectionSize(None),
            Some(error) if error.is_parse() || error.is_user() => Error::HttpProtocolError,
            _ => Error::ConnectionTerminated,
        };
    };
    let code = match failure {
        Failure::Denied(_) => return Error::DestinationIpProhibited,
        Failure::TooMany => return Error::ConnectionLimitReached,
        Failure::Untrusted(_) => return Error::TlsCertificateError,
        Failure::NameNotFound => return Error::DnsError { rcode: Some("name not found".into()), info_code: None },
        Failure::NameUnavailable => return Error::DnsTimeout,
        Failure::Io(io::ErrorKind::TimedOut, _) => return Error::ConnectionTimeout,
        Failure::Io(..) => Error::ConnectionRefused,
        _ => Error::TlsProtocolError,
    };
    // WASI gives a guest only the code.
    monitor.hint_cause(format!("tfwasm could not connect to {to}"), format!("It failed because {failure}"));
    code
}

/// Writes the host as it was checked, so that no resolver or proxy can read it differently. A port that the guest
/// spelled out stays, because a signature may cover it.
fn respell(uri: &Uri, to: &Destination) -> http::Result<Uri> {
    let authority = uri.port().map_or_else(|| to.host.to_string(), |_| format!("{}:{}", to.host, to.port));
    let path = uri.query().map_or_else(|| uri.path().to_owned(), |query| format!("{}?{query}", uri.path()));
    Uri::builder().scheme(to.protocol.scheme()).authority(authority).path_and_query(path).build()
}
