//! Tests for providers, run by plain `cargo test`. Not compiled into components.

mod acceptance;
mod simulator;

pub use acceptance::{Acceptance, Session};
pub use simulator::{Change, Simulator};
