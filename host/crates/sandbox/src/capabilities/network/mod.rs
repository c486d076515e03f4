//! What HTTP and TCP share: resolving names, connecting, and TLS.

mod failure;
mod frames;
mod records;
mod resolver;
mod stream;
mod tls;
mod trust;
mod verifier;

use tfwasm_policy::{Destination, Grant, Protocol, Rule};

pub(super) use self::failure::Failure;
pub(super) use self::frames::{Frames, Framing};
pub(super) use self::resolver::{Resolver, address_needs, check_for_proxy, reachable, smallest};
pub(super) use self::stream::Stream;
pub(super) use self::tls::{Agreed, Mishap, TLS_1_2, Wishes, secure};
pub(crate) use self::trust::check_pem_file;
pub(super) use self::trust::{SYSTEM, identity_of};
pub(super) use self::verifier::{Check, Doubt};

pub(super) const AUTHORITY_BYTES: usize = 1024;

pub(super) fn grant(to: &Destination) -> Grant {
    if to.protocol == Protocol::Tcp { Rule::Tcp(to.into()) } else { Rule::Http(to.into()) }.into()
}
