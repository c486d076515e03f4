//! What the SDK does for every type without code from its author. Pure functions of schemas and values.

pub(crate) mod compare;
pub(crate) mod doubts;
pub(crate) mod plan;
pub(crate) mod state;
pub(crate) mod validate;
mod walk;
