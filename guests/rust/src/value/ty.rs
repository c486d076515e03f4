//! How types relate to values.

use tfwasm_cty::Type;
use tfwasm_cty::notation::keyword;

use super::Value;
use crate::error::Error;

pub(crate) trait TypeExt {
    fn of(value: &Value) -> Self;

    /// The type of the element at `index`, for a list, set or tuple.
    fn element(&self, index: usize) -> Option<&Type>;

    /// The type of the entry `key`, for a map or an object.
    fn entry(&self, key: &str) -> Option<&Type>;

    /// Whether this is a map, or an object of `length` attributes.
    fn holds_entries(&self, length: usize) -> bool;

    /// Whether this is a list, a set, or a tuple of `length` elements.
    fn holds_elements(&self, length: usize) -> bool;

    fn sequence(&self, elements: Vec<Value>) -> Value;

    /// The error for a value of another type.
    fn refuse(&self, found: &Value) -> Error;
}

impl TypeExt for Type {
    fn of(value: &Value) -> Self {
        match value {
            Value::Null | Value::Unknown(_) => Self::Dynamic,
            Value::Bool(_) => Self::Bool,
            Value::Number(_) => Self::Number,
            Value::String(_) => Self::String,
            Value::List(elements) => Self::Tuple(elements.iter().map(Self::of).collect()),
            Value::Set(elements) => Self::Set(Box::new(elements.last().map_or(Self::Dynamic, Self::of))),
            Value::Map(entries) => Self::object(entries.iter().map(|(name, value)| (name, Self::of(value)))),
            Value::Dynamic(dynamic) => dynamic.ty.clone(),
        }
    }

    fn element(&self, index: usize) -> Option<&Type> {
        match self {
            Self::List(element) | Self::Set(element) => Some(element),
            Self::Tuple(types) => types.get(index),
            _ => None,
        }
    }

    fn entry(&self, key: &str) -> Option<&Type> {
        match self {
            Self::Map(element) => Some(element),
            Self::Object(types) => Some(&types[types.binary_search_by_key(&key, |(name, _)| name).ok()?].1),
            _ => None,
        }
    }

    fn holds_entries(&self, length: usize) -> bool {
        matches!(self, Self::Map(_)) || matches!(self, Self::Object(types) if types.len() == length)
    }

    fn holds_elements(&self, length: usize) -> bool {
        match self {
            Self::Tuple(types) => types.len() == length,
            other => matches!(other, Self::List(_) | Self::Set(_)),
        }
    }

    fn sequence(&self, elements: Vec<Value>) -> Value {
        if matches!(self, Self::Set(_)) { Value::Set(elements.into()) } else { Value::List(elements) }
    }

    fn refuse(&self, found: &Value) -> Error {
        Error::invalid(format!("Expected a value of type {}, but found {}.", keyword(self), found.kind()))
    }
}
