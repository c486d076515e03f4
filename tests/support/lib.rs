//! What the end-to-end tests and the benchmark share: a private world for each, the real CLIs, a gRPC client and a
//! server.

mod artifacts;
mod cli;
mod grpc;
mod process;
mod server;
pub mod values;
mod workspace;

use std::time::{Duration, Instant};

pub use artifacts::{built, guest, native_null, raw, repository, tfwasm_binary};
pub use cli::Cli;
pub use grpc::{Client, NAMES_IN_PROTOCOL_5, Plugin};
pub use process::{Background, Run, is_running};
pub use server::{Authority, Record, Reply, Request, Server, Tls, closed_port};
pub use workspace::Workspace;

/// Waits for something that must happen. The deadline only keeps a failure from hanging.
#[track_caller]
pub fn eventually(what: &str, mut happened: impl FnMut() -> bool) {
    let start = Instant::now();
    while !happened() {
        assert!(start.elapsed() < Duration::from_secs(120), "gave up waiting until {what}");
        std::thread::sleep(Duration::from_millis(10));
    }
}
