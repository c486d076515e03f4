//! `--allow-net`: where the CLI and its children may connect.
//!
//! They get no DNS. HTTP goes through a proxy in this process, which resolves the names. For anything else, the names that
//! the operator gave are resolved at the start, and shown as `/etc/hosts`.

use std::collections::BTreeSet;
use std::net::{IpAddr, SocketAddr, ToSocketAddrs};

use tfwasm_policy::{Destination, Grant, Grants, Host, Pattern, Phase, Protocol, Rule};

/// Nothing here is apply-only.
const PHASE: Phase = Phase::Apply;

#[derive(Clone)]
pub struct Network {
    allowed: Grants,
    /// What each name that the operator gave resolved to.
    known: Vec<(Host, IpAddr)>,
}

impl Network {
    /// `registries` serve the allowed native providers.
    pub fn new(named: &[Pattern], registries: Vec<Destination>) -> Network {
        let names = named.iter().filter_map(Pattern::host).filter(|host| matches!(host, Host::Name(_)));
        let known = names.flat_map(|host| resolve(host).into_iter().map(|ip| (host.clone(), ip))).collect();
        let all = named.iter().cloned().chain(registries.iter().map(|to| (&to.by(Protocol::Tcp)).into()));
        Network { allowed: all.map(|pattern| Grant::from(Rule::Tcp(pattern))).collect(), known }
    }

    /// Asked before a name is resolved, since the lookup would carry it to a name server.
    pub fn allows(&self, to: &Destination) -> bool {
        self.allowed.check_connection(to, PHASE).is_ok()
    }

    /// For an allowed name that resolved to `ip`.
    pub fn reaches(&self, to: &Destination, ip: IpAddr) -> bool {
        self.allowed.reaches(to, ip, PHASE)
    }

    pub fn reaches_by_proxy(&self, to: &Destination, addresses: &[IpAddr]) -> bool {
        self.allowed.reaches_by_proxy(to, addresses, PHASE)
    }

    /// For a connection that names nothing but its address.
    pub fn allows_address(&self, address: SocketAddr) -> bool {
        let (to, ip) = (endpoint(address.ip().into(), address.port()), address.ip().to_canonical());
        let mut names = self.known.iter().filter(|(_, known)| *known == ip).map(|(host, _)| to.at(host.clone()));
        self.allows(&to) || names.any(|named| self.allows(&named) && self.reaches(&named, ip))
    }

    pub fn has_names(&self) -> bool {
        !self.known.is_empty()
    }

    pub fn hosts_file(&self) -> String {
        let lines = self.known.iter().map(|(host, ip)| format!("{ip} {host}\n"));
        BTreeSet::from_iter(lines.chain(["127.0.0.1 localhost\n".into()])).into_iter().collect()
    }
}

pub fn endpoint(host: Host, port: u16) -> Destination {
    Destination { protocol: Protocol::Tcp, host, port }
}

/// None if it does not resolve.
pub fn resolve(host: &Host) -> Vec<IpAddr> {
    match host {
        Host::Ip(ip) => vec![*ip],
        Host::Name(_) if host.is_loopback() => vec![[127, 0, 0, 1].into(), std::net::Ipv6Addr::LOCALHOST.into()],
        Host::Name(name) => {
            (&**name, 0).to_socket_addrs().into_iter().flatten().map(|it| it.ip().to_canonical()).collect()
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Its one name is given an address here, so that nothing is looked up.
    fn network(patterns: &[&str], resolved: &str) -> Network {
        let allowed = patterns.iter().map(|it| Grant::from(Rule::Tcp(Pattern::parse_endpoint(it).unwrap()))).collect();
        Network { allowed, known: vec![(Host::parse("db.example.com").unwrap(), resolved.parse().unwrap())] }
    }

    #[test]
    fn an_address_is_reached_only_by_a_rule_that_is_explicit_enough() {
        for (ip, by_wildcard, by_name) in [
            ("93.184.216.34", true, true),
            ("10.1.2.3", false, true),
            ("192.168.0.1", false, true),
            ("fd12::1", false, true),
            ("127.0.0.1", false, false),
            ("0.0.0.0", false, false),
            ("::1", false, false),
            ("169.254.169.254", false, false),
            ("::ffff:169.254.169.254", false, false),
            ("fd00:ec2::254", false, false),
            ("100.100.100.200", false, false),
        ] {
            let address = SocketAddr::new(ip.parse().unwrap(), 80);
            let allows = |patterns: &[&str]| network(patterns, ip).allows_address(address);
            assert_eq!((allows(&[]), allows(&["db.example.com:81"])), (false, false), "{ip}");
            assert_eq!((allows(&["*:*"]), allows(&["db.example.com:80"])), (by_wildcard, by_name), "{ip}");
            assert!(allows(&[&address.to_string()]), "{ip}");
        }
    }
}
