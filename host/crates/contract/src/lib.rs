//! What every layer of tfwasm agrees on: the WIT's types, addresses, digests, cty, and how text is made safe to show.

mod address;
pub mod cty;
mod defuse;
mod digest;
mod platform;
mod protocol;
mod provenance;
mod request;
mod source;
pub mod text;
mod type_kind;
pub mod wit;

use bytesize::ByteSize;

pub use self::address::{Address, DEFAULT_HOSTS};
pub use self::digest::Digest;
pub use self::platform::Platform;
pub use self::protocol::Protocol;
pub use self::provenance::{Provenance, Revision};
pub use self::request::Request;
pub use self::source::{MAX_COMPONENT_SIZE, Source};
pub use self::type_kind::TypeKind;

/// The most that one request, reply or host call may hold. It is terraform-plugin-go's limit too.
pub const MAX_MESSAGE: ByteSize = ByteSize::mib(256);
