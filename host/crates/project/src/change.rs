//! Changes several files and folders together. A guard process puts all back unless it is told that the change is whole,
//! so an error and a kill take the same way.

use std::fs;
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, Stdio};

use anyhow::{Context, Result, ensure};
use tfwasm_machine::{clear, real_path, system};
use walkdir::WalkDir;

const SCRATCH: &str = ".tfwasm-scratch";
const GUARD: &str = "tfwasm-guard";
/// The journal has three paths for each step, each with a NUL after it, and then this.
const WHOLE: &[u8] = b"whole";

/// All is prepared out of sight, and then renamed into place.
pub struct Change {
    steps: Vec<Step>,
    guard: Child,
}

struct Step {
    base: PathBuf,
    target: PathBuf,
    /// Holds `new`, unless the target is to go, and later `old`.
    scratch: PathBuf,
}

impl Change {
    pub fn begin() -> Result<Change> {
        ensure!(cfg!(unix), "a project's packages start through a `#!` line, and {}", system::NOT_ON_WINDOWS);
        let start = || system::command_as(GUARD)?.stdin(Stdio::piped()).spawn();
        Ok(Change { steps: Vec::new(), guard: start().context("cannot start a second tfwasm to guard the change")? })
    }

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
        let step = Step { base: base.into(), target: target.into(), scratch };
        // What a power cut left must be gone before the guard could take it for this step's.
        let prepared = clear(&step.scratch).and_then(|()| self.tell(&step.record())).and_then(|()| step.prepare(fill));
        self.steps.push(step);
        prepared.with_context(|| format!("cannot write {}", target.display()))
    }

    pub fn has(&self, target: &Path) -> bool {
        self.steps.iter().any(|step| step.target == target)
    }

    /// It goes ahead of all steps so far, since a file says what the rest is to be. With no text, the file goes.
    pub fn write(&mut self, base: &Path, file: &Path, text: &str) -> Result<()> {
        self.put(base, file, |new| {
            if text.is_empty() {
                return Ok(());
            }
            let mut new = fs::File::create_new(new)?;
            file.metadata().into_iter().try_for_each(|old| new.set_permissions(old.permissions()))?;
            new.write_all(text.as_bytes()).and_then(|()| new.sync_all())
        })?;
        self.steps.rotate_right(1);
        Ok(())
    }

    /// After an error, that of `last` included, all is as it was.
    pub fn commit(mut self, last: impl FnOnce() -> Result<()>) -> Result<()> {
        for step in &self.steps {
            step.forward().with_context(|| format!("cannot replace {}", step.target.display()))?;
        }
        last()?;
        Ok(self.tell(WHOLE)?)
    }

    fn tell(&mut self, record: &[u8]) -> io::Result<()> {
        self.guard.stdin.iter_mut().try_for_each(|journal| journal.write_all(record))
    }
}

impl Drop for Change {
    fn drop(&mut self) {
        _ = self.guard.wait();
    }
}

/// Does the guard's work, if this process was started as one.
pub fn guard_if_asked() -> Option<Result<()>> {
    system::arguments_as(GUARD).map(|_| {
        let mut journal = Vec::new();
        io::stdin().read_to_end(&mut journal)?;
        settle(&journal);
        Ok(())
    })
}

fn settle(journal: &[u8]) {
    let mut paths = Vec::from_iter(journal.split(|byte| *byte == 0).map(system::path_of));
    let is_whole = paths.pop().is_some_and(|end| end.as_os_str().as_encoded_bytes() == WHOLE);
    for [base, target, scratch] in paths.as_chunks().0.iter().rev() {
        let step = Step { base: base.to_path_buf(), target: target.to_path_buf(), scratch: scratch.to_path_buf() };
        if !is_whole && let Err(error) = step.back() {
            return eprintln!("cannot put {target:?} back from {scratch:?}: {error}");
        }
        // What stays is harmless, and the next change clears it.
        _ = clear(scratch);
        // A kill can leave only some of these made, and in the place of what an earlier step set aside.
        let above = target.ancestors().skip(1).take_while(|folder| folder != base);
        _ = above.filter(|folder| exists(folder)).try_for_each(fs::remove_dir);
    }
}

impl Step {
    fn record(&self) -> Vec<u8> {
        [&self.base, &self.target, &self.scratch]
            .map(|path| [path.as_os_str().as_encoded_bytes(), b"\0"].concat())
            .concat()
    }

    fn prepare(&self, fill: impl FnOnce(&Path) -> io::Result<()>) -> io::Result<()> {
        fs::create_dir_all(&self.scratch).and_then(|()| fill(&self.scratch.join("new")))
    }

