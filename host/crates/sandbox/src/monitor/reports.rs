//! Holds denials until a reply can carry them, and shows each once.

use std::collections::{HashSet, VecDeque};
use std::mem;
use std::sync::MutexGuard;

use tfwasm_contract::wit::{Diagnostic, Severity};
use tfwasm_policy::Refusal;

use super::{CallId, Denial, EVERY_CALL, Effects, Monitor, SOME_CALL, lock};
use crate::log;

const MAX_DENIALS: usize = 32;
const MAX_WAITING_HINTS: usize = 3;

#[derive(Default)]
pub(super) struct Reports {
    /// The summary of everything shown or waiting as a denial, so that nothing is shown twice.
    seen: HashSet<String>,
    pub denials: Vec<(CallId, Diagnostic)>,
    /// Notes that could not be printed, and what an earlier process left unsent.
    pub asides: Vec<Diagnostic>,
    /// The latest things that may explain a failure, and are noise without one.
    hints: VecDeque<Diagnostic>,
    told_of_unlisted: bool,
}

impl Monitor {
    /// The denials that the reply to `call` carries: its own, and those that no running call will. Its own are
    /// errors if it failed, and hints stand in for them if it was refused nothing.
    pub fn take_denials(&self, call: CallId, effects: &Effects, call_failed: bool) -> Vec<Diagnostic> {
        let mut reports = self.reports();
        let (mut diagnostics, mut left_over) = (Vec::new(), mem::take(&mut reports.asides));
        let taken = reports.denials.extract_if(.., |(owner, _)| *owner == call || !self.is_running(*owner));
        for (owner, diagnostic) in taken {
            if [call, EVERY_CALL, SOME_CALL].contains(&owner) { &mut diagnostics } else { &mut left_over }
                .push(diagnostic);
        }
        if !call_failed {
            return [left_over, diagnostics].concat();
        }
        let mut hints = mem::take(&mut reports.hints);
        if diagnostics.is_empty() && effects.denials.is_empty() && !effects.is_stopped {
            hints.retain(|hint| reports.seen.insert(hint.summary.clone()));
            if !reports.told_of_unlisted && hints.is_empty() && !self.grants().withheld().is_empty() {
                hints.push_back(self.describe(Denial::refused("its grants", "run", Refusal::NotGranted), false));
            }
            reports.told_of_unlisted = true;
            return [left_over, hints.into()].concat();
        }
        reports.told_of_unlisted = true;
        diagnostics.iter_mut().for_each(|denial| denial.severity = Severity::Error);
        [left_over, diagnostics].concat()
    }

    pub fn deny(&self, denial: Denial) {
        self.deny_to(self.acting_for(), denial);
    }

    /// Denies what an object may rest on. A delete that carries on may have deleted nothing, and a refresh may take any
    /// error for "gone".
    pub fn deny_and_doubt(&self, denial: Denial) {
        self.refused().other = true;
        self.mislead(&denial);
        self.deny(denial);
    }

    /// Tells the operator of something once, whether or not the call fails.
    pub fn warn(&self, summary: &str, detail: String) {
        // A guest can vary some summaries.
        if self.reports().seen.len() < 2 * MAX_DENIALS {
            self.keep(self.acting_for(), self.warning(summary, detail));
        }
    }

    pub fn deny_to(&self, call: CallId, denial: Denial) {
        self.note_denied(call, &denial);
        let has_room = self.reports().seen.len() < MAX_DENIALS;
        let diagnostic = match has_room {
            true => self.describe(denial, true),
            false => {
                let reason = "only the first are shown here. Set TFWASM_AUDIT to a file to record them all";
                self.describe(Denial::new("more things", "reach many more things that it may not", reason), true)
            }
        };
        self.keep(call, diagnostic);
    }

    fn keep(&self, call: CallId, diagnostic: Diagnostic) {
        let mut reports = self.reports();
        if reports.seen.insert(diagnostic.summary.clone()) {
            log::host(log::Level::Warn, format_args!("{}: {}", diagnostic.summary, diagnostic.detail));
            reports.denials.push((call, diagnostic));
        }
    }

    /// Keeps a denial that is shown only if a call fails for no clearer reason.
    pub fn hint(&self, denial: Denial) {
        self.keep_hint(self.describe(denial, false));
    }

    /// Keeps what may be the cause of an error, in case a call fails.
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

    pub(super) fn reports(&self) -> MutexGuard<'_, Reports> {
        lock(&self.0.reports)
    }
}
