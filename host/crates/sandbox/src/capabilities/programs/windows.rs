//! The end of a program that has never started. Windows has no keeper, so each start is refused.

use std::io;

use tfwasm_machine::system::NOT_ON_WINDOWS;
use tokio_util::sync::CancellationToken;

use super::calls::Output;
use super::gate::Start;
use crate::monitor::{Denial, Monitor};

#[derive(Clone, Default)]
pub(super) struct Keepers {}

pub(super) struct Child {
    pub pid: u32,
    never: std::convert::Infallible,
}

impl Child {
    pub async fn start(start: Start, monitor: Monitor, _: Keepers, _: CancellationToken) -> io::Result<Child> {
        let program = start.order.program.display();
        monitor.deny_and_doubt(Denial::new(&program, format!("run {program}"), NOT_ON_WINDOWS));
        Err(io::Error::other(NOT_ON_WINDOWS))
    }

    pub async fn write(&self, _: Vec<u8>) -> bool {
        match self.never {}
    }

    pub async fn read(&self, _: Output) -> Vec<u8> {
        match self.never {}
    }

    pub fn end_input(&self) {}

    pub fn end_output(&self, _: Output) {}

    pub async fn wait(&self) -> u32 {
        match self.never {}
    }

    pub fn signal(&self, _: u8, _: bool) -> bool {
        match self.never {}
    }
}
