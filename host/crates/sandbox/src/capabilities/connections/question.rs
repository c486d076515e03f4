//! Decides whether a guest may ask for a name's DNS records.

use std::net::IpAddr;

use hickory_resolver::proto::rr::{Name, RecordType};
use tfwasm_policy::audit::Event;
use tfwasm_policy::{Destination, Host, Protocol, Refusal};

use super::dial::Target;
use crate::capabilities::network::{Failure, grant, smallest};
use crate::capabilities::tcp::Gate;
use crate::monitor::Denial;

const KINDS: [RecordType; 8] = {
    use RecordType::{A, AAAA, CNAME, MX, NS, PTR, SRV, TXT};
    [A, AAAA, CNAME, MX, NS, PTR, SRV, TXT]
};
/// gRPC asks for these beside the addresses of whatever it dials, a proxy included.
const PREFIXES_OF_GRPC: [&str; 2] = ["_grpc_config.", "_grpclb._tcp."];
/// A grant must name a port, and this one gives away least.
const SUGGESTED_PORT: u16 = 53;

pub(super) struct Question {
    name: Name,
    kind: RecordType,
    host: Host,
}

impl Question {
    pub fn parse(text: String, kind: u16) -> Result<Question, Failure> {
        let kind = KINDS.into_iter().find(|known| u16::from(*known) == kind);
        let kind = kind.ok_or_else(|| Failure::Other("the host does not look up that type of record".into()))?;
        // What is sent comes from what is judged.
        let host = Host::parse(&text).ok().filter(|it| matches!(it, Host::Name(_)));
        let parsed = host.and_then(|host| Some((Name::from_ascii(host.to_string()).ok()?, host)));
        let (mut name, host) =
            parsed.ok_or_else(|| Failure::Other("the sandbox looks up only a host's name".into()))?;
        name.set_fqdn(text.ends_with('.') || host.is_loopback());
        Ok(Question { name, kind, host })
    }

    pub async fn answer(self, gate: &Gate) -> Result<Vec<u8>, Failure> {
        self.admit(gate)?;
        gate.monitor.audit(|| Event::access("lookup", &self.host, true, &[])).then_some(()).ok_or(Failure::REFUSED)?;
        gate.resolver.records(&self.name, self.kind).await
    }

    fn admit(&self, gate: &Gate) -> Result<(), Failure> {
        let (monitor, text) = (&gate.monitor, self.host.to_string());
        let granted = |host: &Host| Target::any_port_of(host.clone()).granted(gate);
        if let Some(ip) = self.address() {
            let reaches = |to: &Destination| monitor.grants().reaches(to, ip, monitor.phase());
            let is_granted = gate.resolver.spellings(ip).iter().flat_map(granted).any(|to| reaches(&to));
            return if is_granted { Ok(()) } else { Err(self.refuse(gate, ip.into())) };
        }
        let owner = without_service(&self.host);
        let is_grpcs = PREFIXES_OF_GRPC.iter().any(|prefix| text == format!("{prefix}{owner}"));
        match !granted(&self.host).is_empty() || !granted(&owner).is_empty() {
            true => Ok(()),
            false if !is_grpcs => Err(self.refuse(gate, owner)),
            false if Target::any_port_of(owner.clone()).is_proxy(monitor, &owner) => Ok(()),
            // So that one denial stands for this and for the addresses.
            false => gate.admit_lookup(&owner),
        }
    }

    /// The address that a reverse lookup is about.
    fn address(&self) -> Option<IpAddr> {
        let whole = self.name.clone().append_domain(&Name::root()).ok()?;
        let ip = whole.parse_arpa_name().ok()?.addr();
        (Name::from(ip) == whole).then_some(ip.to_canonical())
    }

    fn refuse(&self, gate: &Gate, owner: Host) -> Failure {
        let monitor = &gate.monitor;
        let refusal = monitor.grants().check_lookup(&owner, monitor.phase()).err().unwrap_or(Refusal::NotGranted);
        let attempt = format!("look up DNS records of {}", if let Host::Ip(_) = owner { &owner } else { &self.host });
        let mut denial = Denial::refused(format!("the DNS records of {owner}"), attempt, refusal);
        denial.reason += &format!(". A grant of {owner} with any port allows it");
        let needed = grant(&Destination { protocol: Protocol::Tcp, host: owner, port: SUGGESTED_PORT });
        monitor.audit(|| Event::access("lookup", &self.host, false, &[smallest(monitor, needed.clone())]));
        monitor.deny_and_doubt(denial.needing(needed));
        Failure::NEEDS_TCP
    }
}

/// A host's services are published under it, as `_ldap._tcp.example.com` is.
fn without_service(host: &Host) -> Host {
    let text = host.to_string();
    let labels: Vec<_> = text.split('.').skip_while(|label| label.starts_with('_')).collect();
    Host::parse(&labels.join(".")).unwrap_or_else(|_| host.clone())
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use tfwasm_contract::{Digest, Source};
    use tfwasm_machine::Machine;
    use tfwasm_policy::{Grant, RuleKind};

    use super::*;
    use crate::Permit;
    use crate::capabilities::network::Resolver;
    use crate::monitor::Monitor;

    /// The grant that the operator is offered, if the question is refused. No packet is sent.
    fn needed(origin: &str, name: &str) -> Option<String> {
        let grants = [Grant::parse(RuleKind::Http, origin).unwrap()].into_iter().collect();
        let permit = Permit::new(&"a/b".parse().unwrap(), grants, Machine::at(".".as_ref()).unwrap(), None).unwrap();
        let monitor = Monitor::start(&Arc::new(permit), &Source::pinned("b", "", Digest::of(b"")).into()).unwrap();
        let gate = Gate { monitor, resolver: Resolver::new().into() };
        Question::parse(name.into(), RecordType::TXT.into()).unwrap().admit(&gate).err()?;
        let told = gate.monitor.take_denials(0, &Default::default(), false);
        Some(told[0].detail.rsplit_once("tfwasm grant a/b ").unwrap().1.into())
    }

    #[test]
    fn a_grant_reaches_the_records_of_its_host_and_of_that_hosts_services() {
        for (origin, name, expected) in [
            ("example.com", "Example.com.", None),
            ("example.com", "_ldap._tcp.example.com", None),
            ("*.example.com", "_dmarc.example.com", None),
            ("example.com", "data.example.com", Some("--tcp data.example.com:53")),
            ("example.com", "data._tcp.example.com", Some("--tcp data._tcp.example.com:53")),
            ("example.com", "_ldap._tcp.example.org", Some("--tcp example.org:53")),
            ("example.com", "_grpc_config.example.org", Some("--tcp 'example.org:*'")),
            ("10.0.0.1", "1.0.0.10.in-addr.arpa.", None),
            ("*", "34.216.184.93.in-addr.arpa.", None),
            ("*", "1.0.0.10.in-addr.arpa.", Some("--tcp 10.0.0.1:53")),
            ("*", "1.0.0.10.IN-ADDR.arpa", Some("--tcp 10.0.0.1:53")),
            ("10.0.0.1", "2.0.0.10.in-addr.arpa.", Some("--tcp 10.0.0.2:53")),
            ("10.0.0.0", "10.in-addr.arpa.", Some("--tcp 10.in-addr.arpa:53")),
        ] {
            assert_eq!(needed(origin, name).as_deref(), expected, "{name} under {origin}");
        }
    }

    #[test]
    fn a_zone_cannot_be_asked_for() {
        assert!(Question::parse("example.com".into(), RecordType::AXFR.into()).is_err());
    }
}
