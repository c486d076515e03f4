//! Reads one HTTP/1 request, and sends it on if it is allowed.

use std::mem;

use http::header::{CONNECTION, CONTENT_LENGTH, HOST, PROXY_AUTHORIZATION, TRANSFER_ENCODING, UPGRADE};
use http::{HeaderValue, Method};
use tfwasm_policy::{Destination, Protocol, Proxy};
use tokio::io::{AsyncRead, AsyncWrite, AsyncWriteExt};

use super::wire::{Body, Piece, RequestHead};
use crate::capabilities::http::relay::input::{Halt, Input};
use crate::capabilities::http::relay::{Link, origin_named};
use crate::capabilities::http::request::{is_spelling_of, is_trace};
use crate::capabilities::http::secrets::{Upload, WHOLE_BODY_BYTES, Watch, wants_whole_body};
use crate::capabilities::http::{Cover, Head, Route, admit, is_granted};
use crate::capabilities::network::{Failure, check_for_proxy};
use crate::monitor::Monitor;

const FRAMING_HEADERS: [&str; 3] = ["host", "content-length", "transfer-encoding"];

/// A request that has one meaning.
pub(crate) struct Request {
    pub(super) head: RequestHead,
    /// Of the head, as the guest spelt it.
    pub(super) length: usize,
    pub(super) body: Body,
    /// The origin that it names.
    pub origin: Destination,
    /// Where the path starts in the target. A request for a proxy has an origin before that.
    path_start: usize,
    pub(super) is_websocket: bool,
    /// Once the host has added them.
    pub(super) proxys_credentials: Option<HeaderValue>,
}

impl Request {
    pub(super) fn new(mut head: RequestHead, length: usize, route: &Route) -> Result<Request, &'static str> {
        let body = head.fields.body(head.minor_version)?.unwrap_or(Body::NONE);
        let is_disguised = |name| FRAMING_HEADERS.iter().any(|known| is_spelling_of(name, known) && name != known);
        let drops_framing = head.fields.words(CONNECTION).iter().any(|word| FRAMING_HEADERS.contains(&word.as_str()));
        let is_repeated = FRAMING_HEADERS.iter().any(|name| head.fields.map.get_all(*name).iter().count() > 1);
        if head.fields.map.keys().any(is_disguised) || drops_framing || is_repeated {
            return Err("servers could disagree on where it goes or ends");
        }
        let is_websocket = match &head.fields.words(UPGRADE)[..] {
            [] => false,
            // Docker attaches to a container this way. It is judged as a WebSocket is.
            _ if route.socket.is_some() => true,
            [name] if name == "websocket" && head.method == Method::GET && body == Body::NONE => true,
            _ => return Err("it asks to switch to a protocol other than WebSocket"),
        };
        let unclear = "it does not name one origin";
        let host = head.fields.map.get(HOST).map_or(&[][..], HeaderValue::as_bytes);
        let (origin, path_start) = match head.target.split_once("://") {
            _ if route.socket.is_some() && !head.target.starts_with('/') => {
                return Err("it takes the socket for a proxy");
            }
            _ if head.method == Method::CONNECT => {
                let origin =
                    origin_named(head.target.as_bytes(), &route.to.by(Protocol::Https)).filter(|_| body == Body::NONE);
                let origin = origin.ok_or(unclear)?;
                // As it is judged, so that no proxy can read it differently.
                head.target = origin.by(Protocol::Tcp).to_string();
                head.fields.map.insert(HOST, HeaderValue::from_str(&head.target).map_err(|_| unclear)?);
                (origin, head.target.len())
            }
            _ if head.target.starts_with('/') || head.target == "*" => (route.origin_named(host).ok_or(unclear)?, 0),
            Some((scheme, rest)) => {
                let (authority, path) = rest.split_at(rest.find(['/', '?']).unwrap_or(rest.len()));
                let origin = Destination::parse_origin(&format!("{scheme}://{authority}")).map_err(|_| unclear)?;
                if [host, authority.as_bytes()].iter().any(|name| origin_named(name, &origin).as_ref() != Some(&origin))
                {
                    return Err(unclear);
                }
                let port = authority.ends_with(&format!(":{}", origin.port)).then(|| format!(":{}", origin.port));
                let start = format!("{}://{}{}", origin.protocol.scheme(), origin.host, port.unwrap_or_default());
                if !head.target.get(..head.target.len() - path.len()).is_some_and(|it| it.eq_ignore_ascii_case(&start))
                {
                    head.target = start.clone() + path;
                }
                (origin, start.len())
            }
            None => return Err(unclear),
        };
        Ok(Request { head, length, body, origin, path_start, is_websocket, proxys_credentials: None })
    }

    /// Leaves the head and any of the body that had to be read first in `link`'s output, unflushed.
    pub(super) async fn admit(&mut self, link: &mut Link, monitor: &Monitor) -> Result<Watch, Halt> {
        let route = self.route(link, monitor).await?;
        let (method, headers) = (self.head.method.clone(), mem::take(&mut self.head.fields.map));
        let target = self.head.target[self.path_start..].to_owned();
        let mut head = Head { method, origin: self.origin.clone(), target, headers, is_websocket: self.is_websocket };
        let (length, mut whole) = (if let Body::Bytes(length) = self.body { Some(length) } else { None }, None);
        if length != Some(0) && wants_whole_body(monitor, &route, &head, length) {
            whole = Some(read_whole(&mut self.body, &mut link.guest.input).await?);
        }
        let watch = admit(monitor, &route, &mut head, whole.as_mut())?;
        self.head.fields.map = head.headers;

        let headers = &mut self.head.fields.map;
        if let Some(whole) = &whole {
            headers.remove(TRANSFER_ENCODING);
            headers.insert(CONTENT_LENGTH, whole.len().into());
        }
        // Some servers do not read such a body, and would take it for the next request.
        let may_change = |to| monitor.grants().check_request(to, &Method::PUT, "", monitor.phase()).is_ok();
        if length != Some(0) && matches!(head.method, Method::GET | Method::HEAD) && !may_change(&link.route.to) {
            headers.insert(CONNECTION, HeaderValue::from_static("close"));
        }
        self.write_head(link).await?;
        link.server.output.write_all(&whole.unwrap_or_default()).await?;
        Ok(watch)
    }

    pub(super) async fn write_head(&mut self, link: &mut Link) -> Result<(), Failure> {
        let is_for_proxy = self.path_start > 0 && self.origin != link.route.to;
        let credentials = link.operators_proxy(self.origin.protocol).and_then(|proxy| proxy.authorization.clone());
        if let Some(credentials) = credentials.filter(|_| is_for_proxy && !is_trace(&self.head.method)) {
            self.proxys_credentials = Some(credentials.clone());
            self.head.fields.map.entry(PROXY_AUTHORIZATION).or_insert(credentials);
        }
        let RequestHead { method, target, minor_version, fields } = &self.head;
        let mut out = format!("{method} {target} HTTP/1.{minor_version}\r\n").into_bytes();
        fields.write(&mut out);
        Ok(link.server.output.write_all(&out).await?)
    }

    async fn route(&self, link: &Link, monitor: &Monitor) -> Result<Route, Failure> {
        if self.path_start == 0 || self.origin == link.route.to {
            return Ok(link.route.clone());
        }
        // A name is resolved only once it is known to be granted.
        if is_granted(monitor, &self.origin) && !link.route.is_unrestricted {
            check_for_proxy(monitor, &link.resolver, &self.origin).await?;
        }
        Ok(link.route_on_to(self.origin.clone()))
    }
}

