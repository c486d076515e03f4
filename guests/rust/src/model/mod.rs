//! The link between Rust types and Terraform's schemas and values.

mod attribute;
pub(crate) mod changes;
mod collections;
mod misuse;
pub(crate) mod schema;
mod timeouts;

use std::marker::PhantomData;

pub use attribute::Attribute;
pub use collections::Set;
pub(crate) use misuse::Role;
pub use timeouts::Timeouts;

use crate::error::{Error, Result};
use crate::value::{Type, Value};
use schema::{Nesting, Schema, Shape};

/// A struct that describes a block and holds its values. Derive it: see [the macro](macro@crate::Model).
#[diagnostic::on_unimplemented(message = "`{Self}` has no schema", label = "put `#[derive(Model)]` on `{Self}`")]
pub trait Model: Attribute + 'static {
    #[doc(hidden)]
    const SCHEMA: &'static Schema;
}

/// A block with nothing in it.
impl Model for () {
    const SCHEMA: &'static Schema = &Schema::EMPTY;
}

impl Attribute for () {
    const SHAPE: Shape = Shape::nested(Nesting::Single, Self::SCHEMA);

    fn ty() -> Type {
        Self::SCHEMA.ty()
    }

    fn empty() {}

    fn from_value(_: &Value) -> Result {
        Ok(())
    }

    fn to_value(&self) -> Value {
        Value::Map(Default::default())
    }
}

/// Names the field of type `T` in the model `M`. The derive makes one for each field: `Self::CONTENT` for `content`.
pub struct Field<M, T> {
    name: &'static str,
    types: PhantomData<fn(M) -> T>,
}

impl<M, T> Field<M, T> {
    #[doc(hidden)]
    pub const fn new(name: &'static str) -> Self {
        Self { name, types: PhantomData }
    }
}

impl<M, T> Clone for Field<M, T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<M, T> Copy for Field<M, T> {}

impl<M, T> AsRef<str> for Field<M, T> {
    fn as_ref(&self) -> &str {
        self.name
    }
}

/// A block before apply, when any part of it may still be unknown.
pub struct Draft<M> {
    pub(crate) value: Value,
    model: PhantomData<M>,
}

impl<M: Model> Draft<M> {
    pub(crate) fn new(value: Value) -> Self {
        Self { value, model: PhantomData }
    }

    /// The field, or `None` while any part of it is unknown. A field left unset has its default.
    pub fn known<T: Attribute>(&self, field: Field<M, T>) -> Option<T> {
        let value = self.value(field);
        let default = M::SCHEMA.member(field.name).and_then(|member| member.default);
        match default {
            Some(default) if value.is_null() => T::from_value(&default()).ok(),
            _ if value.is_known() => read_field(&self.value, field.name, T::empty).ok(),
            _ => None,
        }
    }

    /// The whole model, or `None` while any part of it is unknown.
    pub fn all_known(&self) -> Option<M> {
        self.value.is_known().then(|| M::from_value(&self.value).ok()).flatten()
    }

    /// The field as Terraform holds it, with its nulls and unknowns.
    pub fn value<T>(&self, field: Field<M, T>) -> &Value {
        &self.value[field.name]
    }

    pub fn set<T: Attribute>(&mut self, field: Field<M, T>, value: T) {
        self.set_value(field, value.to_value());
    }

    /// Sets a field to anything that Terraform can hold: null, an unknown, or a partly unknown collection.
    pub fn set_value<T>(&mut self, field: Field<M, T>, value: Value) {
        self.value.set(field.name, value);
    }
}

/// Reads one field of a model. `unset` stands in for a null or an unknown.
pub fn read_field<T: Attribute>(object: &Value, name: &str, unset: fn() -> T) -> Result<T> {
    let value = &object[name];
    if value.is_null() || value.is_unknown() {
        return Ok(unset());
    }
    T::from_value(value).map_err(|error| error.at(name))
}

/// Checks that `value` can hold a model's fields.
pub fn expect_object(value: &Value) -> Result {
    match value {
        Value::Map(_) => Ok(()),
        other => Err(Error::invalid(format!("Expected an object, but found {}.", other.kind()))),
    }
}

/// Reads one of `names`, and returns its position.
pub fn read_choice(value: &Value, names: &[&str]) -> Result<usize> {
    let position = names.iter().position(|name| value.as_str() == Some(name));
    position.ok_or_else(|| Error::invalid(format!("Expected one of \"{}\".", names.join("\", \""))))
}
