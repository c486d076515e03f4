//! Each capability's rules: how they are written, and what they allow.

pub(crate) mod files;
pub(crate) mod http;
pub(crate) mod network;
mod tcp;
pub(crate) mod variables;