impl Link {
    /// The proxy of the operator's choice, if that is what this connection ends at.
    pub fn operators_proxy(&self, target: Protocol) -> Option<&Proxy> {
        let is_plain = !self.is_in_tunnel && self.route.server_name.is_none();
        self.monitor.permit().proxies.listening_at(&self.route.to, target).filter(|_| is_plain)
    }

    /// The route to `to`, with this connection's end for a proxy.
    pub fn route_on_to(&self, to: Destination) -> Route {
        let mut through = self.route.through.clone();
        through.extend(self.operators_proxy(to.protocol).is_none().then(|| self.route.to.clone()));
        Route { through, is_unrestricted: self.route.is_unrestricted, ..Route::direct(to, Cover::Nothing) }
    }
}

async fn read_whole(body: &mut Body, input: &mut Input<impl AsyncRead + Unpin>) -> Result<Vec<u8>, Halt> {
    let mut whole = Vec::new();
    while let Some((piece, bytes)) = body.next(input).await? {
        whole.extend(matches!(piece, Piece::Data).then_some(&bytes[..]).unwrap_or_default());
        if whole.len() > WHOLE_BODY_BYTES {
            return Err(Halt::Malformed("it is too long for a login"));
        }
    }
    Ok(whole)
}

/// False if the server would take no more. It may still have said why.
pub(super) async fn upload(
    mut body: Body,
    input: &mut Input<impl AsyncRead + Unpin>,
    output: &mut (impl AsyncWrite + Unpin),
    mut watch: Option<Upload>,
) -> Result<bool, Halt> {
    loop {
        if (input.waiting().is_empty() || body == Body::NONE) && output.flush().await.is_err() {
            return Ok(false);
        }
        let Some((piece, bytes)) = body.next(input).await? else { return Ok(true) };
        if matches!(piece, Piece::Data | Piece::Trailers(_)) {
            watch.iter_mut().try_for_each(|watch| watch.check(&bytes))?;
        }
        let mut spelt = Vec::new();
        match &piece {
            Piece::Data => {}
            Piece::ChunkStart(size) => spelt.extend(format!("{size:x}\r\n").bytes()),
            Piece::ChunkEnd => spelt.extend(b"\r\n"),
            Piece::Trailers(trailers) => trailers.write(&mut spelt),
        }
        if output.write_all(if matches!(piece, Piece::Data) { &bytes } else { &spelt }).await.is_err() {
            return Ok(false);
        }
    }
}
