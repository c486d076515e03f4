//! The host's end of one program: its pipes, and the line to its keeper.

use std::fs::File;
use std::io;
use std::sync::Arc;
use std::time::Duration;

use rustix::process::Signal;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::unix::pipe::{self, Receiver, Sender};
use tokio::sync::{Mutex, mpsc, watch};
use tokio_util::sync::CancellationToken;

use super::calls::{Group, Output};
use super::gate::Start;
use super::keeper::{IDLE, LEFT};
pub(super) use super::keepers::Keepers;
use crate::lock;
use crate::monitor::Monitor;
use crate::report::OUTLIVES_NOTHING;
use crate::secrets::Scrubber;

const PIECE_BYTES: usize = 64 << 10;
/// A program that is silent for this long awaits an answer to what is held back, and is not halfway through a secret.
const PATIENCE: Duration = Duration::from_secs(5);
/// As `waitpid` tells of a program that was killed, which is what becomes of one whose keeper is gone.
const KILLED: u32 = 9;
#[rustfmt::skip]
const LINUX_SIGNALS: [(u8, Signal); 19] = [
    (1, Signal::HUP), (2, Signal::INT), (3, Signal::QUIT), (6, Signal::ABORT), (9, Signal::KILL), (10, Signal::USR1),
    (12, Signal::USR2), (13, Signal::PIPE), (14, Signal::ALARM), (15, Signal::TERM), (18, Signal::CONT),
    (19, Signal::STOP), (20, Signal::TSTP), (21, Signal::TTIN), (22, Signal::TTOU), (23, Signal::URG),
    (11, Signal::SEGV), (17, Signal::CHILD), (28, Signal::WINCH),
];

pub(super) struct Child {
    pub pid: u32,
    leads_group: bool,
    monitor: Monitor,
    scrubber: Scrubber,
    input: Mutex<Option<Sender>>,
    /// Each with the end of what came, which could be the start of a secret.
    outputs: [Mutex<(Option<Receiver>, Vec<u8>)>; 2],
    signals: mpsc::Sender<i32>,
    status: watch::Receiver<Option<u32>>,
    /// Its name, until it exits or is sent a signal.
    running: Arc<std::sync::Mutex<Option<Arc<str>>>>,
}

impl Child {
    pub async fn start(
        mut start: Start,
        monitor: Monitor,
        keepers: Keepers,
        ended: CancellationToken,
    ) -> io::Result<Child> {
        let [(input, its_input), (its_output, output), (its_errors, errors)] =
            [pipe::pipe()?, pipe::pipe()?, pipe::pipe()?];
        let (its_output, its_errors) = (its_output.into_blocking_fd()?, its_errors.into_blocking_fd()?);
        let its_errors = if start.joins_output { its_output.try_clone()? } else { its_errors };
        let its_input = if start.has_input { its_input.into_blocking_fd()? } else { File::open("/dev/null")?.into() };
        let (keeper, mut line) = keepers.order(&start.order, [its_input, its_output, its_errors]).await?;
        let answer = line.read_i32().await?;
        let pid = answer.try_into().map_err(|_| io::Error::from_raw_os_error(-answer))?;

        let ((signals, mut to_send), (ending, status)) = (mpsc::channel(16), watch::channel(None));
        let empty_folder = start.empty_folder.take();
        let (caller, program) = (monitor.pinned(), start.order.name.to_string_lossy().into_owned());
        let name = Arc::from(&*program);
        monitor.note_program(&name);
        let running = Arc::new(std::sync::Mutex::new(Some(name)));
        let until_exit = running.clone();
        tokio::spawn(async move {
            let (mut from_keeper, mut to_keeper) = line.into_split();
            let listen = async {
                while let Ok(word) = from_keeper.read_u32().await {
                    match word {
                        IDLE => return keepers.take_back(keeper),
                        LEFT => caller.warn(&format!("{program} left something running"), OUTLIVES_NOTHING.into()),
                        status => {
                            lock(&until_exit).take();
                            ending.send_replace(Some(status));
                        }
                    }
                }
            };
            let speak = async {
                let forward = async {
                    while let Some(signal) = to_send.recv().await {
                        let _ = to_keeper.write_i32(signal).await;
                    }
                    // A program that the guest has let go of runs on.
                    std::future::pending::<()>().await
                };
                ended.run_until_cancelled(forward).await;
                drop(to_keeper);
                std::future::pending().await
            };
            tokio::select! { () = listen => {} () = speak => {} }
            drop(empty_folder);
        });
        let scrubber = monitor.permit().secrets.scrubber_with(monitor.grants().secret_names());
        let (input, outputs) = (Some(input).into(), [output, errors].map(|pipe| (Some(pipe), Vec::new()).into()));
        Ok(Child {
            pid,
            leads_group: start.order.group != Group::Shared,
            monitor,
            scrubber,
            input,
            outputs,
            signals,
            status,
            running,
        })
    }

    pub async fn write(&self, bytes: Vec<u8>) -> bool {
        match &mut *self.input.lock().await {
            Some(input) if bytes.len() <= PIECE_BYTES && !self.monitor.is_stopped() => {
                input.write_all(&bytes).await.is_ok()
            }
            _ => false,
        }
    }

    pub async fn read(&self, output: Output) -> Vec<u8> {
        let (open, held) = &mut *self.outputs[output as usize].lock().await;
        while let Some(pipe) = open {
            held.reserve(PIECE_BYTES);
            let limit = if held.is_empty() { Duration::MAX } else { PATIENCE };
            let count = tokio::time::timeout(limit, pipe.read_buf(held)).await.map(|count| count.unwrap_or(0));
            if count.as_ref().is_ok_and(|count| *count == 0) {
                *open = None;
            }
            let is_all = open.is_none() || count.is_err();
            let boundary = if is_all { held.len() } else { self.scrubber.last_line(held).unwrap_or(0) };
            let released = self.scrubber.release(held, boundary);
            if released.is_changed {
                let detail = "The provider got its placeholder instead. If it needs the value, revoke that --secret.";
                self.monitor.warn("A program's output held a secret", detail.into());
            }
            if is_all || !released.bytes.is_empty() {
                return released.bytes;
            }
        }
        Vec::new()
    }

    /// These two do nothing while a call is still waiting on that stream.
    pub fn end_input(&self) {
        self.input.try_lock().into_iter().for_each(|mut input| *input = None);
    }

    pub fn end_output(&self, output: Output) {
        self.outputs[output as usize].try_lock().into_iter().for_each(|mut output| output.0 = None);
    }

    pub async fn wait(&self) -> u32 {
        self.status.clone().wait_for(Option::is_some).await.ok().and_then(|status| *status).unwrap_or(KILLED)
    }

    pub fn signal(&self, number: u8, whole_group: bool) -> bool {
        let signal = LINUX_SIGNALS.iter().find(|(known, _)| *known == number).map(|(_, signal)| signal.as_raw());
        match signal {
            _ if whole_group && !self.leads_group => false,
            Some(signal) => {
                lock(&self.running).take();
                // A keeper that has gone has nobody left to signal.
                let sent = self.signals.try_send(if whole_group { -signal } else { signal });
                !matches!(sent, Err(mpsc::error::TrySendError::Full(_)))
            }
            None => number == 0,
        }
    }
}
