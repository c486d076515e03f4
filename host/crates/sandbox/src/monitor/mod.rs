//! Watches one instance: its phase, its audit records, and the denials that the operator has yet to see.

mod audit;
mod denial;
mod descriptors;
mod reports;

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, Mutex};

use anyhow::Result;
use tfwasm_contract::Digest;
use tfwasm_policy::{Grant, Grants, Phase, Rule};

pub(crate) use self::denial::Denial;
use self::reports::Reports;
use crate::Permit;

#[derive(Clone)]
pub(crate) struct Monitor(Arc<Watched>);

struct Watched {
    permit: Arc<Permit>,
    component: String,
    digest: Digest,
    applying: AtomicBool,
    hidden_files: AtomicU64,
    reports: Mutex<Reports>,
}

impl Monitor {
    pub fn start(permit: &Arc<Permit>, component: &str, digest: Digest) -> Result<Monitor> {
        let (applying, hidden_files, reports) = Default::default();
        let monitor = Monitor(Arc::new(Watched {
            permit: permit.clone(),
            component: component.into(),
            digest,
            applying,
            hidden_files,
            reports,
        }));
        monitor.audit_start()?;
        Ok(monitor)
    }

    /// Switches on the `--apply-only` grants, for the rest of the instance's life.
    pub fn begin_apply(&self) {
        self.0.applying.store(true, Ordering::Relaxed);
    }

    /// How often the guest has been kept from a file that exists. It may take that for the file being gone.
    pub fn hidden_files(&self) -> u64 {
        self.0.hidden_files.load(Ordering::Relaxed)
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

    pub fn count_hidden_file(&self) {
        self.0.hidden_files.fetch_add(1, Ordering::Relaxed);
    }

    fn unlisted(&self) -> impl Iterator<Item = Grant> {
        self.grants().unlisted().iter().map(|digest| Rule::Component(*digest).into())
    }
}
