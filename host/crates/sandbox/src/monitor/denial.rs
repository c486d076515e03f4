//! A refusal, and the words in which the operator is told of it.

use std::env;

use tfwasm_contract::text;
use tfwasm_contract::wit::Diagnostic;
use tfwasm_machine::locations::path_in;
use tfwasm_machine::real_path;
use tfwasm_policy::{Facts, Grant, Objection, PROJECT_FILE, Refusal};

use super::{Claim, Monitor};

const MAX_QUOTED_BYTES: usize = 1000;

/// A refused access, in words that complete "tried to {attempt}, but {reason}".
#[derive(Clone)]
pub struct Denial {
    pub subject: String,
    pub attempt: String,
    pub reason: String,
    /// Empty if no grant would allow it.
    pub needs: Vec<Grant>,
    /// The rule by which the provider would be told the same, and the operator would not mind.
    pub waiver: Option<Grant>,
}

impl Denial {
    pub fn new(subject: impl ToString, attempt: impl ToString, reason: impl ToString) -> Denial {
        Denial {
            subject: subject.to_string(),
            attempt: attempt.to_string(),
            reason: reason.to_string(),
            needs: vec![],
            waiver: None,
        }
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

    /// Suggests `grant`, as far as what speaks against it allows.
    pub fn needing_despite(self, grant: Grant, objection: Option<Objection>) -> Denial {
        match objection {
            None => self.needing(grant),
            Some(Objection::Forbidden(why)) => {
                Denial { reason: format!("that cannot be granted, because {why}"), ..self }
            }
            Some(Objection::NeedsForce(why)) => {
                let reason = format!("that needs a grant with --force, because {why}");
                Denial { reason, ..self }.needing(Grant { force: true, ..grant })
            }
        }
    }
}

impl Monitor {
    /// The subject is in the summary because the CLIs fold warnings with the same summary into one.
    pub(super) fn describe(
        &self,
        Denial { subject, attempt, reason, needs, waiver }: Denial,
        certain: bool,
    ) -> Diagnostic {
        let address = self.permit().address();
        let (component, attempt, reason) =
            (self.quote(&self.0.runnable.source().name), self.quote(&attempt), self.quote(&reason));
        let tried = if certain { "tried" } else { "may have failed because it tried" };
        let mut detail = format!("Component {component} of {address} {tried} to {attempt}, but {reason}.");
        let (has_needs, occasion) = (!needs.is_empty(), "to have it told that nothing is there");
        detail += &self.offer("To allow it, run", needs, !certain || waiver.is_some());
        detail += &self.offer_to_waive(has_needs, occasion, waiver.as_slice());
        self.warning(&format!("The sandbox denied {address} access to {subject}"), detail)
    }

    /// The command for `needs`, with all that must come first. Any of the address's rules `may_help` beyond those.
    fn offer(&self, opening: &str, mut needs: Vec<Grant>, may_help: bool) -> String {
        if self.grants().are_for_other_code() {
            return "\n\nThis project's grants were approved for another component. Run `tfwasm sync`.".into();
        }
        let (mut advice, address, withheld) = (String::new(), self.permit().address(), self.grants().withheld());
        if !self.grants().unlisted().is_empty() && (!needs.is_empty() || may_help) {
            advice += &format!(
                "\n\nThe policy does not list this package's components for {address}, so none of that address's \
                 grants apply to it. Any package can claim an address: go on only if you know where this one came from."
            );
            needs.retain(|grant| !withheld.covers(grant));
            needs.splice(..0, self.unlisted());
        }
        if needs.is_empty() {
            return advice;
        }
        if !self.grants().are_a_projects() && self.permit().machine.working_dir().join(PROJECT_FILE).exists() {
            advice += &format!("\n\nIf the {PROJECT_FILE} here asks for this, `tfwasm sync` shows it for approval.");
        }
        advice + &format!("\n\n{opening}:\n\n{}", self.command(&needs))
    }

