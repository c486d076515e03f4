//! Notes tell of a difference from native that shows no sign of having mattered. Each is given once for a folder.

use std::mem;

use tfwasm_contract::wit::Diagnostic;

use super::{Monitor, Watched, lock};

impl Monitor {
    /// Gives a note unless each of its `topics` has had one. Its two texts complete "The provider …", and say what to do.
    pub fn note_once(&self, topics: impl IntoIterator<Item: AsRef<str>>, texts: impl FnOnce() -> (String, String)) {
        let (permit, component) = (self.permit(), self.runnable().source().digest);
        let Some(asides) = permit.asides.as_ref().filter(|asides| asides.is_news(component, topics)) else { return };
        let (deed, advice) = texts();
        let note = self.warning(&format!("{} {deed}", permit.address()), self.quote(&advice) + " This is said once.");
        if !(asides.print)("note", &format!("{}. {}", note.summary, note.detail)) {
            self.add_to_next_reply([note]);
        }
    }

    /// They are of no call, so they stay warnings if that reply is an error.
    pub fn add_to_next_reply(&self, warnings: impl IntoIterator<Item = Diagnostic>) {
        self.reports().asides.extend(warnings);
    }

    /// For when the instance has given its last reply.
    pub fn deliver_unsent(&self) {
        self.0.deliver_unsent();
    }
}

impl Watched {
    fn deliver_unsent(&self) {
        let Some(asides) = &self.permit.asides else { return };
        let mut reports = lock(&self.reports);
        let denials = mem::take(&mut reports.denials).into_iter().map(|(_, denial)| denial);
        asides.deliver(mem::take(&mut reports.asides).into_iter().chain(denials).collect());
    }
}

/// The brokers may have more to say as they end, which is after the instance.
impl Drop for Watched {
    fn drop(&mut self) {
        self.deliver_unsent();
    }
}
