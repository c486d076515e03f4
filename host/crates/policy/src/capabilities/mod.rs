//! Each capability's rules: how they are written, and what they allow.

pub(crate) mod files;
pub(crate) mod http;
pub(crate) mod network;
pub(crate) mod programs;
pub(crate) mod proxies;
pub(crate) mod secrets;
mod tcp;
pub(crate) mod tls;
pub(crate) mod unix;
pub(crate) mod variables;
