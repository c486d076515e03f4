use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::ops::{Deref, DerefMut};

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::Attribute;
use super::schema::{Nesting, Shape};
use crate::error::{Result, Step};
use crate::value::{Type, TypeExt, Value};

/// A Terraform set, held as a `Vec` so that its elements can be changed in place and need no `Ord`.
#[derive(Clone, Debug, PartialEq)]
pub struct Set<T>(pub Vec<T>);

impl<T> Default for Set<T> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<T> Deref for Set<T> {
    type Target = Vec<T>;

    fn deref(&self) -> &Vec<T> {
        &self.0
    }
}

impl<T> DerefMut for Set<T> {
    fn deref_mut(&mut self) -> &mut Vec<T> {
        &mut self.0
    }
}

impl<T> FromIterator<T> for Set<T> {
    fn from_iter<I: IntoIterator<Item = T>>(elements: I) -> Self {
        Self(elements.into_iter().collect())
    }
}

impl<T: Serialize> Serialize for Set<T> {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        self.0.serialize(out)
    }
}

impl<'de, T: Deserialize<'de>> Deserialize<'de> for Set<T> {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        Vec::deserialize(input).map(Self)
    }
}

/// An unknown element reads as empty, so that the known ones beside it can still be checked.
fn element<T: Attribute>(value: &Value, step: impl FnOnce() -> Step) -> Result<T> {
    if value.is_unknown() { Ok(T::empty()) } else { T::from_value(value).map_err(|error| error.under(step())) }
}

macro_rules! sequences {
    ($($sequence:ident<T $(: $bound:ident)?> as $kind:ident, $step:expr;)*) => {$(
        impl<T: Attribute $(+ $bound)?> Attribute for $sequence<T> {
            const SHAPE: Shape = T::SHAPE.collected(Nesting::$kind);

            fn ty() -> Type {
                Type::$kind(Box::new(T::ty()))
            }

            fn empty() -> Self {
                Self::default()
            }

            fn from_value(value: &Value) -> Result<Self> {
                if !matches!(value, Value::List(_) | Value::Set(_)) {
                    return Err(Self::ty().refuse(value));
                }
                value.elements().iter().enumerate().map(|(index, value)| element(value, || $step(index))).collect()
            }

            fn to_value(&self) -> Value {
                Value::$kind(self.iter().map(T::to_value).collect::<Vec<_>>().into())
            }
        }
    )*};
}

fn set_element(_: usize) -> Step {
    Step::Element
}

sequences! {
    Vec<T> as List, Step::Index;
    Set<T> as Set, set_element;
    BTreeSet<T: Ord> as Set, set_element;
}

macro_rules! maps {
    ($($map:ident)*) => {$(
        impl<T: Attribute> Attribute for $map<String, T> {
            const SHAPE: Shape = T::SHAPE.collected(Nesting::Map);

            fn ty() -> Type {
                Type::Map(Box::new(T::ty()))
            }

            fn empty() -> Self {
                Self::new()
            }

            fn from_value(value: &Value) -> Result<Self> {
                let Value::Map(entries) = value else { return Err(Self::ty().refuse(value)) };
                let mut map = Self::new();
                for (key, entry) in entries {
                    map.insert(key.clone(), element(entry, || Step::Key(key.clone()))?);
                }
                Ok(map)
            }

            fn to_value(&self) -> Value {
                Value::object(self.iter().map(|(key, entry)| (key, entry.to_value())))
            }
        }
    )*};
}

maps!(BTreeMap HashMap);
