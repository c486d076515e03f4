//! The functions of `tfwasm:host/files`.

use std::ffi::OsStr;
use std::fs::{File, Permissions};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::sync::Arc;

use rustix::buffer::spare_capacity;
use rustix::fs::{self, AtFlags, Dir, FileType, OFlags, SeekFrom, Stat, Timespec, Timestamps};
use rustix::io::{self, Errno};
use tfwasm_policy::Facts;

use super::Files;
use super::failure::Outcome;
use super::handles::Handle;
use super::host::{Entry, OpenFlags, Whence};
use super::modes::{PERMISSIONS, SET_ID, bits_of, to_mode};
use super::reach::Intent;
use super::walk::{Folder, Last, Place};

const MAX_READ_BYTES: usize = 1 << 20;
const MAX_ENTRIES_AT_ONCE: usize = 1024;
const NANOSECONDS: i64 = 1_000_000_000;

const OPEN_FLAGS: [(OpenFlags, OFlags); 6] = [
    (OpenFlags::APPEND, OFlags::APPEND),
    (OpenFlags::CREATE, OFlags::CREATE),
    (OpenFlags::EXCLUSIVE, OFlags::EXCL),
    (OpenFlags::TRUNCATE, OFlags::TRUNC),
    (OpenFlags::DIRECTORY, OFlags::DIRECTORY),
    (OpenFlags::SYNC, OFlags::SYNC),
];

impl Files {
    pub(super) async fn open(&mut self, at: u32, path: &[u8], how: OpenFlags, mode: u32) -> Outcome<u32> {
        let creates = how.contains(OpenFlags::CREATE);
        let writes = how.intersects(OpenFlags::WRITE | OpenFlags::CREATE | OpenFlags::TRUNCATE);
        let intent = Intent::to_open(writes, creates && how.contains(OpenFlags::EXCLUSIVE));
        let last = match (creates, !how.contains(OpenFlags::NO_FOLLOW)) {
            (true, true) if intent != Intent::Create => Last::Created,
            (true, _) => Last::Name,
            (false, follows) => Last::following(follows),
        };
        self.admit_open()?;
        let place = self.reach_from(at, path, intent, last)?;
        if creates && place.wants_folder {
            return Err(Errno::ISDIR.into());
        }
        if writes {
            self.check_overwrite(&place)?;
        }
        let is_new = creates && place.status.is_none();
        self.check_mode(&place.path, if is_new { mode } else { 0 }, 0)?;

        let access = match (how.contains(OpenFlags::READ), how.contains(OpenFlags::WRITE)) {
            (true, true) => OFlags::RDWR,
            (false, true) => OFlags::WRONLY,
            (_, false) => OFlags::RDONLY,
        };
        let asked: OFlags = OPEN_FLAGS.iter().filter(|(ours, _)| how.contains(*ours)).map(|(_, flag)| *flag).collect();
        let flags = access | asked | OFlags::NOFOLLOW | OFlags::NOCTTY | OFlags::CLOEXEC;
        let kind = place.status.map_or(FileType::RegularFile, |status| FileType::from_raw_mode(status.st_mode));
        let (Place { folder, name, path, status, .. }, (mode, wider)) = (place, self.umask.apply(mode & !SET_ID));
        let file = Arc::new(File::from(waiting(kind, move || fs::openat(folder, name, flags, mode)).await?));
        if writes && kind == FileType::RegularFile {
            self.quota.note_opened(&file, status.as_ref());
        }
        if let Some(mode) = wider.filter(|_| is_new) {
            fs::fchmod(&file, to_mode(mode))?;
        }
        Ok(self.handles.add(Handle { file, path, kind, listing: None }))
    }

    pub(super) fn admit_open(&self) -> Outcome {
        self.monitor.admit_descriptor().then_some(()).ok_or(Errno::MFILE.into())
    }

    pub(super) fn duplicate(&mut self, file: u32) -> Outcome<u32> {
        self.admit_open()?;
        let Handle { file, path, kind, .. } = self.handles.get(file)?;
        let copy = Handle { file: file.clone(), path: path.clone(), kind: *kind, listing: None };
        Ok(self.handles.add(copy))
    }

    pub(super) fn close(&mut self, file: u32) -> Outcome {
        self.handles.remove(file)?;
        // The quota holds it open until it has measured it.
        self.quota.measure(false);
        Ok(())
    }

    pub(super) async fn read(&mut self, file: u32, length: u32, offset: i64) -> Outcome<Vec<u8>> {
        let Handle { file, kind, .. } = self.handles.get(file)?;
        let (file, mut bytes) = (file.clone(), Vec::with_capacity(MAX_READ_BYTES.min(length as usize)));
        let read = move || {
            match u64::try_from(offset) {
                Ok(offset) => io::pread(file, spare_capacity(&mut bytes), offset),
                Err(_) => io::read(file, spare_capacity(&mut bytes)),
            }?;
            Ok(bytes)
        };
        waiting(*kind, read).await
    }

