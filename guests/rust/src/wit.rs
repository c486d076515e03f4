//! Bindings to `tfwasm:provider` and `tfwasm:host`, with a module for each family of exports.
#![allow(clippy::undocumented_unsafe_blocks, ambiguous_glob_reexports, reason = "generated code")]

include!(concat!(env!("OUT_DIR"), "/bindings.rs"));

pub use actions::exports::tfwasm::provider::actions::{Guest as Actions, *};
pub use data_sources::exports::tfwasm::provider::data_sources::{Guest as DataSources, *};
pub use ephemeral_resources::exports::tfwasm::provider::ephemeral_resources::{Guest as EphemeralResources, *};
pub use functions::exports::tfwasm::provider::functions::{Guest as Functions, *};
#[cfg(target_family = "wasm")]
pub(crate) use imports::tfwasm::host;
pub use lists::exports::tfwasm::provider::list_resources::{Guest as Lists, *};
pub use provider::exports::tfwasm::provider::provider::{Guest as Provider, *};
pub use provider::tfwasm::provider::{logging, schemas, streams, types};
pub use resources::exports::tfwasm::provider::resources::{Guest as Resources, *};
pub use state_stores::exports::tfwasm::provider::state_stores::{Guest as StateStores, *};
// Named one by one, because each interface above has aliases of them.
pub use streams::{ChunkSink, ChunkSource, ListEvent, ListSink, ProgressSink, StateChunk};
pub use types::{
    AttributePath, ClientCapabilities, Deferred, Diagnostic, DiagnosticsResponse, PathStep, RawState, Severity,
    Timestamp, ValidateRequest, Value,
};
