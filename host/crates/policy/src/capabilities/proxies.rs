//! The operator's proxies, as the usual variables name them. They are read as Go reads them.

use std::net::IpAddr;

use base64::prelude::{BASE64_STANDARD, Engine as _};
use http::HeaderValue;
use ipnet::IpNet;
use percent_encoding::percent_decode_str;

use crate::{Destination, Host, Protocol};

/// Each also counts in lower case. The first two serve one scheme each.
const VARIABLES: [(&str, Option<Protocol>); 3] =
    [("HTTP_PROXY", Some(Protocol::Http)), ("HTTPS_PROXY", Some(Protocol::Https)), ("ALL_PROXY", None)];

#[derive(Default)]
pub struct Proxies {
    named: Vec<Proxy>,
    exceptions: String,
}

pub struct Proxy {
    pub variable: String,
    /// Without its credentials.
    pub url: String,
    /// `None` unless it is an HTTP proxy.
    pub at: Option<Destination>,
    pub authorization: Option<HeaderValue>,
    serves: Option<Protocol>,
}

impl Proxies {
    pub fn read(variable: impl Fn(&str) -> Option<String>) -> Proxies {
        let spellings = |name: &str| {
            let set = [name.to_owned(), name.to_lowercase()].map(|name| Some((variable(&name)?, name)));
            set.into_iter().flatten().filter(|(value, _)| !value.trim().is_empty())
        };
        let named = VARIABLES.into_iter().flat_map(|(name, serves)| {
            spellings(name).map(move |(value, variable)| Proxy::parse(variable, value.trim(), serves))
        });
        let exceptions = spellings("NO_PROXY").next().map(|(value, _)| value.to_lowercase()).unwrap_or_default();
        Proxies { named: named.collect(), exceptions }
    }

    pub fn iter(&self) -> impl Iterator<Item = &Proxy> {
        self.named.iter()
    }

    /// The proxy that listens at `at`, by the variable that serves `target` if there are several.
    pub fn listening_at(&self, at: &Destination, target: Protocol) -> Option<&Proxy> {
        self.iter().filter(|proxy| proxy.at.as_ref() == Some(at)).min_by_key(|proxy| proxy.serves != Some(target))
    }

    /// For a guest that leaves the choice to the host.
    pub fn choose(&self, to: &Destination) -> Option<&Proxy> {
        let proxy = self.iter().find(|proxy| proxy.serves.is_none_or(|served| served == to.protocol))?;
        // To a proxy on another machine, loopback would mean that machine.
        let is_beyond_reach = to.host.is_loopback() && !proxy.at.as_ref().is_some_and(|at| at.host.is_loopback());
        let is_excepted = self.exceptions.split(',').any(|entry| is_exception(entry.trim(), to));
        (!is_beyond_reach && !is_excepted).then_some(proxy)
    }
}

impl Proxy {
    fn parse(variable: String, value: &str, serves: Option<Protocol>) -> Proxy {
        let is_scheme = |(scheme, _): &(&str, &str)| scheme.bytes().all(|byte| byte.is_ascii_alphanumeric());
        let (scheme, rest) = value.split_once("://").filter(is_scheme).unwrap_or(("http", value));
        // A password may hold any character, an @ too.
        let (credentials, address) = rest.rsplit_once('@').map_or((None, rest), |(both, rest)| (Some(both), rest));
        let url = format!("{scheme}://{}", address.split(['/', '?', '#']).next().unwrap_or_default());
        let authorization = credentials.and_then(|both| {
            let mut plain: Vec<_> = percent_decode_str(both).collect();
            plain.extend((!both.contains(':')).then_some(b':'));
            let mut header = HeaderValue::try_from(format!("Basic {}", BASE64_STANDARD.encode(plain))).ok()?;
            header.set_sensitive(true);
            Some(header)
        });
        Proxy { variable, at: Destination::parse_origin(&url).ok(), url, authorization, serves }
    }
}

/// One entry of `NO_PROXY`: `*`, a range, or an address or a domain with an optional port.
fn is_exception(entry: &str, to: &Destination) -> bool {
    let (host, port) = match entry.rsplit_once(':') {
        Some((host, port)) if !host.contains(':') || host.ends_with(']') => (host, port),
        _ => (entry, ""),
    };
    let is_host = match &to.host {
        _ if entry == "*" => true,
        Host::Ip(ip) => {
            let named = host.trim_matches(['[', ']']).parse::<IpAddr>();
            named.is_ok_and(|named| named.to_canonical() == *ip)
                || entry.parse::<IpNet>().is_ok_and(|range| range.contains(ip))
        }
        Host::Name(name) => {
            let below = host.strip_prefix("*.").or(host.strip_prefix('.'));
            let Ok(Host::Name(domain)) = Host::parse(below.unwrap_or(host)) else { return false };
            name.strip_suffix(&domain).is_some_and(|start| start.ends_with('.') || start.is_empty() && below.is_none())
        }
    };
    is_host && (port.is_empty() || port == to.port.to_string())
}
