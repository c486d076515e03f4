//! The life of one connection: perhaps TLS, perhaps a tunnel and TLS again, and then requests.

mod securing;
mod tunnel;

use std::net::{IpAddr, SocketAddr};
use std::sync::Arc;
use std::time::Duration;

use tfwasm_policy::audit::Event;
use tfwasm_policy::{Destination, Host, Protocol};
use tokio::sync::mpsc;

use super::connection::State;
use super::handshake::Handshake;
use crate::capabilities::http::relay::http1::{self, Turn};
use crate::capabilities::http::relay::{Link, http2};
use crate::capabilities::http::{is_granted, refuse_origin};
use crate::capabilities::network::{Failure, grant, reachable};
use crate::capabilities::tcp::Gate;
use crate::monitor::Denial;

/// Some servers answer before they are asked. Later than this, it is not the answer to what comes next.
const PATIENCE_FOR_A_QUESTION: Duration = Duration::from_millis(500);

pub(super) struct Stages {
    pub link: Link,
    /// What was dialled, unless that is a Unix socket.
    pub peer: Option<SocketAddr>,
    /// Where the connection ends, unless only a proxy knows.
    pub address: Option<IpAddr>,
    pub aliases: Vec<Host>,
    pub handshakes: mpsc::Receiver<Handshake>,
    pub state: Arc<State>,
    pub is_for_a_request: bool,
}

impl Stages {
    pub async fn run(&mut self) -> Result<(), Failure> {
        while !self.state.is_raw() {
            let Link { guest, server, route, .. } = &mut self.link;
            let (may_secure, has_spoken) = (route.to.protocol == Protocol::Http, !server.input.waiting().is_empty());
            let has_answered = has_spoken && !http2::is_greeting(server.input.waiting());
            tokio::select! {
                biased;
                Some(handshake) = self.handshakes.recv(), if may_secure => self.shake_hands(handshake).await?,
                has_more = guest.input.has_more() => if !has_more? || !self.relay().await? { return Ok(()) },
                () = tokio::time::sleep(PATIENCE_FOR_A_QUESTION), if has_answered => return Ok(()),
                has_more = server.input.has_more(), if !has_spoken => match (has_more, server.input.waiting()) {
                    // A server refuses a client's certificate after the handshake. Natively the request is out by then.
                    (Err(alert @ Failure::Alert(_)), _) => {
                        let _ = tokio::time::timeout(PATIENCE_FOR_A_QUESTION, guest.input.has_more()).await;
                        return Err(alert);
                    }
                    (ended @ (Ok(false) | Err(_)), _) => return ended.map(drop),
                    // It has tired of waiting.
                    (_, first) if first.starts_with(b"HTTP/") && first.get(9..12) == Some(b"408") => return Ok(()),
                    (_, first) if first.starts_with(b"HTTP/") || first.len() < 5 || http2::is_greeting(first) => {}
                    _ => self.go_raw("the server spoke first, and not in HTTP")?,
                },
            }
        }
        self.handshakes.close();
        self.handshakes.try_recv().into_iter().for_each(|handshake| handshake.guest.end(Ok(None)));
        self.link.splice(None).await
    }

    /// Says whether there is a further stage.
    async fn relay(&mut self) -> Result<bool, Failure> {
        let Link { route, guest, .. } = &self.link;
        self.check_address(&route.to)?;
        if http2::is_preface(guest.input.waiting()) {
            if !route.is_unrestricted && !is_granted(&self.link.monitor, &route.to) {
                return Err(refuse_origin(&self.link.caller(), &route.to, format!("speak HTTP/2 with {}", route.to)));
            }
            return http2::relay(&mut self.link, self.is_for_a_request).await.map(|()| false);
        }
        match http1::relay(&mut self.link).await? {
            Turn::End => Ok(false),
            Turn::Tunnel(request) => self.tunnel(*request).await,
            Turn::Opaque(why) => self.go_raw(why).map(|()| true),
            Turn::Switched(watch) => {
                self.state.set_raw();
                self.handshakes.close();
                self.link.splice(watch).await.map(|()| false)
            }
        }
    }

    /// The connection was allowed for one scheme, and the guest may speak the other.
    fn check_address(&self, to: &Destination) -> Result<(), Failure> {
        let monitor = self.link.caller();
        let is_proxy = monitor.permit().proxies.listening_at(to, to.protocol).is_some();
        match self.address.filter(|_| !self.link.route.is_unrestricted && !is_proxy && is_granted(&monitor, to)) {
            Some(ip) => reachable(&monitor, std::slice::from_ref(to), vec![ip]).map(drop),
            None => Ok(()),
        }
    }

    /// Leaves the rest unparsed if a `--tcp` grant allows that, and otherwise says why it takes one.
    fn go_raw(&self, why: &str) -> Result<(), Failure> {
        let (route, gate, endpoint) = (&self.link.route, self.gate(), self.endpoint());
        if let Some(socket) = &route.socket {
            return socket.admit_bytes(&gate.monitor, why).map(|()| self.state.set_raw());
        }
        let is_granted = gate.verdict(&endpoint, None).is_ok();
        if route.is_unrestricted {
            // Behind a proxy that is granted by --tcp, the server needs no grant.
            if is_granted {
                gate.admit_connection(&endpoint, None)?;
            }
            self.state.set_raw();
            return Ok(());
        }
        let needs = Vec::from_iter((!is_granted).then(|| grant(&endpoint)));
        gate.monitor.audit(|| Event::access("tcp", &endpoint, false, &needs));
        let reason = format!(
            "{why}, so tfwasm cannot check it under --http. Under --tcp the provider speaks for itself, and --secret, \
             --client-cert and the checks on each request do not apply"
        );
        let denial = Denial::new(&endpoint, format!("use a connection to {}", route.to), reason);
        gate.monitor.deny_and_doubt(Denial { needs, ..denial });
        Err(Failure::NEEDS_TCP)
    }

    /// What a `--tcp` grant must name for the guest to come this way by itself.
    fn endpoint(&self) -> Destination {
        let route = &self.link.route;
        route.through.first().filter(|_| self.link.is_in_tunnel).unwrap_or(&route.to).by(Protocol::Tcp)
    }

    fn gate(&self) -> Gate {
        Gate { monitor: self.link.caller(), resolver: self.link.resolver.clone() }
    }
}
