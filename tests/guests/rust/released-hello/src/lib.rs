//! The source is included, so that rustfmt never edits it.

#![allow(clippy::all, reason = "a new lint is no reason to edit what was released")]

include!("../../../../released/0.1.0/hello/src/lib.rs");
