use std::io::{Error, ErrorKind, Result};
use std::path::{self, Path};

use crate::wit::host::files::{self, OpenFlags};

const NOT_CAPABLE: u32 = 76;

/// Writes where the last write ended.
const OWN_POSITION: i64 = -1;

pub(crate) fn write(path: &Path, mut contents: &[u8], mode: u32) -> Result<()> {
    let how = OpenFlags::WRITE | OpenFlags::CREATE | OpenFlags::TRUNCATE;
    let file = at(path, |path| files::open(0, path, how, mode))?;
    let mut write_all = || {
        while !contents.is_empty() {
            contents = &contents[files::write(file, contents, OWN_POSITION)? as usize..];
        }
        Ok(())
    };
    write_all().and(files::close(file)).map_err(to_error)
}

pub(crate) fn create_dir(path: &Path, mode: u32) -> Result<()> {
    at(path, |path| files::make_folder(0, path, mode))
}

pub(crate) fn set_mode(path: &Path, mode: u32) -> Result<()> {
    at(path, |path| files::set_mode(0, path, mode))
}

pub(crate) fn mode(path: &Path) -> Result<u32> {
    Ok(at(path, |path| files::get_status(0, path, true))?.mode)
}

/// The path is made absolute because the provider may have changed its directory.
fn at<T>(path: &Path, call: impl FnOnce(&[u8]) -> std::result::Result<T, u32>) -> Result<T> {
    call(path::absolute(path)?.as_os_str().as_encoded_bytes()).map_err(to_error)
}

fn to_error(errno: u32) -> Error {
    match errno {
        NOT_CAPABLE => Error::new(ErrorKind::PermissionDenied, "permission denied by the sandbox"),
        _ => Error::from_raw_os_error(errno as i32),
    }
}
