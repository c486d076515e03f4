//! Sends `std::env::var` to the host by name. wasi-libc would scan, and the host could not tell what is missed.

use std::cell::Cell;
use std::ffi::{CStr, c_char};
use std::ptr;

use crate::wit::host::variables;

unsafe extern "C" {
    /// All ones until something scans or changes the environment.
    static __wasilibc_environ: *const *const c_char;
}

thread_local! {
    /// C lets a value last only until the next lookup.
    static LAST_VALUE: Cell<Vec<u8>> = const { Cell::new(Vec::new()) };
}

/// Takes the place of wasi-libc's.
#[unsafe(no_mangle)]
unsafe extern "C" fn getenv(name: *const c_char) -> *const c_char {
    // SAFETY: the caller passes a C string.
    let name = unsafe { CStr::from_ptr(name) }.to_bytes();
    let value_in = |entry: &'_ [u8]| entry.strip_prefix(name)?.strip_prefix(b"=").map(|value| value.as_ptr());
    // SAFETY: there is one thread.
    let mut entries = unsafe { __wasilibc_environ };
    if entries.addr() != usize::MAX {
        // SAFETY: it is null, or a list of C strings that ends with null.
        while let Some(entry) = unsafe { entries.as_ref().and_then(|entry| entry.as_ref()) } {
            // SAFETY: as above.
            if let Some(value) = value_in(unsafe { CStr::from_ptr(entry) }.to_bytes()) {
                return value.cast();
            }
            entries = entries.wrapping_add(1);
        }
    }
    let Some(mut value) = variables::get(name) else { return ptr::null() };
    let was_removed = entries.addr() != usize::MAX
        && variables::scan().split(|byte| *byte == 0).any(|entry| value_in(entry).is_some());
    value.push(0);
    let address = if was_removed { ptr::null() } else { value.as_ptr().cast() };
    LAST_VALUE.set(value);
    address
}
