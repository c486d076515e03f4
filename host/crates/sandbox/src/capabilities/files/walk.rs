//! Follows a path step by step, as the kernel would, to learn where it really leads. It judges nothing.

use std::cell::OnceCell;
use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rustix::fs::{AtFlags, FileType, Mode, OFlags, Stat, fstat, openat, readlinkat, statat};
use rustix::io::{Errno, Result};
use tfwasm_policy::Facts;

use super::{Files, private};

const MAX_LINKS: usize = 40;
/// Each `..` starts again from the root, so a short path can take many.
const MAX_STEPS: usize = 10_000;

/// Opens a folder only to go through it, which needs no right to list it.
#[cfg(target_os = "linux")]
const PASS: OFlags = OFlags::PATH;
#[cfg(not(target_os = "linux"))]
const PASS: OFlags = OFlags::RDONLY;

/// An open folder, and its real path.
#[derive(Clone)]
pub(super) struct Folder {
    pub handle: Arc<File>,
    pub path: PathBuf,
}

/// What a path's last step stands for.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Last {
    /// Where it leads, if it is a link.
    Followed,
    /// The same, for a file that may be created. So a final slash ends the walk, since it is a fault.
    Created,
    /// The link itself, unless a slash follows.
    Kept,
    /// A name to make or remove. It keeps its slash, for the kernel to judge.
    Name,
}

/// One name in one open folder.
pub(super) struct Place {
    pub folder: Arc<File>,
    pub name: OsString,
    pub path: PathBuf,
    /// None if nothing has that name.
    pub status: Option<Stat>,
    /// It was named with a final slash.
    pub wants_folder: bool,
}

/// A walk that failed before its last step.
pub(super) struct Stuck {
    pub at: PathBuf,
    pub bound_for: PathBuf,
    pub errno: Errno,
}

pub(super) struct Walked {
    pub end: std::result::Result<Place, Stuck>,
    pub links: Vec<PathBuf>,
    /// The folders that it left by `..`.
    pub left: Vec<PathBuf>,
}

struct Walker<'a> {
    files: &'a Files,
    folder: Folder,
    at: PathBuf,
    /// The next step is last.
    ahead: Vec<OsString>,
    steps: usize,
    links: Vec<PathBuf>,
    left: Vec<PathBuf>,
}

impl Last {
    pub fn following(follow: bool) -> Last {
        if follow { Last::Followed } else { Last::Kept }
    }
}

impl Place {
    pub fn is(&self, kind: FileType) -> bool {
        self.status.is_some_and(|status| FileType::from_raw_mode(status.st_mode) == kind)
    }
}

impl Walked {
    pub fn path(&self) -> &Path {
        self.end.as_ref().map_or_else(|stuck| &stuck.bound_for, |place| &place.path)
    }
}

impl Folder {
    pub fn open(path: &Path) -> Result<Folder> {
        let handle = rustix::fs::open(path, PASS | OFlags::DIRECTORY | OFlags::CLOEXEC, Mode::empty())?;
        Ok(Folder { handle: Arc::new(handle.into()), path: path.into() })
    }

    fn cached(cell: &OnceCell<Folder>, path: &Path) -> Result<Folder> {
        match cell.get() {
            Some(folder) => Ok(folder.clone()),
            None => Folder::open(path).map(|folder| cell.get_or_init(|| folder).clone()),
        }
    }
}

impl Files {
    pub(super) fn root(&self) -> Result<Folder> {
        Folder::cached(&self.root, Path::new("/"))
    }

    pub(super) fn working_dir(&self) -> Result<Folder> {
        Folder::cached(&self.working_dir, self.machine().working_dir())
    }

    /// Fails if `folder` has been moved since it was opened, since all below it would be judged by the wrong path.
    pub(super) fn check_unmoved(&self, folder: &Folder) -> Result<()> {
        let open = fstat(&folder.handle)?;
        // Nothing can be below one that was removed.
        let named = if open.st_nlink == 0 { open } else { rustix::fs::stat(self.private.on_host(&folder.path))? };
        if (open.st_dev, open.st_ino) == (named.st_dev, named.st_ino) { Ok(()) } else { Err(Errno::NOENT) }
    }

    pub(super) fn walk(&self, from: &Folder, path: &Path, last: Last) -> Walked {
        let (folder, at) = (from.clone(), from.path.clone());
        let mut walker = Walker { files: self, folder, at, ahead: vec![], steps: 0, links: vec![], left: vec![] };
        let end = walker.run(path.as_os_str().as_bytes(), last).map_err(|errno| {
            let mut bound_for = walker.at.clone();
            bound_for.extend(walker.ahead.iter().rev().filter(|name| *name != ".").take_while(|name| *name != ".."));
            Stuck { at: walker.at.clone(), bound_for, errno }
        });
        Walked { end, links: walker.links, left: walker.left }
    }
}

