//! Judges a guest's name lookups and raw connections.

use std::net::{IpAddr, SocketAddr};
use std::sync::Arc;

use tfwasm_contract::text;
use tfwasm_policy::audit::Event;
use tfwasm_policy::{Destination, Host, Pattern, Protocol, Refusal, Rule};
use wasmtime_wasi::sockets::SocketAddrUse;

use crate::capabilities::network::{Failure, Resolver, address_needs, grant, reachable, smallest};
use crate::monitor::{Denial, Monitor};

#[derive(Clone)]
pub(crate) struct Gate {
    pub monitor: Monitor,
    pub resolver: Arc<Resolver>,
}

impl Gate {
    /// For work that goes on while the guest serves other calls.
    pub fn pinned(&self) -> Gate {
        Gate { monitor: self.monitor.pinned(), resolver: self.resolver.clone() }
    }

    /// A guest's own lookup, ahead of a TCP connection.
    pub async fn look_up(&self, host: &Host) -> Result<Vec<IpAddr>, Failure> {
        if let Host::Ip(ip) = host {
            return Ok(vec![*ip]);
        }
        self.admit_lookup(host)?;
        self.resolve(host, &Vec::from_iter(self.monitor.grants().tcp_destinations(host))).await
    }

    pub fn admit_lookup(&self, host: &Host) -> Result<(), Failure> {
        let grants = self.monitor.grants();
        let Err(refusal) = grants.check_lookup(host, self.monitor.phase()) else { return Ok(()) };
        let mut denial = Denial::refused(host, format!("look up {host} to open a TCP connection"), refusal);
        let postponed = grants.tcp_destinations(host).next();
        let needed = postponed.map_or_else(|| Rule::Tcp(Pattern::all_ports(host.clone())).into(), |to| grant(&to));
        if refusal == Refusal::NotGranted {
            denial.reason += ". A lookup does not tell the port, so put that in place of the * below if you know it. \
                 For gRPC, an --http grant of the origin is enough";
        }
        self.monitor.audit(|| Event::access("lookup", host, false, &[smallest(&self.monitor, needed.clone())]));
        self.monitor.deny_and_doubt(denial.needing(needed));
        Err(Failure::NEEDS_TCP)
    }

    /// The addresses of `host` at which one of its granted `destinations` may be reached.
    pub async fn resolve(&self, host: &Host, destinations: &[Destination]) -> Result<Vec<IpAddr>, Failure> {
        self.monitor.audit(|| Event::access("lookup", host, true, &[])).then_some(()).ok_or(Failure::REFUSED)?;
        let addresses = reachable(&self.monitor, destinations, self.resolver.resolve(host).await?)?;
        self.resolver.remember(host, &addresses);
        Ok(addresses)
    }

    pub fn admit_socket(&self, address: SocketAddr, usage: SocketAddrUse) -> bool {
        match usage {
            SocketAddrUse::TcpConnect => {
                let ip = address.ip().to_canonical();
                let to = |host| Destination { protocol: Protocol::Tcp, host, port: address.port() };
                let mut spellings = self.resolver.spellings(ip).into_iter().map(to);
                let granted = spellings.clone().find(|to| self.verdict(to, Some(ip)).is_ok());
                granted.or_else(|| spellings.next()).is_some_and(|to| self.admit_connection(&to, Some(ip)).is_ok())
            }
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

    /// It is no denial, since a provider that tunnels for itself works.
    pub fn note_listener(&self, address: &str) {
        self.monitor.audit(|| Event::access("listen", address, false, &[]));
        let detail = format!(
            "It listens on {}, but no grant opens a port, so a browser, a program or another provider cannot connect.",
            text::line(address)
        );
        self.monitor.warn("Only the provider itself can reach its listener", detail);
    }

    pub fn refuse_udp(&self) {
        self.monitor.audit(|| Event::access("udp", "*", false, &[]));
        let denial = Denial::new("UDP", "open a datagram socket", "no grant allows UDP");
        // Libraries open one as they start, to learn their address, and nothing could lift a doubt that lasted.
        if self.monitor.is_refreshing() { self.monitor.deny_and_doubt(denial) } else { self.monitor.deny(denial) }
    }

    pub fn verdict(&self, to: &Destination, ip: Option<IpAddr>) -> Result<(), Refusal> {
        let (grants, phase) = (self.monitor.grants(), self.monitor.phase());
        grants.check_connection(to, phase)?;
        ip.is_none_or(|ip| grants.reaches(to, ip, phase)).then_some(()).ok_or(Refusal::NotGranted)
    }

    pub fn admit_connection(&self, to: &Destination, ip: Option<IpAddr>) -> Result<(), Failure> {
        if self.monitor.is_stopped() {
            return Err(Failure::STOPPED);
        }
        let verdict = self.verdict(to, ip);
        let needs: Vec<_> =
            [grant(to)].into_iter().chain(ip.into_iter().flat_map(|ip| address_needs(to, ip))).collect();
        let is_recorded = self.monitor.audit(|| {
            let needs: Vec<_> = needs.iter().map(|grant| smallest(&self.monitor, grant.clone())).collect();
            Event { address: ip.map(|ip| ip.to_string()), ..Event::access("tcp", to, verdict.is_ok(), &needs) }
        });
        if let Err(refusal) = verdict {
            let mut denial = Denial { needs, ..Denial::refused(to, format!("connect to {to}"), refusal) };
            if refusal == Refusal::NotGranted {
                denial.reason += ". If it is for gRPC or a WebSocket, an --http grant of that origin is enough";
            }
            self.monitor.deny_and_doubt(denial);
            return Err(Failure::NEEDS_TCP);
        }
        self.warn_of_secrets(to);
        is_recorded.then_some(()).ok_or(Failure::REFUSED)
    }

    fn warn_of_secrets(&self, to: &Destination) {
        let origins = [Protocol::Https, Protocol::Http].map(|protocol| to.by(protocol));
        for name in self.monitor.permit().secrets.variables.iter().map(|variable| &variable.name) {
            if origins.iter().any(|origin| self.monitor.grants().is_keeper_of(name, origin)) {
                let detail = format!(
                    "The provider reached {to} under its --tcp grant, where tfwasm cannot see requests. So the server \
                     gets the placeholder of {name}. If it needs the value, revoke --secret and grant --env {name}."
                );
                self.monitor.warn(&format!("--secret {name} does not apply to a raw connection"), detail);
            }
        }
    }
}
