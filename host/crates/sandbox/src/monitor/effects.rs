//! What the sandbox did to one call, and which of that bears on its reply.

use std::path::{Path, PathBuf};
use std::sync::Weak;

use tfwasm_policy::Rule;

use super::Denial;

pub(super) const MAX_NOTED: usize = 8;

#[derive(Clone, Default)]
pub(crate) struct Effects {
    /// What it was refused, though the operator may have been told of that through another call.
    pub denials: Vec<Denial>,
    /// It looked up a hidden variable, or may be working by another call's lookup of one.
    pub is_stopped: bool,
    /// It has listed the variables.
    pub has_scanned: bool,
    /// The variables that it took for unset, and that only runtimes are expected to look up.
    pub probed: Vec<String>,
    pub(super) is_refresh: bool,
    /// It has tried a request, or been allowed a write.
    pub(super) has_acted: bool,
    /// The refusals that could make it take an object for gone.
    pub(super) misleading: Vec<Denial>,
    /// What the guest was refused as it started.
    pub(super) at_start: Vec<Denial>,
    /// The files of the operator's caches that it has looked for, and not been shown, since it last acted.
    pub(super) missed: Vec<Denial>,
    /// The earlier ones. One that misses a cache and then asks a server has that server's word.
    pub(super) excused: Vec<Denial>,
    /// What it wrote in those caches, which went to scratch: files, or the folders that several share.
    pub(super) cached: Vec<PathBuf>,
    /// The host's paths of the files that it wrote in scratch, under names that a later run could look for.
    pub(super) in_scratch: Vec<PathBuf>,
    /// The programs that it started, each for as long as it runs and is sent no signal.
    pub programs: Vec<Weak<str>>,
}

/// What a reply says that a refusal could have made untrue.
#[derive(Clone, Copy, PartialEq)]
pub enum Claim {
    /// That an object no longer exists.
    Gone,
    /// A function's result, which has no place for a warning.
    Answer,
    /// The same for the schema, whose warnings the CLIs drop.
    Schema,
    /// A schema that no call may follow, to warn of what was refused as the guest started.
    SchemaAlone,
}

impl Claim {
    pub(crate) fn is_of_the_schema(self) -> bool {
        matches!(self, Claim::Schema | Claim::SchemaAlone)
    }
}

impl Effects {
    /// Its writes to caches, if they are all that the call did.
    pub fn only_cached(&self) -> &[PathBuf] {
        if self.has_acted { &[] } else { &self.cached }
    }

    /// The same for scratch.
    pub fn only_left_in_scratch(&self) -> Option<&Path> {
        self.in_scratch.iter().find(|file| !self.has_acted && file.is_file()).map(PathBuf::as_path)
    }

    /// One that fills a cache has worked the missing entry out.
    pub fn missed_for_good(&self) -> &[Denial] {
        if self.cached.is_empty() { &self.missed } else { &[] }
    }

    /// The refusals that `claim` may rest on.
    pub fn against(&self, claim: Claim) -> Vec<Denial> {
        // What starting was refused, and the schema's variables, are held against each instance that serves.
        let is_of_variables = |denial: &Denial| denial.needs.iter().any(|grant| matches!(grant.rule, Rule::Env(_)));
        let others = self.denials.iter().filter(|denial| match claim {
            Claim::Gone => false,
            Claim::Answer => true,
            Claim::Schema | Claim::SchemaAlone => !is_of_variables(denial),
        });
        let at_start = self.at_start.iter().filter(|denial| claim == Claim::SchemaAlone && !is_of_variables(denial));
        let mut all = if claim.is_of_the_schema() { Vec::new() } else { self.misleading.clone() };
        // To store a server's answer, a provider looks at where that goes.
        let missed = if self.has_acted { self.missed_for_good() } else { &self.missed };
        missed.iter().chain(others).chain(at_start).for_each(|denial| note(&mut all, denial));
        all
    }
}

pub(super) fn note(noted: &mut Vec<Denial>, denial: &Denial) {
    if noted.len() < MAX_NOTED && noted.iter().all(|it| it.subject != denial.subject) {
        noted.push(denial.clone());
    }
}
