//! WASI 0.2's streams to files and connections, which a call may not go on writing to after a hidden variable.

use bytes::Bytes;
use wasmtime::component::{Linker, Resource};
use wasmtime::{Result, format_err};
use wasmtime_wasi::p2::bindings::io::streams::{self, Host, HostOutputStream};
use wasmtime_wasi::p2::{DynOutputStream, OutputStream, Pollable, StreamError, StreamResult, pipe};

use super::P2;
use crate::Guest;
use crate::monitor::Monitor;
use crate::threads::identify_caller;

/// Says whether the caller may not write.
pub(super) type StopCheck = fn(&Monitor) -> bool;

struct Stoppable(DynOutputStream, Monitor, StopCheck);

pub(super) fn make_stoppable(guest: &mut Guest, stream: &Resource<DynOutputStream>, is_stopped: StopCheck) {
    if let Ok(entry) = guest.table.get_mut(stream) {
        let inner = std::mem::replace(entry, Box::new(pipe::ClosedOutputStream));
        *entry = Box::new(Stoppable(inner, guest.threads.monitor.clone(), is_stopped));
    }
}

#[wasmtime_wasi::async_trait]
impl Pollable for Stoppable {
    async fn ready(&mut self) {
        self.0.ready().await;
    }
}

#[wasmtime_wasi::async_trait]
impl OutputStream for Stoppable {
    fn write(&mut self, bytes: Bytes) -> StreamResult<()> {
        match self.2(&self.1) {
            true => Err(StreamError::LastOperationFailed(format_err!("denied by the sandbox"))),
            false => self.0.write(bytes),
        }
    }

    fn flush(&mut self) -> StreamResult<()> {
        self.0.flush()
    }

    fn check_write(&mut self) -> StreamResult<usize> {
        self.0.check_write()
    }

    async fn cancel(&mut self) {
        self.0.cancel().await;
    }
}

/// A stream has no store to ask whose call is writing.
pub(super) fn link(linker: &mut Linker<Guest>) -> Result<()> {
    type Write = (Resource<DynOutputStream>, Vec<u8>);
    fn lower(guest: &mut Guest, result: StreamResult<()>) -> Result<(Result<(), streams::StreamError>,)> {
        Ok((result.err().map(|error| guest.table.convert_stream_error(error)).transpose()?.map_or(Ok(()), Err),))
    }

    let mut streams = linker.instance(&format!("wasi:io/streams@{P2}"))?;
    streams.func_wrap("[method]output-stream.write", |mut store, (stream, bytes): Write| {
        identify_caller(&mut store);
        let result = HostOutputStream::write(&mut store.data_mut().table, stream, bytes);
        lower(store.data_mut(), result)
    })?;
    streams.func_wrap_async("[method]output-stream.blocking-write-and-flush", |mut store, (stream, bytes): Write| {
        Box::new(async move {
            identify_caller(&mut store);
            let result = store.data_mut().table.blocking_write_and_flush(stream, bytes).await;
            lower(store.data_mut(), result)
        })
    })
}
