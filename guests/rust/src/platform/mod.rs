//! The clock, the network, files, programs and variables: the host in a component, and stand-ins in native tests.

#[cfg_attr(target_family = "wasm", path = "host_files.rs")]
#[cfg_attr(not(target_family = "wasm"), path = "native_files.rs")]
pub(crate) mod files;
#[cfg(target_family = "wasm")]
mod host_variables;
#[cfg(not(target_family = "wasm"))]
mod native;
#[cfg_attr(target_family = "wasm", path = "host_programs.rs")]
#[cfg_attr(not(target_family = "wasm"), path = "native_programs.rs")]
pub(crate) mod programs;
mod race;
#[cfg(target_family = "wasm")]
mod wasi;
#[cfg(all(target_family = "wasm", feature = "http"))]
mod wasi_http;

#[cfg(not(target_family = "wasm"))]
pub(crate) use native::*;
pub(crate) use race::race;
#[cfg(target_family = "wasm")]
pub(crate) use wasi::*;
#[cfg(all(target_family = "wasm", feature = "http"))]
pub(crate) use wasi_http::send;

/// What a program left when it ended.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Finished {
    /// Its exit status, unless a signal ended it.
    pub code: Option<i32>,
    pub stdout: Vec<u8>,
    pub stderr: Vec<u8>,
}
