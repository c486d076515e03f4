//! Sends a guest's `wasi:http` requests. Redirects go back to the guest, whose next request is checked afresh.

use std::error::Error as _;
use std::sync::Arc;
use std::time::Duration;

use http::header::{CONTENT_ENCODING, PROXY_AUTHORIZATION};
use http::{Method, Request, Response, Uri};
use http_body_util::BodyExt;
use hyper_util::client::legacy::connect::capture_connection;
use hyper_util::client::legacy::{self, Client};
use hyper_util::rt::{TokioExecutor, TokioTimer};
use tfwasm_policy::{Destination, Protocol};
use tokio::sync::Semaphore;
use wasmtime_wasi_http::{Error, RequestOptions, WasiBody};

use super::bodies::{paced, settle_if_empty, within};
use super::connector::{Connector, Failure, proxy_for};
use super::credentials::{fill_in, scrub_response};
use super::gate::Gate;
use crate::monitor::Denial;

/// One set of headers or trailers.
pub(super) const HEADER_BYTES: usize = 64 * 1024;
pub(super) const METHOD_BYTES: usize = 64;
/// Further requests wait until one of these has its response headers.
const WAITING_REQUESTS: usize = 256;
const IDLE_TIMEOUT: Duration = Duration::from_secs(60);
const IDLE_PER_ORIGIN: usize = 16;
/// The connection's window is far above a stream's, so that bodies which a guest never reads do not stall others.
const HTTP2_STREAM_WINDOW: u32 = 256 << 10;
const HTTP2_CONNECTION_WINDOW: u32 = 256 << 20;
/// Many servers take these for the request's method.
const METHOD_OVERRIDES: [&str; 3] = ["x-http-method-override", "x-http-method", "x-method-override"];

pub(super) struct Sender {
    gate: Arc<Gate>,
    client: Client<Connector, WasiBody>,
    turns: Semaphore,
}

impl Sender {
    pub fn new(gate: Arc<Gate>) -> Sender {
        let client = Client::builder(TokioExecutor::new())
            .pool_timer(TokioTimer::new())
            .pool_idle_timeout(IDLE_TIMEOUT)
            .pool_max_idle_per_host(IDLE_PER_ORIGIN)
            .http1_max_buf_size(HEADER_BYTES)
            .http2_max_header_list_size(HEADER_BYTES as u32)
            .http2_initial_stream_window_size(HTTP2_STREAM_WINDOW)
            .http2_initial_connection_window_size(HTTP2_CONNECTION_WINDOW)
            .build(Connector(gate.clone()));
        Sender { gate, client, turns: Semaphore::new(WAITING_REQUESTS) }
    }

    /// Judges a request at once, while it is still known whose call it is.
    pub fn admit(&self, request: &mut Request<WasiBody>) -> Result<Destination, Error> {
        let to = Destination::of_uri(request.uri()).map_err(|_| Error::HttpRequestUriInvalid)?;
        *request.uri_mut() = respell(request.uri(), &to).map_err(|_| Error::HttpRequestUriInvalid)?;
        if request.method() == Method::CONNECT {
            self.gate.refuse_tunnel(&to);
            return Err(Error::HttpRequestDenied);
        }
        if !self.gate.admit_request(&to, &effective_method(request)?, request.uri().path()) {
            return Err(Error::HttpRequestDenied);
        }
        Ok(to)
    }

