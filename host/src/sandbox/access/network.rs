//! The one gate to the network, for HTTP and TCP in both versions of WASI.
//!
//! A name is checked before it is resolved. It is resolved once, and only the addresses that pass are connected to.

use std::collections::HashSet;
use std::io;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use std::sync::{Mutex, MutexGuard, PoisonError};

use http::Method;
use tokio::sync::Semaphore;
use wasmtime_wasi::sockets::SocketAddrUse;

use super::audit::Event;
use super::limits;
use super::monitor::{Denial, Monitor};
use crate::policy::{Destination, Grant, Host, Pattern, Phase, PostUrl, Protocol, Refusal, Rule, Scope};

#[derive(Clone, Copy, Debug)]
pub(super) enum LookupError {
    Denied,
    InvalidName,
    NotFound,
}

pub(super) struct Network {
    pub monitor: Monitor,
    /// Sockets connect to addresses and grants name hosts, so the guest's lookups are what links the two.
    resolved: Mutex<HashSet<(IpAddr, Host)>>,
    lookups: Semaphore,
}

impl Network {
    pub fn new(monitor: Monitor) -> Network {
        Network { monitor, resolved: Mutex::default(), lookups: Semaphore::new(limits::LOOKUPS) }
    }

    pub fn admit_request(&self, to: &Destination, method: &Method, path: &str) -> bool {
        let phase = self.monitor.phase();
        let verdict = self.monitor.grants().check_request(to, method, path, phase);
        let plan_post = || {
            let url = (method == Method::POST && phase == Phase::Plan).then(|| PostUrl::parse(&format!("{to}{path}")));
            url?.ok().map(|url| Grant::from(Rule::PlanPost(url)))
        };
        if let Err(refusal) = verdict {
            let attempt = format!("send {method} {to}{path}");
            self.monitor.deny(match (refusal, plan_post()) {
                (Refusal::NotGranted, _) => Denial::refused(to, attempt, refusal).needing(grant(to)),
                (_, Some(post)) => Denial::refused(format!("POST {to}{path}"), attempt, refusal).needing(post),
                (_, None) => Denial::refused(format!("{method} {to}"), attempt, refusal).needing(grant(to)),
            });
        }
        let recorded = self.monitor.audit(|| {
            let waits = phase == Phase::Apply || matches!(*method, Method::GET | Method::HEAD) || plan_post().is_some();
            let needs: Vec<_> = [grant(to).marked(waits, false)].into_iter().chain(plan_post()).collect();
            let event = Event::access("http", format!("{to}{path}"), verdict.is_ok(), &needs);
            Event { method: Some(method.to_string()), ..event }
        });
        verdict.is_ok() && recorded
    }

    /// The addresses at which an admitted request may reach its origin.
    pub async fn addresses(&self, to: &Destination) -> Result<Vec<IpAddr>, LookupError> {
        let addresses = self.resolve(&to.host).await.map_err(|_| LookupError::NotFound)?;
        let addresses = self.reachable(std::slice::from_ref(to), addresses)?;
        if let (Host::Name(_), Some(&ip)) = (&to.host, addresses.first()) {
            let event = || Event {
                address: Some(ip.to_string()),
                ..Event::access("resolve", to, true, &address_needs(to, ip))
            };
            self.monitor.audit(event).then_some(()).ok_or(LookupError::Denied)?;
        }
        Ok(addresses)
    }

