use super::Value;
use crate::error::{Error, Result};

/// A Terraform type.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Type {
    Bool,
    Number,
    String,
    /// Any type. The value says which.
    Dynamic,
    List(Box<Type>),
    Set(Box<Type>),
    Map(Box<Type>),
    Tuple(Vec<Type>),
    /// Sorted by name. Make one with [`Type::object`].
    Object(Vec<(String, Type)>),
}

impl Type {
    pub fn object<K: Into<String>>(attributes: impl IntoIterator<Item = (K, Type)>) -> Self {
        let mut sorted = Vec::<(String, Type)>::new();
        for (name, ty) in attributes {
            let name = name.into();
            sorted.insert(sorted.partition_point(|(other, _)| *other < name), (name, ty));
        }
        Self::Object(sorted)
    }

    /// Reads cty's JSON notation, such as `["list","string"]`.
    pub fn from_json(json: &[u8]) -> Result<Self> {
        Self::from_notation(&Value::from_json(json)?)
    }

    pub fn to_json(&self) -> String {
        // Only strings, lists and maps are in it, so this cannot fail.
        self.notation().to_json().unwrap_or_default()
    }

    pub(super) fn of(value: &Value) -> Self {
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

    pub(super) fn from_notation(notation: &Value) -> Result<Self> {
        let inner = |element| Self::from_notation(element).map(Box::new);
        Ok(match (notation.as_str(), notation.elements()) {
            (Some("bool"), _) => Self::Bool,
            (Some("number"), _) => Self::Number,
            (Some("string"), _) => Self::String,
            (Some("dynamic"), _) => Self::Dynamic,
            // An object may have a third element, its optional attributes, which does not affect its values.
            (_, [kind, argument, ..]) => match (kind.as_str(), argument) {
                (Some("list"), _) => Self::List(inner(argument)?),
                (Some("set"), _) => Self::Set(inner(argument)?),
                (Some("map"), _) => Self::Map(inner(argument)?),
                (Some("tuple"), Value::List(types)) => {
                    Self::Tuple(types.iter().map(Self::from_notation).collect::<Result<_>>()?)
                }
                (Some("object"), Value::Map(attributes)) => {
                    let mut types = Vec::new();
                    for (name, notation) in attributes {
                        types.push((name.clone(), Self::from_notation(notation)?));
                    }
                    Self::Object(types)
                }
                _ => return Err(Error::invalid("Expected a Terraform type.")),
            },
            _ => return Err(Error::invalid("Expected a Terraform type.")),
        })
    }

    fn notation(&self) -> Value {
        let argument = match self {
            Self::Bool | Self::Number | Self::String | Self::Dynamic => return self.keyword().into(),
            Self::List(element) | Self::Set(element) | Self::Map(element) => element.notation(),
            Self::Tuple(types) => Value::List(types.iter().map(Self::notation).collect()),
            Self::Object(types) => Value::object(types.iter().map(|(name, ty)| (name, ty.notation()))),
        };
        Value::List(vec![self.keyword().into(), argument])
    }

    fn keyword(&self) -> &'static str {
        match self {
            Self::Bool => "bool",
            Self::Number => "number",
            Self::String => "string",
            Self::Dynamic => "dynamic",
            Self::List(_) => "list",
            Self::Set(_) => "set",
            Self::Map(_) => "map",
            Self::Tuple(_) => "tuple",
            Self::Object(_) => "object",
        }
    }

    /// The type of the element at `index`, for a list, set or tuple.
    pub(super) fn element(&self, index: usize) -> Option<&Type> {
        match self {
            Self::List(element) | Self::Set(element) => Some(element),
            Self::Tuple(types) => types.get(index),
            _ => None,
        }
    }

    /// The type of the entry `key`, for a map or an object.
    pub(super) fn entry(&self, key: &str) -> Option<&Type> {
        match self {
            Self::Map(element) => Some(element),
            Self::Object(types) => Some(&types[types.binary_search_by_key(&key, |(name, _)| name).ok()?].1),
            _ => None,
        }
    }

    /// Whether this is a map, or an object of `length` attributes.
    pub(super) fn holds_entries(&self, length: usize) -> bool {
        matches!(self, Self::Map(_)) || matches!(self, Self::Object(types) if types.len() == length)
    }

    /// Whether this is a list, a set, or a tuple of `length` elements.
    pub(super) fn holds_elements(&self, length: usize) -> bool {
        match self {
            Self::Tuple(types) => types.len() == length,
            other => matches!(other, Self::List(_) | Self::Set(_)),
        }
    }

    pub(super) fn sequence(&self, elements: Vec<Value>) -> Value {
        if matches!(self, Self::Set(_)) { Value::Set(elements.into()) } else { Value::List(elements) }
    }

    /// The error for a value of another type.
    pub(crate) fn refuse(&self, found: &Value) -> Error {
        Error::invalid(format!("Expected a value of type {}, but found {}.", self.keyword(), found.kind()))
    }
}
