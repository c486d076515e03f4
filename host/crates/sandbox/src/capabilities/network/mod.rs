//! What HTTP and TCP share: resolving names, and the roots that the host trusts.
//!
//! A name is checked before it is resolved. It is resolved once, and only the addresses that pass are connected to.

mod tls;

use std::io;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use tfwasm_policy::audit::Event;
use tfwasm_policy::{Destination, Grant, Host, Phase, Protocol, Rule, Scope};
use tokio::sync::Semaphore;

pub(super) use self::tls::{TLS, Tls};
use crate::monitor::{Denial, Monitor};

pub(super) const AUTHORITY_BYTES: usize = 1024;
/// Each lookup occupies a thread. Further ones wait.
const LOOKUPS: usize = 16;

#[derive(Clone, Copy, Debug)]
pub(super) enum LookupError {
    Denied,
    InvalidName,
    NotFound,
}

pub(super) struct Resolver {
    monitor: Monitor,
    lookups: Semaphore,
}

impl Resolver {
    pub fn new(monitor: Monitor) -> Resolver {
        Resolver { monitor, lookups: Semaphore::new(LOOKUPS) }
    }

    /// Keeps the addresses that one of `destinations` may reach, and reports it if that leaves none.
    pub fn reachable(
        &self,
        destinations: &[Destination],
        mut addresses: Vec<IpAddr>,
    ) -> Result<Vec<IpAddr>, LookupError> {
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

    pub async fn resolve(&self, host: &Host) -> io::Result<Vec<IpAddr>> {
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
    pub fn smallest(&self, grant: Grant) -> Grant {
        grant.marked(self.monitor.phase() == Phase::Apply, false)
    }
}

pub(super) fn grant(to: &Destination) -> Grant {
    if to.protocol == Protocol::Tcp { Rule::Tcp(to.into()) } else { Rule::Http(to.into()) }.into()
}

/// What reaching `to` at `ip` takes beyond a grant of `to` itself.
pub(super) fn address_needs(to: &Destination, ip: IpAddr) -> Vec<Grant> {
    let is_enough = Scope::of(ip) != Scope::Local || to.host.is_loopback() || to.host == ip.into();
    if is_enough { Vec::new() } else { vec![grant(&to.at(ip))] }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use tfwasm_contract::Digest;
    use tfwasm_machine::Machine;
    use tfwasm_policy::RuleKind;

    use super::*;
    use crate::Permit;

    /// What is left of a made-up DNS answer for `api.example.com`, and what the operator is told. No packet is sent.
    fn filtered(origins: &[&str], answer: &[&str]) -> (Vec<String>, String) {
        let grants = origins.iter().map(|origin| Grant::parse(RuleKind::Http, origin).unwrap()).collect();
        let permit =
            Arc::new(Permit::new(&"a/b".parse().unwrap(), grants, Machine::at(".".as_ref()).unwrap(), None).unwrap());
        let resolver = Resolver::new(Monitor::start(&permit, "b", Digest::of(b"")).unwrap());
        let to = Destination::of_uri(&http::Uri::from_static("https://api.example.com")).unwrap();
        let left = resolver.reachable(&[to], answer.iter().map(|ip| ip.parse().unwrap()).collect()).unwrap_or_default();
        let told = resolver
            .monitor
            .take_denials(0, &Default::default(), false)
            .into_iter()
            .map(|denial| denial.detail)
            .collect();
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
