//! Runs components: compiling, caching, one supervised instance each, WASI and limits.

pub mod access;
mod cache;
mod compiled;
mod engine;
pub mod exports;
mod fault;
mod instance;
mod limits;
mod output;
mod source;
mod streams;
mod supervisor;
pub mod wit;

use std::sync::Arc;

pub use cache::Cache;
pub use engine::enable_debugging;
pub use fault::Fault;
pub use instance::Instance;
pub use limits::MAX_REPLY;
pub use source::{MAX_COMPONENT_SIZE, Source};
pub use streams::{ChunkSource, Sink};
pub use supervisor::{Called, Phase, Supervisor};

/// The host's state for one instance.
pub struct Guest {
    pub wasi: access::Wasi,
    output: Arc<output::Output>,
    memory: limits::Memory,
}
