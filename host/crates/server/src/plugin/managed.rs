//! A provider process that the CLI started and will end.

use std::env;
use std::io::Write;
use std::sync::Arc;

use anyhow::{Result, ensure};
use base64::Engine;
use base64::engine::general_purpose::STANDARD_NO_PAD;
use futures::TryFutureExt;
use tfwasm_contract::Protocol;
use tfwasm_sandbox::log::{self, Format, Level};
use tokio::task::JoinSet;
use tokio_rustls::TlsAcceptor;

use super::listener::{Listener, Stream};
use super::{connection, tls};
use crate::Assembly;
use crate::mux::Provider;
use crate::rpc::Backend;

const COOKIE_VARIABLE: &str = "TF_PLUGIN_MAGIC_COOKIE";
const COOKIE: &str = "d602bf8f470bc67ca7faa0386276bbdd4330efaf76d1a219cb4d6991ca9872b2";

/// Serves a provider until the CLI is done with it.
///
/// `load` runs after the handshake, so that its errors reach the user as diagnostics. It is boxed so that the server is
/// compiled in this crate, which is optimised further than the binary.
pub fn run_managed(load: Box<dyn FnOnce() -> Result<Assembly> + Send>) -> Result<()> {
    ensure!(
        env::var(COOKIE_VARIABLE).is_ok_and(|cookie| cookie == COOKIE),
        "this is a provider plugin, which Terraform or OpenTofu starts when a configuration requires it. \
         To run a provider by hand, use `tfwasm serve`"
    );
    log::init(Format::Hclog, None);
    // One thread: guests take turns on it, and starting more would cost every run.
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let outcome = runtime.block_on(serve(async { load()?.assemble().await }));
    // Drops the instances, and with them their scratch folders, but does not wait for a compile.
    runtime.shutdown_background();
    outcome
}

async fn serve(provider: impl Future<Output = Result<Arc<Provider>>> + Send + 'static) -> Result<()> {
    let mut abandoned = std::pin::pin!(abandoned()?);
    let listener = Listener::bind()?;
    let client = env::var("PLUGIN_CLIENT_CERT").ok().filter(|pem| !pem.is_empty());
    let protocol = Protocol::negotiated();
    let (acceptor, certificate) = client.map(|pem| tls::accept_only(&pem, protocol)).transpose()?.unzip();

    let certificate = certificate.map(|der| STANDARD_NO_PAD.encode(der)).unwrap_or_default();
    let handshake = format!("1|{}|{}|{}|grpc|{certificate}\n", protocol.number(), Listener::NETWORK, listener.address);
    std::io::stdout().write_all(handshake.as_bytes())?;

    // The process serves one provider configuration, however many connections it takes.
    // Freeing a large schema piece by piece would keep the CLI waiting for the exit.
    let backend = Backend::new(provider.inspect_ok(|provider| std::mem::forget(provider.clone())));
    backend.load_in_background();
    let mut connections = JoinSet::new();
    loop {
        tokio::select! {
            stream = listener.accept() => drop(connections.spawn(connect(stream, acceptor.clone(), backend.clone()))),
            Some(done) = connections.join_next() => if done.is_ok_and(|done| done) { break },
            () = &mut abandoned => break,
        }
    }
    Ok(())
}

async fn connect(stream: Stream, acceptor: Option<TlsAcceptor>, backend: Backend) -> bool {
    let Some(acceptor) = acceptor else { return connection::serve(stream, backend).await };
    match acceptor.accept(stream).await {
        Ok(stream) => connection::serve(stream, backend).await,
        Err(error) => {
            log::host(Level::Warn, format_args!("refused a connection: {error}"));
            false
        }
    }
}

/// Ends when the process should exit although no connection has said so.
///
/// Ctrl-C and a hangup are caught and dropped. They reach the whole process group, and the CLI decides what they
/// mean: it wants running calls to finish, and under `nohup` it carries on.
#[cfg(unix)]
fn abandoned() -> Result<impl Future<Output = ()>> {
    use std::os::unix::process::parent_id;

    use tokio::signal::unix::{SignalKind, signal};

    // tokio's handler stays in place after its stream is dropped.
    drop(signal(SignalKind::interrupt())?);
    if !tfwasm_machine::system::ignores_hangup() {
        drop(signal(SignalKind::hangup())?);
    }
    let mut terminate = signal(SignalKind::terminate())?;
    let parent = parent_id();
    Ok(async move {
        // For a CLI that dies before it connects.
        let orphaned = async {
            while parent_id() == parent {
                tokio::time::sleep(std::time::Duration::from_millis(500)).await;
            }
        };
        tokio::select! {
            _ = terminate.recv() => {}
            () = orphaned => {}
        }
    })
}

#[cfg(windows)]
fn abandoned() -> Result<impl Future<Output = ()>> {
    let mut interrupts = tokio::signal::windows::ctrl_c()?;
    Ok(async move { while interrupts.recv().await.is_some() {} })
}
