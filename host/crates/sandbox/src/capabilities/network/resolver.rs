//! A name is checked before it is resolved. It is resolved once, and only the addresses that pass are connected to.

use std::collections::HashSet;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use dns_lookup::{AddrInfoHints, LookupErrorKind, SockType, getaddrinfo};
use hickory_resolver::proto::rr::{Name, RecordType};
use tfwasm_policy::audit::Event;
use tfwasm_policy::{Destination, Grant, Host, Phase, Scope};
use tokio::sync::Semaphore;

use super::records::NameServers;
use super::{Failure, grant};
use crate::lock;
use crate::monitor::{Denial, Monitor};

/// Each lookup occupies a thread or a socket. Further ones wait.
const LOOKUPS: usize = 16;
const REMEMBERED_ADDRESSES: usize = 65_536;
/// Behind a proxy there may be no name server to answer.
const PATIENCE_BEHIND_A_PROXY: Duration = Duration::from_secs(3);

pub(crate) struct Resolver {
    lookups: Arc<Semaphore>,
    /// Sockets connect to addresses and grants name hosts, so the guest's lookups are what links the two.
    given: Mutex<HashSet<(IpAddr, Host)>>,
    /// Names that are not worth waiting for again.
    unanswered: Mutex<HashSet<Host>>,
}

impl Resolver {
    pub fn new() -> Resolver {
        Resolver { lookups: Semaphore::new(LOOKUPS).into(), given: Mutex::default(), unanswered: Mutex::default() }
    }

    pub async fn resolve(&self, host: &Host) -> Result<Vec<IpAddr>, Failure> {
        let name = match host {
            Host::Ip(ip) => return Ok(vec![*ip]),
            _ if host.is_loopback() => return Ok(vec![Ipv4Addr::LOCALHOST.into(), Ipv6Addr::LOCALHOST.into()]),
            Host::Name(name) => name.clone(),
        };
        let turn = self.lookups.clone().acquire_owned().await;
        let look_up = move || {
            let (_turn, hints) = (turn, AddrInfoHints { socktype: SockType::Stream.into(), ..Default::default() });
            let found = getaddrinfo(Some(&name), None, Some(hints)).map_err(|error| failure_of(error.kind()))?;
            Ok(found.flatten().map(|found| found.sockaddr.ip().to_canonical()).collect())
        };
        tokio::task::spawn_blocking(look_up).await.unwrap_or(Err(Failure::NameUnavailable))
    }

    pub async fn records(&self, name: &Name, kind: RecordType) -> Result<Vec<u8>, Failure> {
        let _turn = self.lookups.acquire().await;
        NameServers::of_the_system().search(name, kind).await
    }

    async fn resolve_if_possible(&self, host: &Host) -> Vec<IpAddr> {
        let is_known_silent = lock(&self.unanswered).contains(host);
        if is_known_silent {
            return Vec::new();
        }
        let answer = tokio::time::timeout(PATIENCE_BEHIND_A_PROXY, self.resolve(host)).await;
        if answer.is_err() {
            lock(&self.unanswered).insert(host.clone());
        }
        answer.ok().and_then(Result::ok).unwrap_or_default()
    }

    /// Notes that the guest has been told these addresses of `host`.
    pub fn remember(&self, host: &Host, addresses: &[IpAddr]) {
        let mut given = lock(&self.given);
        if given.len() >= REMEMBERED_ADDRESSES {
            given.clear();
        }
        given.extend(addresses.iter().map(|ip| (*ip, host.clone())));
    }

    /// The names by which the guest knows `ip`, and then the address itself.
    pub fn spellings(&self, ip: IpAddr) -> Vec<Host> {
        lock(&self.given).iter().filter(|(at, _)| *at == ip).map(|(_, name)| name.clone()).chain([ip.into()]).collect()
    }
}

/// Clients retry unless they are told that the name does not exist.
fn failure_of(kind: LookupErrorKind) -> Failure {
    match kind {
        LookupErrorKind::NoName | LookupErrorKind::NoData => Failure::NameNotFound,
        _ => Failure::NameUnavailable,
    }
}

/// Keeps the addresses that one of `destinations` may reach, and reports it if that leaves none.
pub(crate) fn reachable(
    monitor: &Monitor,
    destinations: &[Destination],
    mut addresses: Vec<IpAddr>,
) -> Result<Vec<IpAddr>, Failure> {
    let (Some(to), Some(&first)) = (destinations.first(), addresses.first()) else {
        return Err(Failure::NameNotFound);
    };
    let is_reached = |ip: IpAddr| destinations.iter().any(|to| monitor.grants().reaches(to, ip, monitor.phase()));
    let dropped = Vec::from_iter(addresses.extract_if(.., |ip| !is_reached(*ip)));
    if addresses.is_empty() {
        return Err(refuse(monitor, to, Some(first)));
    }
    for ip in dropped {
        let needed = if Scope::of(ip) == Scope::Local { to.at(ip) } else { to.clone() };
        monitor.note_once([format!("{} without {needed}", to.host)], || {
            let advice = format!("Its grants do not reach {ip}. If it needs that too, grant {}.", grant(&needed));
            (format!("got only some addresses of {}", to.host), advice)
        });
    }
    Ok(addresses)
}