    pub async fn send(
        &self,
        mut request: Request<WasiBody>,
        to: Destination,
        options: RequestOptions,
    ) -> Result<Response<WasiBody>, Error> {
        let monitor = &self.gate.monitor;
        let refuse = |attempt: String, reason: &str| {
            monitor.deny(Denial::new(format!("a secret of {to}"), attempt, reason));
            Error::HttpRequestDenied
        };
        let secrets = &monitor.permit().secrets;
        let scrubber = fill_in(secrets, request.headers_mut(), &to).map_err(|name| {
            refuse(
                format!("send {name} to {to}"),
                "its value has a line break or another character that no header may hold",
            )
        })?;
        if to.protocol == Protocol::Http
            && let Some(credentials) = proxy_for(&to, request.uri()).as_ref().and_then(|proxy| proxy.basic_auth())
        {
            request.headers_mut().insert(PROXY_AUTHORIZATION, credentials.clone());
        }

        let is_head = request.method() == Method::HEAD;
        let response = self.exchange(settle_if_empty(request).await, &to, options).await?;
        let response =
            response.map(|body| paced(body.map_err(Error::Hyper).boxed_unsync(), options.between_bytes_timeout));
        let Some(scrubber) = scrubber else { return Ok(response) };
        if !is_head && response.headers().get_all(CONTENT_ENCODING).iter().any(|coding| coding != "identity") {
            let reason = "the response was compressed although tfwasm asked otherwise, so it could hide the secret";
            return Err(refuse(format!("read a response from {to}"), reason));
        }
        Ok(scrub_response(scrubber, response, is_head))
    }

    async fn exchange(
        &self,
        mut request: Request<WasiBody>,
        to: &Destination,
        options: RequestOptions,
    ) -> Result<Response<hyper::body::Incoming>, Error> {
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
        tokio::select! {
            response = self.client.request(request) => response.map_err(|error| self.classify(&error, to)),
            timeout = deadlines => Err(timeout),
        }
    }

    fn classify(&self, error: &legacy::Error, to: &Destination) -> Error {
        let explained = |cause: &str, code| {
            self.gate
                .monitor
                .hint_cause(format!("tfwasm could not connect to {to}"), format!("It failed because {cause}"));
            code
        };
        let cause = error.source();
        match (cause.and_then(|it| it.downcast_ref()), cause.and_then(|it| it.downcast_ref::<hyper::Error>())) {
            (Some(Failure::Denied), _) => Error::DestinationIpProhibited,
            (Some(Failure::TooMany), _) => Error::ConnectionLimitReached,
            (Some(Failure::NameNotFound), _) => {
                Error::DnsError { rcode: Some("name not found".into()), info_code: None }
            }
            (Some(Failure::Timeout), _) => Error::ConnectionTimeout,
            (Some(Failure::Unreachable(cause)), _) => explained(cause, Error::ConnectionRefused),
            (Some(Failure::Certificate(cause)), _) => explained(cause, Error::TlsCertificateError),
            (Some(Failure::Tls(cause)), _) => explained(cause, Error::TlsProtocolError),
            (_, Some(error)) if error.is_parse_too_large() => Error::HttpResponseHeaderSectionSize(None),
            (_, Some(error)) if error.is_parse() || error.is_user() => Error::HttpProtocolError,
            _ => Error::ConnectionTerminated,
        }
    }
}

/// Writes the host as it was checked, so that no resolver or proxy can read it differently. A port that the guest
/// spelled out stays, because a signature may cover it.
fn respell(uri: &Uri, to: &Destination) -> http::Result<Uri> {
    let authority = uri.port().map_or_else(|| to.host.to_string(), |_| format!("{}:{}", to.host, to.port));
    let scheme = if to.protocol == Protocol::Https { "https" } else { "http" };
    let path = uri.query().map_or_else(|| uri.path().to_owned(), |query| format!("{}?{query}", uri.path()));
    Uri::builder().scheme(scheme).authority(authority).path_and_query(path).build()
}

/// The method that the server may act on, which is what `--apply-only` must judge.
fn effective_method(request: &Request<WasiBody>) -> Result<Method, Error> {
    let overrides = METHOD_OVERRIDES.iter().flat_map(|name| request.headers().get_all(*name));
    let mut methods = overrides.map(|value| value.as_bytes()).filter(|method| !matches!(*method, b"GET" | b"HEAD"));
    match (methods.next(), request.method()) {
        (Some(other), &Method::GET | &Method::HEAD | &Method::POST) => match methods.all(|next| next == other) {
            true if other.len() <= METHOD_BYTES => {
                Method::from_bytes(other).map_err(|_| Error::HttpRequestMethodInvalid)
            }
            _ => Err(Error::HttpRequestMethodInvalid),
        },
        (_, method) => Ok(method.clone()),
    }
}
