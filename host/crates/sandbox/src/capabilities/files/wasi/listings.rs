//! Bounds WASI 0.2's directory listings, each of which wasmtime holds whole in the host's memory.

use std::collections::HashMap;

use wasmtime::component::{Resource, ResourceTable};
use wasmtime_wasi::filesystem::Descriptor;
use wasmtime_wasi::p2::ReaddirIterator;

/// Directory entries in all the listings that are open at once.
const LISTED_ENTRIES: usize = 500_000;

/// How many entries each open listing has, by its handle.
#[derive(Default)]
pub(super) struct Listings(HashMap<u32, usize>);

impl Listings {
    /// The size of `folder`, if there is room to list it.
    pub fn admit(&mut self, table: &ResourceTable, folder: &Resource<Descriptor>) -> Option<usize> {
        self.0.retain(|&handle, _| table.get(&Resource::<ReaddirIterator>::new_borrow(handle)).is_ok());
        let room = LISTED_ENTRIES.saturating_sub(self.0.values().sum());
        // If it cannot be listed at all, wasmtime says why.
        let Ok(Descriptor::Dir(folder)) = table.get(folder) else { return Some(0) };
        let entries = cap_std::fs::Dir::reopen_dir(&*folder.dir).and_then(|folder| folder.entries());
        Some(entries.map_or(0, |entries| entries.take(room + 1).count())).filter(|&size| size <= room)
    }

    pub fn opened(&mut self, listing: &Resource<ReaddirIterator>, size: usize) {
        self.0.insert(listing.rep(), size);
    }
}
