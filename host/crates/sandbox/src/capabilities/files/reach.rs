//! Decides whether a guest may do what it intends at the end of a path, and what it is told if not.

use std::cell::LazyCell;
use std::collections::HashSet;
use std::env;
use std::os::fd::AsFd;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use rustix::fs::{FileType, Mode, OFlags, openat};
use rustix::io::Errno;
use tfwasm_machine::real_path;
use tfwasm_policy::{CONFIDENTIAL_HEAD, Facts, Refusal, Rule, has_confidential_name, is_confidential, normalize};

use super::advice::Attempt;
use super::failure::{Failure, Outcome};
use super::mounts::Verdict;
use super::walk::{Folder, Last, Place, Walked};
use super::{Files, private};
use crate::capabilities::variables::notice_outlet;

const MAX_PATH_BYTES: usize = 4095;
const MAX_LEARNED_FOLDERS: usize = 256;
/// The host looks at no more of these than is granted: their links are magic, or a look can mount a remote host.
const UNSEEN: [&str; 4] = ["/proc", "/sys", "/dev", "/net"];
/// Every guest may open these.
const DEVICES: [&str; 4] = ["/dev/null", "/dev/zero", "/dev/random", "/dev/urandom"];
/// Every guest may read these. Without them a runtime would quietly give another local time, content type, port or CA.
const SYSTEM_TABLES: [&str; 15] = [
    "/etc/localtime",
    "/usr/share/zoneinfo",
    "/usr/share/mime/globs2",
    "/usr/local/share/mime/globs2",
    "/etc/mime.types",
    "/etc/apache/mime.types",
    "/etc/apache2/mime.types",
    "/etc/httpd/conf/mime.types",
    "/etc/services",
    "/etc/protocols",
    "/etc/os-release",
    "/usr/lib/os-release",
    "/etc/ssl/cert.pem",
    "/etc/ssl/certs/ca-certificates.crt",
    "/etc/pki/tls/certs/ca-bundle.crt",
];

static REAL_TABLES: LazyLock<[PathBuf; SYSTEM_TABLES.len()]> =
    LazyLock::new(|| SYSTEM_TABLES.map(|path| real_path(Path::new(path))));

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Intent {
    Inspect,
    Read,
    /// Whether or not it exists.
    Write,
    /// Only if it does not exist.
    Create,
    MakeFolder,
    /// Only if it exists.
    Change,
}

impl Intent {
    pub fn writes(self) -> bool {
        !matches!(self, Intent::Inspect | Intent::Read)
    }

    pub fn to_open(writes: bool, is_exclusive: bool) -> Intent {
        match (writes, is_exclusive) {
            (_, true) => Intent::Create,
            (true, _) => Intent::Write,
            _ => Intent::Read,
        }
    }
}

impl Files {
    /// A known folder can be reached for reading with no grant, to go through it. [`Files::permit`] guards its listing.
    pub(super) fn reach(&mut self, from: &Folder, path: &Path, intent: Intent, last: Last) -> Outcome<Place> {
        check_path(path)?;
        let named = normalize(&from.path.join(path));
        if let Some(place) = self.reach_cache(&named, intent, last)? {
            return Ok(place);
        }
        let Walked { end, links, left } = self.walk(from, path, last);
        self.note_use_of_scratch(&named, intent, end.as_ref().is_ok_and(|place| place.status.is_some()));
        if let Err(failure) = self.check_way(&links, &left) {
            // As it would be told if the folder were absent.
            return Err(if intent.writes() { Failure::Refused } else { failure });
        }
        let place = match end {
            Ok(place) => place,
            Err(stuck) => {
                let verdict = self.judge(&stuck.bound_for, intent, || false);
                if verdict == Verdict::Allowed || self.is_visible(&stuck.at) {
                    return Err(stuck.errno.into());
                }
                return Err(self.refuse(Attempt {
                    named: &named,
                    real: &stuck.bound_for,
                    intent,
                    verdict,
                    exists: false,
                }));
            }
        };
        if last != Last::Name && intent != Intent::Change && DEVICES.iter().any(|it| place.path == Path::new(it)) {
            return Ok(place);
        }
        let looks_confidential = || {
            place.is(FileType::RegularFile)
                && place.path.file_name().is_some_and(|name| looks_confidential(&place.folder, name))
        };
        let mut verdict = self.judge(&place.path, intent, looks_confidential);
        let exists = place.status.is_some();
        if verdict != Verdict::Allowed && self.is_visible(&place.path) {
            match (intent, exists) {
                (Intent::Inspect, _) => return Ok(place),
                (Intent::Read | Intent::Change, false) => return Err(Errno::NOENT.into()),
                (Intent::Read, _) if verdict != Verdict::Confidential && place.is(FileType::Directory) => {
                    return Ok(place);
                }
                (Intent::Create | Intent::MakeFolder, true) => return Err(Errno::EXIST.into()),
                (Intent::MakeFolder, false) => verdict = self.judge_way_to_grant(&place.path).unwrap_or(verdict),
                _ => {}
            }
        }
        let attempt = Attempt { named: &named, real: &place.path, intent, verdict, exists };
        if self.monitor.grants().is_watched() && intent == Intent::Read && looks_confidential() {
            return if verdict == Verdict::Allowed { Ok(place) } else { Err(self.refuse(attempt)) };
        }
        if intent == Intent::MakeFolder && verdict != Verdict::Allowed && place.is(FileType::Directory) {
            return Err(self.learn(attempt));
        }
        self.conclude(attempt).map(|()| place)
    }

