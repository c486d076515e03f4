//! A refusal, and the words in which the operator is told of it.

use tfwasm_contract::text;
use tfwasm_contract::wit::Diagnostic;
use tfwasm_policy::{Grant, Refusal};

use super::Monitor;

const MAX_QUOTED_BYTES: usize = 1000;

/// A refused access, in words that complete "tried to {attempt}, but {reason}".
pub struct Denial {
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

impl Monitor {
    /// The subject is in the summary because the CLIs fold warnings with the same summary into one.
    pub(super) fn describe(&self, Denial { subject, attempt, reason, mut needs }: Denial, certain: bool) -> Diagnostic {
        let address = self.permit().address();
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
            let command = tfwasm_policy::command(address, &needs).replace('\n', "\n  ");
            detail += &format!("\n\nTo allow it, run:\n\n  {}", self.permit().redact(command));
        }
        self.warning(&format!("The sandbox denied {address} access to {subject}"), detail)
    }

    pub(super) fn warning(&self, summary: &str, detail: String) -> Diagnostic {
        Diagnostic::warning(self.quote(summary), detail)
    }

    pub(super) fn quote(&self, raw: &str) -> String {
        text::line(&text::clip(&self.permit().redact(raw.into()), MAX_QUOTED_BYTES)).into_owned()
    }
}
