//! As much of cty, Terraform's type system, as it takes to check a value without building it.

mod check;
mod json;
mod overlay;
#[cfg(test)]
mod tests;
mod types;

use anyhow::Result;
pub use tfwasm_cty::{Type, msgpack};
pub use types::TypeExt;

use crate::wit::Value;

/// Deeper than any real value, and shallow enough for our stack and the CLI's.
const MAX_DEPTH: usize = 200;

#[derive(Clone, Copy, PartialEq)]
pub enum Need {
    /// The CLI judges nulls and unknowns for itself.
    Any,
    /// Not null, and with no unknown anywhere: for values that Terraform prints without looking.
    Complete,
}

/// Makes sure that the CLI can decode `value` as `ty`, and leaves it in msgpack form.
pub fn check<'a>(value: &'a mut Value, ty: &Type, need: Need) -> Result<&'a [u8]> {
    if let Value::Json(text) = value {
        *value = Value::Msgpack(json::to_msgpack(text, ty)?);
    }
    let (Value::Msgpack(bytes) | Value::Json(bytes)) = value;
    check::check(bytes, ty, need)?;
    Ok(bytes)
}
