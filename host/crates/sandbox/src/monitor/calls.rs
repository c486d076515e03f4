//! Holds each refusal against the calls that it can have affected, and no others.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use tfwasm_policy::audit::Event;

use super::effects::{MAX_NOTED, note};
use super::{Denial, Effects, Monitor, lock};

pub(crate) type CallId = u32;

/// Stands for work that all calls rest on, such as starting up.
pub(crate) const EVERY_CALL: CallId = 0;
/// Stands for one of the running calls, when the guest cannot say which.
pub(crate) const SOME_CALL: CallId = CallId::MAX;

const MAX_SUSPECTS: usize = 64;

/// What a call is for, as far as refusals are concerned.
#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    /// Hidden variables wait for a later call, so that one message can list them all.
    Validates,
    /// Every later call rests on what it finds.
    Configures,
    /// It switches on the `--apply-only` grants, until the next run configures the instance again.
    Applies,
    /// It reads a managed resource.
    Refreshes,
    Other,
}

#[derive(Default)]
pub(super) struct Calls {
    last: CallId,
    running: HashMap<CallId, Effects>,
    /// What each new call starts with.
    lasting: Effects,
    /// The latest call that configured. Its threads may outlive it.
    configured_by: CallId,
    suspects: Vec<Suspect>,
    /// Some call has looked up a hidden variable.
    is_halted: bool,
}

/// A denial that the call's next steps may show to be beside the point.
struct Suspect {
    call: CallId,
    path: PathBuf,
    denial: Denial,
    event: Event,
}

/// A call that is running. Dropping it ends it.
pub(crate) struct Call {
    pub monitor: Monitor,
    pub id: CallId,
    pub role: Role,
}

impl Monitor {
    pub fn begin_call(&self, role: Role) -> Call {
        if matches!(role, Role::Applies | Role::Configures) {
            self.0.applying.store(role == Role::Applies, Relaxed);
        }
        self.permit().tally.iter().for_each(|tally| _ = tally.calls.fetch_add(1, Relaxed));
        let calls = &mut *lock(&self.0.calls);
        calls.last = calls.last % (SOME_CALL - 1) + 1;
        calls.running.insert(calls.last, Effects { is_refresh: role == Role::Refreshes, ..calls.lasting.clone() });
        if role == Role::Configures {
            calls.configured_by = calls.last;
        }
        Call { monitor: self.clone(), id: calls.last, role }
    }

    pub fn act_for(&self, call: CallId) {
        self.0.acting_for.store(call, Relaxed);
    }

    pub fn acting_for(&self) -> CallId {
        self.1.unwrap_or_else(|| self.0.acting_for.load(Relaxed))
    }

    /// For work that goes on while the guest serves other calls.
    pub fn pinned_to(&self, call: CallId) -> Monitor {
        Monitor(self.0.clone(), Some(call))
    }

    pub fn pinned(&self) -> Monitor {
        self.pinned_to(self.acting_for())
    }

    pub(super) fn is_running(&self, call: CallId) -> bool {
        lock(&self.0.calls).running.contains_key(&call)
    }

    /// A guest starts within its first call, but not for it.
    pub fn is_starting(&self) -> bool {
        let calls = lock(&self.0.calls);
        calls.last <= 1 && !calls.running.contains_key(&self.acting_for())
    }

    pub fn is_refreshing(&self) -> bool {
        lock(&self.0.calls).running.get(&self.acting_for()).is_some_and(|effects| effects.is_refresh)
    }

    pub(super) fn note_denied(&self, call: CallId, denial: &Denial) {
        lock(&self.0.calls).running.entry(call).and_modify(|effects| note(&mut effects.denials, denial));
        // One that nothing could end must not fail a run.
        if call == EVERY_CALL && (denial.waiver.is_some() || !denial.needs.is_empty()) {
            self.affect(call, |effects| note(&mut effects.at_start, denial));
        }
    }

    /// It need not exist, since it may the next time.
    pub fn note_refused_file(&self, can_be_granted: bool) {
        let (in_a_call, mut refused) = (self.is_running(self.acting_for()), self.refused());
        refused.file |= can_be_granted;
        refused.of_the_kernel |= !can_be_granted;
        refused.in_a_call |= in_a_call;
    }

    pub fn note_missed(&self, denial: &Denial) {
        self.change_callers(|effects| {
            if effects.excused.iter().all(|it| it.subject != denial.subject) {
                note(&mut effects.missed, denial);
            }
        });
    }

    pub fn note_scan(&self) {
        self.lookups().read.is_scanned = true;
        self.change_callers(|effects| effects.has_scanned = true);
    }

    pub fn note_cached(&self, path: &Path, cache: &Path) {
        self.change_callers(|Effects { cached, .. }| {
            let mut folders = path.ancestors().take_while(|folder| *folder != cache);
            match folders.find_map(|folder| Some((folder, cached.iter().position(|it| it.starts_with(folder))?))) {
                Some((shared, at)) => cached[at] = shared.into(),
                None if cached.len() < MAX_NOTED => cached.push(path.into()),
                None => {}
            }
        });
    }

