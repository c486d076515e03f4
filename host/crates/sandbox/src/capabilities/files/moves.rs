//! Making links, and moving things. Other programs follow a guest's links, so each must lead where it may write.

use std::fs;
use std::path::{Component, Path};

use rustix::fs::{AtFlags, CWD, FileType, linkat, renameat, symlinkat};
use tfwasm_policy::normalize;
use walkdir::WalkDir;

use super::Files;
use super::advice::Attempt;
use super::failure::Outcome;
use super::reach::{Intent, check_path, looks_confidential};
use super::walk::{Last, Place};

impl Files {
    pub(super) fn move_place(&mut self, from: Place, to: Place) -> Outcome {
        self.check_move(&from, &to)?;
        renameat(&from.folder, &from.name, &to.folder, &to.name)?;
        match to.status {
            None => self.quota.note_renamed(),
            // A rename onto itself removes nothing.
            Some(_) if from.path == to.path => {}
            Some(replaced) if replaced.st_nlink == 1 => {
                self.quota.note_removed(&replaced, self.handles.holds(&replaced))
            }
            Some(_) => {}
        }
        self.handles.follow_rename(&from.path, &to.path);
        Ok(())
    }

    /// A hard link is a way to write the file that it links to, so `from` must be reached for changing.
    pub(super) fn link_place(&mut self, from: Place, to: Place) -> Outcome {
        if from.is(FileType::Symlink) {
            self.check_move(&from, &to)?;
        }
        Ok(linkat(from.folder, from.name, to.folder, to.name, AtFlags::empty())?)
    }

    pub(super) fn make_link(&mut self, place: Place, target: &Path) -> Outcome {
        if place.status.is_none() {
            self.check_link(&place.path, target)?;
        }
        Ok(symlinkat(target, place.folder, place.name)?)
    }

    /// Checks a symbolic link that is to be at the real path `link`.
    fn check_link(&mut self, link: &Path, target: &Path) -> Outcome {
        check_path(target)?;
        let folder = link.parent().unwrap_or(link);
        // In the place of a granted path, it would take the grant elsewhere.
        if self.mounts().granted().any(|mount| mount.root == link) {
            let verdict = self.judge(folder, Intent::Write, || false);
            self.conclude(Attempt { named: folder, real: folder, intent: Intent::Write, verdict, exists: true })?;
        }
        let mut after_climbing =
            target.components().skip_while(|part| matches!(part, Component::ParentDir | Component::CurDir));
        if after_climbing.any(|part| part == Component::ParentDir) {
            let reason = "a provider's link may have .. only at its start, so that where it leads cannot change later";
            return Err(self.forbid("symbolic links", format!("create a link to {}", target.display()), reason));
        }
        let named = normalize(&folder.join(target));
        let walked = self.walk(&self.root()?, &named, Last::Followed);
        if walked.path() == Path::new(super::SCRATCH) {
            return Ok(());
        }
        let verdict = self.judge(walked.path(), Intent::Write, || false);
        self.conclude(Attempt { named: link, real: walked.path(), intent: Intent::Write, verdict, exists: true })
    }

    /// Checks all that would get a new path if `from` were renamed or linked to `to`.
    fn check_move(&mut self, from: &Place, to: &Place) -> Outcome {
        if !from.is(FileType::Directory) && !from.is(FileType::Symlink) {
            return Ok(());
        }
        let source = self.private.on_host(&from.path);
        for entry in WalkDir::new(&source).follow_root_links(false) {
            let entry = entry.map_err(std::io::Error::from)?;
            let rest = entry.path().strip_prefix(&source).unwrap_or(entry.path());
            let [old, new] = [from, to].map(|place| normalize(&place.path.join(rest)));
            let verdict = self
                .judge(&old, Intent::Change, || entry.file_type().is_file() && looks_confidential(CWD, entry.path()));
            self.conclude(Attempt { named: &old, real: &old, intent: Intent::Change, verdict, exists: true })?;
            self.permit(&new, Intent::Write)?;
            if entry.path_is_symlink() {
                let target = fs::read_link(entry.path())?;
                let [before, after] = [&old, &new].map(|link| normalize(&link.with_file_name("").join(&target)));
                let takes_a_grant = self.mounts().granted().any(|mount| mount.root.starts_with(&new));
                // A link that goes on leading to the same place is no more of a risk than it was.
                if takes_a_grant || before != after && !(entry.depth() > 0 && after.starts_with(&to.path)) {
                    self.check_link(&new, &target)?;
                }
            }
        }
        Ok(())
    }
}
