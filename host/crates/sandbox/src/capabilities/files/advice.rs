//! Tells the operator of a refused path, and of the smallest grant that would allow it.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use rustix::io::Errno;
use tfwasm_policy::audit::Event;
use tfwasm_policy::{
    FILES_IN_A_FOLDER, Grant, GrantedPath, Objection, Phase, Refusal, Rule, Usage, has_confidential_name,
    objection_to_new,
};

use super::failure::{Failure, Outcome};
use super::mounts::Verdict;
use super::reach::Intent;
use super::{Files, private};
use crate::capabilities::unix;
use crate::monitor::Denial;

const MAX_EXPLAINED: usize = 256;
const MAX_REMEMBERED_AS_AUDITED: usize = 10_000;

#[derive(Clone, Copy)]
pub(super) struct Attempt<'a> {
    /// Absolute, as the guest spelt it.
    pub named: &'a Path,
    pub real: &'a Path,
    pub intent: Intent,
    pub verdict: Verdict,
    pub exists: bool,
}

/// Each denial so far, by the path that it suggests and whether that is for writing.
#[derive(Default)]
pub(super) struct Advice(HashMap<(PathBuf, bool), Denial>);

impl Files {
    /// What the guest is told does not depend on whether a hidden file exists. What the operator is told does.
    pub(super) fn refuse(&mut self, attempt: Attempt) -> Failure {
        let Attempt { named, real, intent, verdict, exists } = attempt;
        let is_plain = intent.writes() || verdict == Verdict::Confidential || self.is_visible(real);
        let failure = if is_plain { Failure::Refused } else { Errno::NOENT.into() };
        let was_meant = self.mounts().ignored.iter().any(|ignored| named.starts_with(&ignored.named));
        let of_the_kernel = kernel_folder(real);
        let may_exist = exists || of_the_kernel.map_or_else(|| !self.may_look_at(real), Path::exists);
        self.monitor.note_refused_file(of_the_kernel.is_none());
        if verdict == Verdict::Hidden || !(is_plain || was_meant || may_exist) {
            return failure;
        }
        let (denial, is_new) = self.explain_once(attempt);
        let applying = self.monitor.phase() == Phase::Apply;
        let needs: Vec<_> = denial.needs.iter().map(|grant| grant.clone().marked(applying, grant.force)).collect();
        let event = Event::access(if intent.writes() { "write" } else { "read" }, real.display(), false, &needs);
        match intent {
            _ if let Some(cache) = self.cache_holding(named).filter(|_| !is_plain && !was_meant) => {
                if exists {
                    self.note_empty_cache(named, &cache);
                }
                self.monitor.note_missed(&denial);
                self.monitor.hint(denial);
            }
            // Libraries read these as they start, and no object rests on that.
            Intent::Inspect | Intent::Read if of_the_kernel.is_some() => {
                if is_new {
                    self.monitor.audit(|| event);
                }
                if applying || self.monitor.is_refreshing() {
                    self.monitor.mislead(&denial);
                }
                self.monitor.deny(denial);
            }
            // It may be on the way to a write, whose denial says more.
            Intent::Inspect => self.monitor.suspect(real, denial, event),
            _ => {
                let has_looked = self.monitor.acquit(real);
                if is_new {
                    self.monitor.audit(|| event);
                }
                if exists || has_looked || !matches!(intent, Intent::Read | Intent::Change) {
                    self.monitor.mislead(&denial);
                }
                self.monitor.deny(denial);
            }
        }
        failure
    }

