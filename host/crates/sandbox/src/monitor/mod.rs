//! Watches one instance: its calls, its phase, its audit records, and the denials that the operator has yet to see.

mod audit;
mod calls;
mod denial;
mod descriptors;
mod lookups;
mod reports;

use std::sync::atomic::{AtomicBool, AtomicU32, Ordering};
use std::sync::{Arc, Mutex, MutexGuard};

use anyhow::Result;
use tfwasm_contract::Digest;
use tfwasm_policy::{Grant, Grants, Phase, Rule};

use self::calls::Calls;
pub(crate) use self::calls::{Call, CallId, EVERY_CALL, Effects, SOME_CALL};
pub use self::calls::{Claim, Role};
pub(crate) use self::denial::Denial;
use self::lookups::Lookups;
pub use self::lookups::VariablesRead;
use self::reports::Reports;
use crate::{Permit, Refused, lock};

/// It speaks for the call that it is pinned to, or else for the one that the running guest code works for.
#[derive(Clone)]
pub(crate) struct Monitor(Arc<Watched>, Option<CallId>);

struct Watched {
    permit: Arc<Permit>,
    component: String,
    digest: Digest,
    applying: AtomicBool,
    refused: Mutex<Refused>,
    /// The call that the running guest code works for.
    acting_for: AtomicU32,
    calls: Mutex<Calls>,
    lookups: Mutex<Lookups>,
    reports: Mutex<Reports>,
}

impl Monitor {
    pub fn start(permit: &Arc<Permit>, component: &str, digest: Digest) -> Result<Monitor> {
        let (applying, refused, acting_for, calls, lookups, reports) = Default::default();
        let watched = Arc::new(Watched {
            permit: permit.clone(),
            component: component.into(),
            digest,
            applying,
            refused,
            acting_for,
            calls,
            lookups,
            reports,
        });
        let monitor = Monitor(watched, None);
        monitor.audit_start()?;
        Ok(monitor)
    }

    pub fn permit(&self) -> &Permit {
        &self.0.permit
    }

    pub fn grants(&self) -> &Grants {
        &self.0.permit.grants
    }

    pub fn phase(&self) -> Phase {
        if self.0.applying.load(Ordering::Relaxed) { Phase::Apply } else { Phase::Plan }
    }

    pub fn refused(&self) -> MutexGuard<'_, Refused> {
        lock(&self.0.refused)
    }

    fn unlisted(&self) -> impl Iterator<Item = Grant> {
        self.grants().unlisted().iter().map(|digest| Rule::Component(*digest).into())
    }
}
