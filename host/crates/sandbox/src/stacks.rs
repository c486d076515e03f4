//! The stacks that guests run on. Each suspended task keeps one, so they count against its instance's memory.

use std::ops::Range;
use std::ptr::null_mut;

use rustix::mm::{MapFlags, MprotectFlags, ProtFlags, mmap_anonymous, mprotect, munmap};
use wasmtime::{Result, StackCreator, StackMemory};

use crate::limits::StackShare;

/// A whole number of pages on every system.
const GUARD: usize = 1 << 16;

pub(crate) struct Stacks;

struct Stack {
    /// With the guard at its start.
    mapping: Range<usize>,
    _share: StackShare,
}

// SAFETY: each stack is a new mapping of zeroed pages that nothing else uses, with a guard below it.
unsafe impl StackCreator for Stacks {
    fn new_stack(&self, size: usize, _: bool) -> Result<Box<dyn StackMemory>> {
        let (_share, length) = (StackShare::take()?, size.next_multiple_of(GUARD) + GUARD);
        // SAFETY: the first call maps unused addresses, and the second changes only those.
        unsafe {
            let start = mmap_anonymous(null_mut(), length, ProtFlags::READ | ProtFlags::WRITE, MapFlags::PRIVATE)?;
            let stack = Stack { mapping: start as usize..start as usize + length, _share };
            mprotect(start, GUARD, MprotectFlags::empty())?;
            Ok(Box::new(stack))
        }
    }
}

// SAFETY: as above, and the mapping lasts as long as the value.
unsafe impl StackMemory for Stack {
    fn top(&self) -> *mut u8 {
        self.mapping.end as *mut u8
    }

    fn range(&self) -> Range<usize> {
        self.mapping.start + GUARD..self.mapping.end
    }

    fn guard_range(&self) -> Range<*mut u8> {
        self.mapping.start as *mut u8..(self.mapping.start + GUARD) as *mut u8
    }
}

impl Drop for Stack {
    fn drop(&mut self) {
        // SAFETY: wasmtime drops a stack only once nothing runs on it.
        _ = unsafe { munmap(self.mapping.start as *mut _, self.mapping.len()) };
    }
}
