//! Finds the granted folder for each path that a guest uses.
//!
//! This only chooses the folder. wasmtime then opens the rest of the path beneath it and enforces read-only, so a
//! link that is swapped in meanwhile still leads nowhere else.

use std::fs::File;
use std::io;
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use tfwasm_machine::real_path;
use tfwasm_policy::{Facts, Refusal, normalize};
use wasmtime::component::{Resource, ResourceTable};
use wasmtime_wasi::filesystem::{Descriptor, Dir};

use super::mount::{Mount, Opened, read_only};
use super::{Files, private};
use crate::monitor::Denial;

const MAX_PATH_BYTES: usize = 4096;
/// The host does not look at these on a guest's behalf: their links are magic, or a look can mount a remote host.
const UNRESOLVED: [&str; 4] = ["/proc", "/sys", "/dev", "/net"];

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Intent {
    Inspect,
    Read,
    Write,
    MakeDirectory,
}

impl Intent {
    pub fn writes(self) -> bool {
        matches!(self, Intent::Write | Intent::MakeDirectory)
    }
}

pub(super) enum Refused {
    NoEntry,
    NotPermitted,
    Exists,
    NameTooLong,
    TooManyOpen,
    Io(io::Error),
}

impl Files {
    /// The granted folders under their real paths, and `/`.
    pub(super) fn preopens(
        &mut self,
        table: &mut ResourceTable,
    ) -> wasmtime::Result<Vec<(Resource<Descriptor>, String)>> {
        let root = match &self.root {
            Some(root) => root.clone(),
            None => self.start(table)?,
        };
        let granted = self.mounts.iter().filter_map(|mount| Some((mount.open.as_ref()?.dir.clone(), mount.real()?)));
        let all = granted.chain([(root, Path::new("/"))]);
        all.map(|(dir, path)| Ok((table.push(Descriptor::Dir(dir))?, path.to_string_lossy().into_owned()))).collect()
    }

    /// Rewrites a path under a preopen as a path under the granted folder that allows `intent`.
    pub(super) fn route(
        &mut self,
        table: &mut ResourceTable,
        (fd, path): (&mut Resource<Descriptor>, &mut String),
        intent: Intent,
        follow: bool,
    ) -> Result<(), Refused> {
        if path.len() > MAX_PATH_BYTES {
            return Err(Refused::NameTooLong);
        }
        // A folder that the guest opened itself carries the rights of the grant that it came from.
        let Some(base) = self.preopen_path(table, fd) else { return Ok(()) };
        let named = normalize(&base.join(&path));
        let real = resolve(&named, follow);
        let (rep, rest) = match named.starts_with(private::ROOT) {
            true => self.choose_private(table, &named, intent)?,
            false => self.choose(table, &named, &real, intent)?,
        };
        let rest = rest.to_str().ok_or(Refused::NoEntry)?;
        *path =
            if rest.is_empty() { ".".into() } else { format!("{rest}{}", if path.ends_with('/') { "/" } else { "" }) };
        *fd = Resource::new_borrow(rep);
        Ok(())
    }

    pub(super) fn admit_open(&self) -> Result<(), Refused> {
        self.monitor.admit_descriptor().then_some(()).ok_or(Refused::TooManyOpen)
    }

    /// Terraform and other programs would follow a link out of the folder, although the guest cannot.
    pub(super) fn admit_link_target(&self, target: &str) -> Result<(), Refused> {
        if target.len() > MAX_PATH_BYTES {
            return Err(Refused::NameTooLong);
        }
        if Path::new(target).components().all(|part| matches!(part, Component::Normal(_) | Component::CurDir)) {
            return Ok(());
        }
        let reason =
            "a provider's links may lead only downwards, so that no other program follows one out of the grant";
        self.monitor.deny(Denial::new("symbolic links", format!("create a link to {target}"), reason));
        Err(Refused::NotPermitted)
    }

    fn start(&mut self, table: &mut ResourceTable) -> wasmtime::Result<Dir> {
        let permit = self.monitor.permit();
        self.mounts = permit.grants.iter().filter_map(|grant| Mount::new(grant, &permit.machine)).collect();
        for mount in &mut self.mounts {
            // A folder that is missing now is tried again when the guest uses it.
            let _ = mount.open(table, false);
        }
        self.stand_in = Opened::at(table, permit.machine.working_dir()).ok().map(|open| open.read_only);
        let nothing = File::open(if cfg!(windows) { "NUL" } else { "/dev/null" })?;
        Ok(self.root.insert(read_only(nothing)).clone())
    }

