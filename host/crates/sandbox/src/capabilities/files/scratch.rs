//! Natively the temporary folder lasts, and is shared. This tells of where that would have mattered.

use std::path::Path;

use tfwasm_machine::locations::temp_dir;

use super::advice::looks_random;
use super::caches::STAND_INS;
use super::incidental::{A_LASTING_ONE, lost_scratch};
use super::reach::Intent;
use super::{Files, SCRATCH};

impl Files {
    pub(super) fn note_use_of_scratch(&self, named: &Path, intent: Intent, exists: bool) {
        let Some(rest) = named.strip_prefix(SCRATCH).ok().filter(|rest| !rest.starts_with(STAND_INS)) else { return };
        let attempt = |verb: &str| format!("{verb} {}", named.display());
        if matches!(intent, Intent::Write | Intent::Create) {
            if !rest.iter().any(|name| looks_random(name.as_encoded_bytes())) {
                self.monitor.note_in_scratch(self.private.on_host(named), &attempt("read"));
            }
            return;
        }
        let real = temp_dir().join(rest);
        let Some(status) = (!exists).then(|| real.symlink_metadata().ok()).flatten() else { return };
        let missing = |verb| {
            let mut miss = lost_scratch(attempt(verb));
            miss.reason = format!("{} is not there: {}", real.display(), miss.reason);
            miss
        };
        match intent {
            // To remove what is absent must not pass for removing the real one.
            Intent::Change => return self.monitor.deny_and_doubt(missing("change")),
            Intent::Read => self.monitor.note_missed(&missing("read")),
            Intent::Inspect if !status.is_dir() => self.monitor.note_missed(&missing("read")),
            // It is about to make its own.
            _ => return,
        }
        self.note_scratch(rest, "missed");
    }

    fn note_scratch(&self, rest: &Path, verb: &str) {
        let first = rest.iter().next().filter(|name| !looks_random(name.as_encoded_bytes())).unwrap_or_default();
        self.monitor.note_once([format!("{verb} {SCRATCH}/{}", first.display())], || {
            let advice = format!("That folder is its own, and is gone when the run ends. {A_LASTING_ONE}.");
            (format!("{verb} {} in its temporary folder", rest.display()), advice)
        });
    }
}

impl Drop for Files {
    fn drop(&mut self) {
        let scratch = self.private.on_host(Path::new(SCRATCH));
        for entry in scratch.read_dir().into_iter().flatten().flatten().filter(|it| it.file_name() != STAND_INS) {
            let is_folder = entry.file_type().is_ok_and(|kind| kind.is_dir());
            if !is_folder || entry.path().read_dir().is_ok_and(|mut all| all.next().is_some()) {
                self.note_scratch(entry.file_name().as_ref(), "left");
            }
        }
    }
}