impl Walker<'_> {
    fn run(&mut self, path: &[u8], last: Last) -> Result<Place> {
        let mut wants_folder = path.ends_with(b"/");
        let mut dots = ".";
        self.queue(path)?;
        while let Some(mut name) = self.ahead.pop() {
            dots = if name == ".." && last == Last::Name { ".." } else { "." };
            match name.as_bytes() {
                b"." => continue,
                b".." => {
                    self.leave()?;
                    continue;
                }
                _ => self.at = self.folder.path.join(&name),
            }
            if !self.files.may_look_at(&self.at) {
                return Err(Errno::NOENT);
            }
            if self.ahead.is_empty() && self.at != Path::new(private::ROOT) {
                self.files.private.prepare(&self.at)?;
                let last = if last == Last::Created && wants_folder { Last::Name } else { last };
                let status = match self.status_of(&name) {
                    // The kernel reports it after any fault of a second path.
                    Err(Errno::NAMETOOLONG) if last == Last::Name => None,
                    status => status?,
                };
                let kind = status.map(|status| FileType::from_raw_mode(status.st_mode));
                match (last, kind) {
                    (Last::Name, _) => name.extend(wants_folder.then_some(OsStr::new("/"))),
                    (_, Some(FileType::Symlink)) if wants_folder || last != Last::Kept => {
                        wants_folder |= self.follow(&name)?;
                        continue;
                    }
                    (_, Some(kind)) if wants_folder && kind != FileType::Directory => return Err(Errno::NOTDIR),
                    _ => {}
                }
                return Ok(Place {
                    folder: self.folder.handle.clone(),
                    name,
                    path: self.at.clone(),
                    status,
                    wants_folder,
                });
            }
            match self.enter(&name) {
                Err(Errno::NOTDIR | Errno::LOOP) => _ = self.follow(&name)?,
                entered => entered?,
            }
        }
        self.at = self.folder.path.clone();
        let (folder, status) = (self.folder.handle.clone(), self.status_of(OsStr::new("."))?);
        Ok(Place { folder, name: dots.into(), path: self.at.clone(), status, wants_folder: false })
    }

    fn queue(&mut self, path: &[u8]) -> Result<()> {
        if path.starts_with(b"/") {
            self.folder = self.files.root()?;
        }
        let names = path.rsplit(|byte| *byte == b'/').filter(|name| !name.is_empty());
        self.ahead.extend(names.map(|name| OsStr::from_bytes(name).into()));
        Ok(())
    }

    fn status_of(&self, name: &OsStr) -> Result<Option<Stat>> {
        match statat(&self.folder.handle, name, AtFlags::SYMLINK_NOFOLLOW) {
            Err(Errno::NOENT) => Ok(None),
            status => status.map(Some),
        }
    }

    fn enter(&mut self, name: &OsStr) -> Result<()> {
        self.steps += 1;
        let path = self.folder.path.join(name);
        let handle = match path == Path::new(private::ROOT) {
            _ if self.steps > MAX_STEPS => return Err(Errno::LOOP),
            true => self.files.private.handle()?,
            false => {
                let flags = PASS | OFlags::DIRECTORY | OFlags::NOFOLLOW | OFlags::CLOEXEC;
                Arc::new(openat(&self.folder.handle, name, flags, Mode::empty())?.into())
            }
        };
        self.folder = Folder { handle, path };
        Ok(())
    }

    /// The kernel's own `..` would lead elsewhere than the path says, if another process has just moved the folder.
    fn leave(&mut self) -> Result<()> {
        let left = std::mem::replace(&mut self.folder, self.files.root()?).path;
        let entered = left.parent().into_iter().flatten().skip(1).try_for_each(|name| self.enter(name));
        self.left.push(left);
        entered
    }

    /// Puts the link's target ahead, and says whether that ends with a slash.
    fn follow(&mut self, name: &OsStr) -> Result<bool> {
        let target = readlinkat(&self.folder.handle, name, Vec::new()).map_err(|_| Errno::NOTDIR)?;
        if self.links.len() == MAX_LINKS {
            return Err(Errno::LOOP);
        }
        self.links.push(self.at.clone());
        self.queue(target.as_bytes())?;
        Ok(target.as_bytes().ends_with(b"/"))
    }
}
