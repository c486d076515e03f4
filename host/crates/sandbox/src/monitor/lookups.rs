//! The variables that an instance has looked for.

use std::collections::{BTreeMap, BTreeSet};
use std::env;
use std::sync::MutexGuard;

use serde::{Deserialize, Serialize};
use tfwasm_contract::wit::{Diagnostic, Severity};
use tfwasm_policy::{Destination, Grant, Rule, RuleKind, Sight, fewest, looks_meant_for};

use super::{Denial, Monitor, lock};

/// Beyond this, a guest counts as having read them all.
const MAX_REMEMBERED_NAMES: usize = 4096;
const MAX_NAME_BYTES: usize = 256;

/// The variables that a guest's answers can depend on.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct VariablesRead {
    pub(crate) names: BTreeSet<String>,
    pub(crate) is_scanned: bool,
}

#[derive(Default)]
pub(crate) struct Lookups {
    pub read: VariablesRead,
    /// It has given a result that no apply follows, such as a data source's.
    pub has_answered: bool,
    /// Those that are set, and stop the run.
    pub hidden: BTreeSet<String>,
}

impl VariablesRead {
    pub(crate) fn add(&mut self, name: &str) {
        match self.names.len() < MAX_REMEMBERED_NAMES && name.len() <= MAX_NAME_BYTES {
            true if self.names.contains(name) => {}
            true => _ = self.names.insert(name.into()),
            false => self.is_scanned = true,
        }
    }
}

impl Monitor {
    pub fn lookups(&self) -> MutexGuard<'_, Lookups> {
        lock(&self.0.lookups)
    }

    /// The caller was kept from a variable that is set, so whatever it does next may be done to the wrong thing.
    pub fn stop_for(&self, name: &str) {
        self.lookups().hidden.insert(name.into());
        self.stop_caller();
    }

    /// The one message that lists every hidden variable so far.
    pub fn describe_stop(&self) -> Diagnostic {
        let names = Vec::from_iter(self.lookups().hidden.iter().cloned());
        let each = |kind| -> Vec<_> { names.iter().filter_map(|name| Grant::parse(kind, name).ok()).collect() };
        let (subject, they_are) = match &names[..] {
            [name] => (format!("the variable {name}"), "it is"),
            _ => (format!("the variables {}", names.join(", ")), "they are"),
        };
        let reason = format!(
            "{they_are} set and not granted. The provider could act on the wrong thing, so from then on this call was \
             allowed to change nothing"
        );
        let denial = Denial::new(&subject, format!("look up {subject}"), reason);
        let mut diagnostic = self.describe(Denial { needs: each(RuleKind::Env), ..denial }, true);
        let occasion = format!("to have it told that {they_are} unset");
        diagnostic.detail += &self.offer_to_waive(true, &occasion, &each(RuleKind::HideEnv));
        let likely = self.likely_needs(&names);
        if !likely.is_empty() && self.grants().unlisted().is_empty() {
            diagnostic.detail +=
                &format!("\n\nGoing by your variables, it may need these next:\n\n{}", self.command(&likely));
        }
        Diagnostic { severity: Severity::Error, ..diagnostic }
    }

    /// A stopped provider never comes to the server that a `hidden` variable names, or to the rest of its variables.
    fn likely_needs(&self, hidden: &[String]) -> Vec<Grant> {
        let (permit, mut likely) = (self.permit(), Vec::new());
        let set =
            env::vars_os().filter_map(|(name, value)| Some((name.into_string().ok()?, value.into_string().ok()?)));
        for (name, value) in BTreeMap::from_iter(set) {
            let is_meant = looks_meant_for(permit.address(), &name) && permit.grants.sight(&name) == Sight::StopsTheRun;
            if !is_meant || permit.grants.secret_names().any(|secret| *secret == name) {
                continue;
            }
            likely.extend(Grant::parse(RuleKind::Env, &name).ok().filter(|_| !hidden.contains(&name)));
            let origin = value.parse().ok().and_then(|url| Destination::of_uri(&url).ok());
            likely.extend(origin.map(|to| Grant::from(Rule::Http((&to).into())).marked(true, false)));
        }
        likely.retain(|grant| !permit.grants.covers(grant));
        fewest(&likely, &permit.grants)
    }
}
