//! What a guest holds open through `tfwasm:host/files`.

use std::collections::HashMap;
use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rustix::fs::{Dir, FileType, Stat, fstat};
use rustix::io::{Errno, Result};

use super::quota::identity;

/// Those below belong to the standard streams.
const FIRST: u32 = 3;

pub(super) struct Handle {
    pub file: Arc<File>,
    pub path: PathBuf,
    pub kind: FileType,
    pub listing: Option<Dir>,
}

#[derive(Default)]
pub(super) struct Handles(HashMap<u32, Handle>);

impl Handles {
    /// Gives it the lowest free number, as the kernel would.
    pub fn add(&mut self, handle: Handle) -> u32 {
        let number = (FIRST..=u32::MAX).find(|number| !self.0.contains_key(number)).unwrap_or(FIRST);
        self.0.insert(number, handle);
        number
    }

    pub fn get(&mut self, number: u32) -> Result<&mut Handle> {
        self.0.get_mut(&number).ok_or(Errno::BADF)
    }

    pub fn remove(&mut self, number: u32) -> Result<()> {
        self.0.remove(&number).map(drop).ok_or(Errno::BADF)
    }

    pub fn holds(&self, file: &Stat) -> bool {
        self.0.values().any(|handle| fstat(&handle.file).is_ok_and(|it| identity(&it) == identity(file)))
    }

    pub fn follow_rename(&mut self, from: &Path, to: &Path) {
        for handle in self.0.values_mut() {
            if let Ok(rest) = handle.path.strip_prefix(from) {
                handle.path = to.iter().chain(rest).collect();
            }
        }
    }
}
