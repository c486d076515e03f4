//! What `#[function]` writes.

use crate::error::{Error, Result};
use crate::model::Attribute;
use crate::model::schema::Member;
use crate::value::{Type, Value};

#[diagnostic::on_unimplemented(message = "`{Self}` is not a provider function", label = "put `#[function]` on it")]
pub trait Function {
    const DEFINITION: FunctionType;
}

pub struct FunctionType {
    pub name: &'static str,
    pub summary: &'static str,
    pub description: &'static str,
    pub deprecated: Option<&'static str>,
    pub parameters: &'static [Member],
    /// Describes each of the remaining arguments.
    pub variadic: Option<&'static Member>,
    pub returns: fn() -> Type,
    /// Takes an object with an attribute for each parameter. That of a variadic one is a list.
    pub call: fn(&Value) -> Result<Value>,
}

/// What a function may return: a value, or a `Result` of one.
#[diagnostic::on_unimplemented(
    message = "a provider function cannot return `{Self}`",
    note = "return a type that could be a field of a model, or a `Result` of one"
)]
pub trait Output {
    fn ty() -> Type;
    fn into_value(self) -> Result<Value>;
}

impl<T: Attribute> Output for T {
    fn ty() -> Type {
        T::ty()
    }

    fn into_value(self) -> Result<Value> {
        Ok(self.to_value())
    }
}

impl<T: Attribute, E: Into<Error>> Output for Result<T, E> {
    fn ty() -> Type {
        T::ty()
    }

    fn into_value(self) -> Result<Value> {
        self.map(|output| output.to_value()).map_err(Into::into)
    }
}
