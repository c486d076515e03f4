//! The limits that the kernel enforces without asking.

use std::io;
use std::os::fd::{OwnedFd, RawFd};
use std::path::PathBuf;

use anyhow::{Context, Result};
use landlock::{
    ABI, Access, AccessFs, CompatLevel, Compatible, Ruleset, RulesetAttr, RulesetCreatedAttr, Scope, make_bitflags,
    path_beneath_rules,
};
use rustix::thread::{CapabilitySet, capabilities, set_capabilities};

use super::files::Files;
use super::programs::Programs;

/// Before this, no file could move from one folder to another.
const OLDEST: ABI = ABI::V2;
/// On a kernel between the two, the supervisor alone guards truncation and sockets.
const NEWEST: ABI = ABI::V9;

pub fn ruleset(files: &Files, programs: &Programs) -> Result<OwnedFd> {
    const MISSING: &str = "it needs Landlock, from Linux 5.19 or later";
    let read = make_bitflags!(AccessFs::{ReadFile | ReadDir});
    let write = make_bitflags!(AccessFs::{
        WriteFile | Truncate | MakeReg | MakeDir | MakeSym | RemoveFile | RemoveDir | Refer
    });
    let rules: [(&[PathBuf], _); 5] = [
        (&files.read, read),
        (std::slice::from_ref(&files.settings), read),
        (&files.write, read | write),
        (&files.sockets, AccessFs::MakeSock | AccessFs::ResolveUnix),
        (&programs.executables(), AccessFs::Execute | AccessFs::ReadFile),
    ];
    let required = Ruleset::default().set_compatibility(CompatLevel::HardRequirement);
    let required = required.handle_access(AccessFs::from_all(OLDEST)).ok().context(MISSING)?;
    let wanted = required.set_compatibility(CompatLevel::BestEffort).handle_access(AccessFs::from_all(NEWEST))?;
    let mut ruleset = wanted.scope(Scope::from_all(NEWEST))?.create()?;
    for (paths, access) in rules {
        ruleset = ruleset.add_rules(path_beneath_rules(paths, access))?;
    }
    Option::from(ruleset).context(MISSING)
}

/// Gives up root's powers on this thread, but for using the files of other users, as a container's job often must.
pub fn drop_capabilities() -> io::Result<()> {
    let mut sets = capabilities(None)?;
    sets.permitted &= CapabilitySet::DAC_OVERRIDE | CapabilitySet::FOWNER;
    sets.effective &= sets.permitted;
    sets.inheritable = CapabilitySet::empty();
    Ok(set_capabilities(None, sets)?)
}

/// Runs in the child, between fork and exec.
pub fn enter(ruleset: RawFd) -> io::Result<()> {
    // SAFETY: these calls take only numbers.
    let failed = unsafe {
        libc::syscall(libc::SYS_landlock_restrict_self, ruleset, 0) != 0
            // What the operator's shell left open is not for the CLI.
            || libc::syscall(libc::SYS_close_range, 3, u32::MAX, libc::CLOSE_RANGE_CLOEXEC) != 0
            || libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL) != 0
    };
    if failed { Err(io::Error::last_os_error()) } else { Ok(()) }
}
