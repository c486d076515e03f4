//! The system calls that matter to confinement, and how to read their arguments.

use std::ffi::{OsString, c_long};
use std::fs::{self, File};
use std::io;
use std::os::unix::ffi::OsStringExt;
use std::os::unix::fs::FileExt;
use std::path::PathBuf;

use libc::*;

use tfwasm_machine::paths::{self, LastLink, Resolved};

/// What a call does with a path.
#[derive(Clone, Copy)]
pub enum Use {
    /// It opens the file, with the flags in this argument.
    Open(usize),
    /// It changes the file that the path leads to.
    Target,
    /// It makes, removes or changes the entry itself, even if that is a link.
    Entry,
    /// It asks about the file, and keeps a last link if this argument's flags say so.
    Look(Option<usize>),
    LookAtEntry,
}

/// The argument that holds a path, the one that holds the folder it starts from, and what is done with it.
pub type Operand = (usize, Option<usize>, Use);

const SYS_FCHMODAT2: c_long = 452;
const SYS_SETXATTRAT: c_long = 463;
const SYS_REMOVEXATTRAT: c_long = 466;

/// Landlock does not cover modes, owners and times, so they are here as well.
pub const WITH_PATHS: &[(c_long, &[Operand])] = &[
    (SYS_openat, &[(1, Some(0), Use::Open(2))]),
    (SYS_newfstatat, &[(1, Some(0), Use::Look(Some(3)))]),
    (SYS_statx, &[(1, Some(0), Use::Look(Some(2)))]),
    (SYS_faccessat, &[(1, Some(0), Use::Look(None))]),
    (SYS_faccessat2, &[(1, Some(0), Use::Look(Some(3)))]),
    (SYS_readlinkat, &[(1, Some(0), Use::LookAtEntry)]),
    (SYS_mkdirat, &[(1, Some(0), Use::Entry)]),
    (SYS_mknodat, &[(1, Some(0), Use::Entry)]),
    (SYS_unlinkat, &[(1, Some(0), Use::Entry)]),
    (SYS_symlinkat, &[(2, Some(1), Use::Entry)]),
    (SYS_linkat, &[(1, Some(0), Use::Target), (3, Some(2), Use::Entry)]),
    (SYS_RENAMEAT, &[(1, Some(0), Use::Entry), (3, Some(2), Use::Entry)]),
    (SYS_renameat2, &[(1, Some(0), Use::Entry), (3, Some(2), Use::Entry)]),
    (SYS_truncate, &[(0, None, Use::Target)]),
    (SYS_fchmodat, &[(1, Some(0), Use::Target)]),
    (SYS_FCHMODAT2, &[(1, Some(0), Use::Target)]),
    (SYS_fchownat, &[(1, Some(0), Use::Target)]),
    (SYS_utimensat, &[(1, Some(0), Use::Target)]),
];

const SYS_RENAMEAT: c_long = if cfg!(target_arch = "x86_64") { 264 } else { 38 };

#[cfg(target_arch = "x86_64")]
pub const OLDER_WITH_PATHS: &[(c_long, &[Operand])] = &[
    (SYS_open, &[(0, None, Use::Open(1))]),
    (SYS_stat, &[(0, None, Use::Look(None))]),
    (SYS_lstat, &[(0, None, Use::LookAtEntry)]),
    (SYS_creat, &[(0, None, Use::Target)]),
    (SYS_mkdir, &[(0, None, Use::Entry)]),
    (SYS_mknod, &[(0, None, Use::Entry)]),
    (SYS_rmdir, &[(0, None, Use::Entry)]),
    (SYS_unlink, &[(0, None, Use::Entry)]),
    (SYS_symlink, &[(1, None, Use::Entry)]),
    (SYS_link, &[(0, None, Use::Target), (1, None, Use::Entry)]),
    (SYS_rename, &[(0, None, Use::Entry), (1, None, Use::Entry)]),
    (SYS_chmod, &[(0, None, Use::Target)]),
    (SYS_chown, &[(0, None, Use::Target)]),
    (SYS_lchown, &[(0, None, Use::Entry)]),
    (SYS_utime, &[(0, None, Use::Target)]),
    (SYS_utimes, &[(0, None, Use::Target)]),
    (SYS_futimesat, &[(1, Some(0), Use::Target)]),
];
#[cfg(not(target_arch = "x86_64"))]
pub const OLDER_WITH_PATHS: &[(c_long, &[Operand])] = &[];