    /// Why the component is not believed.
    pub fn describe_doubt(&self, claim: Claim, denials: &[Denial]) -> Diagnostic {
        let (summary, claimed, outcome, way_out) = match claim {
            Claim::Gone => (
                "The object may still exist",
                "reported that this object no longer exists",
                "the object is kept in the state",
                "\n\nIf it is really gone, `state rm` forgets it.",
            ),
            Claim::Answer => ("The result may be wrong", "gave a result", "that is not used", ""),
            Claim::Schema | Claim::SchemaAlone => {
                ("The schema may be wrong", "gave its schema", "that is not used", "")
            }
        };
        let attempts: Vec<_> = denials.iter().map(|denial| self.quote(&denial.attempt)).collect();
        let mut detail = format!(
            "Component {} {claimed}, but the sandbox had not let it {}. So {outcome}.",
            self.quote(&self.0.runnable.source().name),
            attempts.join(", or ")
        );
        for denial in denials.iter().filter(|denial| denial.needs.is_empty() && denial.waiver.is_none()) {
            detail += &format!("\n\nAs for {}: {}.", self.quote(&denial.subject), self.quote(&denial.reason));
        }
        let has_needs = denials.iter().any(|denial| !denial.needs.is_empty());
        let waivers: Vec<_> =
            denials.iter().map(|denial| denial.waiver.clone()).collect::<Option<_>>().unwrap_or_default();
        // What cannot be granted must be waived in the same command, or that would not be enough.
        let remedy = |denial: &Denial| match denial.needs.is_empty() && has_needs {
            true => Vec::from_iter(denial.waiver.clone()),
            false => denial.needs.clone(),
        };
        let needs = denials.iter().flat_map(remedy).collect();
        detail += &self.offer("To allow that, run this and try again", needs, !waivers.is_empty());
        detail += &self.offer_to_waive(has_needs, "if the provider can do without", &waivers);
        Diagnostic::error(summary, detail + way_out)
    }

    /// No rule holds for a package that is not listed, so it is offered none.
    pub fn offer_to_waive(&self, follows_a_grant: bool, occasion: &str, waivers: &[Grant]) -> String {
        match waivers.is_empty() || !self.grants().unlisted().is_empty() || self.grants().are_for_other_code() {
            true => String::new(),
            false => {
                let start = if follows_a_grant { "Or," } else { "Run this" };
                format!("\n\n{start} {occasion}:\n\n{}", self.command(waivers))
            }
        }
    }

    /// Indented, because the CLIs do not wrap a line that starts with a space.
    pub(super) fn command(&self, grants: &[Grant]) -> String {
        let (machine, address) = (&self.permit().machine, self.permit().address());
        // The list of components is this machine's, and no project's.
        let is_apart = |grant: &Grant| self.grants().are_a_projects() && !grant.rule.is_access();
        let (listing, grants): (Vec<_>, Vec<_>) = grants.iter().cloned().partition(is_apart);
        // With -chdir, the shell that the line is pasted into is in another folder.
        let shell = path_in("PWD").or_else(|| env::current_dir().ok()).map(|folder| real_path(&folder));
        let folder = Some(machine.working_dir()).filter(|folder| Some(*folder) != shell.as_deref());
        let place = match (self.grants().are_a_projects(), folder.map(|it| text::shell_word(&it.to_string_lossy()))) {
            (true, None) => " --project".into(),
            (true, Some(folder)) => format!(" --project {folder}"),
            (false, Some(folder)) if grants.iter().any(|grant| grant.is_relative(machine)) => format!(" --in {folder}"),
            (false, _) => String::new(),
        };
        let [listing, command] = [listing, grants].map(|grants| tfwasm_policy::command(address, &grants));
        let placed = command.lines().map(|line| format!("  {line}{place}"));
        let lines: Vec<_> = listing.lines().map(|line| format!("  {line}")).chain(placed).collect();
        self.permit().redact(lines.join("\n"))
    }

    pub(super) fn warning(&self, summary: &str, detail: String) -> Diagnostic {
        Diagnostic::warning(self.quote(summary), detail)
    }

    pub fn quote(&self, raw: &str) -> String {
        text::line(&text::clip(&self.permit().redact(raw.into()), MAX_QUOTED_BYTES)).into_owned()
    }
}
