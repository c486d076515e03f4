//! Unix sockets: `--unix`. `connections` carries the bytes, and asks here.

use std::path::{Path, PathBuf};

use http::Method;
use tfwasm_contract::text;
use tfwasm_machine::{Machine, real_path};
use tfwasm_policy::audit::Event;
use tfwasm_policy::{Facts, Grant, GrantedPath, Objection, Phase, Refusal, Rule, SocketPath};

use super::http::{Head, METHOD_BYTES};
use super::network::Failure;
use crate::capabilities::variables::notice_outlet;
use crate::monitor::{Denial, Monitor};

const NEEDS_UNIX: Failure = Failure::Denied("denied by the sandbox: this needs `tfwasm grant --unix`");

/// A socket that is granted, at least for reading.
pub(crate) struct Socket {
    pub path: PathBuf,
    grant: Grant,
}

impl Socket {
    pub fn admit(monitor: &Monitor, named: &Path) -> Result<Socket, Failure> {
        let machine = &monitor.permit().machine;
        if matches!(named.as_os_str().as_encoded_bytes(), [] | [b'@' | 0, ..]) {
            let reason = "no grant allows a socket that has no file";
            monitor.deny_and_doubt(Denial::new(named.display(), format!("connect to {}", named.display()), reason));
            return Err(Failure::REFUSED);
        }
        let path = real_path(&machine.working_dir().join(named));
        if let Some(grant) = monitor.grants().socket(&path, machine) {
            let socket = Socket { path, grant: grant.clone() };
            socket.record(monitor, Event::access("connect", socket.name(), true, &[socket.need(true)]))?;
            return Ok(socket);
        }
        // Clients try the usual places in turn.
        if !is_socket(&path) {
            return Err(std::io::Error::from_raw_os_error(libc::ENOENT).into());
        }
        let mut denial =
            Denial::refused(path.display(), format!("connect to {}", named.display()), Refusal::NotGranted);
        if let Some((grant, objection)) = grant_for(&path, machine) {
            denial = denial.needing_despite(grant, objection);
        }
        let needs: Vec<_> = denial.needs.iter().map(|grant| grant.clone().marked(true, grant.force)).collect();
        monitor.audit(|| Event::access("connect", format!("unix:{}", path.display()), false, &needs));
        monitor.deny_and_doubt(denial);
        Err(NEEDS_UNIX)
    }

    #[cfg(unix)]
    pub async fn connect(&self) -> std::io::Result<tokio::net::UnixStream> {
        tokio::net::UnixStream::connect(&self.path).await
    }

    #[cfg(windows)]
    pub async fn connect(&self) -> std::io::Result<tokio::net::TcpStream> {
        Err(std::io::Error::other(tfwasm_machine::system::NOT_ON_WINDOWS))
    }

    pub fn admit_request(&self, monitor: &Monitor, head: &Head) -> Result<(), Failure> {
        let method = head.effective_method();
        let reads = matches!(method, Some(Method::GET | Method::HEAD)) && !head.is_websocket;
        let method = text::clip(method.as_ref().unwrap_or(&head.method).as_str(), METHOD_BYTES).into_owned();
        let attempt = format!("send {method} {} to {}", head.path(), self.path.display());
        let event = Event::access("http", format!("{}:{}", self.name(), head.path()), true, &[]);
        self.judge(monitor, reads, attempt, Event { method: Some(method), ..event })
    }

    pub fn refuse_request(&self, monitor: &Monitor, why: &str) -> Failure {
        monitor.audit(|| Event::access("http", self.name(), false, &[]));
        monitor.deny_and_doubt(Denial::new(
            self.path.display(),
            format!("send a request to {}", self.path.display()),
            why,
        ));
        Failure::REFUSED
    }

    /// `why` the rest of a connection cannot be parsed.
    pub fn admit_bytes(&self, monitor: &Monitor, why: &str) -> Result<(), Failure> {
        let attempt = format!("use {} in a way that cannot be told from a change ({why})", self.path.display());
        self.judge(monitor, false, attempt, Event::access("unix", self.name(), true, &[]))
    }

    fn judge(&self, monitor: &Monitor, reads: bool, attempt: String, event: Event) -> Result<(), Failure> {
        notice_outlet(monitor, "used a Unix socket");
        let is_applying = monitor.phase() == Phase::Apply;
        let outcome = match self.grant.check_phase(monitor.phase()) {
            _ if monitor.is_stopped() && (is_applying || !reads) => Err(Failure::STOPPED),
            Err(refusal) if !reads => {
                monitor
                    .deny_and_doubt(Denial::refused(self.path.display(), attempt, refusal).needing(self.need(false)));
                Err(NEEDS_UNIX)
            }
            _ => Ok(()),
        };
        let needs = vec![(&self.need(reads || is_applying)).into()];
        self.record(monitor, Event { allowed: Some(outcome.is_ok()), needs, ..event }).and(outcome)
    }

    fn record(&self, monitor: &Monitor, event: Event) -> Result<(), Failure> {
        monitor.audit(|| event).then_some(()).ok_or(Failure::REFUSED)
    }

    fn need(&self, apply_only: bool) -> Grant {
        Grant { apply_only, ..self.grant.clone() }
    }

    fn name(&self) -> String {
        format!("unix:{}", self.path.display())
    }
}

pub(super) fn is_socket(path: &Path) -> bool {
    #[cfg(unix)]
    return path.metadata().is_ok_and(|file| std::os::unix::fs::FileTypeExt::is_socket(&file.file_type()));
    #[cfg(windows)]
    return path.exists();
}

pub(super) fn grant_for(real: &Path, machine: &Machine) -> Option<(Grant, Option<Objection>)> {
    let socket = SocketPath(GrantedPath::naming(real, machine)?);
    let grant = Grant::from(Rule::Unix(socket.clone()));
    let objection = socket.objection(&grant, real);
    Some((grant, objection))
}
