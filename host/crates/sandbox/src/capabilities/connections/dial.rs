//! Decides whether a guest may connect, and whether its bytes are then parsed or passed.

use std::net::IpAddr;

use http::{HeaderMap, Method};
use tfwasm_policy::{Destination, Host, Protocol, Proxy};

use crate::capabilities::http::{Cover, Head, Route, admit, is_granted, record_connection, refuse_origin};
use crate::capabilities::network::Failure;
use crate::capabilities::tcp::Gate;
use crate::monitor::Monitor;

pub(super) struct Target {
    pub host: Host,
    pub port: u16,
    pub purpose: Option<Purpose>,
}

/// The request that a connection is wanted for, by the guest's word.
pub(super) struct Purpose {
    pub protocol: Protocol,
    /// There is none for a proxy.
    pub method: Option<Method>,
    pub path: String,
}

/// Where a connection leads. Its requests are judged, unless that is a TCP destination.
pub(super) struct Passage {
    pub route: Route,
    /// The other granted names of its address. A client that resolved one itself tells which only in its handshake.
    pub aliases: Vec<Host>,
}

impl From<Route> for Passage {
    fn from(route: Route) -> Passage {
        Passage { route, aliases: Vec::new() }
    }
}

impl Target {
    pub fn any_port_of(host: Host) -> Target {
        Target { host, port: 0, purpose: None }
    }

    pub async fn look_up(&self, gate: &Gate) -> Result<Vec<IpAddr>, Failure> {
        let (monitor, host) = (&gate.monitor, &self.host);
        if matches!(host, Host::Ip(_)) || self.is_proxy(monitor, host) {
            let addresses = gate.resolver.resolve(host).await?;
            gate.resolver.remember(host, if matches!(host, Host::Ip(_)) { &[] } else { &addresses });
            return Ok(addresses);
        }
        let destinations = self.granted(gate);
        match (&destinations[..], self.port) {
            ([], 0) => gate.look_up(host).await,
            ([], _) => Err(self.refuse(gate, host, None)),
            _ => gate.resolve(host, &destinations).await,
        }
    }

    /// The ways in which it may be reached just now.
    pub fn granted(&self, gate: &Gate) -> Vec<Destination> {
        let mut destinations: Vec<_> = match self.port {
            0 => gate.monitor.grants().destinations(&self.host).collect(),
            _ => [Protocol::Https, Protocol::Http, Protocol::Tcp].map(|protocol| self.at(&self.host, protocol)).into(),
        };
        destinations.retain(|to| match to.protocol {
            Protocol::Tcp => gate.verdict(to, None).is_ok(),
            _ => is_granted(&gate.monitor, to),
        });
        destinations
    }

    pub fn admit(&self, gate: &Gate, ip: IpAddr) -> Result<Passage, Failure> {
        let (monitor, mut names) = (&gate.monitor, gate.resolver.spellings(ip));
        // Natively a dialer that is given an address knows no name either, so the address itself comes first.
        names.retain(|name| *name == self.host || self.host == ip.into());
        names.sort_by_key(|name| *name != self.host);
        let is_open = |to: &Destination| is_granted(monitor, to) && monitor.grants().reaches(to, ip, monitor.phase());
        let wanted = self.purpose.as_ref().map(|purpose| purpose.protocol);
        let protocols = wanted.into_iter().chain([Protocol::Https, Protocol::Http]);
        let origin = protocols.flat_map(|protocol| names.iter().map(move |name| self.at(name, protocol))).find(is_open);
        let raw = names.iter().map(|name| self.at(name, Protocol::Tcp)).find(|to| gate.verdict(to, Some(ip)).is_ok());
        let proxy = names.iter().find(|name| self.is_proxy(monitor, name));

        let to = match (origin, proxy, &raw) {
            (Some(origin), ..)
                if raw.is_none() || wanted == Some(origin.protocol) || needs_the_host(monitor, &origin) =>
            {
                record_connection(monitor, &origin, Some(ip))?;
                if let Some(Proxy { variable, .. }) =
                    monitor.permit().proxies.choose(&origin).filter(|_| !ip.is_loopback())
                {
                    let cause = format!(
                        "The provider chose not to use {variable}, as it would natively. Go ignores ALL_PROXY."
                    );
                    monitor.hint_cause(format!("The connection to {origin} used no proxy"), cause);
                }
                origin.by(Protocol::Http)
            }
            (_, Some(proxy), _) if raw.is_none() || wanted.is_some() => self.at(proxy, Protocol::Http),
            (.., Some(raw)) => {
                gate.admit_connection(raw, Some(ip))?;
                return Ok(Route::direct(raw.at(ip), Cover::Nothing).into());
            }
            _ => return Err(names.last().map_or(Failure::REFUSED, |name| self.refuse(gate, name, Some(ip)))),
        };
        let cover = if ip.is_loopback() { Cover::Safe } else { Cover::Nothing };
        let is_unrestricted = raw.is_some();
        names.retain(|name| is_open(&self.at(name, Protocol::Https)));
        Ok(Passage { route: Route { is_unrestricted, ..Route::direct(to, cover) }, aliases: names })
    }

    /// Says what the guest would have been told of its request.
    fn refuse(&self, gate: &Gate, host: &Host, ip: Option<IpAddr>) -> Failure {
        let Some(Purpose { protocol, method, path }) = &self.purpose else {
            return gate.admit_connection(&self.at(host, Protocol::Tcp), ip).err().unwrap_or(Failure::NEEDS_TCP);
        };
        let origin = self.at(host, *protocol);
        let Some(method) = method.clone().filter(|_| !is_granted(&gate.monitor, &origin)) else {
            return refuse_origin(&gate.monitor, &origin, format!("connect to {origin}"));
        };
        let route = Route::direct(origin.clone(), Cover::Nothing);
        let mut head = Head { method, origin, target: path.clone(), headers: HeaderMap::new(), is_websocket: false };
        admit(&gate.monitor, &route, &mut head, None).err().unwrap_or(Failure::NEEDS_HTTP)
    }

    /// The operator chose it, so it needs no grant. What is asked of it does.
    pub fn is_proxy(&self, monitor: &Monitor, host: &Host) -> bool {
        let mut proxies = monitor.permit().proxies.iter().filter_map(|proxy| proxy.at.as_ref());
        proxies.any(|at| at.host == *host && [0, at.port].contains(&self.port))
    }

    fn at(&self, host: &Host, protocol: Protocol) -> Destination {
        Destination { protocol, host: host.clone(), port: self.port }
    }
}

/// Whether the operator holds something for `origin` that only the host can use.
pub(super) fn needs_the_host(monitor: &Monitor, origin: &Destination) -> bool {
    let grants = monitor.grants();
    monitor.permit().has_secret_at(origin)
        || !grants.authorities(origin).is_empty()
        || grants.client_identity(origin).is_some()
}
