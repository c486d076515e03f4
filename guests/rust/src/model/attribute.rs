use std::path::PathBuf;
use std::time::Duration;

use super::schema::Shape;
use crate::error::{Error, Result};
use crate::value::{Dynamic, Number, Type, TypeExt, Value};

/// A Rust type that can be a field of a [`Model`](crate::Model), or a function's parameter or result.
///
/// Two values that read as the same Rust value are the same to the SDK: it keeps the user's spelling and plans no
/// change. So a type of your own gets semantic equality by writing one canonical form in `to_value`.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a type that Terraform can hold",
    note = "use `String`, `bool`, a number, `Duration`, `PathBuf`, `Dynamic`, or an `Option`, `Vec`, `Set` or `BTreeMap<String, _>` of them",
    note = "for a struct of your own, `#[derive(Model)]`; for an enum, `#[derive(Choice)]`",
    note = "to keep a field out of the schema, mark it `#[tf(skip)]`"
)]
pub trait Attribute: Sized {
    #[doc(hidden)]
    const SHAPE: Shape = Shape::SCALAR;

    fn ty() -> Type;

    /// What a field holds until it has a value: a computed one before `create`, or any before `read` in an import.
    fn empty() -> Self;

    /// The error is shown on the attribute. It should not quote the value, which may be a secret.
    fn from_value(value: &Value) -> Result<Self>;

    fn to_value(&self) -> Value;
}

impl<T: Attribute> From<T> for Value {
    fn from(typed: T) -> Self {
        typed.to_value()
    }
}

impl Attribute for String {
    fn ty() -> Type {
        Type::String
    }

    fn empty() -> Self {
        Self::new()
    }

    fn from_value(value: &Value) -> Result<Self> {
        value.as_str().map(str::to_owned).ok_or_else(|| Type::String.refuse(value))
    }

    fn to_value(&self) -> Value {
        Value::String(self.clone())
    }
}

impl Attribute for PathBuf {
    fn ty() -> Type {
        Type::String
    }

    fn empty() -> Self {
        Self::new()
    }

    fn from_value(value: &Value) -> Result<Self> {
        String::from_value(value).map(Self::from)
    }

    fn to_value(&self) -> Value {
        Value::String(self.to_string_lossy().into_owned())
    }
}

/// A string such as `"90s"` or `"1h30m"`.
impl Attribute for Duration {
    fn ty() -> Type {
        Type::String
    }

    fn empty() -> Self {
        Self::ZERO
    }

    fn from_value(value: &Value) -> Result<Self> {
        humantime::parse_duration(&String::from_value(value)?)
            .map_err(|_| Error::invalid("Expected a duration, such as \"30s\", \"10m\" or \"1h30m\"."))
    }

    fn to_value(&self) -> Value {
        Value::String(humantime::format_duration(*self).to_string().replace(' ', ""))
    }
}

impl Attribute for bool {
    fn ty() -> Type {
        Type::Bool
    }

    fn empty() -> Self {
        false
    }

    fn from_value(value: &Value) -> Result<Self> {
        match value {
            Value::Bool(flag) => Ok(*flag),
            other => Err(Type::Bool.refuse(other)),
        }
    }

    fn to_value(&self) -> Value {
        Value::Bool(*self)
    }
}

impl Attribute for Number {
    fn ty() -> Type {
        Type::Number
    }

    fn empty() -> Self {
        Self::default()
    }

    fn from_value(value: &Value) -> Result<Self> {
        match value {
            Value::Number(number) => Ok(number.clone()),
            other => Err(Type::Number.refuse(other)),
        }
    }

    fn to_value(&self) -> Value {
        Value::Number(self.clone())
    }
}

macro_rules! integers {
    ($($integer:ty)*) => {$(
        impl Attribute for $integer {
            fn ty() -> Type {
                Type::Number
            }

            fn empty() -> Self {
                0
            }

            fn from_value(value: &Value) -> Result<Self> {
                let refuse = || Error::invalid(format!("Expected a whole number from {} to {}.", Self::MIN, Self::MAX));
                Number::from_value(value)?.to().ok_or_else(refuse)
            }

            fn to_value(&self) -> Value {
                Value::Number((*self).into())
            }
        }
    )*};
}

integers!(i8 i16 i32 i64 i128 isize u8 u16 u32 u64 u128 usize);

/// The nearest float. NaN, which Terraform cannot hold, is written as null.
impl Attribute for f64 {
    fn ty() -> Type {
        Type::Number
    }

    fn empty() -> Self {
        0.0
    }

    fn from_value(value: &Value) -> Result<Self> {
        let number = Number::from_value(value)?;
        let float = number.to().filter(|float: &f64| float.is_finite() == number.is_finite());
        float.ok_or_else(|| Error::invalid("Expected a number that fits a 64-bit float."))
    }

    fn to_value(&self) -> Value {
        Number::from_f64(*self).map_or(Value::Null, Value::Number)
    }
}

impl Attribute for Dynamic {
    const SHAPE: Shape = Shape { dynamic: true, ..Shape::OPAQUE };

    fn ty() -> Type {
        Type::Dynamic
    }

    fn empty() -> Self {
        Self::new(Value::Null)
    }

    fn from_value(value: &Value) -> Result<Self> {
        Ok(Self::new(value.clone()))
    }

    fn to_value(&self) -> Value {
        Value::Dynamic(Box::new(self.clone()))
    }
}

impl<T: Attribute> Attribute for Option<T> {
    const SHAPE: Shape = Shape { nullable: true, ..T::SHAPE };

    fn ty() -> Type {
        T::ty()
    }

    fn empty() -> Self {
        None
    }

    fn from_value(value: &Value) -> Result<Self> {
        if value.is_null() { Ok(None) } else { T::from_value(value).map(Some) }
    }

    fn to_value(&self) -> Value {
        self.as_ref().map_or(Value::Null, T::to_value)
    }
}
