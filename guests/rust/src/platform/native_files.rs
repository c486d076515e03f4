use std::fs::{self, DirBuilder, File, Permissions};
use std::io::{Result, Write};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt, PermissionsExt};
use std::path::Path;

pub(crate) fn write(path: &Path, contents: &[u8], mode: u32) -> Result<()> {
    File::options().write(true).create(true).truncate(true).mode(mode).open(path)?.write_all(contents)
}

pub(crate) fn create_dir(path: &Path, mode: u32) -> Result<()> {
    DirBuilder::new().mode(mode).create(path)
}

pub(crate) fn set_mode(path: &Path, mode: u32) -> Result<()> {
    fs::set_permissions(path, Permissions::from_mode(mode))
}

pub(crate) fn mode(path: &Path) -> Result<u32> {
    Ok(path.metadata()?.mode())
}
