//! Watches one instance: its calls, its phase, its audit records, and the denials that the operator has yet to see.

mod audit;
mod calls;
mod denial;
mod descriptors;
mod effects;
mod lookups;
mod notes;
mod reports;

use std::sync::atomic::{AtomicBool, AtomicU32, Ordering};
use std::sync::{Arc, Mutex, MutexGuard};

use anyhow::Result;
use tfwasm_policy::{Grant, Grants, Phase, Rule};

use self::calls::Calls;
pub use self::calls::Role;
pub(crate) use self::calls::{Call, CallId, EVERY_CALL, SOME_CALL};
pub(crate) use self::denial::Denial;
pub use self::effects::Claim;
pub(crate) use self::effects::Effects;
use self::lookups::Lookups;
pub use self::lookups::VariablesRead;
use self::reports::Reports;
use crate::{Permit, Refused, Runnable, lock};

/// It speaks for the call that it is pinned to, or else for the one that the running guest code works for.
#[derive(Clone)]
pub(crate) struct Monitor(Arc<Watched>, Option<CallId>);

struct Watched {
    permit: Arc<Permit>,
    runnable: Runnable,
    applying: AtomicBool,
    is_ending: AtomicBool,
    refused: Mutex<Refused>,
    /// The call that the running guest code works for.
    acting_for: AtomicU32,
    calls: Mutex<Calls>,
    lookups: Mutex<Lookups>,
    reports: Mutex<Reports>,
}

impl Monitor {
    pub fn start(permit: &Arc<Permit>, runnable: &Runnable) -> Result<Monitor> {
        let (applying, is_ending, refused, acting_for, calls, lookups, reports) = Default::default();
        let watched = Arc::new(Watched {
            permit: permit.clone(),
            runnable: runnable.clone(),
            applying,
            is_ending,
            refused,
            acting_for,
            calls,
            lookups,
            reports,
        });
        let monitor = Monitor(watched, None);
        monitor.audit_start()?;
        monitor.add_to_next_reply(permit.asides.iter().flat_map(|asides| asides.take_unsent()));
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

    pub fn runnable(&self) -> &Runnable {
        &self.0.runnable
    }

    pub fn note_ending(&self) {
        self.0.is_ending.store(true, Ordering::Relaxed);
    }

    pub fn is_ending(&self) -> bool {
        self.0.is_ending.load(Ordering::Relaxed)
    }

    pub fn refused(&self) -> MutexGuard<'_, Refused> {
        lock(&self.0.refused)
    }

    fn unlisted(&self) -> impl Iterator<Item = Grant> {
        self.grants().unlisted().iter().map(|digest| Rule::Component(*digest).into())
    }
}
