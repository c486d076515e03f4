//! The caches that providers keep in the home folder. Unless they are granted, they live in scratch, as temporary files do.

use std::path::{Path, PathBuf};

use cap_std::fs::Dir;
use tfwasm_policy::Facts;

use super::advice::looks_random;
use super::failure::Outcome;
use super::reach::Intent;
use super::walk::{Last, Place};
use super::{Files, SCRATCH};

/// In scratch, above each cache's own absolute path.
pub(super) const STAND_INS: &str = ".caches";

impl Files {
    /// The stand-in for the absolute path `named`, unless the real path is to be used.
    pub(super) fn reach_cache(&mut self, named: &Path, intent: Intent, last: Last) -> Outcome<Option<Place>> {
        let Some(cache) = self.cache_holding(named) else { return Ok(None) };
        let in_scratch = |path: &Path| Path::new(STAND_INS).join(path.strip_prefix("/").unwrap_or(path));
        // The guest may have seen the real folders above, through a grant to read.
        let needed = named.parent().filter(|above| intent.writes() && above.starts_with(&cache)).unwrap_or(&cache);
        let scratch = Dir::from_std_file(self.private.handle()?.try_clone()?).open_dir("scratch")?;
        let folder = in_scratch(needed);
        folder.ancestors().take_while(|it| !scratch.exists(it)).for_each(|_| self.quota.note_created());
        scratch.create_dir_all(folder)?;
        if intent.writes() {
            self.incidental().note_diverted(named);
        }
        if matches!(intent, Intent::Write | Intent::Create) {
            self.monitor.note_cached(named, &cache);
        }
        let hides_entries = || intent == Intent::Read && named.read_dir().is_ok_and(|mut all| all.next().is_some());
        if matches!(intent, Intent::Write | Intent::Create) || hides_entries() {
            self.note_empty_cache(named, &cache);
        }
        let root = self.root()?;
        match self.reach(&root, &Path::new(SCRATCH).join(in_scratch(named)), intent, last) {
            Ok(place) if place.status.is_some() => Ok(Some(place)),
            _ if !intent.writes() => Ok(None),
            // Removing a stand-in that is absent must not pass for removing the real file.
            _ if intent == Intent::Change && named.symlink_metadata().is_ok() => Ok(None),
            reached => reached.map(Some),
        }
    }

    /// For a write that went to scratch, or a file of the operator's that was not shown.
    pub(super) fn note_empty_cache(&self, named: &Path, cache: &Path) {
        let own = named.ancestors().find(|it| it.parent() == Some(cache));
        let own =
            own.filter(|it| !it.file_name().is_some_and(|name| looks_random(name.as_encoded_bytes()))).unwrap_or(cache);
        self.monitor.note_once([own.to_string_lossy()], || {
            // One that is read is filled too, which a grant to read would then refuse.
            let grant = self.grant_for(own, Intent::Write).filter(|(_, objection)| objection.is_none() && own != cache);
            let grant = grant.map_or("the files that it needs".into(), |(grant, _)| grant.to_string());
            let advice =
                format!("It gets an empty one, which is gone when the run ends. To let it use yours, grant {grant}.");
            (format!("used the cache {}", own.display()), advice)
        });
    }

    pub(super) fn cache_holding(&self, named: &Path) -> Option<PathBuf> {
        let (machine, cache) = (self.machine(), self.incidental().cache_holding(named)?);
        // Terragrunt, for one, runs the CLI in a cache.
        let is_in_use = machine.working_dir().starts_with(machine.real_path(cache));
        let is_granted = self.mounts().granted().any(|mount| {
            [&mount.named, &mount.root].into_iter().any(|root| match root.starts_with(cache) {
                true => named.starts_with(root) || root.starts_with(named),
                false => named.starts_with(root) && mount.is_write(),
            })
        });
        (!is_in_use && !is_granted).then(|| cache.into())
    }
}
