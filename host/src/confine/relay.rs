//! Both ends of the way from the CLI to a component.
//!
//! The CLI starts a launcher, which is tfwasm inside the confinement: it can read neither policy nor secrets. All it
//! does is answer the handshake and copy bytes to and from the `exec` process.

use std::io::Write;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result};
use tokio::io::copy;
use tokio::net::{UnixListener, UnixStream};
use tokio::signal::unix::{SignalKind, signal};

use crate::digest::Digest;
use crate::mux::Provider;
use crate::package::Launcher;
use crate::plugin::{PROTOCOL_VERSION, Unmanaged};
use crate::policy::Policy;
use crate::sandbox::access::Access;

/// Names the folder that has a link to each package's socket.
pub const VARIABLE: &str = "TFWASM_RELAYS";

/// For a CLI that dies before it connects.
const PATIENCE: Duration = Duration::from_secs(60);

/// Binds a socket for each package, with a link to it in `links`.
pub(super) fn bind(packages: &[Launcher], policy: &Policy, working_dir: &Path, links: &Path) -> Result<Servers> {
    let mut servers = Servers::default();
    for launcher in packages.iter().cloned() {
        let link = links.join(link_name(launcher.folder()));
        // Two entries of a mirror may lead to one package.
        if link.exists() {
            continue;
        }
        let server = Unmanaged::bind()?;
        symlink(Path::new(server.socket()).canonicalize()?, &link)?;
        servers.sockets.push(link.canonicalize()?);
        let (grants, working_dir) = (policy.grants(&launcher.address, &launcher.digests()), working_dir.to_owned());
        let load = move || {
            let (launcher, grants, working_dir) = (launcher.clone(), grants.clone(), working_dir.clone());
            async move {
                Provider::load(launcher.sources()?, Access::in_directory(&launcher.address, grants, &working_dir)?)
                    .await
            }
        };
        servers.running.push(Box::pin(async move { server.serve(load).await }));
    }
    Ok(servers)
}

/// Dropping it removes the sockets.
#[derive(Default)]
pub(super) struct Servers {
    /// Real paths.
    pub sockets: Vec<PathBuf>,
    running: Vec<futures::future::LocalBoxFuture<'static, std::convert::Infallible>>,
}

impl Servers {
    /// Serves until `work` is done.
    pub async fn during<T>(mut self, work: impl Future<Output = T>) -> T {
        self.running.push(Box::pin(std::future::pending()));
        tokio::select! {
            result = work => result,
            (never, ..) = futures::future::select_all(self.running) => match never {},
        }
    }
}

/// Relays for the launcher at `manifest`, if this process runs under `tfwasm exec`.
pub fn run_if_confined(manifest: &Path) -> Option<Result<()>> {
    let links = super::path_in(VARIABLE)?;
    let relay =
        || tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(relay(manifest, &links));
    Some(relay())
}

async fn relay(manifest: &Path, links: &Path) -> Result<()> {
    // Ctrl-C reaches the whole process group, and the CLI wants running calls to finish.
    drop(signal(SignalKind::interrupt())?);
    let link = links.join(link_name(manifest.canonicalize()?.parent().unwrap_or(manifest)));
    let mut host = UnixStream::connect(link.canonicalize().unwrap_or(link)).await.with_context(|| {
        format!("tfwasm exec does not serve {}; remove .terraform and run init under exec", manifest.display())
    })?;
    let socket = tempfile::Builder::new().prefix("relay").make(|path| UnixListener::bind(path))?;
    writeln!(std::io::stdout(), "1|{PROTOCOL_VERSION}|unix|{}|grpc|", socket.path().display())?;
    let (mut cli, _) = tokio::time::timeout(PATIENCE, socket.as_file().accept()).await??;
    let ((mut from_cli, mut to_cli), (mut from_host, mut to_host)) = (cli.split(), host.split());
    // However one side ends, the other learns of it when this process exits.
    tokio::select! {
        _ = copy(&mut from_cli, &mut to_host) => Ok(()),
        _ = copy(&mut from_host, &mut to_cli) => Ok(()),
    }
}

fn link_name(package: &Path) -> String {
    Digest::of(package.as_os_str().as_encoded_bytes()).hex()
}
