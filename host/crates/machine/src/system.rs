//! The small things that Unix and Windows do in different ways.

use std::borrow::Cow;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs, io};

/// What to say of a feature that only Unix has.
pub const NOT_ON_WINDOWS: &str = "tfwasm cannot do that on Windows. Run tfwasm and the CLI under WSL";

/// For starting another tfwasm. On Linux it still leads here when an upgrade has replaced the file.
fn this_program() -> io::Result<PathBuf> {
    if cfg!(target_os = "linux") { Ok("/proc/self/exe".into()) } else { env::current_exe() }
}

/// A second tfwasm that is to play `role`, out of the reach of Ctrl-C.
pub fn command_as(role: &str) -> io::Result<Command> {
    let mut command = command_in_this_group_as(role)?;
    #[cfg(unix)]
    std::os::unix::process::CommandExt::process_group(&mut command, 0);
    #[cfg(windows)]
    {
        const NEW_PROCESS_GROUP: u32 = 0x200;
        std::os::windows::process::CommandExt::creation_flags(&mut command, NEW_PROCESS_GROUP);
    }
    Ok(command)
}

pub fn command_in_this_group_as(role: &str) -> io::Result<Command> {
    let mut command = Command::new(this_program()?);
    command.arg(role);
    #[cfg(unix)]
    std::os::unix::process::CommandExt::arg0(&mut command, role);
    Ok(command)
}

/// This process's arguments, if it was started to play `role`.
pub fn arguments_as(role: &str) -> Option<impl Iterator<Item = OsString>> {
    let mut arguments = env::args_os().skip(1);
    (arguments.next()? == role).then_some(arguments)
}

/// As under `nohup`. Children inherit that only if no handler is set.
#[cfg(unix)]
pub fn ignores_hangup() -> bool {
    // SAFETY: zeroes are a valid `sigaction`, and with no new one nothing is changed.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        libc::sigaction(libc::SIGHUP, std::ptr::null(), &mut action) == 0 && action.sa_sigaction == libc::SIG_IGN
    }
}

pub fn path_of(bytes: &[u8]) -> Cow<'_, Path> {
    #[cfg(unix)]
    return Path::new(<std::ffi::OsStr as std::os::unix::ffi::OsStrExt>::from_bytes(bytes)).into();
    #[cfg(windows)]
    return PathBuf::from(&*String::from_utf8_lossy(bytes)).into();
}

/// Windows has no such mark.
pub fn is_marked_executable(_file: &fs::Metadata) -> bool {
    #[cfg(unix)]
    return std::os::unix::fs::MetadataExt::mode(_file) & 0o111 != 0;
    #[cfg(windows)]
    return true;
}

/// Makes the folders above `at` too.
pub fn link_to_folder(folder: &Path, at: &Path) -> io::Result<()> {
    std::fs::create_dir_all(at.parent().unwrap_or(at))?;
    #[cfg(unix)]
    return std::os::unix::fs::symlink(folder, at);
    #[cfg(windows)]
    return std::os::windows::fs::symlink_dir(folder, at);
}
