//! The host does a connection's TLS, or finds that only the guest can.

use std::sync::Arc;

use tfwasm_policy::{Destination, Host, Protocol, server_name_needs_grant};
use tokio::runtime::Handle;

use super::Stages;
use crate::capabilities::connections::calls::TlsState;
use crate::capabilities::connections::dial::needs_the_host;
use crate::capabilities::connections::handshake::{GuestSide, Handshake};
use crate::capabilities::http::relay::ServerEnd;
use crate::capabilities::http::{Cover, is_granted, refuse_origin};
use crate::capabilities::network::{Agreed, Check, Failure, Mishap, Stream, TLS_1_2, Wishes, grant, secure};
use crate::monitor::Denial;

impl Stages {
    pub(super) async fn shake_hands(&mut self, handshake: Handshake) -> Result<(), Failure> {
        let guest = handshake.guest.clone();
        let outcome = self.secure_or_give_way(handshake).await;
        let failure = outcome.as_ref().err().cloned();
        guest.end(outcome);
        failure.map_or(Ok(()), Err)
    }

    /// `None` leaves the TLS to the guest.
    async fn secure_or_give_way(&mut self, handshake: Handshake) -> Result<Option<TlsState>, Failure> {
        let Handshake { wishes, guest, may_renegotiate, turn: _turn } = handshake;
        let outcome = match guest.shortfall.get() {
            Some(why) => return self.go_raw(why).map(|()| None),
            None if self.peer.is_none() => return self.go_raw("it is TLS").map(|()| None),
            None => self.secure(wishes, guest.clone()).await,
        };
        let (outcome, suspicion) = match (outcome, guest.shortfall.get().cloned()) {
            (_, Some(why)) | (Err(Mishap::Shortfall(why)), _) => return self.dial_again(&why).await.map(|()| None),
            (Err(Mishap::HungUp(failure)), _) => {
                (Err(failure), "hung up on the handshake, as some do that share no cipher with tfwasm")
            }
            (Ok(state), _) if may_renegotiate && state.version == TLS_1_2 => {
                (Ok(state), "may renegotiate, which tfwasm cannot")
            }
            (Ok(state), _) => return Ok(Some(state)),
            (Err(Mishap::Failed(failure)), _) => return Err(failure),
        };
        let (monitor, route) = (self.link.caller(), &self.link.route);
        if route.is_unrestricted && !self.link.is_in_tunnel && !needs_the_host(&monitor, &route.to) {
            return self.dial_again(suspicion).await.map(|()| None);
        }
        let reason =
            format!("that server {suspicion}. If that is the cause, it takes --tcp, where no request is checked");
        monitor.hint(
            Denial::new(self.endpoint(), format!("use TLS with {}", route.to), reason).needing(grant(&self.endpoint())),
        );
        outcome.map(Some)
    }

    async fn dial_again(&mut self, why: &str) -> Result<(), Failure> {
        self.link.route.is_unrestricted &= !self.link.is_in_tunnel;
        self.go_raw(why)?;
        self.link.server = ServerEnd::new(Stream::connect(self.peer.ok_or(Failure::REFUSED)?).await?.0);
        Ok(())
    }

    async fn secure(&mut self, mut wishes: Wishes, guest: Arc<GuestSide>) -> Result<TlsState, Mishap> {
        let (monitor, owner) = (self.link.caller(), self.choose_origin(wishes.server_name.as_ref())?);
        if let first @ [_, ..] = self.link.server.input.waiting() {
            return Err(Failure::NotTls(first.iter().take(5).copied().collect()).into());
        }
        let uses_system_roots = wishes.check == Check::Wanted;
        if self.link.operators_proxy(Protocol::Https).is_some_and(|proxy| proxy.authorization.is_some()) {
            wishes.check = Check::Required;
        } else if needs_the_host(&monitor, &owner) || needs_the_host(&monitor, &self.link.route.to) {
            wishes.check = Check::Wanted;
        }
        // A guest with roots of its own trusts only those, and the operator's.
        let takes_our_word = uses_system_roots || !monitor.grants().authorities(&owner).is_empty();
        let accepts = move |agreed: &Agreed| guest.lets_go_on(|| state_of(agreed, takes_our_word));
        let (stream, closed, runtime) =
            (self.link.server.take_stream(), self.link.guest.closed.clone(), Handle::current());
        let shake =
            move || runtime.block_on(closed.run_until_cancelled(secure(&monitor, stream, &owner, wishes, accepts)));
        let outcome = tokio::task::spawn_blocking(shake).await.ok().flatten().ok_or(Failure::CutShort)?;
        let (stream, agreed) = outcome?;
        self.link.server = ServerEnd::new(stream);
        self.link.route.cover = agreed.seen.verdict.clone().map_or_else(Cover::Unverified, |_| Cover::Safe);
        Ok(state_of(&agreed, takes_our_word))
    }

    /// Settles whose connection it becomes with TLS. Returns the origin whose `--ca` and `--client-cert` hold for it.
    fn choose_origin(&mut self, server_name: Option<&Host>) -> Result<Destination, Failure> {
        let monitor = self.link.caller();
        let host = server_name.filter(|name| self.aliases.contains(name)).unwrap_or(&self.link.route.to.host);
        let to = self.link.route.to.at(host.clone()).by(Protocol::Https);
        self.check_address(&to)?;
        let named = server_name.filter(|name| **name != to.host).map(|name| to.at(name.clone()));
        let shared = named.clone().filter(|_| server_name_needs_grant(self.address));
        let owner = shared.clone().unwrap_or(to.clone());
        let identity = monitor.grants().client_identity(&owner);
        let route = &mut self.link.route;
        route.through.extend(shared.clone());
        (route.to, route.server_name) = (to.clone(), named.clone());
        // With that identity the connection can do more than the guest could by itself.
        route.is_unrestricted &= identity.is_none();

        let is_exempt = self.link.route.is_unrestricted || self.link.operators_proxy(Protocol::Https).is_some();
        if let Some(refused) = [&to].into_iter().chain(&shared).find(|it| !is_exempt && !is_granted(&monitor, it)) {
            let attempt = format!("start TLS with {refused} on a connection to {}", to.by(Protocol::Tcp));
            return Err(refuse_origin(&monitor, refused, attempt));
        }
        if let Some(other) =
            named.filter(|named| identity.is_some() && monitor.grants().client_identity(named) != identity)
        {
            let reason = "your --client-cert is not for that origin. If both are one server, give it for each";
            monitor.deny_and_doubt(Denial::new(
                &other,
                format!("start TLS with {other} on a connection to {to}"),
                reason,
            ));
            return Err(Failure::REFUSED);
        }
        Ok(owner)
    }
}

fn state_of(Agreed { version, cipher_suite, group, protocol, seen }: &Agreed, takes_our_word: bool) -> TlsState {
    let verified = seen.verdict.as_ref().ok().filter(|_| takes_our_word).or(seen.guests_chain.as_ref());
    let [certificates, verified_chain] =
        [Some(&seen.certificates), verified].map(|chain| chain.into_iter().flatten().map(|it| it.to_vec()).collect());
    TlsState {
        version: *version,
        cipher_suite: *cipher_suite,
        group: *group,
        protocol: String::from_utf8_lossy(protocol).into(),
        certificates,
        verified_chain,
        ocsp_response: seen.ocsp_response.clone(),
    }
}
