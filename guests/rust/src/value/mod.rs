//! Terraform's values and types (cty), and their encodings.
//!
//! Most providers never need these: a [`Model`](crate::Model) holds plain Rust types.

mod conform;
mod flatmap;
mod json;
mod msgpack;
mod number;
mod serde;
mod ty;

use std::collections::BTreeMap;
use std::ops::{Deref, Index};

pub use number::Number;
pub use tfwasm_cty::Type;
pub(crate) use ty::TypeExt;

/// How deep an encoded value may nest. It keeps the decoders within a guest's stack.
const MAX_DEPTH: usize = tfwasm_cty::json::MAX_DEPTH;

/// Any Terraform value. A value does not carry its type, except inside [`Value::Dynamic`].
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Value {
    #[default]
    Null,
    /// Not known until apply, though something may be known about it.
    Unknown(Option<Box<Refinements>>),
    Bool(bool),
    Number(Number),
    String(String),
    /// A list or a tuple.
    List(Vec<Value>),
    Set(Elements),
    /// A map or an object.
    Map(BTreeMap<String, Value>),
    /// What a slot of type `dynamic` holds.
    Dynamic(Box<Dynamic>),
}

/// A value of a type that the user chooses. As a field, it declares an attribute of type `dynamic`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Dynamic {
    pub ty: Type,
    pub value: Value,
}

/// What is known about an unknown value. It must hold after apply.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Refinements {
    pub not_null: bool,
    /// How a string begins.
    pub prefix: Option<String>,
    /// A bound of a number, and whether the number may equal it.
    pub lower: Option<(Number, bool)>,
    pub upper: Option<(Number, bool)>,
    /// A bound on the size of a collection.
    pub min_length: Option<i64>,
    pub max_length: Option<i64>,
}

/// The elements of a set, kept sorted so that equal sets compare equal.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Elements(Vec<Value>);

impl From<Vec<Value>> for Elements {
    fn from(mut elements: Vec<Value>) -> Self {
        elements.sort_unstable();
        // Two unknowns may turn out to differ, so both stay.
        elements.dedup_by(|a, b| a == b && a.is_known());
        Self(elements)
    }
}

impl Deref for Elements {
    type Target = [Value];

    fn deref(&self) -> &[Value] {
        &self.0
    }
}

impl Dynamic {
    /// Gives `value` the type that the same literal would have in HCL: lists are tuples, and maps are objects.
    pub fn new(value: impl Into<Value>) -> Self {
        match value.into() {
            Value::Dynamic(dynamic) => *dynamic,
            value => Self { ty: Type::of(&value), value },
        }
    }
}

impl Value {
    /// An unknown about which nothing is known.
    pub const UNKNOWN: Value = Value::Unknown(None);

    /// A map or an object.
    pub fn object<K: Into<String>>(entries: impl IntoIterator<Item = (K, Value)>) -> Self {
        // `collect` would link a sorting routine for the sake of a handful of keys.
        let mut map = BTreeMap::new();
        map.extend(entries.into_iter().map(|(key, value)| (key.into(), value)));
        Self::Map(map)
    }

    pub fn is_null(&self) -> bool {
        matches!(self.untyped(), Self::Null)
    }

    /// Whether the value itself is unknown. See [`is_known`](Self::is_known) for its parts.
    pub fn is_unknown(&self) -> bool {
        matches!(self.untyped(), Self::Unknown(_))
    }

    /// Whether the value holds no unknown at any depth.
    pub fn is_known(&self) -> bool {
        match self.untyped() {
            Self::Unknown(_) => false,
            Self::Map(entries) => entries.values().all(Self::is_known),
            other => other.elements().iter().all(Self::is_known),
        }
    }

    pub fn as_str(&self) -> Option<&str> {
        match self.untyped() {
            Self::String(text) => Some(text),
            _ => None,
        }
    }

    /// The elements of a list, tuple or set. Anything else has none.
    pub fn elements(&self) -> &[Value] {
        match self.untyped() {
            Self::List(elements) => elements,
            Self::Set(elements) => elements,
            _ => &[],
        }
    }

    /// Sets an attribute or a key. A value that is no object or map becomes one.
    pub fn set(&mut self, name: &str, value: impl Into<Value>) {
        match self {
            Self::Map(entries) => drop(entries.insert(name.to_owned(), value.into())),
            other => *other = Self::object([(name, value.into())]),
        }
    }

    /// Removes an attribute or a key. One that is absent is null.
    pub fn take(&mut self, name: &str) -> Value {
        match self {
            Self::Map(entries) => entries.remove(name).unwrap_or_default(),
            _ => Self::Null,
        }
    }

    /// Like [`take`](Self::take), but leaves a null behind, which needs far less code.
    pub(crate) fn vacate(&mut self, name: &str) -> Value {
        match self {
            Self::Map(entries) => entries.get_mut(name).map(std::mem::take).unwrap_or_default(),
            _ => Self::Null,
        }
    }

    fn untyped(&self) -> &Value {
        match self {
            Self::Dynamic(dynamic) => dynamic.value.untyped(),
            other => other,
        }
    }

    /// Names the kind of value for a message. The value itself may be a secret.
    pub(crate) fn kind(&self) -> &'static str {
        match self {
            Self::Null => "null",
            Self::Unknown(_) => "an unknown value",
            Self::Bool(_) => "a bool",
            Self::Number(_) => "a number",
            Self::String(_) => "a string",
            Self::List(_) => "a list",
            Self::Set(_) => "a set",
            Self::Map(_) => "a map or an object",
            Self::Dynamic(_) => "a dynamic value",
        }
    }
}

/// An attribute or a key. One that is absent is null, and every part of an unknown is unknown.
impl Index<&str> for Value {
    type Output = Value;

    fn index(&self, name: &str) -> &Value {
        match self.untyped() {
            Self::Map(entries) => entries.get(name).unwrap_or(&Self::Null),
            Self::Unknown(_) => const { &Self::UNKNOWN },
            _ => &Self::Null,
        }
    }
}

impl From<&str> for Value {
    fn from(text: &str) -> Self {
        Self::String(text.to_owned())
    }
}
