//! A request as the gate sees it, whichever way it came.

use std::sync::Arc;

use http::{HeaderMap, HeaderName, Method};
use tfwasm_policy::{Destination, Host, Protocol};

use crate::capabilities::network::Doubt;
use crate::capabilities::unix::Socket;

pub(crate) const METHOD_BYTES: usize = 64;
/// Many servers take these for the request's method.
const METHOD_OVERRIDES: [&str; 3] = ["x-http-method-override", "x-http-method", "x-method-override"];

pub(crate) struct Head {
    pub method: Method,
    /// The origin that the request itself names.
    pub origin: Destination,
    /// With the query.
    pub target: String,
    pub headers: HeaderMap,
    pub is_websocket: bool,
}

/// The way that a request takes.
#[derive(Clone)]
pub(crate) struct Route {
    /// Where the connection ends.
    pub to: Destination,
    /// The other origins that could act on it: proxies of the provider's choice, and a server name at a shared address.
    pub through: Vec<Destination>,
    /// The origin of the TLS server name, if that is not `to`.
    pub server_name: Option<Destination>,
    pub cover: Cover,
    /// A `--tcp` grant would let the guest send anything here by itself.
    pub is_unrestricted: bool,
    /// It ends at this, whose grant alone judges it, and `to` means nothing.
    pub socket: Option<Arc<Socket>>,
}

/// What keeps others from reading a request on its way.
#[derive(Clone)]
pub(crate) enum Cover {
    /// Verified TLS, or loopback.
    Safe,
    Unverified(Doubt),
    Nothing,
}

impl Head {
    pub fn path(&self) -> &str {
        self.target.split('?').next().unwrap_or_default()
    }

    /// The method that the server may act on, which is what `--apply-only` must judge. `None` if that is unclear.
    pub fn effective_method(&self) -> Option<Method> {
        let is_override = |name: &HeaderName| METHOD_OVERRIDES.iter().any(|known| is_spelling_of(name, known));
        let overrides = self.headers.iter().filter(|(name, _)| is_override(name)).map(|(_, value)| value.as_bytes());
        let mut methods = overrides.filter(|method| !matches!(*method, b"GET" | b"HEAD"));
        let method = match (methods.next(), &self.method) {
            (Some(other), &Method::GET | &Method::HEAD | &Method::POST) if methods.all(|next| next == other) => {
                Method::from_bytes(other).ok()?
            }
            (Some(_), &Method::GET | &Method::HEAD | &Method::POST) => return None,
            (_, method) => method.clone(),
        };
        (method.as_str().len() <= METHOD_BYTES).then_some(method)
    }
}

/// The answer to it is the request, so it is given no credentials.
pub(super) fn is_trace(method: &Method) -> bool {
    method.as_str().eq_ignore_ascii_case("TRACE")
}

/// Some servers read an underscore as a dash.
pub(super) fn is_spelling_of(name: &HeaderName, known: &str) -> bool {
    name.as_str().bytes().map(|byte| if byte == b'_' { b'-' } else { byte }).eq(known.bytes())
}

impl Route {
    pub fn direct(to: Destination, cover: Cover) -> Route {
        Route { to, through: Vec::new(), server_name: None, cover, is_unrestricted: false, socket: None }
    }

    pub fn to_socket(socket: Socket) -> Route {
        let to = Destination { protocol: Protocol::Http, host: Host::Name("unix.invalid".into()), port: 80 };
        Route { is_unrestricted: true, socket: Some(socket.into()), ..Route::direct(to, Cover::Nothing) }
    }

    /// Each origin on it that could be the one to answer.
    pub fn origins(&self) -> impl Iterator<Item = &Destination> {
        [&self.to].into_iter().chain(&self.server_name).chain(&self.through)
    }
}