    /// A guest's own lookup, ahead of a TCP connection.
    pub async fn look_up(&self, name: &str) -> Result<Vec<IpAddr>, LookupError> {
        let host = Host::parse(name).map_err(|_| LookupError::InvalidName)?;
        if let Host::Ip(ip) = host {
            return Ok(vec![ip]);
        }
        let (grants, phase) = (self.monitor.grants(), self.monitor.phase());
        let destinations: Vec<_> = grants.tcp_destinations(&host).collect();
        if let Err(refusal) = grants.check_lookup(&host, phase) {
            let mut denial = Denial::refused(&host, format!("look up {host} to open a TCP connection"), refusal);
            let needed = destinations.first().map_or_else(|| Rule::Tcp(Pattern::all_ports(host.clone())).into(), grant);
            if refusal == Refusal::NotGranted {
                denial.reason +=
                    ". A lookup does not tell the port, so put that in place of the * below if you know it";
            }
            self.monitor.audit(|| Event::access("lookup", &host, false, &[self.smallest(needed.clone())]));
            self.monitor.deny(denial.needing(needed));
            return Err(LookupError::Denied);
        }
        self.monitor.audit(|| Event::access("lookup", &host, true, &[])).then_some(()).ok_or(LookupError::Denied)?;
        let addresses = self.resolve(&host).await.map_err(|_| LookupError::NotFound)?;
        let addresses = self.reachable(&destinations, addresses)?;
        let mut resolved = self.resolved();
        if resolved.len() >= limits::REMEMBERED_ADDRESSES {
            resolved.clear();
        }
        resolved.extend(addresses.iter().map(|ip| (*ip, host.clone())));
        Ok(addresses)
    }

    pub fn admit_socket(&self, address: SocketAddr, usage: SocketAddrUse) -> bool {
        match usage {
            SocketAddrUse::TcpConnect => self.admit_connection(address.ip().to_canonical(), address.port()),
            // What connecting implies.
            SocketAddrUse::TcpBind if address.ip().is_unspecified() && address.port() == 0 => true,
            _ => {
                self.monitor.audit(|| Event::access("listen", address, false, &[]));
                let reason = "a provider can only open connections, whatever its grants";
                self.monitor.deny(Denial::new("a listening socket", format!("bind or listen on {address}"), reason));
                false
            }
        }
    }

    pub fn refuse_tunnel(&self, to: &Destination) {
        self.monitor
            .audit(|| Event { method: Some(Method::CONNECT.to_string()), ..Event::access("http", to, false, &[]) });
        let reason = "no grant allows a tunnel; raw connections take --tcp";
        self.monitor.deny(Denial::new("HTTP tunnels", format!("send CONNECT to {to}"), reason));
    }

    pub fn refuse_udp(&self) {
        self.monitor.audit(|| Event::access("udp", "*", false, &[]));
        self.monitor.deny(Denial::new("UDP", "open a UDP socket", "no grant allows UDP"));
    }

    fn admit_connection(&self, ip: IpAddr, port: u16) -> bool {
        let (grants, phase) = (self.monitor.grants(), self.monitor.phase());
        let literal = Destination { protocol: Protocol::Tcp, host: ip.into(), port };
        let mut spellings: Vec<_> =
            self.resolved().iter().filter(|(at, _)| *at == ip).map(|(_, name)| literal.at(name.clone())).collect();
        spellings.push(literal.clone());
        let verdict = |to: &Destination| {
            grants
                .check_connection(to, phase)
                .and(grants.reaches(to, ip, phase).then_some(()).ok_or(Refusal::NotGranted))
        };
        let to = spellings.iter().find(|to| verdict(to).is_ok()).unwrap_or(&spellings[0]);
        let needs: Vec<_> = [grant(to)].into_iter().chain(address_needs(to, ip)).collect();
        let recorded = self.monitor.audit(|| {
            let needs: Vec<_> = needs.iter().map(|grant| self.smallest(grant.clone())).collect();
            Event { address: Some(ip.to_string()), ..Event::access("tcp", to, verdict(to).is_ok(), &needs) }
        });
        let Err(refusal) = verdict(to) else { return recorded };
        self.monitor.deny(Denial { needs, ..Denial::refused(to, format!("connect to {to}"), refusal) });
        false
    }

