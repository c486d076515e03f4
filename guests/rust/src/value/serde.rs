//! Values in serde's terms, as an API would have them: with no types, and no unknowns.

use std::fmt;

use serde::de::{self, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer, ser};

use super::{Dynamic, Number, Value};

impl Serialize for Value {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        match self {
            Value::Null => out.serialize_none(),
            Value::Unknown(_) => Err(ser::Error::custom("a value is not known yet")),
            Value::Bool(flag) => flag.serialize(out),
            Value::Number(number) => number.serialize(out),
            Value::String(text) => text.serialize(out),
            Value::List(_) | Value::Set(_) => self.elements().serialize(out),
            Value::Map(entries) => entries.serialize(out),
            Value::Dynamic(dynamic) => dynamic.serialize(out),
        }
    }
}

impl Serialize for Dynamic {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        self.value.serialize(out)
    }
}

/// A whole number is exact up to 128 bits. Any other becomes the nearest float.
impl Serialize for Number {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        match (self.to(), self.to(), self.to::<f64>()) {
            (Some(small), ..) => out.serialize_i64(small),
            (_, Some(large), _) => out.serialize_i128(large),
            (.., Some(float)) if float.is_finite() => out.serialize_f64(float),
            _ => Err(ser::Error::custom("a number does not fit a 64-bit float")),
        }
    }
}

impl<'de> Deserialize<'de> for Value {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        input.deserialize_any(Any)
    }
}

impl<'de> Deserialize<'de> for Dynamic {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        Value::deserialize(input).map(Dynamic::new)
    }
}

impl<'de> Deserialize<'de> for Number {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        match Value::deserialize(input)? {
            Value::Number(number) => Ok(number),
            other => Err(de::Error::invalid_type(de::Unexpected::Other(other.kind()), &"a number")),
        }
    }
}

struct Any;

macro_rules! scalars {
    ($($method:ident($($input:ident: $ty:ty)?) => $value:expr;)*) => {$(
        fn $method<E: de::Error>(self, $($input: $ty)?) -> Result<Value, E> {
            Ok($value)
        }
    )*};
}

impl<'de> Visitor<'de> for Any {
    type Value = Value;

    fn expecting(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str("a value that Terraform can hold")
    }

    scalars! {
        visit_unit() => Value::Null;
        visit_none() => Value::Null;
        visit_bool(flag: bool) => Value::Bool(flag);
        visit_i64(number: i64) => Value::Number(number.into());
        visit_u64(number: u64) => Value::Number(number.into());
        visit_i128(number: i128) => Value::Number(number.into());
        visit_u128(number: u128) => Value::Number(number.into());
        visit_f64(number: f64) => Number::from_f64(number).map_or(Value::Null, Value::Number);
        visit_str(text: &str) => text.into();
    }

    fn visit_some<D: Deserializer<'de>>(self, input: D) -> Result<Value, D::Error> {
        Value::deserialize(input)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, elements: A) -> Result<Value, A::Error> {
        Deserialize::deserialize(de::value::SeqAccessDeserializer::new(elements)).map(Value::List)
    }

    fn visit_map<A: MapAccess<'de>>(self, entries: A) -> Result<Value, A::Error> {
        Deserialize::deserialize(de::value::MapAccessDeserializer::new(entries)).map(Value::Map)
    }
}
