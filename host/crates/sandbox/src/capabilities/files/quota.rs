//! `--disk`: how much an instance has added to the disk.
//!
//! WASI's streams write behind our back, so open files are measured from time to time, and not at each write.

use std::collections::HashMap;
use std::fs::File;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use rustix::fs::{Stat, fstat};

/// What a name costs, so that empty files are not free.
const ENTRY: u64 = 4096;

#[derive(Default)]
pub(super) struct Quota {
    used: u64,
    /// The part of that which is in the provider's total.
    shared: u64,
    /// The files that are open for writing, with their sizes when last measured.
    open: HashMap<Identity, (Vec<Arc<File>>, u64)>,
    /// Then a file that is removed may still be open, and keep its space.
    pub has_used_wasi: bool,
}

pub(super) type Identity = (i128, i128);

pub(super) fn identity(status: &Stat) -> Identity {
    (status.st_dev.into(), status.st_ino.into())
}

fn size(status: &Stat) -> u64 {
    u64::try_from(status.st_blocks).unwrap_or_default().saturating_mul(512)
}

impl Quota {
    pub fn note_created(&mut self) {
        self.used = self.used.saturating_add(ENTRY);
    }

    /// `before` is its status before it was opened, which may have emptied it.
    pub fn note_opened(&mut self, file: &Arc<File>, before: Option<&Stat>) {
        self.measure(false);
        if let Ok(status) = fstat(file) {
            self.open.entry(identity(&status)).or_insert((Vec::new(), before.map_or(0, size))).0.push(file.clone());
        }
    }

    pub fn note_removed(&mut self, status: &Stat, is_open: bool) {
        let is_freed = status.st_nlink == 1 && !is_open && !self.has_used_wasi;
        self.used = self.used.saturating_sub(ENTRY + if is_freed { size(status) } else { 0 });
    }

    pub fn note_renamed(&mut self) {
        self.used = self.used.saturating_sub(ENTRY);
    }

    /// Takes in the files that the guest has closed, and with `all` the rest too.
    pub fn measure(&mut self, all: bool) {
        self.open.retain(|_, (files, last)| {
            let is_closed = |file: &Arc<File>| Arc::strong_count(file) == 1;
            if (all || files.iter().any(is_closed))
                && let Some(status) = files.iter().find_map(|file| fstat(file).ok())
            {
                let now = size(&status);
                self.used = self.used.saturating_add(now).saturating_sub(std::mem::replace(last, now));
            }
            files.retain(|file| !is_closed(file));
            !files.is_empty()
        });
    }

    /// Brings `total` up to date, and returns it if this instance has made it grow.
    pub fn share(&mut self, total: &AtomicU64) -> Option<u64> {
        self.measure(true);
        let before = std::mem::replace(&mut self.shared, self.used);
        let change = self.used.wrapping_sub(before);
        let total = total.fetch_add(change, Ordering::Relaxed).wrapping_add(change);
        (self.used > before).then_some(total)
    }
}