    /// For a real path that exists, such as that of an open file.
    pub(super) fn permit(&mut self, path: &Path, intent: Intent) -> Outcome {
        let verdict = self.judge(path, intent, || false);
        self.conclude(Attempt { named: path, real: path, intent, verdict, exists: true })
    }

    pub(super) fn conclude(&mut self, attempt: Attempt) -> Outcome {
        match attempt.verdict {
            Verdict::Allowed if attempt.intent.writes() => {
                self.check_not_stopped(attempt.real)?;
                if private::is_in_scratch(attempt.real) {
                    self.incidental().note_scratch_written(attempt.real);
                }
                if !attempt.exists && attempt.intent != Intent::Change {
                    self.quota.note_created();
                }
                self.record(attempt)
            }
            Verdict::Allowed if REAL_TABLES.iter().any(|table| attempt.real.starts_with(table)) => Ok(()),
            Verdict::Allowed => self.record(attempt),
            _ if self.lets_watched_plan(attempt) => Ok(()),
            _ => Err(self.refuse(attempt)),
        }
    }

    pub(super) fn check_not_stopped(&self, path: &Path) -> Outcome {
        if private::is_in_scratch(path) {
            return Ok(());
        }
        notice_outlet(&self.monitor, "wrote a file");
        if self.monitor.is_stopped() { Err(Failure::Refused) } else { Ok(()) }
    }

    pub(super) fn judge(&self, real: &Path, intent: Intent, looks_confidential: impl FnOnce() -> bool) -> Verdict {
        let writes = intent.writes();
        if real.starts_with(private::ROOT) {
            let is_allowed = !writes || private::is_in_scratch(real);
            return if is_allowed { Verdict::Allowed } else { Verdict::Refused(Refusal::NotGranted) };
        }
        let looks_confidential = LazyCell::new(looks_confidential);
        // A confidential file stays in listings, and so has a status.
        let is_confidential = |unnamed: &Path| match intent {
            Intent::Inspect => unnamed.parent().is_some_and(has_confidential_name),
            _ => has_confidential_name(unnamed) || self.mounts().is_operators(real, writes) || *looks_confidential,
        };
        let is_system_table = || REAL_TABLES.iter().any(|table| real.starts_with(table));
        match self.mounts().judge(real, writes, self.monitor.phase(), is_confidential) {
            Verdict::Refused(_) if !writes && is_system_table() => Verdict::Allowed,
            verdict => verdict,
        }
    }

    /// Whether the guest may know if something is at `real`.
    pub(super) fn is_visible(&self, real: &Path) -> bool {
        self.judge(real, Intent::Inspect, || false) == Verdict::Allowed
            || self.learned.contains(real)
            || self.known.get_or_init(|| self.find_known()).contains(real)
    }

    pub(super) fn may_look_at(&self, path: &Path) -> bool {
        let meets = |other: &Path| path.starts_with(other) || other.starts_with(path);
        !UNSEEN.iter().any(|folder| path.starts_with(folder))
            || DEVICES.iter().chain(&["/dev/shm"]).any(|other| meets(Path::new(other)))
            || self.mounts().granted().any(|mount| meets(&mount.root))
    }

