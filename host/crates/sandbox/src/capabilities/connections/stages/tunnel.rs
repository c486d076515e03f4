//! `CONNECT`: the connection goes on to another origin, and starts again there.

use http::Method;
use tfwasm_policy::audit::Event;
use tfwasm_policy::{Destination, Protocol};

use super::Stages;
use crate::capabilities::connections::dial::needs_the_host;
use crate::capabilities::http::relay::http1::{self, Request};
use crate::capabilities::http::{is_granted, record_connection, refuse_origin};
use crate::capabilities::network::{Failure, check_for_proxy, grant};

impl Stages {
    /// Says whether there is a further stage.
    pub(super) async fn tunnel(&mut self, request: Request) -> Result<bool, Failure> {
        let (gate, link, endpoint) = (self.gate(), &self.link, request.origin.by(Protocol::Tcp));
        let (monitor, is_unrestricted) = (&gate.monitor, link.route.is_unrestricted);
        let is_operators = link.operators_proxy(Protocol::Https).is_some();
        let origins = [Protocol::Https, Protocol::Http].map(|protocol| endpoint.by(protocol));
        let origin = origins.into_iter().find(|to| is_granted(monitor, to));
        let obstacle = match () {
            () if link.is_in_tunnel => Some("it asks for a tunnel inside a tunnel"),
            () if is_operators => None,
            () if needs_the_host(monitor, &link.route.to) => Some("it asks a holder of your credentials for a tunnel"),
            () => (is_unrestricted && origin.is_none()).then_some("its tunnel leads beyond the grants"),
        };
        if let Some(why) = obstacle {
            return self.go_raw(why).map(|()| true);
        }
        // Any server can answer CONNECT, and then take what follows for its own. So only the operator's proxy is
        // trusted with bytes that are not checked.
        let may_be_raw = is_operators && gate.verdict(&endpoint, None).is_ok();
        let to = match origin.filter(|origin| !may_be_raw || needs_the_host(monitor, origin)) {
            Some(origin) => origin,
            None if may_be_raw || is_unrestricted => endpoint.clone(),
            None => {
                let wanted = endpoint.by(if endpoint.port == 80 { Protocol::Http } else { Protocol::Https });
                return Err(refuse_origin(monitor, &wanted, format!("connect to {wanted} through {}", link.route.to)));
            }
        };
        if !is_operators {
            self.admit_own_proxy(&link.route.to)?;
        }
        let address = if is_unrestricted { None } else { check_for_proxy(monitor, &link.resolver, &to).await? };
        match to.protocol {
            Protocol::Tcp if may_be_raw => gate.admit_connection(&to, address)?,
            Protocol::Tcp => gate.admit_connection(&self.endpoint(), None)?,
            _ => record_connection(monitor, &to, address)?,
        }

        let mut route = link.route_on_to(to.by(Protocol::Http));
        route.is_unrestricted |= may_be_raw;
        let is_open = http1::open_tunnel(&mut self.link, request).await?;
        (self.link.route, self.link.is_in_tunnel, self.address, self.aliases) = (route, true, address, Vec::new());
        if to.protocol == Protocol::Tcp {
            self.state.set_raw();
        }
        Ok(is_open)
    }

    fn admit_own_proxy(&self, proxy: &Destination) -> Result<(), Failure> {
        let monitor = self.link.caller();
        if !self.link.route.is_unrestricted && !is_granted(&monitor, proxy) {
            return Err(refuse_origin(&monitor, proxy, format!("use {proxy} as a proxy")));
        }
        let event = || Event::access("http", proxy, true, &[grant(proxy).marked(true, false)]);
        let is_recorded = monitor.audit(|| Event { method: Some(Method::CONNECT.to_string()), ..event() });
        is_recorded.then_some(()).ok_or(Failure::REFUSED)
    }
}
