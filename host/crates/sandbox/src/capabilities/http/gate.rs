//! Judges a guest's requests, and the addresses that their origins resolve to.

use std::net::IpAddr;
use std::sync::Arc;

use http::Method;
use tfwasm_policy::audit::Event;
use tfwasm_policy::{Destination, Grant, Host, Phase, PostUrl, Refusal, Rule};

use crate::capabilities::network::{LookupError, Resolver, address_needs, grant};
use crate::monitor::{Denial, Monitor};

pub(super) struct Gate {
    pub monitor: Monitor,
    pub resolver: Arc<Resolver>,
}

impl Gate {
    pub fn admit_request(&self, to: &Destination, method: &Method, path: &str) -> bool {
        let phase = self.monitor.phase();
        let reads = matches!(*method, Method::GET | Method::HEAD);
        // Reads go on until apply, so that the provider comes to its other variables too.
        if self.monitor.is_stopped() && (phase == Phase::Apply || !reads) {
            return false;
        }
        let verdict = self.monitor.grants().check_request(to, method, path, phase);
        let plan_post = || {
            let url = (method == Method::POST && phase == Phase::Plan).then(|| PostUrl::parse(&format!("{to}{path}")));
            url?.ok().map(|url| Grant::from(Rule::PlanPost(url)))
        };
        if let Err(refusal) = verdict {
            let attempt = format!("send {method} {to}{path}");
            let denial = match (refusal, plan_post()) {
                (Refusal::NotGranted, _) => Denial::refused(to, attempt, refusal).needing(grant(to)),
                (_, Some(post)) => Denial::refused(format!("POST {to}{path}"), attempt, refusal).needing(post),
                (_, None) => Denial::refused(format!("{method} {to}"), attempt, refusal).needing(grant(to)),
            };
            if reads { self.monitor.deny(denial) } else { self.monitor.deny_change(denial) }
        }
        let recorded = self.monitor.audit(|| {
            let waits = phase == Phase::Apply || reads || plan_post().is_some();
            let needs: Vec<_> = [grant(to).marked(waits, false)].into_iter().chain(plan_post()).collect();
            let event = Event::access("http", format!("{to}{path}"), verdict.is_ok(), &needs);
            Event { method: Some(method.to_string()), ..event }
        });
        verdict.is_ok() && recorded
    }

    /// The addresses at which an admitted request may reach its origin.
    pub async fn addresses(&self, to: &Destination) -> Result<Vec<IpAddr>, LookupError> {
        let addresses = self.resolver.resolve(&to.host).await.map_err(|_| LookupError::NotFound)?;
        let addresses = self.resolver.reachable(std::slice::from_ref(to), addresses)?;
        if let (Host::Name(_), Some(&ip)) = (&to.host, addresses.first()) {
            let event = || Event {
                address: Some(ip.to_string()),
                ..Event::access("resolve", to, true, &address_needs(to, ip))
            };
            self.monitor.audit(event).then_some(()).ok_or(LookupError::Denied)?;
        }
        Ok(addresses)
    }

    pub fn refuse_tunnel(&self, to: &Destination) {
        self.monitor
            .audit(|| Event { method: Some(Method::CONNECT.to_string()), ..Event::access("http", to, false, &[]) });
        let reason = "no grant allows a tunnel; raw connections take --tcp";
        self.monitor.deny(Denial::new("HTTP tunnels", format!("send CONNECT to {to}"), reason));
    }
}