    /// The way to a file can tell as much as the file: that a hidden folder exists, or what a `prod.tfvars` holds.
    fn check_way(&mut self, links: &[PathBuf], left: &[PathBuf]) -> Outcome {
        let machine = self.machine();
        let is_configuration = |folder: &Path| {
            folder.strip_prefix(machine.working_dir()).is_ok_and(|rest| !has_confidential_name(rest))
                && self.judge(folder, Intent::Inspect, || false) != Verdict::Hidden
                || machine.module_folders().iter().any(|module| real_path(module).starts_with(folder))
        };
        // The system's own links climb out of such folders.
        let holds_a_table = |folder: &Path| SYSTEM_TABLES.iter().any(|table| Path::new(table).starts_with(folder));
        let hidden = left.iter().find(|it| !holds_a_table(it) && !self.is_visible(it) && !is_configuration(it));
        let confidential =
            || links.iter().find(|link| self.judge(link, Intent::Read, || false) == Verdict::Confidential);
        let Some(real) = hidden.or_else(confidential) else { return Ok(()) };
        let verdict = self.judge(real, Intent::Read, || false);
        Err(self.refuse(Attempt { named: real, real, intent: Intent::Read, verdict, exists: true }))
    }

    /// The folders above a path that is granted for writing may be made.
    fn judge_way_to_grant(&self, folder: &Path) -> Option<Verdict> {
        let below = self.mounts().granted().filter(|mount| mount.is_write() && mount.root.starts_with(folder));
        let is_writable = below.map(|mount| mount.is_writable(self.monitor.phase())).max()?;
        Some(if is_writable { Verdict::Allowed } else { Verdict::Refused(Refusal::UntilApply) })
    }

    /// Lets `mkdir -p` go on to the file that it is for, so that the denial can name that file. It counts as a look.
    fn learn(&mut self, attempt: Attempt) -> Failure {
        if self.learned.len() == MAX_LEARNED_FOLDERS
            || self.judge(attempt.real, Intent::Inspect, || false) != Verdict::Refused(Refusal::NotGranted)
        {
            return self.refuse(attempt);
        }
        self.refuse(Attempt { intent: Intent::Inspect, ..attempt });
        self.learned.insert(attempt.real.into());
        Errno::EXIST.into()
    }

    fn find_known(&self) -> HashSet<PathBuf> {
        let (machine, Ok(root)) = (self.machine(), self.root()) else { return HashSet::new() };
        let alias = env::var_os("PWD").map(PathBuf::from).filter(|path| real_path(path) == machine.working_dir());
        let ends = [machine.working_dir().into()].into_iter().chain(alias).chain(machine.home());
        let ends = ends.chain(self.mounts().granted().map(|mount| mount.named.clone()));
        // Clients look at a socket before they connect.
        let ends = ends.chain(self.monitor.grants().iter().filter_map(|grant| match &grant.rule {
            Rule::Unix(socket) => socket.0.locate(machine).and_then(|_| socket.0.absolute(machine)).ok(),
            _ => None,
        }));
        let mut known = HashSet::new();
        for walked in ends.map(|end| self.walk(&root, &end, Last::Followed)) {
            let steps = walked.links.iter().map(PathBuf::as_path).chain([walked.path()]).flat_map(Path::ancestors);
            known.extend(steps.map(PathBuf::from));
        }
        known
    }
}

pub(super) fn check_path(path: &Path) -> Outcome {
    match path.as_os_str().as_encoded_bytes() {
        bytes if bytes.contains(&0) => Err(Errno::INVAL.into()),
        [] => Err(Errno::NOENT.into()),
        bytes if bytes.len() > MAX_PATH_BYTES => Err(Errno::NAMETOOLONG.into()),
        _ => Ok(()),
    }
}

/// Whether a regular file starts as a state or a saved plan does.
pub(super) fn looks_confidential(folder: impl AsFd, name: impl AsRef<Path>) -> bool {
    let flags = OFlags::RDONLY | OFlags::NOFOLLOW | OFlags::NONBLOCK | OFlags::CLOEXEC;
    let mut head = [0; CONFIDENTIAL_HEAD];
    let length = openat(folder, name.as_ref(), flags, Mode::empty()).and_then(|file| rustix::io::read(file, &mut head));
    length
        .map_or_else(|errno| ![Errno::ACCESS, Errno::NOENT].contains(&errno), |length| is_confidential(&head[..length]))
}
