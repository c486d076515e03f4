//! The clock, the network, files and variables: the host in a component, and stand-ins in native tests.

#[cfg_attr(target_family = "wasm", path = "host_files.rs")]
#[cfg_attr(not(target_family = "wasm"), path = "native_files.rs")]
pub(crate) mod files;
#[cfg(target_family = "wasm")]
mod host_variables;
#[cfg(not(target_family = "wasm"))]
mod native;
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
