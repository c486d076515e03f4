//! Watches one instance: its phase, its audit records, and the denials that the operator has yet to see.

use std::collections::{HashSet, VecDeque};
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::SystemTime;
use std::{env, mem};

use anyhow::Result;

use super::audit::{Entry, Event, Record};
use super::{Access, limits};
use crate::digest::Digest;
use crate::policy::{self, Grant, Grants, Kind, Phase, Refusal, Rule};
use crate::sandbox::wit::{Diagnostic, Severity};
use crate::{log, text};

const MAX_DENIALS: usize = 32;
const MAX_WAITING_HINTS: usize = 3;
const MAX_QUOTED_BYTES: usize = 1000;

/// A refused access, in words that complete "tried to {attempt}, but {reason}".
pub(super) struct Denial {
    pub subject: String,
    pub attempt: String,
    pub reason: String,
    /// Empty if no grant would allow it.
    pub needs: Vec<Grant>,
}

impl Denial {
    pub fn new(subject: impl ToString, attempt: impl ToString, reason: impl ToString) -> Denial {
        Denial { subject: subject.to_string(), attempt: attempt.to_string(), reason: reason.to_string(), needs: vec![] }
    }

    pub fn refused(subject: impl ToString, attempt: impl ToString, refusal: Refusal) -> Denial {
        let reason = match refusal {
            Refusal::NotGranted => "it has no grant for that",
            Refusal::UntilApply => "its grant is --apply-only and nothing is being applied yet",
        };
        Denial::new(subject, attempt, reason)
    }

    pub fn needing(mut self, grant: impl Into<Grant>) -> Denial {
        self.needs.push(grant.into());
        self
    }
}

#[derive(Clone)]
pub struct Monitor(Arc<Watched>);

struct Watched {
    access: Arc<Access>,
    component: String,
    digest: Digest,
    applying: AtomicBool,
    hidden_files: AtomicU64,
    reports: Mutex<Reports>,
}

#[derive(Default)]
struct Reports {
    /// The summary of everything shown or waiting as a denial, so that nothing is shown twice.
    seen: HashSet<String>,
    denials: Vec<Diagnostic>,
    /// The latest things that may explain a failure, and are noise without one.
    hints: VecDeque<Diagnostic>,
    told_of_unlisted: bool,
}

