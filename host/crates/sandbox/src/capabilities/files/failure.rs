//! Why an operation on a file did not happen.

use std::io;

use rustix::io::Errno;

pub(super) type Outcome<T = ()> = Result<T, Failure>;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Failure {
    /// By the sandbox.
    Refused,
    System(Errno),
}

const NOT_CAPABLE: u32 = 76;
const INPUT_OUTPUT: u32 = 29;

#[rustfmt::skip]
const PREVIEW_1: [(Errno, u32); 36] = [
    (Errno::TOOBIG, 1), (Errno::ACCESS, 2), (Errno::AGAIN, 6), (Errno::BADF, 8), (Errno::BUSY, 10),
    (Errno::DQUOT, 19), (Errno::EXIST, 20), (Errno::FBIG, 22), (Errno::ILSEQ, 25), (Errno::INTR, 27),
    (Errno::INVAL, 28), (Errno::ISDIR, 31), (Errno::LOOP, 32), (Errno::MFILE, 33), (Errno::MLINK, 34),
    (Errno::NAMETOOLONG, 37), (Errno::NFILE, 41), (Errno::NODEV, 43), (Errno::NOENT, 44), (Errno::NOLCK, 46),
    (Errno::NOMEM, 48),
    (Errno::NOSPC, 51), (Errno::NOSYS, 52), (Errno::NOTDIR, 54), (Errno::NOTEMPTY, 55), (Errno::NOTSUP, 58),
    (Errno::NXIO, 60), (Errno::OVERFLOW, 61), (Errno::PERM, 63), (Errno::PIPE, 64), (Errno::ROFS, 69),
    (Errno::SPIPE, 70), (Errno::STALE, 72), (Errno::TIMEDOUT, 73), (Errno::TXTBSY, 74), (Errno::XDEV, 75),
];

impl Failure {
    /// As WASI preview 1 numbers it.
    pub fn number(self) -> u32 {
        let Failure::System(errno) = self else { return NOT_CAPABLE };
        PREVIEW_1.iter().find(|(known, _)| *known == errno).map_or(INPUT_OUTPUT, |(_, number)| *number)
    }
}

impl From<Errno> for Failure {
    fn from(errno: Errno) -> Failure {
        Failure::System(errno)
    }
}

impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Failure {
        errno_of(error).into()
    }
}

pub(super) fn errno_of(error: io::Error) -> Errno {
    Errno::from_io_error(&error).unwrap_or(Errno::IO)
}
