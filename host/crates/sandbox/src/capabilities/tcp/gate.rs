//! Judges a guest's name lookups and connections.

use std::collections::HashSet;
use std::net::{IpAddr, SocketAddr};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use tfwasm_policy::audit::Event;
use tfwasm_policy::{Destination, Host, Pattern, Protocol, Refusal, Rule};
use wasmtime_wasi::sockets::SocketAddrUse;

use crate::capabilities::Shared;
use crate::capabilities::network::{LookupError, Resolver, address_needs, grant};
use crate::monitor::{Denial, Monitor};

/// Names that a guest has resolved and may connect to.
const REMEMBERED_ADDRESSES: usize = 65_536;

pub(super) struct Gate {
    pub monitor: Monitor,
    resolver: Arc<Resolver>,
    /// Sockets connect to addresses and grants name hosts, so the guest's lookups are what links the two.
    resolved: Mutex<HashSet<(IpAddr, Host)>>,
}

impl Gate {
    pub fn new(shared: &Shared) -> Gate {
        Gate { monitor: shared.monitor.clone(), resolver: shared.resolver.clone(), resolved: Mutex::default() }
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
            self.monitor.audit(|| Event::access("lookup", &host, false, &[self.resolver.smallest(needed.clone())]));
            self.monitor.deny(denial.needing(needed));
            return Err(LookupError::Denied);
        }
        self.monitor.audit(|| Event::access("lookup", &host, true, &[])).then_some(()).ok_or(LookupError::Denied)?;
        let addresses = self.resolver.resolve(&host).await.map_err(|_| LookupError::NotFound)?;
        let addresses = self.resolver.reachable(&destinations, addresses)?;
        let mut resolved = self.resolved();
        if resolved.len() >= REMEMBERED_ADDRESSES {
            resolved.clear();
        }
        resolved.extend(addresses.iter().map(|ip| (*ip, host.clone())));
        Ok(addresses)
    }

    pub fn admit_socket(&self, address: SocketAddr, usage: SocketAddrUse) -> bool {
        match usage {
            SocketAddrUse::TcpConnect if self.monitor.is_stopped() => false,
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
            let needs: Vec<_> = needs.iter().map(|grant| self.resolver.smallest(grant.clone())).collect();
            Event { address: Some(ip.to_string()), ..Event::access("tcp", to, verdict(to).is_ok(), &needs) }
        });
        let Err(refusal) = verdict(to) else { return recorded };
        self.monitor.deny_change(Denial { needs, ..Denial::refused(to, format!("connect to {to}"), refusal) });
        false
    }

    fn resolved(&self) -> MutexGuard<'_, HashSet<(IpAddr, Host)>> {
        self.resolved.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
