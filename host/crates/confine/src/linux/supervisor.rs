//! Answers each stopped system call: go on, or fail.
//!
//! The kernel reads the arguments again after the answer. Changing them in between takes native code, which is what
//! the supervisor keeps out; and Landlock holds whatever it answers.

use std::collections::HashSet;
use std::ffi::{OsStr, c_long};
use std::fs::File;
use std::os::fd::{AsRawFd, OwnedFd, RawFd};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::mpsc::Sender;
use std::{io, mem};

use super::calls::{Caller, OLDER_WITH_PATHS, Operand, Use, WITH_PATHS};
use super::files::Files;
use super::programs::{Programs, Start};
use super::refusal::{Asker, Refusal};
use super::sockets::Sockets;
use tfwasm_machine::paths::{LastLink, is_beneath_any};

const MAX_REMEMBERED: usize = 1000;

pub struct Supervisor {
    files: Files,
    programs: Programs,
    sockets: Sockets,
    /// The last call opens `/etc/hosts`.
    wants_hosts: bool,
    cli_has_started: bool,
    /// The settings hold credentials. The CLI reads them first, and once it has turned to the checkout, nobody may.
    settings_are_closed: bool,
    /// The CLI looks up its user once, for the lock on the state.
    awaits_user_lookup: bool,
    /// The caller's.
    thread: u32,
    reported: HashSet<(Asker, Refusal)>,
    report: Sender<(Asker, Refusal)>,
}

impl Supervisor {
    pub fn new(
        files: Files,
        programs: Programs,
        sockets: Sockets,
        may_lock: bool,
        report: Sender<(Asker, Refusal)>,
    ) -> Supervisor {
        Supervisor {
            files,
            programs,
            sockets,
            wants_hosts: false,
            cli_has_started: false,
            settings_are_closed: false,
            awaits_user_lookup: may_lock,
            thread: 0,
            reported: HashSet::new(),
            report,
        }
    }

    /// Runs until no filtered process is left. If it ends sooner, every such call fails.
    pub fn watch(mut self, listener: OwnedFd) {
        let descriptor = listener.as_raw_fd();
        loop {
            let mut ready = libc::pollfd { fd: descriptor, events: libc::POLLIN, revents: 0 };
            // SAFETY: each call gets a pointer to a live value of the type that it expects, and zeroes are a valid one.
            let call = unsafe {
                let mut call: libc::seccomp_notif = mem::zeroed();
                if libc::poll(&mut ready, 1, -1) == 1 && ready.revents & libc::POLLIN == 0 {
                    return;
                }
                // It fails if a signal has interrupted the caller, or us.
                if ready.revents == 0 || libc::ioctl(descriptor, libc::SECCOMP_IOCTL_NOTIF_RECV, &mut call) != 0 {
                    continue;
                }
                call
            };
            let mut answer = libc::seccomp_notif_resp { id: call.id, val: 0, error: 0, flags: 0 };
            match self.check(call.pid, call.data.nr.into(), call.data.args) {
                Ok(()) if mem::take(&mut self.wants_hosts) => match self.hand_over_hosts(descriptor, call.id) {
                    Ok(opened) => answer.val = opened.into(),
                    Err(_) => answer.error = -libc::EACCES,
                },
                Ok(()) => answer.flags = libc::SECCOMP_USER_NOTIF_FLAG_CONTINUE as u32,
                Err(error) => answer.error = -error.raw_os_error().unwrap_or(libc::EACCES),
            }
            // SAFETY: as above. It fails only if the caller has died.
            unsafe { libc::ioctl(descriptor, libc::SECCOMP_IOCTL_NOTIF_SEND, &mut answer) };
        }
    }

    /// Gives the caller of `call` a descriptor of our own file, and returns its number there.
    fn hand_over_hosts(&self, listener: RawFd, call: u64) -> io::Result<i32> {
        let file = File::open(&self.sockets.hosts)?;
        let (srcfd, newfd_flags) = (file.as_raw_fd() as u32, libc::O_CLOEXEC as u32);
        let request = libc::seccomp_notif_addfd { id: call, flags: 0, srcfd, newfd: 0, newfd_flags };
        // SAFETY: the call gets a pointer to a live value of the type that it expects.
        let opened = unsafe { libc::ioctl(listener, libc::SECCOMP_IOCTL_NOTIF_ADDFD, &request) };
        if opened < 0 { Err(io::Error::last_os_error()) } else { Ok(opened) }
    }

    fn check(&mut self, thread: u32, call: c_long, arguments: [u64; 6]) -> io::Result<()> {
        self.thread = thread;
        // Until then, the caller is our own code.
        if !self.cli_has_started {
            self.cli_has_started = call == libc::SYS_execve;
            return Ok(());
        }
        if call == libc::SYS_socket {
            return Sockets::check_new(arguments).map_err(|refusal| self.refuse(refusal));
        }
        let caller = Caller::open(thread).map_err(|error| match error.kind() {
            io::ErrorKind::PermissionDenied => self.refuse(Refusal::Unseen),
            // It has been killed meanwhile.
            _ => error,
        })?;
        match call {
            libc::SYS_execve => self.check_start(&caller, arguments),
            libc::SYS_connect => self.check_connect(&caller, arguments),
            libc::SYS_mmap => match caller.file(arguments[4])? {
                file if self.files.is_untrusted(&file) => Err(self.refuse(Refusal::Library(file))),
                _ => Ok(()),
            },
            _ => {
                let mut known = WITH_PATHS.iter().chain(OLDER_WITH_PATHS);
                let (_, operands) = known.find(|(number, _)| *number == call).ok_or(io::ErrorKind::Unsupported)?;
                operands.iter().try_for_each(|operand| self.check_path(&caller, *operand, arguments))
            }
        }
    }