    fn preopen_path(&self, table: &ResourceTable, fd: &Resource<Descriptor>) -> Option<&Path> {
        let Ok(Descriptor::Dir(given)) = table.get(fd) else { return None };
        let is_given = |dir: &Dir| Arc::ptr_eq(&dir.dir, &given.dir);
        match self.root.as_ref().is_some_and(is_given) {
            true => Some(Path::new("/")),
            false => {
                self.mounts.iter().find(|mount| mount.open.as_ref().is_some_and(|open| is_given(&open.dir)))?.real()
            }
        }
    }

    fn choose<'a>(
        &mut self,
        table: &mut ResourceTable,
        named: &Path,
        real: &'a Path,
        intent: Intent,
    ) -> Result<(u32, &'a Path), Refused> {
        let (permit, phase) = (self.monitor.permit(), self.monitor.phase());
        let writes = intent.writes();
        // Programs check these on the way to a file, and the guest knows of them anyway.
        let is_known =
            permit.machine.working_dir().starts_with(real) || self.mounts.iter().any(|mount| mount.is_below(real));
        let covering = self.mounts.iter_mut().filter_map(|mount| Some((real.strip_prefix(mount.real()?).ok()?, mount)));
        let best =
            covering.max_by_key(|(rest, mount)| (mount.is_writable(phase), mount.is_write(), rest.iter().count()));
        let can_make = best.as_ref().is_some_and(|(rest, mount)| mount.is_writable(phase) && *rest != Path::new(""));
        let refusal = match best {
            _ if is_known && intent == Intent::MakeDirectory && !can_make => return Err(Refused::Exists),
            Some((rest, mount)) if !writes || mount.is_writable(phase) => {
                let writable = mount.is_writable(phase);
                match mount.open(table, writes) {
                    Ok(open) => return Ok((if writable { open.writable } else { open.read_only }, rest)),
                    Err(_) if is_known && intent == Intent::Inspect => Refusal::NotGranted,
                    Err(error) => return Err(Refused::Io(error)),
                }
            }
            Some((_, mount)) if mount.is_write() => Refusal::UntilApply,
            _ => Refusal::NotGranted,
        };
        match self.stand_in {
            Some(rep) if is_known && intent == Intent::Inspect => Ok((rep, Path::new(""))),
            _ => Err(self.refuse(named, real, intent, refusal)),
        }
    }

    fn choose_private<'a>(
        &mut self,
        table: &mut ResourceTable,
        path: &'a Path,
        intent: Intent,
    ) -> Result<(u32, &'a Path), Refused> {
        let is_folder = Path::new(private::SCRATCH).starts_with(path);
        match (path.strip_prefix(private::SCRATCH), intent) {
            (_, Intent::MakeDirectory) if is_folder => Err(Refused::Exists),
            (_, Intent::Inspect) if is_folder => Ok((self.stand_in.ok_or(Refused::NoEntry)?, Path::new(""))),
            // Looking for a file that cannot be there yet makes no folder.
            (Ok(_), _) if !is_folder && !intent.writes() && !self.private.has_scratch() => Err(Refused::NoEntry),
            (Ok(rest), _) => Ok((self.private.scratch(table).map_err(Refused::Io)?.writable, rest)),
            (Err(_), _) if intent.writes() => Err(Refused::NotPermitted),
            (Err(_), _) if path == Path::new(private::CA_ROOTS) => {
                Ok((self.private.roots(table).map_err(Refused::Io)?.read_only, Path::new(private::CA_ROOTS_NAME)))
            }
            (Err(_), _) => Err(Refused::NoEntry),
        }
    }
}

fn resolve(path: &Path, follow_last: bool) -> PathBuf {
    match path.parent().zip(path.file_name()) {
        _ if !may_look_at(path) => path.into(),
        Some((parent, name)) if !follow_last => real_path(parent).join(name),
        _ => real_path(path),
    }
}

pub(super) fn may_look_at(path: &Path) -> bool {
    !is_under_any(path, &UNRESOLVED) || path.starts_with("/dev/shm")
}

pub(super) fn is_under_any(path: &Path, folders: &[&str]) -> bool {
    folders.iter().any(|folder| path.starts_with(folder))
}