    fn forward(&self) -> io::Result<()> {
        self.set_aside()?;
        let new = self.scratch.join("new");
        if exists(&new) {
            fs::create_dir_all(self.target.parent().unwrap_or(&self.base))?;
            fs::write(self.scratch.join("placing"), "")?;
            fs::rename(&new, &self.target)?;
        }
        Ok(())
    }

    fn set_aside(&self) -> io::Result<()> {
        let old = self.scratch.join("old");
        match exists(&self.target) {
            // A file is never missing, even for a moment.
            true if self.target.is_file() && self.scratch.join("new").is_file() => duplicate(&self.target, &old),
            true => fs::rename(&self.target, &old),
            false => Ok(()),
        }
    }

    /// From any point within `forward`.
    fn back(&self) -> io::Result<()> {
        let [new, old, placing] = ["new", "old", "placing"].map(|name| self.scratch.join(name));
        if exists(&placing) && !exists(&new) {
            fs::rename(&self.target, new)?;
        }
        if exists(&old) && !exists(&self.target) {
            fs::create_dir_all(self.target.parent().unwrap_or(&self.base))?;
            fs::rename(old, &self.target)?;
        }
        Ok(())
    }
}

pub fn exists(path: &Path) -> bool {
    path.symlink_metadata().is_ok()
}

/// Links stay links, and files share their disk space where they can.
pub fn duplicate(from: &Path, to: &Path) -> io::Result<()> {
    fs::create_dir_all(to.parent().unwrap_or(to))?;
    for entry in WalkDir::new(from).follow_root_links(false) {
        let entry = entry?;
        let copy: PathBuf = to.iter().chain(entry.path().iter().skip(from.iter().count())).collect();
        match entry.file_type() {
            kind if kind.is_dir() => fs::create_dir(copy)?,
            kind if kind.is_symlink() => system::link_to_folder(&fs::read_link(entry.path())?, &copy)?,
            _ => fs::hard_link(entry.path(), &copy).or_else(|_| fs::copy(entry.path(), &copy).map(drop))?,
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn folders_that_are_half_made_do_not_displace_what_was_set_aside() {
        let folder = tempfile::tempdir().unwrap();
        let at = |name: &str| folder.path().join(name);
        fs::create_dir(at("provider")).and_then(|()| fs::write(at("provider/native"), "old")).unwrap();
        let steps = [("provider", ".0"), ("provider/version/platform", ".1")].map(|(target, scratch)| Step {
            base: at(""),
            target: at(target),
            scratch: at(scratch),
        });
        steps[0].prepare(|_| Ok(())).and_then(|()| steps[0].forward()).unwrap();
        steps[1].prepare(|new| fs::write(new, "new")).and_then(|()| fs::create_dir(at("provider"))).unwrap();
        settle(&steps.map(|step| step.record()).concat());
        assert_eq!(fs::read_to_string(at("provider/native")).unwrap(), "old");
    }

    #[test]
    fn a_change_that_stops_at_any_point_is_put_back() {
        let folder = tempfile::tempdir().unwrap();
        let at = |name: &str| folder.path().join(name);
        ["folder", "gone"].iter().for_each(|name| fs::create_dir(at(name)).unwrap());
        ["file", "folder/inner", "gone/inner"].iter().for_each(|name| fs::write(at(name), "old").unwrap());
        let list = || {
            let entries = WalkDir::new(folder.path()).sort_by_file_name().into_iter().map(Result::unwrap);
            Vec::from_iter(entries.map(|it| (fs::read_to_string(it.path()).ok(), it.into_path())))
        };
        let (before, names) = (list(), ["file", "created", "folder", "deep/er", "gone"]);
        let run = |done: usize, is_halfway: bool, end: &[u8]| {
            let step = |name: &str| Step { base: at(""), target: at(name), scratch: at(&format!(".{}", &name[..3])) };
            let steps = names.map(step);
            steps[..4].iter().for_each(|step| step.prepare(|new| fs::write(new, "new")).unwrap());
            steps[4].prepare(|_| Ok(())).unwrap();
            steps[..done].iter().for_each(|step| step.forward().unwrap());
            steps.get(done).filter(|_| is_halfway).iter().for_each(|step| step.set_aside().unwrap());
            settle(&[&steps.map(|step| step.record()).concat(), end].concat());
        };
        for done in 0..=names.len() {
            for is_halfway in [false, true] {
                run(done, is_halfway, b"/cut/sho");
                assert_eq!(list(), before, "{done} {is_halfway}");
            }
        }
        run(names.len(), false, WHOLE);
        let after = Vec::from_iter(list().into_iter().filter_map(|(text, path)| Some((text?, path))));
        assert_eq!(after, ["created", "deep/er", "file", "folder"].map(|name| ("new".to_owned(), at(name))));
    }
}
