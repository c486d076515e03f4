//! HTTP requests: `--http`, `--plan-post`, `--secret`, and the rules that qualify them.
//!
//! A request comes through `wasi:http`, or as bytes on a connection that the relay parses. Both ask the one gate.

mod gate;
pub(super) mod relay;
mod request;
mod secrets;
mod wasi;

pub(super) use self::gate::{admit, is_granted, record_connection, refuse_origin};
pub(super) use self::request::{Cover, Head, METHOD_BYTES, Route};
pub(super) use self::wasi::Http;
