//! Requests to stop.

use anyhow::{Context, Result, bail};

/// Does `work` unless a request to stop comes first, so that the caller can clean up. Later requests are ignored.
pub fn interruptible<T: Send + 'static>(work: impl FnOnce() -> Result<T> + Send + 'static) -> Result<T> {
    crate::block_on(async {
        let (interrupted, (done, outcome)) = (interrupted()?, tokio::sync::oneshot::channel());
        std::thread::spawn(move || _ = done.send(work()));
        tokio::select! {
            biased;
            () = interrupted => bail!("interrupted"),
            outcome = outcome => outcome.context("the work ended with no result")?,
        }
    })
}

/// Ends on Ctrl-C or a request to terminate. From this call on, neither ends the process, so that it can clean up.
pub fn interrupted() -> Result<impl Future<Output = ()>> {
    #[cfg(unix)]
    let (mut interrupt, mut terminate) = {
        use tokio::signal::unix::{SignalKind, signal};
        (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?)
    };
    #[cfg(windows)]
    let (mut interrupt, mut terminate) = (tokio::signal::windows::ctrl_c()?, tokio::signal::windows::ctrl_close()?);
    Ok(async move {
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
        }
    })
}
