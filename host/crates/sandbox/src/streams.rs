//! The host's side of the `streams` interface.

use std::sync::Arc;

use futures::StreamExt;
use futures::stream::BoxStream;
use tfwasm_contract::wit::{self, ListEvent, StateChunk};
use tokio::sync::{Mutex, mpsc};
use wasmtime::component::{Linker, LinkerInstance, Resource, ResourceType};
use wasmtime::{Result, ensure};

use crate::Guest;
use crate::abi::Crossing;

/// Sends that may wait on one sink at a time. Each holds its event in the host's memory.
const MAX_WAITING_SENDS: usize = 16;

/// Where a guest sends the events of a streaming call.
pub struct Sink<T>(Arc<mpsc::Sender<T>>);

impl<T> Sink<T> {
    pub fn channel() -> (Self, mpsc::Receiver<T>) {
        let (sender, receiver) = mpsc::channel(1);
        (Sink(Arc::new(sender)), receiver)
    }
}

/// The chunks of a state that is being written.
pub struct ChunkSource(Arc<Mutex<BoxStream<'static, Result<StateChunk, String>>>>);

impl ChunkSource {
    pub fn new(chunks: impl futures::Stream<Item = Result<StateChunk, String>> + Send + 'static) -> Self {
        ChunkSource(Arc::new(Mutex::new(chunks.fuse().boxed())))
    }
}

pub fn add_to_linker(linker: &mut Linker<Guest>) -> Result<()> {
    let mut streams = linker.instance(&wit::interface_name("streams"))?;
    add_sink::<ListEvent>(&mut streams, "list-sink")?;
    add_sink::<String>(&mut streams, "progress-sink")?;
    add_sink::<StateChunk>(&mut streams, "chunk-sink")?;
    add_resource::<ChunkSource>(&mut streams, "chunk-source")?;
    streams.func_wrap_concurrent("[method]chunk-source.next", |store, (source,): (Resource<ChunkSource>,)| {
        Box::pin(async move {
            let chunks = store.with(|mut store| store.get().table.get(&source).map(|s| s.0.clone()))?;
            let next = chunks.lock().await.next().await;
            Ok((next.transpose().map(Crossing::lower),))
        })
    })
}

fn add_resource<T: 'static>(streams: &mut LinkerInstance<Guest>, name: &str) -> Result<()> {
    streams.resource(name, ResourceType::host::<T>(), |mut store, handle| {
        store.data_mut().table.delete(Resource::<T>::new_own(handle))?;
        Ok(())
    })
}

fn add_sink<T: Crossing + Send + 'static>(streams: &mut LinkerInstance<Guest>, name: &str) -> Result<()> {
    add_resource::<Sink<T>>(streams, name)?;
    streams.func_wrap_concurrent(
        &format!("[method]{name}.send"),
        |store, (sink, event): (Resource<Sink<T>>, T::Abi)| {
            Box::pin(async move {
                let sender = store.with(|mut store| store.get().table.get(&sink).map(|s| s.0.clone()))?;
                let waiting = Arc::strong_count(&sender) - 1;
                ensure!(waiting <= MAX_WAITING_SENDS, "more than {MAX_WAITING_SENDS} sends are waiting on one stream");
                Ok((sender.send(T::lift(event)).await.is_ok(),))
            })
        },
    )
}