    /// Puts an allowed access in the audit log, once for each path. What cannot be recorded is refused.
    pub(super) fn record(&mut self, Attempt { real, intent, exists, .. }: Attempt) -> Outcome {
        let (writes, applying) = (intent.writes(), self.monitor.phase() == Phase::Apply);
        let finds_nothing = !exists && matches!(intent, Intent::Read | Intent::Change);
        if !self.monitor.is_audited() || intent == Intent::Inspect || finds_nothing || real.starts_with(private::ROOT) {
            return Ok(());
        }
        let key = (real.to_owned(), writes, applying);
        if self.audited.contains(&key) {
            return Ok(());
        }
        let needs = self.grant_for(real, intent).map(|(grant, objection)| grant.marked(applying, objection.is_some()));
        let kind = if writes { "write" } else { "read" };
        if !self.monitor.audit(|| Event::access(kind, real.display(), true, needs.as_slice())) {
            return Err(Failure::Refused);
        }
        if self.audited.len() == MAX_REMEMBERED_AS_AUDITED {
            self.audited.clear();
        }
        self.audited.insert(key);
        Ok(())
    }

    /// A watched plan may read what a grant without `--force` could name, less what is confidential or cached.
    pub(super) fn lets_watched_plan(&mut self, attempt: Attempt) -> bool {
        let Attempt { named, real, intent, verdict, exists } = attempt;
        if !self.monitor.grants().is_watched() || intent.writes() || verdict != Verdict::Refused(Refusal::NotGranted) {
            return false;
        }
        let is_refreshing = self.monitor.is_refreshing();
        let is_confidential = has_confidential_name(real) || self.mounts().is_operators(real, false);
        if self.cache_holding(named).is_some() || is_confidential || !(exists || is_refreshing) {
            return false;
        }
        let needs = self.explain_once(attempt).0.needs;
        let is_harmless = matches!(needs[..], [Grant { rule: Rule::Read(_), force: false, .. }]);
        if is_harmless {
            let usage = match intent {
                Intent::Inspect if real.is_dir() => Usage::Looked,
                _ if is_refreshing && !real.is_dir() => Usage::Refreshed { exists },
                _ => Usage::Allowed,
            };
            // By itself, since the advice would soon name its folder.
            let file = self.grant_for(real, Intent::Read).filter(|_| matches!(usage, Usage::Refreshed { .. }));
            self.monitor.note_need(file.map_or(needs, |(grant, _)| vec![grant]), usage);
        }
        is_harmless && exists
    }

    /// Refuses what no grant allows.
    pub(super) fn forbid(&self, subject: &str, attempt: String, reason: &str) -> Failure {
        self.monitor.deny_and_doubt(Denial::new(subject, attempt, reason));
        Failure::Refused
    }

    fn explain_once(&mut self, attempt: Attempt) -> (Denial, bool) {
        let key = (self.path_to_suggest(attempt).to_owned(), attempt.intent.writes());
        if let Some(denial) = self.advice.0.get(&key) {
            return (denial.clone(), false);
        }
        if self.advice.0.len() == MAX_EXPLAINED {
            return (Denial::refused("more files", "reach many more files", Refusal::NotGranted), false);
        }
        let denial = self.explain(attempt, &key.0);
        self.advice.0.insert(key, denial.clone());
        (denial, true)
    }

