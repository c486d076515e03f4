//! `--unix`.

use std::fmt;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};

use crate::rules::Target;
use crate::{Facts, Grant, GrantedPath, Grants, Objection, Rule};

/// Parts of the paths of sockets whose servers start any program for whoever connects.
const ALL_POWERFUL: [(&str, &str); 3] = [
    ("docker podman containerd crio cri-o buildkit lxd incus libvirt colima balena", "is root on the machine"),
    ("snapd system_bus_socket /run/systemd", "is root on the machine"),
    ("/systemd/private tmux- /.X11-unix/ vscode-ipc nvim emacs", "can run any program as you"),
];

/// The socket of a `--unix` rule. It covers nothing below it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SocketPath(pub GrantedPath);

impl SocketPath {
    pub fn parse(text: &str) -> Result<SocketPath> {
        ensure!(!text.starts_with('@'), "a socket with no file cannot be granted");
        GrantedPath::parse(text.strip_prefix("unix://").unwrap_or(text)).map(SocketPath)
    }

    /// Checks `grant` of this socket, which is at the real path `real`.
    pub fn objection(&self, grant: &Grant, real: &Path) -> Option<Objection> {
        // Only its own name and its folder's, since any path may lie in a project called `docker`.
        let ending = |path: &Path| {
            Path::new("/").join(PathBuf::from_iter(path.iter().rev().take(2).collect::<Vec<_>>().iter().rev()))
        };
        let names = [ending(real), ending(Path::new(&self.to_string()))].map(|it| it.to_string_lossy().to_lowercase());
        let is_named =
            |part: &str| names.iter().any(|name| name.contains(&part.to_lowercase())) || real.starts_with(part);
        let is_session_bus = real.starts_with("/run/user") && real.ends_with("bus");
        let known = ALL_POWERFUL.iter().find(|(parts, _)| parts.split(' ').any(is_named));
        let (_, power) = known.or(ALL_POWERFUL.last().filter(|_| is_session_bus))?;
        (!grant.force).then(|| Objection::NeedsForce(format!("whoever can use {} {power}", real.display())))
    }
}

impl Grants {
    /// The grant of the socket at the real path `real` that allows most.
    pub fn socket(&self, real: &Path, facts: &impl Facts) -> Option<&Grant> {
        let allows = |grant: &&Grant| {
            matches!(&grant.rule, Rule::Unix(socket)
                if socket.0.locate(facts).is_ok_and(|it| it.real == real) && socket.objection(grant, real).is_none())
        };
        self.iter().filter(allows).min_by_key(|grant| grant.apply_only)
    }
}

impl fmt::Display for SocketPath {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl Target for SocketPath {}
