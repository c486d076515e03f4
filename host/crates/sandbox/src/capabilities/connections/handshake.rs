//! A guest's part in a handshake that the host does: it asks for one, and may then be asked who it is, and whom it accepts.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, OnceLock, mpsc as blocking};

use rustls::SignatureScheme;
use rustls::client::ResolvesClientCert;
use rustls::pki_types::PrivatePkcs8KeyDer;
use rustls::sign::CertifiedKey;
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use super::calls::{IdentityRequest, TlsState, TlsStep};
use super::connection::Connection;
use crate::capabilities::network::{Failure, Wishes, identity_of};
use crate::lock;

/// A chain and its key.
type Identity = (Vec<Vec<u8>>, Vec<u8>);

pub(super) struct Handshake {
    pub wishes: Wishes,
    pub guest: Arc<GuestSide>,
    /// A server may ask for the guest's identity only later.
    pub may_renegotiate: bool,
    pub turn: OwnedSemaphorePermit,
}

/// What a guest asks for.
pub(super) struct Asked {
    pub wishes: Wishes,
    pub has_identity: bool,
    pub may_renegotiate: bool,
    /// Why the host cannot do it.
    pub shortfall: Option<String>,
}

#[derive(Debug)]
pub(super) struct GuestSide {
    steps: UnboundedSender<Step>,
    /// Why the host cannot do what the guest asks.
    pub shortfall: OnceLock<String>,
    has_presented: AtomicBool,
}

/// A handshake that waits for the guest's answer.
pub(super) struct Pending {
    steps: UnboundedReceiver<Step>,
    answer: blocking::Sender<Option<Identity>>,
}

enum Step {
    Asks(TlsStep, blocking::Sender<Option<Identity>>),
    Ended(Result<Option<TlsState>, Failure>),
}

impl GuestSide {
    /// `None` leaves the TLS to the guest.
    pub fn end(&self, outcome: Result<Option<TlsState>, Failure>) {
        let _ = self.steps.send(Step::Ended(outcome));
    }

    /// Natively its identity would go only to a server that it has accepted. Without one, it can judge afterwards.
    pub fn lets_go_on(&self, state: impl FnOnce() -> TlsState) -> bool {
        !self.has_presented.load(Relaxed) || self.ask(TlsStep::ServerShown(state())).is_some()
    }

    /// It blocks, so each handshake has a thread.
    fn ask(&self, step: TlsStep) -> Option<Option<Identity>> {
        let (answer, answered) = blocking::channel();
        self.steps.send(Step::Asks(step, answer)).ok()?;
        answered.recv().ok()
    }
}

impl ResolvesClientCert for GuestSide {
    fn resolve(&self, authorities: &[&[u8]], schemes: &[SignatureScheme]) -> Option<Arc<CertifiedKey>> {
        let authorities = authorities.iter().map(|name| name.to_vec()).collect();
        let signature_schemes = schemes.iter().map(|scheme| (*scheme).into()).collect();
        let answer = self.ask(TlsStep::IdentityWanted(IdentityRequest { authorities, signature_schemes }))?;
        let (chain, key) = answer.filter(|(chain, _)| !chain.is_empty())?;
        self.has_presented.store(true, Relaxed);
        let identity = identity_of(chain.into_iter().map(Into::into).collect(), PrivatePkcs8KeyDer::from(key).into());
        identity.map_err(|why| self.shortfall.set(format!("tfwasm cannot use the provider's client key ({why})"))).ok()
    }

    fn has_certs(&self) -> bool {
        true
    }
}

impl Connection {
    pub async fn start_tls(&self, asked: Asked, turns: Arc<Semaphore>) -> Result<TlsStep, Failure> {
        let Asked { mut wishes, has_identity, may_renegotiate, shortfall } = asked;
        let turn = self
            .closed
            .run_until_cancelled(turns.acquire_owned())
            .await
            .and_then(Result::ok)
            .ok_or(Failure::CutShort)?;
        let (steps, next_steps) = unbounded_channel();
        let shortfall = shortfall.map_or_else(OnceLock::new, OnceLock::from);
        let guest = Arc::new(GuestSide { steps, shortfall, has_presented: false.into() });
        wishes.identity = has_identity.then(|| guest.clone() as _);
        // If it is not taken, the steps end here.
        drop(self.handshakes.try_send(Handshake {
            wishes,
            guest,
            may_renegotiate: may_renegotiate && has_identity,
            turn,
        }));
        self.next_step(next_steps).await
    }

    pub async fn answer(&self, identity: Option<Identity>) -> Result<TlsStep, Failure> {
        let pending = lock(&self.pending).take();
        let Pending { steps, answer } = pending.ok_or(Failure::Other("the handshake has asked for nothing".into()))?;
        let _ = answer.send(identity);
        self.next_step(steps).await
    }

    async fn next_step(&self, mut steps: UnboundedReceiver<Step>) -> Result<TlsStep, Failure> {
        match self.closed.run_until_cancelled(steps.recv()).await.flatten() {
            Some(Step::Asks(step, answer)) => {
                *lock(&self.pending) = Some(Pending { steps, answer });
                Ok(step)
            }
            Some(Step::Ended(outcome)) => Ok(outcome?.map_or(TlsStep::Declined, TlsStep::Done)),
            None if self.state.is_raw() => Ok(TlsStep::Declined),
            None => Err(self.state.failure.get().cloned().unwrap_or(Failure::CutShort)),
        }
    }
}
