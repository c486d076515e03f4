//! How msgpack spells an unknown value: as an extension, which may hold a map of what is known about it.

/// An unknown about which nothing is known.
pub const PLAIN: [u8; 3] = [0xd4, 0, 0];

/// The kind of the extension that holds refinements.
pub const REFINED: i8 = 12;

/// Terraform refuses a longer payload.
pub const MAX_REFINEMENT_BYTES: usize = 1024;

// The keys of the map.
pub const IS_NULL: i64 = 1;
pub const PREFIX: i64 = 2;
pub const LOWER_BOUND: i64 = 3;
pub const UPPER_BOUND: i64 = 4;
pub const MIN_LENGTH: i64 = 5;
pub const MAX_LENGTH: i64 = 6;
