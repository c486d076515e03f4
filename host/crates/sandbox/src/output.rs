//! What a guest logs and prints. None of it reaches our own streams raw.

use std::collections::VecDeque;
use std::io;
use std::pin::Pin;
use std::sync::{Arc, Mutex, MutexGuard};
use std::task::{Context, Poll};

use bytes::Bytes;
use bytesize::ByteSize;
use tfwasm_contract::{text, wit};
use wasmtime::component::Linker;
use wasmtime_wasi::cli::{IsTerminal, StdoutStream};
use wasmtime_wasi::p2::{OutputStream, Pollable, StreamResult};

use crate::log::{self, Level};
use crate::{Guest, Permit, abi};

/// What one instance may log in all.
const MAX_LOG: ByteSize = ByteSize::mib(256);
/// What a record counts for beyond its text, so that empty ones are not free.
const RECORD_OVERHEAD: usize = 100;
const MAX_LINE: usize = 64 * 1024;

/// How much of a crash report is kept, or of the last output when there is none.
const REPORT_LINES: usize = 100;
const RECENT_LINES: usize = 10;
const KEPT_LINE_LENGTH: usize = 2048;

/// One instance's logs.
pub struct Output {
    component: String,
    permit: Arc<Permit>,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    /// The unfinished line of each channel.
    partial: [Vec<u8>; 2],
    last_lines: VecDeque<String>,
    in_crash_report: bool,
    logged: u64,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Channel {
    Stdout,
    Stderr,
}

impl Output {
    pub fn new(component: &str, permit: &Arc<Permit>) -> Arc<Self> {
        Arc::new(Output { component: component.into(), permit: permit.clone(), state: Mutex::default() })
    }

    pub fn stream(self: &Arc<Self>, channel: Channel) -> Stream {
        Stream(self.clone(), channel)
    }

    /// The guest's own account of a crash: its panic message, or else the end of its standard error.
    pub fn last_words(&self) -> String {
        self.write(Channel::Stdout, b"\n");
        self.write(Channel::Stderr, b"\n");
        self.state().last_lines.make_contiguous().join("\n")
    }

    fn state(&self) -> MutexGuard<'_, State> {
        crate::lock(&self.state)
    }

    fn write(&self, channel: Channel, bytes: &[u8]) {
        let mut state = self.state();
        for piece in bytes.split_inclusive(|&byte| byte == b'\n') {
            let partial = &mut state.partial[channel as usize];
            partial.extend_from_slice(&piece[..piece.len().min(MAX_LINE - partial.len())]);
            if !piece.ends_with(b"\n") {
                continue;
            }
            let line = String::from_utf8_lossy(std::mem::take(partial).trim_ascii_end()).into_owned();
            if line.is_empty() {
                continue;
            }
            if channel == Channel::Stderr {
                state.remember(&self.permit.redact(line.clone()));
            }
            let (level, message) = split_level(&line);
            self.record(&mut state, level, message.into(), Vec::new());
        }
    }

    fn record(&self, state: &mut State, level: Level, message: String, fields: Vec<(String, String)>) {
        if !log::enabled(level) || state.logged > MAX_LOG.as_u64() {
            return;
        }
        let size = RECORD_OVERHEAD + message.len() + fields.iter().map(|(k, v)| k.len() + v.len()).sum::<usize>();
        state.logged += size as u64;
        if state.logged > MAX_LOG.as_u64() {
            let name = &self.component;
            return log::host(Level::Warn, format_args!("component {name:?} logged over {MAX_LOG}; dropping the rest"));
        }
        let redact = |text| self.permit.redact(text);
        let fields: Vec<_> = fields.into_iter().map(|(key, value)| (redact(key), redact(value))).collect();
        log::record(level, &format!("guest.{}", self.component), &redact(message), &fields);
    }
}

impl State {
    fn remember(&mut self, line: &str) {
        let is_rust_panic = line.starts_with("thread '") && line.contains(" panicked at ");
        if is_rust_panic || line.starts_with("panic: ") || line.starts_with("fatal error: ") {
            self.last_lines.clear();
            self.in_crash_report = true;
        }
        if !self.in_crash_report && self.last_lines.len() == RECENT_LINES {
            self.last_lines.pop_front();
        }
        if self.last_lines.len() < REPORT_LINES {
            self.last_lines.push_back(text::clip(line, KEPT_LINE_LENGTH).into());
        }
    }
}

/// Honours the `[WARN]` prefixes that providers put on plain lines.
fn split_level(line: &str) -> (Level, &str) {
    let prefixed = || {
        let (name, message) = line.strip_prefix('[')?.split_once(']')?;
        Some((Level::named(name)?, message.trim_start()))
    };
    prefixed().unwrap_or((log::level_of_plain_output(), line))
}

pub fn add_to_linker(linker: &mut Linker<Guest>) -> wasmtime::Result<()> {
    const LEVELS: [abi::Level; 5] =
        [abi::Level::Trace, abi::Level::Debug, abi::Level::Info, abi::Level::Warn, abi::Level::Error];
    let mut logging = linker.instance(&wit::interface_name("logging"))?;
    logging.func_wrap("min-level", |_, ()| Ok((log::min_level().map(|level| LEVELS[level as usize]),)))?;
    logging.func_wrap("log", |store, (level, message, fields): (abi::Level, String, Vec<(String, String)>)| {
        let output = &store.data().output;
        output.record(&mut output.state(), Level::ALL[level as usize], message, fields);
        Ok(())
    })
}

/// A guest's standard output or standard error, for both versions of WASI. It never blocks.
#[derive(Clone)]
pub struct Stream(Arc<Output>, Channel);

impl IsTerminal for Stream {
    fn is_terminal(&self) -> bool {
        false
    }
}

impl StdoutStream for Stream {
    fn p2_stream(&self) -> Box<dyn OutputStream> {
        Box::new(self.clone())
    }

    fn async_stream(&self) -> Box<dyn tokio::io::AsyncWrite + Send + Sync> {
        Box::new(self.clone())
    }
}

#[wasmtime_wasi::async_trait]
impl Pollable for Stream {
    async fn ready(&mut self) {}
}

impl OutputStream for Stream {
    fn write(&mut self, bytes: Bytes) -> StreamResult<()> {
        self.0.write(self.1, &bytes);
        Ok(())
    }

    fn flush(&mut self) -> StreamResult<()> {
        Ok(())
    }

    fn check_write(&mut self) -> StreamResult<usize> {
        Ok(MAX_LINE)
    }
}

impl tokio::io::AsyncWrite for Stream {
    fn poll_write(self: Pin<&mut Self>, _: &mut Context, bytes: &[u8]) -> Poll<io::Result<usize>> {
        self.0.write(self.1, bytes);
        Poll::Ready(Ok(bytes.len()))
    }

    fn poll_flush(self: Pin<&mut Self>, _: &mut Context) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }

    fn poll_shutdown(self: Pin<&mut Self>, _: &mut Context) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }
}
