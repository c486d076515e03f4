use super::Component;
use crate::error::{Error, Result};
use crate::kinds::state_store::{StateStoreType, Store};
use crate::wit;

const DEFAULT_CHUNK_SIZE: usize = 8 << 20;
const MAX_CHUNK_SIZE: usize = 64 << 20;

impl Component {
    /// The type, its configured store, and the agreed chunk size.
    fn configured_store(&self, type_name: &str) -> Result<(&StateStoreType, Store, usize)> {
        let entry = self.state_store(type_name)?;
        let configured = entry.configured.borrow().clone();
        let (store, size) = configured.ok_or_else(|| Error::new(format!("{type_name} is not configured")))?;
        Ok((entry, store, size))
    }

    pub(crate) fn validate_state_store_config(&self, request: wit::ValidateRequest) -> wit::DiagnosticsResponse {
        self.validate(self.state_store(&request.type_name).map(|store| &store.block), &request.config, true)
    }

    pub(crate) async fn configure_state_store(
        &self,
        request: wit::ConfigureStateStoreRequest,
    ) -> wit::ConfigureStateStoreResponse {
        let call = self.begin();
        let suggested = usize::try_from(request.chunk_size).ok().filter(|size| (1..=MAX_CHUNK_SIZE).contains(size));
        let chunk_size = suggested.unwrap_or(DEFAULT_CHUNK_SIZE);
        let configure = async {
            let entry = self.state_store(&request.type_name)?;
            let store = (entry.configure)(entry.block.decode_config(&request.config)?, call.clone()).await?;
            entry.configured.replace(Some((store, chunk_size)));
            Ok(())
        };
        let diagnostics = call.finish(configure.await).diagnostics;
        wit::ConfigureStateStoreResponse { chunk_size: chunk_size as i64, diagnostics }
    }

    pub(crate) async fn read_state_bytes(
        &self,
        request: wit::StateRequest,
        chunks: wit::ChunkSink,
    ) -> wit::DiagnosticsResponse {
        let call = self.begin();
        let read = async {
            let (entry, store, size) = self.configured_store(&request.type_name)?;
            let state = (entry.read)((store, request.state_id), call.clone()).await?.unwrap_or_default();
            for (index, bytes) in state.chunks(size).enumerate() {
                let (start, total_length) = ((index * size) as i64, state.len() as i64);
                let end = start + bytes.len() as i64 - 1;
                if !chunks.send(wit::StateChunk { bytes: bytes.to_vec(), total_length, start, end }).await {
                    break;
                }
            }
            Ok(())
        };
        call.finish(read.await)
    }

    pub(crate) async fn write_state_bytes(
        &self,
        request: wit::StateRequest,
        chunks: wit::ChunkSource,
    ) -> wit::DiagnosticsResponse {
        let call = self.begin();
        let write = async {
            let (entry, store, _) = self.configured_store(&request.type_name)?;
            (entry.write)((store, request.state_id, gather(chunks).await?), call.clone()).await
        };
        call.finish(write.await)
    }

    pub(crate) async fn lock_state(&self, request: wit::LockStateRequest) -> wit::LockStateResponse {
        let call = self.begin();
        let lock = async {
            let (entry, store, _) = self.configured_store(&request.type_name)?;
            (entry.lock)((store, request.state_id, request.operation), call.clone()).await
        };
        let lock_id = call.settle(lock.await).flatten().unwrap_or_default();
        wit::LockStateResponse { lock_id, diagnostics: call.diagnostics.take() }
    }

    pub(crate) async fn unlock_state(&self, request: wit::UnlockStateRequest) -> wit::DiagnosticsResponse {
        let call = self.begin();
        let unlock = async {
            let (entry, store, _) = self.configured_store(&request.type_name)?;
            (entry.unlock)((store, request.state_id, request.lock_id), call.clone()).await
        };
        call.finish(unlock.await)
    }

    pub(crate) async fn get_states(&self, request: wit::GetStatesRequest) -> wit::GetStatesResponse {
        let call = self.begin();
        let list = async {
            let (entry, store, _) = self.configured_store(&request.type_name)?;
            (entry.ids)(store, call.clone()).await
        };
        let state_ids = call.settle(list.await).unwrap_or_default();
        wit::GetStatesResponse { state_ids, diagnostics: call.diagnostics.take() }
    }

    pub(crate) async fn delete_state(&self, request: wit::StateRequest) -> wit::DiagnosticsResponse {
        let call = self.begin();
        let delete = async {
            let (entry, store, _) = self.configured_store(&request.type_name)?;
            (entry.delete)((store, request.state_id), call.clone()).await
        };
        call.finish(delete.await)
    }
}

/// The whole upload. A part of one must never replace a stored state.
async fn gather(chunks: wit::ChunkSource) -> Result<Vec<u8>> {
    let broken = |detail: String| Error::new("The state was not stored").detail(detail);
    let (mut state, mut expected) = (Vec::new(), 0);
    while let Some(chunk) = chunks.next().await.map_err(broken)? {
        if chunk.start != state.len() as i64 {
            return Err(broken(format!("A chunk starts at byte {}, not at {}.", chunk.start, state.len())));
        }
        expected = chunk.total_length;
        state.extend(chunk.bytes);
    }
    if expected != state.len() as i64 {
        return Err(broken(format!("Only {} of its {expected} bytes arrived.", state.len())));
    }
    Ok(state)
}