    pub(super) async fn write(&mut self, file: u32, bytes: Vec<u8>, offset: i64) -> Outcome<u32> {
        let (file, kind) = self.for_changing(file)?;
        let write = move || match u64::try_from(offset) {
            Ok(offset) => io::pwrite(file, &bytes, offset),
            Err(_) => io::write(file, &bytes),
        };
        Ok(waiting(kind, write).await? as u32)
    }

    pub(super) fn seek(&mut self, file: u32, offset: i64, whence: Whence) -> Outcome<u64> {
        let position = match whence {
            Whence::Start => SeekFrom::Start(offset.try_into().map_err(|_| Errno::INVAL)?),
            Whence::Current => SeekFrom::Current(offset),
            Whence::End => SeekFrom::End(offset),
        };
        let Handle { file, listing, .. } = self.handles.get(file)?;
        // It has read ahead.
        listing.take_if(|_| position != SeekFrom::Current(0));
        Ok(fs::seek(file, position)?)
    }

    pub(super) fn resize(&mut self, file: u32, size: u64) -> Outcome {
        Ok(fs::ftruncate(self.for_changing(file)?.0, size)?)
    }

    pub(super) fn sync(&mut self, file: u32) -> Outcome {
        match file {
            0 => fs::sync(),
            _ => fs::fsync(&self.handles.get(file)?.file)?,
        }
        Ok(())
    }

    pub(super) fn read_folder(&mut self, folder: u32, count: u32) -> Outcome<Vec<Entry>> {
        let Folder { handle, path } = self.start(folder)?;
        self.permit(&path, Intent::Read)?;
        let hidden = self.mounts().held.iter().filter(|mount| mount.hides() && mount.root.parent() == Some(&path));
        let hidden = hidden.filter(|mount| !self.is_visible(&mount.root)).filter_map(|mount| mount.root.file_name());
        let skipped: Vec<_> = hidden.chain([".", ".."].map(OsStr::new)).map(|name| name.as_bytes().to_vec()).collect();
        if self.handles.get(folder)?.listing.is_none() {
            self.admit_open()?;
        }
        let listing = match &mut self.handles.get(folder)?.listing {
            Some(listing) => listing,
            unopened => unopened.insert(Dir::new(handle.try_clone()?)?),
        };
        let entries = listing.map(|entry| {
            entry.map(|entry| {
                let kind = Some(entry.file_type()).filter(|kind| *kind != FileType::Unknown);
                let mode = kind.map_or(0, |kind| bits_of(kind.as_raw_mode()));
                Entry { inode: entry.ino(), name: entry.file_name().to_bytes().into(), mode }
            })
        });
        let shown = entries.filter(|entry| !entry.as_ref().is_ok_and(|entry| skipped.contains(&entry.name)));
        Ok(shown.take(MAX_ENTRIES_AT_ONCE.min(count as usize)).collect::<io::Result<_>>()?)
    }

    pub(super) fn get_status(&mut self, at: u32, path: &[u8], follow: bool) -> Outcome<Stat> {
        Ok(match path {
            [] => fs::fstat(&self.handles.get(at)?.file)?,
            _ => self.reach_from(at, path, Intent::Inspect, Last::following(follow))?.status.ok_or(Errno::NOENT)?,
        })
    }

    pub(super) fn set_mode(&mut self, at: u32, path: &[u8], mode: u32) -> Outcome {
        if path.is_empty() {
            let Handle { file, path, .. } = self.handles.get(at)?;
            let (file, path) = (file.clone(), path.clone());
            self.permit(&path, Intent::Change)?;
            self.check_mode(&path, mode, bits_of(fs::fstat(&file)?.st_mode))?;
            return Ok(fs::fchmod(file, to_mode(mode))?);
        }
        let place = self.reach_from(at, path, Intent::Change, Last::Followed)?;
        self.check_mode(&place.path, mode, bits_of(place.status.ok_or(Errno::NOENT)?.st_mode))?;
        set_mode_of(&place, mode)
    }

    pub(super) fn set_times(&mut self, at: u32, path: &[u8], accessed: i64, modified: i64, follow: bool) -> Outcome {
        let Place { folder, name, .. } = self.reach_from(at, path, Intent::Change, Last::following(follow))?;
        let [last_access, last_modification] = [accessed, modified].map(|time| match time {
            i64::MIN => Timespec { tv_sec: 0, tv_nsec: fs::UTIME_OMIT },
            _ => Timespec { tv_sec: time.div_euclid(NANOSECONDS), tv_nsec: time.rem_euclid(NANOSECONDS) as _ },
        });
        Ok(fs::utimensat(folder, name, &Timestamps { last_access, last_modification }, AtFlags::SYMLINK_NOFOLLOW)?)
    }

