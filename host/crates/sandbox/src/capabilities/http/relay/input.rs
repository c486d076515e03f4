//! Bytes that have arrived, and are parsed where they lie.

use bytes::{Bytes, BytesMut};
use tokio::io::{AsyncRead, AsyncReadExt};

use crate::capabilities::network::Failure;

const READ_BYTES: usize = 32 << 10;

/// Each wait may be cancelled with no loss.
pub(crate) struct Input<R> {
    io: R,
    buffer: BytesMut,
}

/// Why there is no next message.
pub(crate) enum Halt {
    Ended,
    /// In words that can follow "but".
    Malformed(&'static str),
    Failed(Failure),
}

/// How many bytes a message takes, and what it says. `None` while more must come.
pub(super) type Parsed<T> = Result<Option<(usize, T)>, &'static str>;

impl<R: AsyncRead + Unpin> Input<R> {
    pub fn new(io: R) -> Input<R> {
        Input { io, buffer: BytesMut::new() }
    }

    pub fn into_inner(self) -> R {
        self.io
    }

    pub fn waiting(&self) -> &[u8] {
        &self.buffer
    }

    /// Waits until there is a byte, or there never will be.
    pub async fn has_more(&mut self) -> Result<bool, Failure> {
        Ok(!self.buffer.is_empty() || self.read().await? > 0)
    }

    /// Waits for a whole message of at most `limit` bytes, and leaves it in place.
    pub(super) async fn peek<T>(
        &mut self,
        limit: usize,
        parse: impl Fn(&[u8]) -> Parsed<T>,
    ) -> Result<(usize, T), Halt> {
        loop {
            if let Some(message) = parse(&self.buffer).map_err(Halt::Malformed)? {
                return Ok(message);
            }
            if self.buffer.len() > limit {
                return Err(Halt::Malformed("it is too long"));
            }
            if self.read().await? == 0 {
                return Err(Halt::Ended);
            }
        }
    }

    /// Up to `count` of the bytes that are waiting.
    pub fn take(&mut self, count: usize) -> Bytes {
        self.buffer.split_to(count.min(self.buffer.len())).freeze()
    }

    pub fn take_all(&mut self) -> Bytes {
        self.take(usize::MAX)
    }

    async fn read(&mut self) -> Result<usize, Failure> {
        if self.buffer.capacity() - self.buffer.len() < READ_BYTES / 2 {
            self.buffer.reserve(READ_BYTES);
        }
        Ok(self.io.read_buf(&mut self.buffer).await?)
    }
}

impl<E: Into<Failure>> From<E> for Halt {
    fn from(error: E) -> Halt {
        Halt::Failed(error.into())
    }
}
