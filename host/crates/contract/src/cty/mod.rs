//! As much of cty, Terraform's type system, as it takes to check a value without building it.

mod check;
mod json;
mod json_text;
mod number;
mod overlay;
mod path;
mod refinements;
mod salvage;
#[cfg(test)]
mod tests;
mod types;

use anyhow::Result;
pub use salvage::{Salvaged, salvage};
pub use tfwasm_cty::{Type, msgpack};
pub use types::TypeExt;

use crate::wit::Value;

/// Deeper than any real value, and shallow enough for our stack and the CLI's.
const MAX_DEPTH: usize = 200;

#[derive(Clone, Copy, PartialEq)]
pub enum Need {
    /// The CLI judges nulls and unknowns for itself.
    Any,
    /// With no infinity, which would keep the CLI from writing the object to its state.
    Storable,
    /// Not null, and with no unknown anywhere: for values that Terraform prints without looking.
    Complete,
}

/// Makes sure that the CLI can decode `value` as `ty`, and leaves it in msgpack form, without any unclear refinements.
pub fn check<'a>(value: &'a mut Value, ty: &Type, need: Need) -> Result<&'a [u8]> {
    if let Value::Json(text) = value {
        *value = Value::Msgpack(json::to_msgpack(text, ty)?);
    }
    let (Value::Msgpack(bytes) | Value::Json(bytes)) = value;
    let length = check::check(bytes, ty, need, &[])?;
    Ok(&bytes[..length])
}