    pub(super) fn make_folder(&mut self, at: u32, path: &[u8], mode: u32) -> Outcome {
        let place = self.reach_from(at, path, Intent::MakeFolder, Last::Name)?;
        // Linux ignores these bits here, too.
        let (mode, wider) = self.umask.apply(mode & !SET_ID);
        fs::mkdirat(&place.folder, &place.name, mode)?;
        wider.map_or(Ok(()), |mode| set_mode_of(&place, mode))
    }

    pub(super) fn remove(&mut self, at: u32, path: &[u8], is_folder: bool) -> Outcome {
        let Place { folder, name, status, .. } = self.reach_from(at, path, Intent::Change, Last::Name)?;
        fs::unlinkat(folder, name, if is_folder { AtFlags::REMOVEDIR } else { AtFlags::empty() })?;
        status.iter().for_each(|status| self.quota.note_removed(status, self.handles.holds(status)));
        Ok(())
    }

    pub(super) fn rename(&mut self, at: u32, path: &[u8], new_at: u32, new_path: &[u8]) -> Outcome {
        let from = self.reach_from(at, path, Intent::Change, Last::Name);
        // Both are tried, so that one run reports both grants.
        let to = self.reach_from(new_at, new_path, Intent::Write, Last::Name);
        self.move_place(from?, to?)
    }

    pub(super) fn link(&mut self, at: u32, path: &[u8], new_at: u32, new_path: &[u8]) -> Outcome {
        let from = self.reach_from(at, path, Intent::Change, Last::Kept)?;
        from.status.ok_or(Errno::NOENT)?;
        let to = self.reach_from(new_at, new_path, Intent::Create, Last::Name)?;
        self.link_place(from, to)
    }

    pub(super) fn symlink(&mut self, target: &[u8], at: u32, path: &[u8]) -> Outcome {
        let place = self.reach_from(at, path, Intent::Create, Last::Name)?;
        self.make_link(place, as_path(target))
    }

    pub(super) fn read_link(&mut self, at: u32, path: &[u8]) -> Outcome<Vec<u8>> {
        let Place { folder, name, .. } = self.reach_from(at, path, Intent::Inspect, Last::Kept)?;
        Ok(fs::readlinkat(folder, name, Vec::new())?.into_bytes())
    }

    pub(super) fn real_folder(&mut self, at: u32, path: &[u8]) -> Outcome<Vec<u8>> {
        let place = self.reach_from(at, if path.is_empty() { b"." } else { path }, Intent::Inspect, Last::Followed)?;
        match place.status {
            None => Err(Errno::NOENT.into()),
            Some(_) if place.is(FileType::Directory) => Ok(place.path.into_os_string().into_vec()),
            Some(_) => Err(Errno::NOTDIR.into()),
        }
    }

    fn reach_from(&mut self, at: u32, path: &[u8], intent: Intent, last: Last) -> Outcome<Place> {
        let from = if path.starts_with(b"/") { self.root()? } else { self.start(at)? };
        self.reach(&from, as_path(path), intent, last)
    }

    fn start(&mut self, at: u32) -> Outcome<Folder> {
        let folder = match at {
            0 if !self.may_move_working_dir() => return Ok(self.working_dir()?),
            0 => self.working_dir()?,
            _ => match self.handles.get(at)? {
                Handle { file, path, kind: FileType::Directory, .. } => {
                    Folder { handle: file.clone(), path: path.clone() }
                }
                _ => return Err(Errno::NOTDIR.into()),
            },
        };
        self.check_unmoved(&folder)?;
        Ok(folder)
    }

    fn may_move_working_dir(&self) -> bool {
        self.mounts().granted().any(|mount| mount.is_write() && self.machine().working_dir().starts_with(&mount.root))
    }

    /// The kernel checks that it was opened for writing.
    fn for_changing(&mut self, file: u32) -> Outcome<(Arc<File>, FileType)> {
        let Handle { file, path, kind, .. } = self.handles.get(file)?;
        let (open, path) = ((file.clone(), *kind), path.clone());
        self.check_not_stopped(&path).map(|()| open)
    }
}

fn as_path(bytes: &[u8]) -> &Path {
    OsStr::from_bytes(bytes).as_ref()
}

/// `fchmodat` would follow a link that was swapped in.
pub(super) fn set_mode_of(place: &Place, mode: u32) -> Outcome {
    let permissions = cap_std::fs::Permissions::from_std(Permissions::from_mode(mode & PERMISSIONS));
    Ok(cap_std::fs::Dir::from_std_file(place.folder.try_clone()?).set_permissions(&place.name, permissions)?)
}

/// A pipe or a device can wait for ever, and so gets a thread. Anything else is quicker without.
async fn waiting<T: Send + 'static>(
    kind: FileType,
    call: impl FnOnce() -> io::Result<T> + Send + 'static,
) -> Outcome<T> {
    Ok(match kind {
        FileType::Fifo | FileType::CharacterDevice => tokio::task::spawn_blocking(call).await.unwrap_or(Err(Errno::IO)),
        _ => call(),
    }?)
}
