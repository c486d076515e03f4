//! What `#[upgrade(...)]` writes into a schema.

use super::schema::Schema;
use super::{Attribute, Model};
use crate::error::Result;
use crate::value::{Type, Value};

pub struct Change {
    /// The first schema version that has it.
    pub version: i64,
    /// For users whose configuration has the old form.
    pub note: Option<&'static str>,
    pub kind: ChangeKind,
}

/// Paths are relative to the model, as in `limits.port` or `../port`.
pub enum ChangeKind {
    /// The type's former name.
    Type(&'static str),
    Removed(&'static str),
    /// The member that is now called `name` went from one path to another, or changed form in place.
    Member {
        name: &'static str,
        from: &'static str,
        to: &'static str,
        form: Form,
    },
}

pub enum Form {
    Same,
    Converted {
        old_type: fn() -> Type,
        convert: fn(Value) -> Result<Value>,
    },
    /// It held one value, and now holds a collection.
    WasSingle,
    WasArgument,
    WasBlock,
}

pub fn old_type<Old: Attribute, New>(_: impl Fn(Old) -> New) -> Type {
    Old::ty()
}

pub fn convert<Old: Attribute, New: Attribute>(function: impl Fn(Old) -> New, old: Value) -> Result<Value> {
    Ok(function(Old::from_value(&old.conform(&Old::ty())?)?).to_value())
}

/// Stops an author from upgrading the state but not the configuration:
///
/// ```compile_fail,E0080
/// use tfwasm_sdk::prelude::*;
///
/// #[derive(Model)]
/// #[upgrade(version = 1, removed = "region")]
/// struct Cloud {}
/// impl Provider for Cloud {}
///
/// export! { provider: Cloud }
/// # fn main() {}
/// ```
pub const fn expect_no_changes<M: Model>() {
    assert!(M::SCHEMA.last_change() == 0, "this model has an `#[upgrade]`: add `upgrade_config: true` to `export!`");
}

impl Schema {
    /// The highest version that a change names, at any depth, or 0.
    pub(crate) const fn last_change(&self) -> i64 {
        let (mut last, mut changes, mut members) = (0, self.changes, self.members);
        while let [change, others @ ..] = changes {
            last = if change.version > last { change.version } else { last };
            changes = others;
        }
        while let [member, others @ ..] = members {
            if let Some((_, inner)) = member.shape.nested {
                let version = inner.last_change();
                last = if version > last { version } else { last };
            }
            members = others;
        }
        last
    }
}