    fn path_to_suggest<'a>(&self, Attempt { real, intent, verdict, .. }: Attempt<'a>) -> &'a Path {
        if let Some(folder) = kernel_folder(real) {
            return folder;
        }
        let (Some(folder), Some(name)) = (real.parent(), real.file_name()) else { return real };
        let is_random = matches!(intent, Intent::Create | Intent::MakeFolder) && looks_random(name.as_encoded_bytes());
        let siblings =
            self.advice.0.keys().filter(|(path, writes)| path.parent() == Some(folder) && *writes == intent.writes());
        let is_crowded = siblings.count() >= FILES_IN_A_FOLDER
            && (self.advice.0.contains_key(&(folder.into(), intent.writes()))
                || self.grant_for(folder, intent).is_some_and(|(_, objection)| objection.is_none()));
        let has_no_spelling = GrantedPath::naming(real, self.machine()).is_none();
        if verdict != Verdict::Confidential && (is_random || is_crowded || has_no_spelling) { folder } else { real }
    }

    pub(super) fn grant_for(&self, path: &Path, intent: Intent) -> Option<(Grant, Option<Objection>)> {
        if !intent.writes() && unix::is_socket(path) {
            return unix::grant_for(path, self.machine());
        }
        let name = GrantedPath::naming(path, self.machine()).filter(|_| !path.starts_with(private::ROOT))?;
        let grant = Grant::from(if intent.writes() { Rule::Write(name) } else { Rule::Read(name) });
        let beside_programs = || self.monitor.grants().objection_beside_programs(&grant, self.machine());
        let objection = objection_to_new(&grant, path, self.machine()).or_else(beside_programs);
        Some((grant, objection))
    }

    fn explain(&self, Attempt { named, real, intent, verdict, .. }: Attempt, suggested: &Path) -> Denial {
        let writes = intent.writes();
        let mut attempt = format!("{} {}", if writes { "write" } else { "read" }, named.display());
        if real != named {
            attempt += &format!(", which leads to {}", real.display());
        }
        let subject = format!("{}{}", suggested.display(), if writes { " for writing" } else { "" });
        let mut denial = match verdict {
            Verdict::Refused(refusal) => Denial::refused(subject, attempt, refusal),
            _ if self.mounts().is_operators(real, writes) => Denial::new(
                subject,
                attempt,
                "tfwasm holds that file for TLS, so the grant of a folder does not reach it",
            ),
            _ => {
                let reason = "the grant of a folder does not reach the states, saved plans, variable files, logins, .git and tfwasm's own files in it";
                Denial::new(subject, attempt, reason)
            }
        };
        let name = GrantedPath::naming(kernel_folder(real).unwrap_or(real), self.machine());
        denial.waiver = name.filter(|_| !writes && !self.is_on_the_way(real)).map(|name| Rule::HideFile(name).into());

        let suits = |grant: &Grant| matches!((&grant.rule, writes), (Rule::Write(_), _) | (Rule::Read(_), false));
        let ignored = self.mounts().ignored.iter().filter(|it| named.starts_with(&it.named) && suits(&it.grant));
        let postponed = self.mounts().granted().filter(|mount| {
            verdict == Verdict::Refused(Refusal::UntilApply)
                && mount.is_write()
                && (real.starts_with(&mount.root) || mount.root.starts_with(real))
        });
        let (needed, objection) = match (postponed.max_by_key(|it| &it.root), ignored.max_by_key(|it| &it.named)) {
            (Some(mount), _) => (Grant { apply_only: false, ..mount.grant.clone() }, None),
            (_, Some(ignored)) if verdict != Verdict::Confidential => match &ignored.objection {
                Objection::Forbidden(why) => {
                    denial.reason = format!("its grant {} is ignored here, because {why}", ignored.grant);
                    return denial;
                }
                needs_force => (ignored.grant.clone(), Some(needs_force.clone())),
            },
            _ => match self.grant_for(suggested, intent) {
                Some(needed) => needed,
                None => return denial,
            },
        };
        denial.needing_despite(needed, objection)
    }

    /// Such a folder cannot be said not to exist.
    fn is_on_the_way(&self, real: &Path) -> bool {
        self.known.get().is_some_and(|known| known.contains(real))
    }
}

/// No grant reaches these, and their paths differ from one process to the next. So each is told of as a whole.
fn kernel_folder(real: &Path) -> Option<&'static Path> {
    ["/proc", "/sys"].into_iter().map(Path::new).find(|folder| real.starts_with(folder))
}

/// Whether a name is as Go and Rust make them for temporary files, and so will be another the next time.
pub(super) fn looks_random(name: &[u8]) -> bool {
    let is_date = |digits: &[u8]| digits.starts_with(b"20") && !matches!(digits.len(), 9 | 10);
    let mut numbers = name.split(|byte| !byte.is_ascii_digit());
    name.starts_with(b".tmp") && name.len() == 10 || numbers.any(|digits| digits.len() >= 6 && !is_date(digits))
}
