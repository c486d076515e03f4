//! One `--read` or `--write` grant, as one instance uses it.

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};

use cap_std::ambient_authority;
use tfwasm_machine::{Machine, real_path};
use tfwasm_policy::{Grant, Located, Objection, Phase, Rule, objection};
use wasmtime::component::ResourceTable;
use wasmtime_wasi::filesystem::{Descriptor, Dir};
use wasmtime_wasi::{FsPerms, OpenMode};

pub(super) struct Mount {
    pub grant: Grant,
    /// Absolute, as the grant spells it.
    pub named: PathBuf,
    /// Checked here as well as by `tfwasm grant`, because it depends on the working directory and its links.
    pub place: Result<Located, Objection>,
    pub open: Option<Opened>,
}

impl Mount {
    pub fn new(grant: &Grant, machine: &Machine) -> Option<Mount> {
        let folder = grant.rule.folder()?;
        let place = folder.locate(machine).map_err(|why| Objection::Forbidden(why.to_string()));
        let place = place.and_then(|place| objection(grant, &place.real, machine).map_or(Ok(place), Err));
        Some(Mount { grant: grant.clone(), named: folder.absolute(machine).ok()?, place, open: None })
    }

    pub fn real(&self) -> Option<&Path> {
        self.place.as_ref().ok().map(|place| place.real.as_path())
    }

    pub fn is_below(&self, path: &Path) -> bool {
        self.real().is_some_and(|real| real.starts_with(path) || self.named.starts_with(path))
    }

    pub fn is_write(&self) -> bool {
        matches!(self.grant.rule, Rule::Write(_))
    }

    pub fn is_writable(&self, phase: Phase) -> bool {
        self.is_write() && (!self.grant.apply_only || phase == Phase::Apply)
    }

    pub fn open(&mut self, table: &mut ResourceTable, create: bool) -> io::Result<&Opened> {
        if let Some(open) = self.open.take() {
            return Ok(self.open.insert(open));
        }
        let Ok(Located { real, anchor }) = &self.place else { return Err(io::ErrorKind::PermissionDenied.into()) };
        // The path was checked when the instance started. A link that appeared since then must not redirect it.
        if real_path(real) != *real {
            return Err(io::ErrorKind::PermissionDenied.into());
        }
        let existing = || real.ancestors().find(|path| path.exists());
        let start = anchor.as_deref().or_else(existing).ok_or(io::ErrorKind::NotFound)?;
        let rest = Path::new(".").join(real.strip_prefix(start).map_err(io::Error::other)?);
        let start = cap_std::fs::Dir::open_ambient_dir(start, ambient_authority())?;
        if create {
            start.create_dir_all(&rest)?;
        }
        Ok(self.open.insert(Opened::new(table, start.open_dir(rest)?)?))
    }
}

/// An open folder. Its two table entries belong to the host: the guest has no handle to them.
pub(super) struct Opened {
    pub dir: Dir,
    pub read_only: u32,
    pub writable: u32,
}

impl Opened {
    pub fn at(table: &mut ResourceTable, path: &Path) -> io::Result<Opened> {
        Opened::new(table, cap_std::fs::Dir::open_ambient_dir(path, ambient_authority())?)
    }

    fn new(table: &mut ResourceTable, dir: cap_std::fs::Dir) -> io::Result<Opened> {
        let dir = read_only(dir.into_std_file());
        let mut writable = dir.clone();
        (writable.perms, writable.open_mode) = (FsPerms::ReadWrite, OpenMode::READ | OpenMode::WRITE);
        let mut keep = |dir| table.push(Descriptor::Dir(dir)).map(|entry| entry.rep()).map_err(io::Error::other);
        Ok(Opened { read_only: keep(dir.clone())?, writable: keep(writable)?, dir })
    }
}

pub(super) fn read_only(dir: File) -> Dir {
    Dir::new(dir, FsPerms::ReadOnly, OpenMode::READ, false)
}
