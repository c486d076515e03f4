//! Turns what a watched plan needed into grants.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use tfwasm_machine::real_path;
use tfwasm_policy::{
    Destination, FILES_IN_A_FOLDER, Facts, Grant, GrantedPath, Grants, Need, Rule, Usage, fewest, vet,
};

use crate::Project;

/// What is not held yet.
pub struct Proposal {
    /// Until apply, these only read.
    pub routine: Vec<Grant>,
    /// Each needs an answer of its own.
    pub singular: Vec<Grant>,
}

impl Project {
    /// `texts` are the strings in its managed resources, as the installed provider planned them.
    pub fn propose(&self, needs: &[Need], held: &Grants, texts: &BTreeSet<&str>) -> Proposal {
        let place = |grant: &Grant| grant.rule.path()?.absolute(&self.machine).ok();
        let spellings = texts.iter().filter_map(|text| GrantedPath::parse(text).ok()?.absolute(&self.machine).ok());
        let named: BTreeSet<_> = spellings.map(|path| real_path(&path)).collect();
        let places: Vec<_> = needs.iter().filter_map(|need| place(&need.grant)).collect();

        let (mut routine, mut singular, mut written) = (Vec::new(), Vec::new(), BTreeMap::<_, Vec<_>>::new());
        for Need { grant, usage } in needs {
            match (usage, place(grant)) {
                (Usage::Refused, _) if !is_reading_an_origin(grant) => singular.push(grant.clone()),
                (Usage::Looked, Some(folder)) if places.iter().any(|it| *it != folder && it.starts_with(&folder)) => {}
                (Usage::Refreshed { exists }, Some(file)) => {
                    // A provider chooses what it reads, so elsewhere that alone must not earn it a write.
                    let is_its_own = named.contains(&file)
                        || *exists && file.starts_with(self.folder()) && !self.machine.is_program(&file);
                    match self.write_of(&file, held).filter(|_| is_its_own) {
                        Some(write) => written.entry(file.parent().map(PathBuf::from)).or_default().push(write),
                        None => routine.extend(exists.then(|| grant.clone())),
                    }
                }
                _ => routine.push(grant.clone()),
            }
        }
        for (folder, writes) in written {
            let whole =
                folder.filter(|_| writes.len() > FILES_IN_A_FOLDER).and_then(|folder| self.write_of(&folder, held));
            routine.extend(whole.map_or(writes, |write| vec![write]));
        }
        let missing = |grants: Vec<Grant>| {
            let portable = grants.into_iter().map(|grant| self.portable(grant));
            let mut missing = fewest(&Vec::from_iter(portable.filter(|grant| !held.covers(grant))), held);
            missing.sort_by_key(|grant| (grant.rule.kind() as usize, grant.rule.target()));
            missing
        };
        Proposal { routine: missing(routine), singular: missing(singular) }
    }

    fn write_of(&self, path: &Path, held: &Grants) -> Option<Grant> {
        let grant = Grant::from(Rule::Write(GrantedPath::naming(path, &self.machine)?)).marked(true, false);
        vet(&grant, held, &self.machine).is_ok().then_some(grant)
    }
}

/// As the watched plan may, though it was refused along with something else.
fn is_reading_an_origin(grant: &Grant) -> bool {
    let (Rule::Http(origin), true) = (&grant.rule, grant.apply_only) else { return false };
    Destination::parse_origin(&origin.to_string()).is_ok_and(|to| !to.host.is_on_the_link())
}
