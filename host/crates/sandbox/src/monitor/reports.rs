//! Holds denials until a reply can carry them, and shows each once.

use std::collections::{HashSet, VecDeque};
use std::mem;
use std::sync::{MutexGuard, PoisonError};

use tfwasm_contract::wit::{Diagnostic, Severity};
use tfwasm_policy::Refusal;

use super::{Denial, Monitor};
use crate::log;

const MAX_DENIALS: usize = 32;
const MAX_WAITING_HINTS: usize = 3;

#[derive(Default)]
pub(super) struct Reports {
    /// The summary of everything shown or waiting as a denial, so that nothing is shown twice.
    seen: HashSet<String>,
    denials: Vec<Diagnostic>,
    /// The latest things that may explain a failure, and are noise without one.
    hints: VecDeque<Diagnostic>,
    told_of_unlisted: bool,
}

impl Monitor {
    /// The denials since the last call. They are errors only if the call failed, and then hints follow them.
    pub fn take_denials(&self, call_failed: bool) -> Vec<Diagnostic> {
        let mut reports = self.reports();
        let mut diagnostics = mem::take(&mut reports.denials);
        if !call_failed {
            return diagnostics;
        }
        let mut hints = mem::take(&mut reports.hints);
        if diagnostics.is_empty() {
            hints.retain(|hint| reports.seen.insert(hint.summary.clone()));
            if !reports.told_of_unlisted && hints.is_empty() && !self.grants().withheld().is_empty() {
                hints.push_back(self.describe(Denial::refused("its grants", "run", Refusal::NotGranted), false));
            }
            reports.told_of_unlisted = true;
            return hints.into();
        }
        reports.told_of_unlisted = true;
        diagnostics.iter_mut().for_each(|denial| denial.severity = Severity::Error);
        diagnostics
    }

    pub fn deny(&self, denial: Denial) {
        let mut reports = self.reports();
        let diagnostic = match reports.seen.len() < MAX_DENIALS {
            true => self.describe(denial, true),
            false => {
                let reason = "only the first are shown here. Set TFWASM_AUDIT to a file to record them all";
                self.describe(Denial::new("more things", "reach many more things that it may not", reason), true)
            }
        };
        if reports.seen.insert(diagnostic.summary.clone()) {
            // A function call that succeeds has no place for a warning, so the log gets each denial too.
            log::host(log::Level::Warn, format_args!("{}: {}", diagnostic.summary, diagnostic.detail));
            reports.denials.push(diagnostic);
        }
    }

    /// Keeps a denial that is shown only if a call fails for no clearer reason.
    pub fn hint(&self, denial: Denial) {
        self.keep_hint(self.describe(denial, false));
    }

    /// Keeps the cause of a network error, which WASI's error codes cannot carry, in case a call fails.
    pub fn hint_cause(&self, summary: String, cause: String) {
        self.keep_hint(self.warning(&summary, self.quote(&cause)));
    }

    fn keep_hint(&self, hint: Diagnostic) {
        let mut reports = self.reports();
        if reports.seen.len() >= MAX_DENIALS || reports.seen.contains(&hint.summary) {
            return;
        }
        reports.hints.retain(|kept| kept.summary != hint.summary);
        if reports.hints.len() == MAX_WAITING_HINTS {
            reports.hints.pop_front();
        }
        reports.hints.push_back(hint);
    }

    fn reports(&self) -> MutexGuard<'_, Reports> {
        self.0.reports.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
