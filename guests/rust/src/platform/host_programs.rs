use std::ffi::OsStr;
use std::io::{Error, ErrorKind, Result};
use std::pin::pin;
use std::process::Command;
use std::task::Poll;

use super::Finished;
use crate::wit::host::programs::{self, Output};

const PIECE_BYTES: usize = 64 << 10;
const KILL: u8 = 9;

/// Dropping it ends the program, if that is still running.
struct Child(u32);

impl Drop for Child {
    fn drop(&mut self) {
        programs::signal(self.0, KILL, false);
        programs::release(self.0);
    }
}

pub(crate) async fn run(command: &Command, input: &[u8]) -> Result<Finished> {
    let bytes = |text: &OsStr| text.as_encoded_bytes().to_vec();
    let entry = |(name, value): (&OsStr, Option<&OsStr>)| {
        Vec::from_iter([name].into_iter().chain(value).map(bytes)).join(&b'=')
    };
    // Stable Rust has no other way to ask.
    let is_cleared = format!("{command:#?}").lines().any(|line| line.trim() == "clear: true,");
    let started = programs::start(programs::Command {
        program: bytes(command.get_program()),
        arguments: command.get_args().map(bytes).collect(),
        folder: bytes(std::path::absolute(command.get_current_dir().unwrap_or(".".as_ref()))?.as_os_str()),
        variables: command.get_envs().map(entry).chain(is_cleared.then(|| "*".into())).collect(),
        has_input: !input.is_empty(),
        joins_output: false,
        group: programs::Group::Shared,
    });
    let child = Child(started.await.map_err(to_error)?.0);

    let write = async {
        for piece in input.chunks(PIECE_BYTES) {
            if !programs::write(child.0, piece.into()).await {
                break;
            }
        }
        programs::end_input(child.0);
    };
    let read = async |output| {
        let mut all = Vec::new();
        while let piece = programs::read(child.0, output).await
            && !piece.is_empty()
        {
            all.extend(piece);
        }
        all
    };
    let ((), (stdout, stderr)) = join(write, join(read(Output::Standard), read(Output::Error))).await;
    let status = programs::wait(child.0).await;
    Ok(Finished { code: (status & 0x7f == 0).then_some((status >> 8) as i32), stdout, stderr })
}

async fn join<A, B>(first: impl Future<Output = A>, second: impl Future<Output = B>) -> (A, B) {
    let (mut first, mut second, mut ends) = (pin!(first), pin!(second), (None, None));
    std::future::poll_fn(|context| {
        if ends.0.is_none()
            && let Poll::Ready(end) = first.as_mut().poll(context)
        {
            ends.0 = Some(end);
        }
        if ends.1.is_none()
            && let Poll::Ready(end) = second.as_mut().poll(context)
        {
            ends.1 = Some(end);
        }
        match std::mem::take(&mut ends) {
            (Some(first), Some(second)) => return Poll::Ready((first, second)),
            unfinished => ends = unfinished,
        }
        Poll::Pending
    })
    .await
}

fn to_error(failure: programs::Failure) -> Error {
    let kind = match &*failure.kind {
        "not-found" => ErrorKind::NotFound,
        "denied" | "not-executable" => ErrorKind::PermissionDenied,
        _ => ErrorKind::Other,
    };
    Error::new(kind, failure.detail)
}
