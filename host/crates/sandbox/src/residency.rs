//! Whether a file can be used without reading the disk.

use std::fs::File;

/// It is false if the system does not say.
#[cfg(unix)]
pub fn is_in_memory(file: &File, size: u64) -> bool {
    use rustix::mm::{MapFlags, ProtFlags, mmap, munmap};
    let size = size as usize;
    let mut pages = vec![0u8; size.div_ceil(rustix::param::page_size())];
    // SAFETY: the mapping is new, is never read, and ends here. `pages` has a byte for each page of it.
    unsafe {
        if let Ok(start) = mmap(std::ptr::null_mut(), size, ProtFlags::READ, MapFlags::SHARED, file, 0) {
            libc::mincore(start, size, pages.as_mut_ptr().cast());
            _ = munmap(start, size);
        }
    }
    pages.iter().fold(1, |all, page| all & page) == 1
}

#[cfg(windows)]
pub fn is_in_memory(_: &File, _: u64) -> bool {
    false
}
