//! Changes several files and folders as nearly at once as a file system can.

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use tfwasm_machine::real_path;
use walkdir::WalkDir;

const SCRATCH: &str = ".tfwasm-scratch";

/// All is prepared out of sight, and then renamed into place. Dropping it removes what was prepared or replaced.
#[derive(Default)]
pub struct Change {
    steps: Vec<Step>,
}

struct Step {
    base: PathBuf,
    target: PathBuf,
    /// Holds `new`, unless the target is to go, and later `old`.
    scratch: PathBuf,
}

impl Change {
    /// Has `fill` make what is to be at `target`. If it makes nothing, the target goes.
    /// `base` is a folder above it on the same file system, from which no link leads to it.
    pub fn put(&mut self, base: &Path, target: &Path, fill: impl FnOnce(&Path) -> io::Result<()>) -> Result<()> {
        let above = target.parent().unwrap_or(target);
        ensure!(
            real_path(above).starts_with(real_path(base)),
            "{} is reached through a link, so other projects may share it; make it a folder of its own",
            above.display()
        );
        let scratch = base.join(format!("{SCRATCH}-{}", self.steps.len()));
        self.steps.push(Step { base: base.into(), target: target.into(), scratch: scratch.clone() });
        let prepared =
            clear(&scratch).and_then(|()| fs::create_dir_all(&scratch)).and_then(|()| fill(&scratch.join("new")));
        prepared.with_context(|| format!("cannot write {}", target.display()))
    }

    /// It goes ahead of all steps so far, since a file says what the rest is to be.
    pub fn write(&mut self, file: &Path, text: &str) -> Result<()> {
        self.put(file.parent().unwrap_or(file), file, |new| {
            let mut new = fs::File::create_new(new)?;
            file.metadata().into_iter().try_for_each(|old| new.set_permissions(old.permissions()))?;
            new.write_all(text.as_bytes()).and_then(|()| new.sync_all())
        })?;
        self.steps.rotate_right(1);
        Ok(())
    }

    /// After an error all is as it was.
    pub fn commit(self) -> Result<()> {
        for (done, step) in self.steps.iter().enumerate() {
            if let Err(error) = step.forward() {
                self.steps[..=done].iter().rev().for_each(Step::back);
                return Err(error).with_context(|| format!("cannot replace {}", step.target.display()));
            }
        }
        Ok(())
    }
}

impl Step {
    fn forward(&self) -> io::Result<()> {
        let (new, old) = (self.scratch.join("new"), self.scratch.join("old"));
        if self.target.is_file() && new.is_file() {
            // A file is never missing, even for a moment.
            duplicate(&self.target, &old)?;
        } else if exists(&self.target) {
            fs::rename(&self.target, &old)?;
        }
        if exists(&new) {
            fs::create_dir_all(self.target.parent().unwrap_or(&self.base))?;
            fs::rename(&new, &self.target)?;
            fs::write(self.scratch.join("placed"), "")?;
        }
        Ok(())
    }

    fn back(&self) {
        if exists(&self.scratch.join("placed")) {
            _ = fs::rename(&self.target, self.scratch.join("new"));
        }
        _ = fs::rename(self.scratch.join("old"), &self.target);
    }
}

impl Drop for Change {
    fn drop(&mut self) {
        for Step { base, target, scratch } in &self.steps {
            // What stays is harmless, and the next change clears it.
            _ = clear(scratch);
            _ = target.ancestors().skip(1).take_while(|folder| folder != base).try_for_each(fs::remove_dir);
        }
    }
}

pub fn exists(path: &Path) -> bool {
    path.symlink_metadata().is_ok()
}

pub fn clear(folder: &Path) -> io::Result<()> {
    if exists(folder) { fs::remove_dir_all(folder) } else { Ok(()) }
}

/// Links stay links, and files share their disk space where they can.
pub fn duplicate(from: &Path, to: &Path) -> io::Result<()> {
    fs::create_dir_all(to.parent().unwrap_or(to))?;
    for entry in WalkDir::new(from).follow_root_links(false) {
        let entry = entry?;
        let copy: PathBuf = to.iter().chain(entry.path().iter().skip(from.iter().count())).collect();
        match entry.file_type() {
            kind if kind.is_dir() => fs::create_dir(copy)?,
            kind if kind.is_symlink() => link(&fs::read_link(entry.path())?, &copy)?,
            _ => fs::hard_link(entry.path(), &copy).or_else(|_| fs::copy(entry.path(), &copy).map(drop))?,
        }
    }
    Ok(())
}

pub fn link(folder: &Path, at: &Path) -> io::Result<()> {
    #[cfg(unix)]
    use std::os::unix::fs::symlink;
    #[cfg(windows)]
    use std::os::windows::fs::symlink_dir as symlink;

    fs::create_dir_all(at.parent().unwrap_or(at))?;
    symlink(folder, at)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_step_that_fails_undoes_those_before_it() {
        let folder = tempfile::tempdir().unwrap();
        let at = |name: &str| folder.path().join(name);
        fs::create_dir(at("folder")).unwrap();
        ["file", "folder/inner", "plain"].iter().for_each(|name| fs::write(at(name), "old").unwrap());
        let list = || {
            Vec::from_iter(
                WalkDir::new(folder.path()).sort_by_file_name().into_iter().map(|it| it.unwrap().into_path()),
            )
        };
        let before = list();

        let mut change = Change::default();
        ["file", "created"].iter().for_each(|name| change.write(&at(name), "new").unwrap());
        change.put(folder.path(), &at("folder"), |_| Ok(())).unwrap();
        ["deep/er", "plain/below"]
            .iter()
            .for_each(|name| change.put(folder.path(), &at(name), |new| fs::create_dir(new)).unwrap());
        assert!(change.commit().unwrap_err().to_string().contains("plain/below"));
        assert_eq!((list(), fs::read_to_string(at("file")).unwrap()), (before, "old".into()));
    }
}
