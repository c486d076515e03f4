//! Files with permission bits, which `std::fs` cannot set, read or copy in a component. It does all else.
//!
//! A mode is as `chmod` takes it, such as `0o600`. The sandbox refuses set-uid and set-gid.

use std::io::{self, ErrorKind};
use std::path::Path;

use crate::platform::files;

/// As [`std::fs::write`]. A new file has `mode`, less the umask, from its first moment; an old one keeps its own.
pub fn write(path: impl AsRef<Path>, contents: impl AsRef<[u8]>, mode: u32) -> io::Result<()> {
    files::write(path.as_ref(), contents.as_ref(), mode)
}

/// As [`std::fs::copy`] is natively: the copy gets the mode of `from`, and is at no moment more public.
pub fn copy(from: impl AsRef<Path>, to: impl AsRef<Path>) -> io::Result<()> {
    let (contents, wanted, to) = (std::fs::read(&from)?, mode(&from)? & 0o777, to.as_ref());
    if to.is_file() {
        set_mode(to, mode(to)? & (wanted | 0o200))?;
    }
    write(to, contents, wanted)?;
    if to.is_file() { set_mode(to, wanted) } else { Ok(()) }
}

/// As [`std::fs::create_dir_all`]. Each new folder has `mode`, less the umask.
pub fn create_dir_all(path: impl AsRef<Path>, mode: u32) -> io::Result<()> {
    let missing: Vec<_> =
        path.as_ref().ancestors().take_while(|it| !it.as_os_str().is_empty() && !it.is_dir()).collect();
    missing.iter().rev().try_for_each(|folder| match files::create_dir(folder, mode) {
        Err(error) if error.kind() == ErrorKind::AlreadyExists && folder.is_dir() => Ok(()),
        created => created,
    })
}

/// Gives a file or folder exactly `mode`.
pub fn set_mode(path: impl AsRef<Path>, mode: u32) -> io::Result<()> {
    files::set_mode(path.as_ref(), mode)
}

/// The permission bits of a file or folder.
pub fn mode(path: impl AsRef<Path>) -> io::Result<u32> {
    Ok(files::mode(path.as_ref())? & 0o7777)
}