impl Monitor {
    pub(super) fn start(access: &Arc<Access>, component: &str, digest: Digest) -> Result<Monitor> {
        let (applying, hidden_files, reports) = Default::default();
        let monitor = Monitor(Arc::new(Watched {
            access: access.clone(),
            component: component.into(),
            digest,
            applying,
            hidden_files,
            reports,
        }));
        monitor.write_audit(|| Event {
            event: "grants".into(),
            grants: Some(access.grants.iter().map(Entry::from).collect()),
            needs: monitor.unlisted().chain([Rule::Component(digest).into()]).map(|it| Entry::from(&it)).collect(),
            ..Event::default()
        })?;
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

    /// The host cannot see a guest look for a variable. It can see an error that names one which is set and hidden.
    pub fn notice_error(&self, message: &str) {
        let words = message.split(|c: char| !c.is_ascii_alphanumeric() && c != '_');
        let is_shown = |name: &str| self.access().variables.iter().any(|(shown, _)| shown == name);
        let names = words.filter(|word| word.len() > 2 && !word.contains(char::is_lowercase)).take(1000);
        for name in names.filter(|name| env::var_os(name).is_some() && !is_shown(name)) {
            if let Ok(grant) = Grant::parse(Kind::Env, name) {
                let attempt = format!("read the variable {name}, which its error mentions");
                self.hint(Denial::refused(format!("the variable {name}"), attempt, Refusal::NotGranted).needing(grant));
            }
        }
    }

    pub(super) fn access(&self) -> &Access {
        &self.0.access
    }

    pub(super) fn grants(&self) -> &Grants {
        &self.0.access.grants
    }

    pub(super) fn phase(&self) -> Phase {
        if self.0.applying.load(Ordering::Relaxed) { Phase::Apply } else { Phase::Plan }
    }

    pub(super) fn count_hidden_file(&self) {
        self.0.hidden_files.fetch_add(1, Ordering::Relaxed);
    }

    pub(super) fn deny(&self, denial: Denial) {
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
    pub(super) fn hint(&self, denial: Denial) {
        self.keep_hint(self.describe(denial, false));
    }

    /// Keeps the cause of a network error, which WASI's error codes cannot carry, in case a call fails.
    pub(super) fn hint_cause(&self, summary: String, cause: String) {
        self.keep_hint(self.warning(&summary, self.quote(&cause)));
    }

    /// Records an access. False means that it could not be recorded, and so must not happen.
    pub(super) fn audit(&self, event: impl FnOnce() -> Event) -> bool {
        let written = self.write_audit(event);
        if let Err(why) = &written {
            self.deny(Denial::new("the network", "use the network", format!("tfwasm {why:#}")));
        }
        written.is_ok()
    }

    /// Whether the guest may open another file or connection.
    pub(super) fn admit_descriptor(&self) -> bool {
        let Some(limit) = limits::descriptors_exhausted() else { return true };
        let reason =
            format!("{limit} are open already, which is the limit. The provider must close those it is done with");
        self.deny(Denial::new("more files and connections", "open another file or connection", reason));
        false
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

    fn write_audit(&self, event: impl FnOnce() -> Event) -> Result<()> {
        let Some(log) = &self.access().audit else { return Ok(()) };
        let record = Record {
            time: humantime::format_rfc3339_millis(SystemTime::now()).to_string(),
            pid: std::process::id(),
            provider: self.access().address.clone(),
            component: self.0.component.clone(),
            digest: self.0.digest,
            phase: if self.phase() == Phase::Apply { "apply" } else { "plan" }.into(),
            event: event(),
        };
        log.append(self.access().redact(serde_json::to_string(&record)?))
    }

    /// The subject is in the summary because the CLIs fold warnings with the same summary into one.
    fn describe(&self, Denial { subject, attempt, reason, mut needs }: Denial, certain: bool) -> Diagnostic {
        let address = &self.access().address;
        let (component, attempt, reason) = (self.quote(&self.0.component), self.quote(&attempt), self.quote(&reason));
        let tried = if certain { "tried" } else { "may have failed because it tried" };
        let mut detail = format!("Component {component} of {address} {tried} to {attempt}, but {reason}.");
        let withheld = self.grants().withheld();
        if !self.grants().unlisted().is_empty() && (!needs.is_empty() || !certain) {
            detail += &format!(
                "\n\nThe policy does not list this package's components for {address}, so none of that address's \
                 grants apply to it. Any package can claim an address: go on only if you know where this one came from."
            );
            needs.retain(|grant| !withheld.covers(grant));
            needs.splice(..0, self.unlisted());
        }
        if !needs.is_empty() {
            // The CLIs do not wrap a line that starts with a space.
            let command = policy::command(address, &needs).replace('\n', "\n  ");
            detail += &format!("\n\nTo allow it, run:\n\n  {}", self.access().redact(command));
        }
        self.warning(&format!("The sandbox denied {address} access to {subject}"), detail)
    }

    fn warning(&self, summary: &str, detail: String) -> Diagnostic {
        Diagnostic { severity: Severity::Warning, summary: self.quote(summary), detail, attribute: Vec::new() }
    }

    fn quote(&self, raw: &str) -> String {
        text::line(&text::clip(&self.access().redact(raw.into()), MAX_QUOTED_BYTES)).into_owned()
    }

    fn unlisted(&self) -> impl Iterator<Item = Grant> {
        self.grants().unlisted().iter().map(|digest| Rule::Component(*digest).into())
    }

    fn reports(&self) -> MutexGuard<'_, Reports> {
        self.0.reports.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
