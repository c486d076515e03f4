//! What the host and the SDK share of cty, Terraform's type system.
//!
//! It is linked into every Rust component, so it stays small, and it reads hostile bytes for the host, so it never
//! panics. Values are not here: the SDK builds them, and the host only checks them.

mod error;
pub mod json;
pub mod msgpack;
pub mod notation;
mod ty;
pub mod unknown;

pub use error::Error;
pub use ty::Type;