/// These fail as if the kernel lacked them. They are other ways to run code, to reach a file, another process or
/// the operator's keys, or to change what a path means.
pub const ABSENT: &[c_long] = &[
    SYS_execveat,
    SYS_memfd_create,
    SYS_openat2,
    SYS_open_by_handle_at,
    SYS_io_uring_setup,
    SYS_setxattr,
    SYS_lsetxattr,
    SYS_SETXATTRAT,
    SYS_removexattr,
    SYS_lremovexattr,
    SYS_REMOVEXATTRAT,
    SYS_ptrace,
    SYS_process_vm_readv,
    SYS_process_vm_writev,
    SYS_pidfd_getfd,
    SYS_perf_event_open,
    SYS_bpf,
    SYS_keyctl,
    SYS_add_key,
    SYS_request_key,
    SYS_unshare,
    SYS_setns,
    SYS_chroot,
];

/// The kernel's limit on one argument or variable.
const MAX_STRING: usize = 128 << 10;
const MAX_STRINGS: u64 = 4096;

/// A thread that waits in a system call.
pub struct Caller {
    folder: PathBuf,
    memory: File,
}

impl Caller {
    pub fn open(thread: u32) -> io::Result<Caller> {
        let folder = PathBuf::from(format!("/proc/{thread}"));
        Ok(Caller { memory: File::open(folder.join("mem"))?, folder })
    }

    pub fn program(&self) -> io::Result<PathBuf> {
        fs::read_link(self.folder.join("exe"))
    }

    /// What a file descriptor argument stands for.
    pub fn file(&self, descriptor: u64) -> io::Result<PathBuf> {
        fs::read_link(match descriptor as i32 {
            AT_FDCWD => self.folder.join("cwd"),
            descriptor => self.folder.join(format!("fd/{descriptor}")),
        })
    }

    pub fn resolve(&self, start: Option<u64>, path: &std::path::Path, last_link: LastLink) -> io::Result<Resolved> {
        let base = if path.is_absolute() { "/".into() } else { self.file(start.unwrap_or(AT_FDCWD as u64))? };
        paths::resolve(&base, path, last_link).ok_or(io::Error::from_raw_os_error(ELOOP))
    }

    pub fn bytes(&self, address: u64, length: usize) -> io::Result<Vec<u8>> {
        let mut bytes = vec![0; length];
        self.memory.read_exact_at(&mut bytes, address).map(|()| bytes)
    }

    pub fn string(&self, address: u64) -> io::Result<OsString> {
        let (mut text, mut chunk) = (Vec::new(), [0; 256]);
        while text.len() < MAX_STRING {
            // The read stops short at the end of the caller's mapping.
            let length @ 1.. = self.memory.read_at(&mut chunk, address.wrapping_add(text.len() as u64))? else { break };
            let end = memchr::memchr(0, &chunk[..length]);
            text.extend(&chunk[..end.unwrap_or(length)]);
            if end.is_some() {
                return Ok(OsString::from_vec(text));
            }
        }
        Err(io::Error::from_raw_os_error(ENAMETOOLONG))
    }

    /// A list of strings that ends with a null pointer.
    pub fn strings(&self, address: u64) -> io::Result<Vec<OsString>> {
        let mut strings = Vec::new();
        for index in 0..MAX_STRINGS {
            let mut pointer = [0; 8];
            if address != 0 {
                self.memory.read_exact_at(&mut pointer, address.wrapping_add(index * 8))?;
            }
            match u64::from_ne_bytes(pointer) {
                0 => return Ok(strings),
                pointer => strings.push(self.string(pointer)?),
            }
        }
        Err(io::Error::from_raw_os_error(E2BIG))
    }
}
