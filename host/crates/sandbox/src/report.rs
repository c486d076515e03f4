//! What the sandbox has to add to a guest's reply.

use std::path::Path;
use std::sync::Weak;

use tfwasm_contract::TypeKind;
use tfwasm_contract::wit::{Diagnostic, Value};

use crate::capabilities::files::{SCRATCH, lost_files_in, lost_scratch, lost_write};
use crate::capabilities::variables::{missing_from_list_in, notice_error, notice_failure, notice_probed};
use crate::monitor::{Call, Claim, Effects, Role};
use crate::stand_ins::{self, StandIn};
use crate::{Fault, Permit};

pub(crate) const OUTLIVES_NOTHING: &str = "That is killed when this provider ends, which may be before the CLI does. If \
    something else needs it, as with a tunnel, start it yourself before the run.";

/// What a request held, for judging the result by.
pub struct Given {
    kind: TypeKind,
    stand_ins: Vec<StandIn>,
    /// A function's. Any other result holds its own.
    arguments: Vec<Value>,
}

impl Given {
    /// Takes note of the configurations, states or arguments that a guest is about to get. The files that they name matter.
    pub fn notice(objects: Vec<&Value>, kind: TypeKind, permit: &Permit) -> Given {
        objects.iter().for_each(|object| permit.incidental.note_named(object, &permit.machine));
        Given {
            kind,
            stand_ins: objects.iter().flat_map(|object| stand_ins::found_in(object, permit)).collect(),
            arguments: objects.into_iter().filter(|_| kind == TypeKind::Function).cloned().collect(),
        }
    }
}

/// Empty for a call that reached no instance.
#[derive(Default)]
pub struct Report(Option<(Call, Effects)>);

impl Report {
    pub(crate) fn of(call: Call) -> Report {
        let effects = call.end();
        effects.missed_for_good().iter().for_each(|denial| call.monitor.deny_to(call.id, denial.clone()));
        for program in effects.programs.iter().filter_map(Weak::upgrade) {
            call.monitor.pinned_to(call.id).warn(&format!("{program} is still running"), OUTLIVES_NOTHING.into());
        }
        if call.role == Role::Applies {
            // Those files are the object, then.
            for path in effects.only_cached() {
                call.monitor.deny_to(call.id, lost_write(path, &call.monitor.permit().machine));
            }
            if let Some(name) = effects.only_left_in_scratch().and_then(Path::file_name) {
                call.monitor.deny_to(call.id, lost_scratch(format!("leave {} in {SCRATCH}", name.display())));
            }
        }
        Report(Some((call, effects)))
    }

    /// Takes note of an object that the call returned.
    pub fn notice_result(&mut self, value: &Value, Given { kind, stand_ins, arguments }: &Given) {
        let Some((Call { monitor, id, .. }, effects)) = &mut self.0 else { return };
        monitor.lookups().has_answered |= *kind != TypeKind::Resource;
        let mut lost = lost_files_in(value, monitor.permit());
        lost.extend(stand_ins::judge(value, stand_ins, &monitor.pinned_to(*id)));
        notice_probed(monitor, &effects.probed, value, arguments);
        // A guest may keep the list for later calls, as Rust's C library does. That is too unsure to fail a function.
        let has_list = monitor.lookups().read.is_scanned;
        let missing = has_list.then(|| missing_from_list_in(value, arguments, monitor.permit())).flatten();
        effects.denials.extend(lost.iter().chain(missing.iter().filter(|_| effects.has_scanned)).cloned());
        lost.into_iter().chain(missing).for_each(|denial| monitor.deny_to(*id, denial));
    }

    /// Why the guest is not to be believed if it makes this claim.
    pub fn doubt(&self, claim: Claim) -> Option<Fault> {
        let (call, effects) = self.0.as_ref()?;
        let diagnostic = match &effects.against(claim)[..] {
            _ if effects.is_stopped && !claim.is_of_the_schema() => call.monitor.describe_stop(),
            [] => return None,
            denials => call.monitor.describe_doubt(claim, denials),
        };
        Some(Fault { diagnostic, reached_guest: true })
    }

    /// Adds what the call was refused to its `diagnostics`. Each denial is shown once, so it waits for a reply that
    /// fails or `can_warn`.
    pub fn add_to(&self, diagnostics: &mut Vec<Diagnostic>, can_warn: bool) {
        let Some((Call { monitor, id, role }, effects)) = &self.0 else { return };
        let has_failed = |diagnostics: &[Diagnostic]| diagnostics.iter().any(Diagnostic::is_error);
        for error in diagnostics.iter().filter(|diagnostic| diagnostic.is_error()) {
            [&error.summary, &error.detail].into_iter().for_each(|text| notice_error(monitor, text));
        }
        let stops = effects.is_stopped && (*role != Role::Validates || has_failed(diagnostics));
        let mut added = Vec::from_iter(stops.then(|| monitor.describe_stop()));
        let failed = stops || has_failed(diagnostics);
        if failed && *role != Role::Validates {
            notice_failure(monitor);
        }
        if failed || can_warn {
            added.extend(monitor.take_denials(*id, effects, failed));
        }
        monitor.permit().note_told(added.iter().cloned());
        added.retain(|ours| diagnostics.iter().all(|present| present.summary != ours.summary));
        diagnostics.extend(added);
    }
}
