//! One instance's audit records.

use std::time::SystemTime;

use anyhow::Result;
use tfwasm_policy::audit::{Entry, Event, Record};
use tfwasm_policy::{Grant, Phase, Rule, Usage};

use super::{Denial, Monitor};

impl Monitor {
    pub(super) fn audit_start(&self) -> Result<()> {
        self.write_audit(|| Event {
            event: "grants".into(),
            grants: Some(self.grants().iter().map(Entry::from).collect()),
            needs: self
                .unlisted()
                .chain([Rule::Component(self.0.runnable.source().digest).into()])
                .map(|it| Entry::from(&it))
                .collect(),
            ..Event::default()
        })
    }

    pub fn is_audited(&self) -> bool {
        self.permit().audit.is_some()
    }

    /// Records an access. False means that it could not be recorded, and so must not happen.
    pub fn audit(&self, event: impl FnOnce() -> Event) -> bool {
        let written = match &self.permit().watch {
            None => self.write_audit(event),
            Some(watch) => {
                let event = event();
                let usage = if event.allowed == Some(true) { Usage::Allowed } else { Usage::Refused };
                // Until a request comes, a connection could be for any protocol.
                if event.event != "connect" || usage == Usage::Refused {
                    watch.note(event.needs.iter().filter_map(|entry| entry.to_grant().ok()), usage);
                }
                self.write_audit(|| event)
            }
        };
        if let Err(why) = &written {
            self.deny(Denial::new("anything outside", "reach outside the sandbox", format!("tfwasm {why:#}")));
        }
        written.is_ok()
    }

    /// Notes a need that the audit log has no record for.
    pub fn note_need(&self, grants: impl IntoIterator<Item = Grant>, usage: Usage) {
        if let Some(watch) = &self.permit().watch {
            watch.note(grants, usage);
        }
    }

    fn write_audit(&self, event: impl FnOnce() -> Event) -> Result<()> {
        let Some(log) = &self.permit().audit else { return Ok(()) };
        let record = Record {
            time: humantime::format_rfc3339_millis(SystemTime::now()).to_string(),
            pid: std::process::id(),
            provider: self.permit().address().clone(),
            component: self.0.runnable.source().name.clone(),
            digest: self.0.runnable.source().digest,
            phase: if self.phase() == Phase::Apply { "apply" } else { "plan" }.into(),
            event: event(),
        };
        log.append(self.permit().redact(serde_json::to_string(&record)?))
    }
}
