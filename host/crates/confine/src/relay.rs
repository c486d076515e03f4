//! Both ends of the way from the CLI to a component.
//!
//! The CLI starts a launcher, which is tfwasm inside the confinement: it can read neither policy nor secrets. All it
//! does is answer the handshake and copy bytes to and from the `exec` process.

use std::convert::Infallible;
use std::io::Write;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result};
use futures::future::LocalBoxFuture;
use tfwasm_contract::{Digest, Protocol};
use tfwasm_package::Launcher;
use tokio::io::copy;
use tokio::net::{UnixListener, UnixStream};
use tokio::signal::unix::{SignalKind, signal};

/// Names the folder that has a link to each package's socket.
pub const VARIABLE: &str = "TFWASM_RELAYS";

/// For a CLI that dies before it connects.
const PATIENCE: Duration = Duration::from_secs(60);

/// One package, being served. Dropping it removes the socket.
pub struct Service {
    pub socket: PathBuf,
    pub running: LocalBoxFuture<'static, Infallible>,
}

/// Binds a socket for each package, with a link to it in `links`.
pub(super) fn bind(
    packages: &[Launcher],
    links: &Path,
    serve: impl Fn(&Launcher) -> Result<Service>,
) -> Result<Servers> {
    let mut servers = Servers::default();
    for launcher in packages {
        let link = links.join(link_name(launcher.folder()));
        // Two entries of a mirror may lead to one package.
        if link.exists() {
            continue;
        }
        let Service { socket, running } = serve(launcher)?;
        symlink(socket.canonicalize()?, &link)?;
        servers.sockets.push(link.canonicalize()?);
        servers.running.push(running);
    }
    Ok(servers)
}

/// Dropping it removes the sockets.
#[derive(Default)]
pub(super) struct Servers {
    /// Real paths.
    pub sockets: Vec<PathBuf>,
    running: Vec<LocalBoxFuture<'static, Infallible>>,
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
    writeln!(std::io::stdout(), "1|{}|unix|{}|grpc|", Protocol::negotiated().number(), socket.path().display())?;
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
