//! Files through WASI. Each path is reached here, and wasmtime is left one name in one folder.

mod calls;
mod listings;

use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Weak};

use rustix::fs::{FileType, Mode, OFlags, openat};
use rustix::io::Errno;
use wasmtime::component::{Resource, ResourceTable};
use wasmtime_wasi::filesystem::{Descriptor, Dir};
use wasmtime_wasi::{FsPerms, OpenMode};

pub(super) use self::calls::{link_p2, link_p3};
use self::listings::Listings;
use super::failure::{Failure, Outcome};
use super::modes::{bits_of, mode_at, to_mode};
use super::mounts::Verdict;
use super::operations::set_mode_of;
use super::reach::Intent;
use super::walk::{Folder, Last, Place};
use super::{Files, private};
use crate::capabilities::stoppable::StopCheck;
use crate::monitor::Monitor;

type Fd = Resource<Descriptor>;

/// A function's descriptor and path, which are rewritten.
type Argument<'a> = (&'a mut Fd, &'a mut String);

#[derive(Default)]
pub(super) struct State {
    folders: Vec<Given>,
    /// A table entry that the guest has no handle to, for the folder of the latest call. wasmtime copies it at once.
    slot: Option<u32>,
    listings: Listings,
    /// The file that was opened last, if that was to read it, and its mode.
    source: (Weak<File>, u32),
    /// The files in scratch that were opened for writing. They may have been moved out since.
    in_scratch: Vec<Weak<File>>,
}

/// A folder that the guest has a handle to.
struct Given {
    handle: Weak<File>,
    path: PathBuf,
    is_preopen: bool,
}

impl State {
    fn give(&mut self, dir: &Dir, path: PathBuf, is_preopen: bool) {
        self.folders.retain(|given| given.handle.strong_count() > 0);
        self.folders.push(Given { handle: Arc::downgrade(&dir.dir), path, is_preopen });
    }

    fn stop_check(&self, table: &ResourceTable, fd: &Fd) -> StopCheck {
        match table.get(fd) {
            Ok(Descriptor::File(file)) if self.in_scratch.iter().any(|it| it.as_ptr() == Arc::as_ptr(&file.file)) => {
                Monitor::is_stopped_already
            }
            _ => Monitor::is_stopped,
        }
    }
}

impl Files {
    /// The granted folders under their real paths, and `/`, which is no directory and so can open nothing by itself.
    fn preopens(&mut self, table: &mut ResourceTable) -> wasmtime::Result<Vec<(Fd, String)>> {
        let mut all = Vec::new();
        if self.admit_open().is_ok() {
            let root = self.root()?;
            for mount in self.mounts().granted() {
                let Ok(Place { folder, name, path, .. }) = self.walk(&root, &mount.root, Last::Kept).end else {
                    continue;
                };
                let flags = OFlags::RDONLY | OFlags::DIRECTORY | OFlags::NOFOLLOW | OFlags::CLOEXEC;
                let opened = openat(folder, name, flags, Mode::empty()).ok().filter(|_| path == mount.root);
                all.extend(opened.map(|folder| (File::from(folder), path)));
            }
        }
        all.push((File::open("/dev/null")?, "/".into()));
        let give = |(folder, path): (File, PathBuf)| {
            let (dir, name) =
                (Dir::new(folder, FsPerms::ReadOnly, OpenMode::READ, false), path.to_string_lossy().into());
            self.wasi.give(&dir, path, true);
            Ok((table.push(Descriptor::Dir(dir))?, name))
        };
        all.into_iter().map(give).collect()
    }

    fn find(&mut self, table: &ResourceTable, fd: &Fd, path: &str, intent: Intent, last: Last) -> Outcome<Place> {
        let Ok(Descriptor::Dir(dir)) = table.get(fd) else { return Err(Errno::NOTDIR.into()) };
        let given = self.wasi.folders.iter().find(|given| given.handle.as_ptr() == Arc::as_ptr(&dir.dir));
        let (from, wanted) = match given.ok_or(Errno::BADF)? {
            // A preopen stands for its path, so that the folder itself can be removed and made again.
            Given { path: start, is_preopen: true, .. } if path == "." => (self.root()?, start.clone()),
            Given { path: start, is_preopen: true, .. } => (self.root()?, start.join(path)),
            Given { path: start, .. } => {
                let folder = Folder { handle: dir.dir.clone(), path: start.clone() };
                self.check_unmoved(&folder)?;
                (folder, path.into())
            }
        };
        match self.reach(&from, &wanted, intent, last) {
            Err(Failure::System(Errno::NOENT)) if intent.writes() && intent != Intent::Change => {
                self.make_granted_folder(&from, &wanted)?;
                self.reach(&from, &wanted, intent, last)
            }
            reached => reached,
        }
    }

    fn route(&mut self, table: &mut ResourceTable, (fd, path): Argument, intent: Intent, last: Last) -> Outcome<Place> {
        let place = self.find(table, fd, path, intent, last)?;
        *path = place.name.to_str().ok_or(Errno::ILSEQ)?.into();

        let mut dir = Dir::new(place.folder.try_clone()?, FsPerms::ReadOnly, OpenMode::READ, false);
        if intent.writes() || self.judge(&place.path, Intent::Change, || false) == Verdict::Allowed {
            (dir.perms, dir.open_mode) = (FsPerms::ReadWrite, OpenMode::READ | OpenMode::WRITE);
        }
        let slot = &mut self.wasi.slot;
        slot.take().and_then(|old| table.delete(Fd::new_own(old)).ok());
        let entry = table.push(Descriptor::Dir(dir)).map_err(|_| Errno::MFILE)?;
        *fd = Fd::new_borrow(*slot.insert(entry.rep()));
        Ok(place)
    }

