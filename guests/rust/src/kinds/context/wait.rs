//! Waiting. Other calls run meanwhile, and Ctrl-C ends every wait with an error.

use std::pin::pin;
use std::time::Duration;

use super::Context;
use crate::error::{Error, Kind, Result};
use crate::kinds::provider::Provider;
use crate::platform::{self, race};

const FIRST_PAUSE: Duration = Duration::from_millis(100);
const LONGEST_PAUSE: Duration = Duration::from_secs(10);

impl<P: Provider> Context<P> {
    /// Whether the user has pressed Ctrl-C.
    pub fn is_interrupted(&self) -> bool {
        self.call.stop.has_fired()
    }

    /// Runs `work` until it ends or the user presses Ctrl-C.
    pub async fn interruptible<T>(&self, work: impl Future<Output = Result<T>>) -> Result<T> {
        let interrupted = || Error::new("Interrupted").with_kind(Kind::Interrupted);
        if self.is_interrupted() {
            return Err(interrupted());
        }
        let interruption = async {
            self.call.stop.wait().await;
            Err(interrupted())
        };
        race(pin!(work), pin!(interruption)).await
    }

    pub async fn sleep(&self, duration: Duration) -> Result {
        let pause = async {
            platform::sleep(duration).await;
            Ok(())
        };
        self.interruptible(pause).await
    }

    /// Abandons `work` once it has taken `limit`.
    pub async fn timeout<T>(&self, limit: Duration, work: impl Future<Output = Result<T>>) -> Result<T> {
        let deadline = async { self.sleep(limit).await.and_then(|()| Err(Error::new(timed_out(limit)))) };
        race(pin!(work), pin!(deadline)).await
    }

    /// Repeats `attempt` for up to `limit` while it fails with a [transient](Error::transient) error. The pauses
    /// double from 100 ms to 10 s. It gives up as soon as the next pause would reach the limit. An attempt that has
    /// begun is not cut short.
    pub async fn retry<T>(&self, limit: Duration, mut attempt: impl AsyncFnMut() -> Result<T>) -> Result<T> {
        let (deadline, mut pause) = (platform::now().saturating_add(limit), FIRST_PAUSE);
        loop {
            let error = match attempt().await {
                Err(error) if error.kind() == Kind::Transient => error,
                outcome => return outcome,
            };
            let left = deadline.saturating_sub(platform::now());
            if left <= pause {
                return Err(error.wrap(timed_out(limit)).permanent());
            }
            log::debug!("trying again: {error}");
            self.sleep(pause).await?;
            pause = LONGEST_PAUSE.min(pause * 2);
        }
    }

    /// Polls `is_done` for up to `limit`, as [`retry`](Self::retry) does. `what` completes "Still waiting for".
    pub async fn wait_until(
        &self,
        what: &str,
        limit: Duration,
        mut is_done: impl AsyncFnMut() -> Result<bool>,
    ) -> Result {
        let waiting = || Error::new(format!("Still waiting for {what}")).transient();
        self.retry(limit, async || is_done().await?.then_some(()).ok_or_else(waiting)).await
    }
}

fn timed_out(limit: Duration) -> String {
    format!("Timed out after {}", humantime::format_duration(limit))
}
