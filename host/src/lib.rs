//! The tfwasm host. `docs/architecture.md` describes the layers.

pub mod address;
pub mod assets;
pub mod build;
pub mod cli;
#[cfg(unix)]
pub mod confine;
pub mod digest;
pub mod locations;
pub mod log;
pub mod mux;
pub mod package;
pub mod plugin;
pub mod policy;
pub mod rpc;
pub mod sandbox;
pub mod text;
pub mod upgrade;