    /// A guest on WASI expects each granted folder to be there, so the first write inside an absent one makes it.
    fn make_granted_folder(&mut self, from: &Folder, path: &Path) -> Outcome {
        let Err(stuck) = self.walk(from, path, Last::Name).end else { return Ok(()) };
        let is_inside = |root: &Path| stuck.bound_for.parent().is_some_and(|folder| folder.starts_with(root));
        let absent =
            self.mounts().granted().find(|mount| mount.is_writable(self.monitor.phase()) && is_inside(&mount.root));
        let Some(granted) = absent.map(|mount| mount.root.clone()).filter(|_| stuck.errno == Errno::NOENT) else {
            return Ok(());
        };
        let missing: Vec<_> = granted.ancestors().take_while(|folder| folder.starts_with(&stuck.at)).collect();
        missing.iter().rev().try_for_each(|folder| self.make_folder(0, folder.as_os_str().as_encoded_bytes(), 0o777))
    }

    /// Says whether it has created the file itself.
    fn prepare_open(&mut self, place: &Place, intent: Intent, creates: bool) -> Outcome<bool> {
        if place.is(FileType::Directory) {
            self.permit(&place.path, Intent::Read)?;
        }
        if intent.writes() {
            self.check_overwrite(place)?;
        }
        if creates && place.wants_folder {
            return Err(Errno::ISDIR.into());
        }
        if !creates {
            return Ok(false);
        }
        let is_new = place.status.is_none();
        let Some(mode) =
            (is_new && self.warn_of_lost_mode(place)).then_some(0o600).or_else(|| self.mode_of_copy(place))
        else {
            return Ok(false);
        };
        if is_new {
            let flags = OFlags::WRONLY | OFlags::CREATE | OFlags::EXCL | OFlags::CLOEXEC;
            openat(&place.folder, &place.name, flags, to_mode(mode))?;
        } else if intent == Intent::Write {
            set_mode_of(place, mode)?;
        }
        Ok(is_new)
    }

    /// Rust's `fs::copy` opens its source and then its target, and on WASI leaves the mode behind.
    fn mode_of_copy(&self, place: &Place) -> Option<u32> {
        let source = Some(self.wasi.source.1).filter(|_| self.wasi.source.0.strong_count() > 0)?;
        let present = mode_at(place)?;
        let warn = |what: &str, outcome: String| {
            let detail = format!(
                "Component {} wrote {} through WASI, which has no modes, while it had {what} open. {outcome}, and \
                 any further copy is treated alike. Its author can use tfwasm_sdk::fs::copy.",
                self.monitor.quote(&self.monitor.runnable().source().name),
                self.monitor.quote(&place.path.to_string_lossy())
            );
            if !private::is_in_scratch(&place.path) {
                self.monitor.warn(&format!("{} may have copied {what}", self.monitor.permit().address()), detail);
            }
        };
        // No mode is widened on a guess.
        if source & !present & 0o100 != 0 {
            warn("a program", "What it wrote is not executable".into());
        }
        let narrowed = (present & !source & 0o044 != 0).then_some(present & (source | 0o700));
        narrowed.inspect(|mode| warn("a private file", format!("So what it wrote gets mode {mode:04o}")))
    }

    /// Go on WASI alone takes a mode from the provider, and drops it.
    fn warn_of_lost_mode(&self, place: &Place) -> bool {
        let is_lost = !private::is_in_scratch(&place.path) && self.monitor.runnable().is_plain_go();
        if is_lost {
            let detail = format!(
                "Component {} was built by an earlier tfwasm, and cannot pass on the modes of the files that it \
                 creates. Its files get mode 0600 and its folders your default, whatever the configuration says. Build \
                 it again with `tfwasm build`, and check the modes of the keys that it wrote before.",
                self.monitor.runnable().source().name
            );
            self.monitor.warn(&format!("{} needs rebuilding", self.monitor.permit().address()), detail);
        }
        is_lost
    }

    /// Leaves an open file good only for reading, if the caller has looked up a hidden variable.
    fn seal_if_stopped(&self, table: &mut ResourceTable, fd: &Fd) {
        let is_stopped = self.wasi.stop_check(table, fd);
        if let Ok(Descriptor::File(file)) = table.get_mut(fd)
            && is_stopped(&self.monitor)
        {
            file.perms = FsPerms::ReadOnly;
        }
    }

    fn note_opened(&mut self, table: &ResourceTable, opened: &Fd, place: Place) {
        match table.get(opened) {
            Ok(Descriptor::Dir(dir)) => self.wasi.give(dir, place.path, false),
            Ok(Descriptor::File(file)) => {
                self.quota.has_used_wasi = true;
                self.wasi.source = Default::default();
                if file.open_mode.contains(OpenMode::WRITE) {
                    self.quota.note_opened(&file.file, place.status.as_ref());
                    self.wasi.in_scratch.retain(|it| it.strong_count() > 0);
                    self.wasi
                        .in_scratch
                        .extend(private::is_in_scratch(&place.path).then(|| Arc::downgrade(&file.file)));
                } else if let Some(status) = place.status {
                    self.wasi.source = (Arc::downgrade(&file.file), bits_of(status.st_mode));
                }
            }
            Err(_) => {}
        }
    }
}
