use std::path::Path;

use super::files::Machine;
use super::{grant, grants, try_grant};
use crate::{Grants, vet};

#[test]
fn a_socket_that_runs_anything_needs_force() {
    for path in [
        "/var/run/docker.sock",
        "~/.docker/run/Docker.sock",
        "unix:///run/podman/podman.sock",
        "/run/containerd/containerd.sock",
        "/var/lib/incus/unix.socket",
        "/run/user/1000/bus",
        "/run/systemd/private",
        "/tmp/tmux-1000/default",
    ] {
        let plain = grant(&format!("unix {path}"));
        assert!(vet(&plain, &grants(&[]), &Machine).unwrap_err().to_string().contains("--force"), "{path}");
        vet(&plain.marked(false, true), &grants(&[]), &Machine).unwrap();
    }
    for path in ["/run/postgresql/.s.PGSQL.5432", "/tmp/ssh-abc/agent.1", "/src/docker/db/mysql.sock", "/srv/bus"] {
        vet(&grant(&format!("unix {path}")), &grants(&[]), &Machine).unwrap();
    }
}

#[test]
fn a_grant_is_of_one_socket() {
    let (held, docker) = (grants(&["unix /run/db", "unix /run/docker.sock"]), Path::new("/run/docker.sock"));
    assert!(held.socket(Path::new("/run/db"), &Machine).is_some());
    assert!(held.socket(Path::new("/run/db/socket"), &Machine).is_none() && held.socket(docker, &Machine).is_none());
    let forced: Grants = [grant("unix /run/docker.sock").marked(false, true)].into_iter().collect();
    assert!(forced.socket(docker, &Machine).is_some());
    assert!(try_grant("unix @abstract").is_err());
}