    /// Only names that are set come here, which bounds the list.
    pub fn note_probed(&self, name: &str) {
        self.change_callers(|Effects { probed, .. }| {
            if !probed.iter().any(|it| it == name) {
                probed.push(name.into());
            }
        });
    }

    /// `miss` is the attempt of a look at that file, which its making undoes.
    pub fn note_in_scratch(&self, on_host: PathBuf, miss: &str) {
        self.change_callers(|Effects { in_scratch, missed, .. }| {
            missed.retain(|it| it.attempt != miss);
            if in_scratch.len() < MAX_NOTED && !in_scratch.contains(&on_host) {
                in_scratch.push(on_host);
            }
        });
    }

    pub fn note_program(&self, name: &Arc<str>) {
        self.change_callers(|Effects { programs, .. }| {
            programs.retain(|program| program.strong_count() > 0);
            programs.push(Arc::downgrade(name));
        });
    }

    fn change_callers(&self, change: impl FnOnce(&mut Effects)) {
        lock(&self.0.calls).running.entry(self.acting_for()).and_modify(change);
    }

    /// Asked before each write and request. A provider may keep what one call looked up for all, as when the first
    /// makes its client. So after a hidden variable, only the other calls that are under way may finish.
    pub fn is_stopped(&self) -> bool {
        let Calls { running, is_halted, .. } = &mut *lock(&self.0.calls);
        let Some(effects) = running.get_mut(&self.acting_for()) else { return *is_halted };
        effects.is_stopped |= *is_halted && !effects.has_acted;
        effects.has_acted = true;
        effects.missed.drain(..).for_each(|denial| note(&mut effects.excused, &denial));
        effects.is_stopped
    }

    /// For a write that changes nothing outside, and so puts no call under way.
    pub fn is_stopped_already(&self) -> bool {
        lock(&self.0.calls).running.get(&self.acting_for()).is_some_and(|effects| effects.is_stopped)
    }

    pub(super) fn stop_caller(&self) {
        lock(&self.0.calls).is_halted = true;
        self.affect(self.acting_for(), |effects| effects.is_stopped = true);
    }

    /// Keeps the calls that `denial` can have affected from dropping their objects.
    pub fn mislead(&self, denial: &Denial) {
        self.affect(self.acting_for(), |effects| note(&mut effects.misleading, denial));
    }

    /// Holds back the denial of a look at `path` until the call ends.
    pub fn suspect(&self, path: &Path, denial: Denial, event: Event) {
        let (call, mut calls) = (self.acting_for(), lock(&self.0.calls));
        let is_known = calls.suspects.iter().any(|it| it.call == call && it.path == path);
        if calls.running.contains_key(&call) && calls.suspects.len() < MAX_SUSPECTS {
            calls.suspects.extend((!is_known).then(|| Suspect { call, path: path.into(), denial, event }));
        } else {
            drop(calls);
            self.confirm(Suspect { call, path: path.into(), denial, event });
        }
    }

    /// Drops the caller's suspects at and above `path`, for which it is being denied something more telling.
    /// Says whether there were any.
    pub fn acquit(&self, path: &Path) -> bool {
        let is_acquitted = |it: &mut Suspect| it.call == self.acting_for() && path.starts_with(&it.path);
        lock(&self.0.calls).suspects.extract_if(.., is_acquitted).count() > 0
    }

    fn confirm(&self, Suspect { call, denial, event, .. }: Suspect) {
        self.audit(|| event);
        self.affect(call, |effects| note(&mut effects.misleading, &denial));
        self.deny_to(call, denial);
    }

    /// Work in the background may serve any running call. What starting or configuring left behind serves later ones too.
    fn affect(&self, call: CallId, change: impl Fn(&mut Effects)) {
        let calls = &mut *lock(&self.0.calls);
        if let Some(effects) = calls.running.get_mut(&call) {
            return change(effects);
        }
        calls.running.values_mut().for_each(&change);
        if [EVERY_CALL, calls.configured_by].contains(&call) || calls.last == 0 {
            change(&mut calls.lasting);
        }
    }
}

impl Call {
    pub fn end(&self) -> Effects {
        let calls = || lock(&self.monitor.0.calls);
        let suspects: Vec<_> = calls().suspects.extract_if(.., |suspect| suspect.call == self.id).collect();
        suspects.into_iter().for_each(|suspect| self.monitor.confirm(suspect));
        let mut calls = calls();
        let effects = calls.running.remove(&self.id).unwrap_or_default();
        calls.lasting.is_stopped |= effects.is_stopped && matches!(self.role, Role::Validates | Role::Configures);
        if self.role == Role::Configures {
            effects.misleading.iter().for_each(|denial| note(&mut calls.lasting.misleading, denial));
        }
        effects
    }
}

impl Drop for Call {
    fn drop(&mut self) {
        self.end();
    }
}