    fn check_path(&mut self, caller: &Caller, (path, start, usage): Operand, arguments: [u64; 6]) -> io::Result<()> {
        const CHANGES: i32 = libc::O_WRONLY | libc::O_RDWR | libc::O_CREAT | libc::O_TRUNC;
        let (writes, last_link) = match usage {
            Use::Open(flags) => (arguments[flags] as i32 & CHANGES != 0, LastLink::Follow),
            Use::Target => (true, LastLink::Follow),
            Use::Entry => (true, LastLink::Keep),
            Use::Look(flags) if flags.is_none_or(|it| arguments[it] as i32 & libc::AT_SYMLINK_NOFOLLOW == 0) => {
                (false, LastLink::Follow)
            }
            Use::Look(_) | Use::LookAtEntry => (false, LastLink::Keep),
        };
        let only_looks = matches!(usage, Use::Look(_) | Use::LookAtEntry);
        // Without a path, the call is about the descriptor itself.
        let path = if arguments[path] == 0 { PathBuf::new() } else { caller.string(arguments[path])?.into() };
        let is_hosts = !writes && path == Path::new("/etc/hosts");
        self.wants_hosts = is_hosts && !only_looks;
        if self.wants_hosts {
            self.tell(self.asker(), Refusal::Hosts);
        }
        if is_hosts || only_looks && (!self.settings_are_closed || path.as_os_str().is_empty()) {
            return Ok(());
        }
        let real = caller.resolve(start.map(|start| arguments[start]), &path, last_link)?.real;
        // The configuration speaks through the CLI, and gets one answer whether or not the file is there.
        let is_configured = self.settings_are_closed && !writes;
        if is_configured && !self.files.may_know_of(&real) && caller.program()? == self.files.cli {
            let is_own = real == Path::new("/etc/passwd") && !only_looks && mem::take(&mut self.awaits_user_lookup);
            self.tell(if is_own { Asker::Cli } else { Asker::Configuration }, Refusal::Read(real));
            return Err(io::Error::from_raw_os_error(libc::ENOENT));
        }
        if only_looks {
            return Ok(());
        }
        self.settings_are_closed |= real.starts_with(&self.files.checkout) && !writes;
        if writes {
            return if self.files.may_write(&real) { Ok(()) } else { Err(self.refuse(Refusal::Write(real))) };
        }
        let is_allowed = match real == self.files.settings {
            true => !self.settings_are_closed,
            false => {
                self.files.may_read(&real, || caller.program().is_ok_and(|program| self.programs.is_git(&program)))
            }
        };
        if is_allowed {
            return Ok(());
        }
        // Programs look for many optional files, and take only "not found" for a no.
        real.symlink_metadata()?;
        Err(self.refuse(Refusal::Read(real)))
    }

    fn check_start(&mut self, caller: &Caller, arguments: [u64; 6]) -> io::Result<()> {
        let path = PathBuf::from(caller.string(arguments[0])?);
        let resolved = caller.resolve(None, &path, LastLink::Follow)?;
        // A search of PATH tries each folder in turn.
        resolved.real.symlink_metadata()?;
        let start = Start {
            caller: &caller.program()?,
            real: &resolved.real,
            is_steered: path.is_relative() || resolved.steps.iter().any(|step| self.files.is_untrusted(step)),
            arguments: &caller.strings(arguments[1])?,
            variables: &caller.strings(arguments[2])?,
        };
        match self.programs.allows(&start) {
            true => Ok(()),
            false => Err(self.refuse(Refusal::Start { path, real: resolved.real })),
        }
    }

    /// A local socket trusts whoever can reach it: Docker's, an SSH agent's, a database's.
    fn check_connect(&mut self, caller: &Caller, [_, address, length, ..]: [u64; 6]) -> io::Result<()> {
        let address = caller.bytes(address, (length as u32 as usize).min(size_of::<libc::sockaddr_un>()))?;
        let Some(name) = address.strip_prefix(&(libc::AF_UNIX as u16).to_ne_bytes()) else {
            return self.sockets.check_connect(&address).map_err(|refusal| self.refuse(refusal));
        };
        let socket = match name.split(|&byte| byte == 0).next().unwrap_or_default() {
            [] => format!("@{}", String::from_utf8_lossy(name).trim_matches('\0')).into(),
            path => caller.resolve(None, Path::new(OsStr::from_bytes(path)), LastLink::Follow)?.real,
        };
        if is_beneath_any(&socket, &self.files.sockets) {
            return Ok(());
        }
        if socket.is_absolute() {
            socket.symlink_metadata()?;
        }
        Err(self.refuse(Refusal::Connect(socket)))
    }

    fn refuse(&mut self, refusal: Refusal) -> io::Error {
        self.tell(self.asker(), refusal);
        io::Error::from_raw_os_error(libc::EACCES)
    }

    fn asker(&self) -> Asker {
        match Caller::open(self.thread).and_then(|caller| caller.program()).is_ok_and(|it| it == self.files.cli) {
            true if self.settings_are_closed => Asker::Configuration,
            true => Asker::Cli,
            false => Asker::Program,
        }
    }

    fn tell(&mut self, asker: Asker, refusal: Refusal) {
        if self.reported.len() < MAX_REMEMBERED && self.reported.insert((asker, refusal.clone())) {
            // Nobody listens once the CLI has ended.
            let _ = self.report.send((asker, refusal));
        }
    }
}
