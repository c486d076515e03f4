//! Permission bits: an instance's own umask, and the two bits that a guest never sets.

use std::path::Path;
use std::sync::LazyLock;

use rustix::fs::{FileType, Mode};

use super::Files;
use super::failure::Outcome;
use super::walk::Place;

pub(super) const PERMISSIONS: u32 = 0o7777;
pub(super) const SET_ID: u32 = 0o6000;

/// The only way to read it is to set it. A file that another thread creates meanwhile is private.
static PROCESS_UMASK: LazyLock<u32> = LazyLock::new(|| {
    let mask = rustix::process::umask(to_mode(0o077));
    rustix::process::umask(mask);
    bits_of(mask.as_raw_mode())
});

/// None stands for the process's.
#[derive(Default)]
pub(super) struct Umask(Option<u32>);

impl Umask {
    pub fn replace(&mut self, mask: u32) -> u32 {
        self.0.replace(mask & 0o777).unwrap_or_else(|| *PROCESS_UMASK)
    }

    /// The mode to create a file with, and the one to give it afterwards if the process's umask takes too much.
    pub fn apply(&self, mode: u32) -> (Mode, Option<u32>) {
        let Some(mask) = self.0 else { return (to_mode(mode), None) };
        let mode = mode & PERMISSIONS & !mask;
        (to_mode(mode), (mode & *PROCESS_UMASK != 0).then_some(mode))
    }
}

impl Files {
    /// `present` is the file's `st_mode`. A folder may keep the set-gid that it has, which runs nothing.
    pub(super) fn check_mode(&self, path: &Path, mode: u32, present: u32) -> Outcome {
        let kept = if FileType::from_raw_mode(present as _) == FileType::Directory { present } else { 0 };
        if mode & SET_ID & !kept == 0 {
            return Ok(());
        }
        let attempt = format!("leave {} with mode {:o}", path.display(), mode & PERMISSIONS);
        let reason = "a provider never makes a set-uid or set-gid file, which others could run with your rights";
        Err(self.forbid("set-uid and set-gid", attempt, reason))
    }

    /// A write by root leaves both bits in place.
    pub(super) fn check_overwrite(&self, place: &Place) -> Outcome {
        let mode = place.status.map_or(0, |status| bits_of(status.st_mode));
        self.check_mode(&place.path, mode, mode)
    }
}

/// The mode of a regular file, or the one that WASI would make it with.
pub(super) fn mode_at(place: &Place) -> Option<u32> {
    match place.status {
        None => Some(0o666 & !*PROCESS_UMASK),
        Some(status) => place.is(FileType::RegularFile).then(|| bits_of(status.st_mode) & 0o777),
    }
}

/// The width of a mode differs between systems.
pub(super) fn bits_of(mode: impl Into<u32>) -> u32 {
    mode.into()
}

pub(super) fn to_mode(bits: u32) -> Mode {
    Mode::from_bits_truncate((bits & PERMISSIONS) as _)
}