    /// Keeps the addresses that one of `destinations` may reach, and reports it if that leaves none.
    fn reachable(&self, destinations: &[Destination], mut addresses: Vec<IpAddr>) -> Result<Vec<IpAddr>, LookupError> {
        let (Some(to), Some(&first)) = (destinations.first(), addresses.first()) else {
            return Err(LookupError::NotFound);
        };
        addresses
            .retain(|ip| destinations.iter().any(|to| self.monitor.grants().reaches(to, *ip, self.monitor.phase())));
        if !addresses.is_empty() {
            return Ok(addresses);
        }
        let (reason, needed) = match Scope::of(first) {
            Scope::Local => {
                ("on this machine or its link, which only a grant of the address itself reaches", to.at(first))
            }
            _ => ("a private address, which a wildcard does not reach", to.clone()),
        };
        let event = Event::access("resolve", to, false, &[self.smallest(grant(&needed))]);
        self.monitor.audit(|| Event { address: Some(first.to_string()), ..event });
        let reason = format!("that name resolves to {first}, {reason}");
        self.monitor.deny(Denial::new(&needed, format!("connect to {to}"), reason).needing(grant(&needed)));
        Err(LookupError::Denied)
    }

    async fn resolve(&self, host: &Host) -> io::Result<Vec<IpAddr>> {
        match host {
            Host::Ip(ip) => Ok(vec![*ip]),
            _ if host.is_loopback() => Ok(vec![Ipv4Addr::LOCALHOST.into(), Ipv6Addr::LOCALHOST.into()]),
            Host::Name(name) => {
                let _turn = self.lookups.acquire().await;
                Ok(tokio::net::lookup_host((name.as_str(), 0)).await?.map(|found| found.ip().to_canonical()).collect())
            }
        }
    }

    /// What is first needed during apply can wait until then.
    fn smallest(&self, grant: Grant) -> Grant {
        grant.marked(self.monitor.phase() == Phase::Apply, false)
    }

    fn resolved(&self) -> MutexGuard<'_, HashSet<(IpAddr, Host)>> {
        self.resolved.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn grant(to: &Destination) -> Grant {
    if to.protocol == Protocol::Tcp { Rule::Tcp(to.into()) } else { Rule::Http(to.into()) }.into()
}

/// What reaching `to` at `ip` takes beyond a grant of `to` itself.
fn address_needs(to: &Destination, ip: IpAddr) -> Vec<Grant> {
    let is_enough = Scope::of(ip) != Scope::Local || to.host.is_loopback() || to.host == ip.into();
    if is_enough { Vec::new() } else { vec![grant(&to.at(ip))] }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use super::*;
    use crate::digest::Digest;
    use crate::policy::Kind;
    use crate::sandbox::access::Access;

    /// What is left of a made-up DNS answer for `api.example.com`, and what the operator is told. No packet is sent.
    fn filtered(origins: &[&str], answer: &[&str]) -> (Vec<String>, String) {
        let grants = origins.iter().map(|origin| Grant::parse(Kind::Http, origin).unwrap()).collect();
        let access = Arc::new(Access::new(&"a/b".parse().unwrap(), grants).unwrap());
        let network = Network::new(Monitor::start(&access, "b", Digest::of(b"")).unwrap());
        let to = Destination::of_uri(&http::Uri::from_static("https://api.example.com")).unwrap();
        let left = network.reachable(&[to], answer.iter().map(|ip| ip.parse().unwrap()).collect()).unwrap_or_default();
        let told = network.monitor.take_denials(false).into_iter().map(|denial| denial.detail).collect();
        (left.iter().map(IpAddr::to_string).collect(), told)
    }

    #[test]
    fn a_rebound_name_keeps_only_the_addresses_that_its_grant_reaches() {
        let answer = ["169.254.169.254", "10.0.0.1", "93.184.216.34"];
        assert_eq!(filtered(&["*.example.com"], &answer), (vec![answer[2].into()], String::new()));
        assert_eq!(filtered(&["api.example.com"], &answer).0, answer[1..]);
        assert_eq!(filtered(&["api.example.com", "169.254.169.254"], &answer).0, answer);
    }

    #[test]
    fn a_name_with_no_address_left_is_denied_with_the_grant_it_lacks() {
        for (ip, needed) in [("10.0.0.1", "https://api.example.com"), ("127.0.0.1", "https://127.0.0.1")] {
            let (left, told) = filtered(&["*.example.com"], &[ip]);
            assert!(left.is_empty() && told.ends_with(&format!("tfwasm grant a/b --http {needed}")), "{told}");
        }
    }
}