/// Judges the addresses of a destination that a proxy will connect to. Returns the first, if it is known here.
pub(crate) async fn check_for_proxy(
    monitor: &Monitor,
    resolver: &Resolver,
    to: &Destination,
) -> Result<Option<IpAddr>, Failure> {
    let addresses = resolver.resolve_if_possible(&to.host).await;
    let passes = |addresses: &[IpAddr]| monitor.grants().reaches_by_proxy(to, addresses, monitor.phase());
    match passes(&addresses) {
        true => Ok(addresses.first().copied()),
        false => Err(refuse(monitor, to, addresses.into_iter().find(|ip| !passes(&[*ip])))),
    }
}

fn refuse(monitor: &Monitor, to: &Destination, address: Option<IpAddr>) -> Failure {
    let (reason, needed) = match address {
        None => (
            "only a proxy can resolve that name, perhaps to a private address, which a wildcard does not reach".into(),
            to.clone(),
        ),
        Some(ip) if Scope::of(ip) == Scope::Local => (
            format!(
                "that name resolves to {ip}, on this machine or its link, which only a grant of the address itself reaches"
            ),
            to.at(ip),
        ),
        Some(ip) => {
            (format!("that name resolves to {ip}, a private address, which a wildcard does not reach"), to.clone())
        }
    };
    let event = Event::access("resolve", to, false, &[smallest(monitor, grant(&needed))]);
    monitor.audit(|| Event { address: address.map(|ip| ip.to_string()), ..event });
    monitor.deny_and_doubt(Denial::new(&needed, format!("connect to {to}"), reason).needing(grant(&needed)));
    Failure::REFUSED
}

/// What is first needed during apply can wait until then.
pub(crate) fn smallest(monitor: &Monitor, grant: Grant) -> Grant {
    grant.marked(monitor.phase() == Phase::Apply, false)
}

/// What reaching `to` at `ip` takes beyond a grant of `to` itself.
pub(crate) fn address_needs(to: &Destination, ip: IpAddr) -> Vec<Grant> {
    let is_enough = Scope::of(ip) != Scope::Local || to.host.is_loopback() || to.host == ip.into();
    if is_enough { Vec::new() } else { vec![grant(&to.at(ip))] }
}

#[cfg(test)]
mod tests {
    use tfwasm_contract::{Digest, Source};
    use tfwasm_machine::Machine;
    use tfwasm_policy::RuleKind;

    use super::*;
    use crate::Permit;
    use crate::asides::Asides;

    /// What is left of a made-up DNS answer for `api.example.com`, and what the operator is told. No packet is sent.
    fn filtered(origins: &[&str], answer: &[&str]) -> (Vec<String>, String) {
        let grants = origins.iter().map(|origin| Grant::parse(RuleKind::Http, origin).unwrap()).collect();
        let mut permit =
            Permit::new(&"a/b".parse().unwrap(), grants, Machine::at(".".as_ref()).unwrap(), None).unwrap();
        permit.asides = Some(Asides::forgetful());
        let monitor = Monitor::start(&Arc::new(permit), &Source::pinned("b", "", Digest::of(b"")).into()).unwrap();
        let to = Destination::of_uri(&http::Uri::from_static("https://api.example.com")).unwrap();
        let left =
            reachable(&monitor, &[to], answer.iter().map(|ip| ip.parse().unwrap()).collect()).unwrap_or_default();
        let told =
            monitor.take_denials(0, &Default::default(), false).into_iter().map(|denial| denial.detail).collect();
        (left.iter().map(IpAddr::to_string).collect(), told)
    }

    #[test]
    fn a_rebound_name_keeps_only_the_addresses_that_its_grant_reaches() {
        let answer = ["169.254.169.254", "10.0.0.1", "93.184.216.34"];
        let (left, told) = filtered(&["*.example.com"], &answer);
        assert!(left == answer[2..] && told.contains("grant --http https://api.example.com."), "{left:?} {told}");
        assert_eq!(filtered(&["api.example.com"], &answer).0, answer[1..]);
        assert_eq!(
            filtered(&["api.example.com", "169.254.169.254"], &answer),
            (answer.map(String::from).into(), String::new())
        );
    }

    #[test]
    fn only_a_definite_answer_says_that_a_name_does_not_exist() {
        assert!(matches!(failure_of(LookupErrorKind::NoName), Failure::NameNotFound));
        assert!(matches!(failure_of(LookupErrorKind::Again), Failure::NameUnavailable));
    }

    #[test]
    fn a_name_with_no_address_left_is_denied_with_the_grant_it_lacks() {
        for (ip, needed) in [("10.0.0.1", "https://api.example.com"), ("127.0.0.1", "https://127.0.0.1")] {
            let (left, told) = filtered(&["*.example.com"], &[ip]);
            assert!(left.is_empty() && told.ends_with(&format!("tfwasm grant a/b --http {needed}")), "{told}");
        }
    }
}
