//! The grants of one provider. Each capability adds the questions that its broker asks of them.

use std::collections::BTreeSet;
use std::fmt;

use tfwasm_contract::Digest;

use crate::{Grant, Rule, Trait};

/// An instance is planning until its first ApplyResourceChange or InvokeAction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Phase {
    Plan,
    Apply,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Refusal {
    NotGranted,
    UntilApply,
}

#[derive(Clone, Debug, Default)]
pub struct Grants {
    pub(super) held: Vec<Grant>,
    pub(super) withheld: Vec<Grant>,
    pub(super) unlisted: Vec<Digest>,
    /// What a project's approval holds for this provider, whether or not it applies to these components.
    pub(super) approved: Vec<Grant>,
    pub(super) is_for_other_code: bool,
    pub(super) is_watched: bool,
    pub(super) is_on_trial: bool,
    pub(super) secret_names: BTreeSet<String>,
}

impl Grants {
    pub fn iter(&self) -> impl Iterator<Item = &Grant> {
        self.held.iter()
    }

    pub fn is_empty(&self) -> bool {
        self.held.is_empty()
    }

    /// The package's components that the policy does not list for its address.
    pub fn unlisted(&self) -> &[Digest] {
        &self.unlisted
    }

    /// Whether the project's file is the place for this provider's grants.
    pub fn are_a_projects(&self) -> bool {
        !self.approved.is_empty() || self.is_on_trial
    }

    /// For a component that `adopt` tries, under what the project's file holds so far.
    pub fn on_trial(self) -> Grants {
        Grants { is_on_trial: true, ..self }
    }

    /// Whether the project's approval names other components than these.
    pub fn are_for_other_code(&self) -> bool {
        self.is_for_other_code
    }

    /// These grants, and for a plan that `adopt` watches, what only reads. The brokers note each use of that.
    pub fn watched(self) -> Grants {
        Grants { is_watched: true, ..self }
    }

    pub fn is_watched(&self) -> bool {
        self.is_watched
    }

    /// The variables that hold a secret for this provider or any other.
    pub fn secret_names(&self) -> impl Iterator<Item = &String> {
        self.secret_names.iter().chain(self.secrets().map(|secret| &secret.name))
    }

    /// What the address is granted but this package is not, because of its unlisted components.
    pub fn withheld(&self) -> Grants {
        self.withheld.iter().cloned().collect()
    }

    /// These grants without those for files and the network.
    pub fn variables_only(&self) -> Grants {
        self.iter().filter(|grant| grant.rule.kind().is(Trait::Inert)).cloned().collect()
    }

    /// Whether `wanted` would add nothing to these grants.
    pub fn covers(&self, wanted: &Grant) -> bool {
        let strong_enough = |held: &&Grant| {
            (!held.apply_only || wanted.apply_only || matches!(wanted.rule, Rule::Read(_)))
                && (held.force || !wanted.force)
        };
        self.iter().filter(strong_enough).any(|held| {
            held.rule.covers(&wanted.rule) || held.rule.implied().is_some_and(|implied| implied.covers(&wanted.rule))
        })
    }

    /// A grant with no `--apply-only` that lets a plan do some of what `rule` with that mark would not.
    pub fn overriding_mark_of(&self, rule: &Rule) -> Option<&Grant> {
        let overlaps = |held: &Rule| match (held, rule) {
            // A rule that names the host decides alone.
            (Rule::Http(held), Rule::Http(marked)) | (Rule::Tcp(held), Rule::Tcp(marked)) => {
                held.overlaps(marked) && (marked.is_wildcard() || !held.is_wildcard())
            }
            _ => held.covers(rule) || rule.covers(held),
        };
        self.iter().find(|held| !held.apply_only && overlaps(&held.rule))
    }
}

impl Extend<Grant> for Grants {
    fn extend<I: IntoIterator<Item = Grant>>(&mut self, grants: I) {
        self.held.extend(grants);
    }
}

impl Grant {
    pub fn check_phase(&self, phase: Phase) -> Result<(), Refusal> {
        if self.apply_only && phase == Phase::Plan { Err(Refusal::UntilApply) } else { Ok(()) }
    }
}

impl FromIterator<Grant> for Grants {
    fn from_iter<I: IntoIterator<Item = Grant>>(grants: I) -> Grants {
        Grants { held: grants.into_iter().collect(), ..Grants::default() }
    }
}

/// One grant on each line.
impl fmt::Display for Grants {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.iter().map(Grant::to_string).collect::<Vec<_>>().join("\n"))
    }
}
