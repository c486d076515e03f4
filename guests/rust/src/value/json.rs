use std::fmt::Write;

use tfwasm_cty::json::{Json, parse, quote};

use super::Value;
use crate::error::{Error, Result};

impl Value {
    /// Reads JSON without a type: arrays become lists, objects become maps, and numbers stay exact.
    /// [`conform`](Self::conform) then gives it one.
    pub fn from_json(json: impl AsRef<[u8]>) -> Result<Self> {
        read(json.as_ref())
    }

    /// Writes compact JSON with sorted keys. It cannot hold an unknown or an infinity.
    pub fn to_json(&self) -> Result<String> {
        let mut json = String::new();
        write(self, &mut json).map(|()| json)
    }
}

fn read(json: &[u8]) -> Result<Value> {
    convert(parse(json).map_err(Error::unreadable)?)
}

fn convert(json: Json) -> Result<Value> {
    Ok(match json {
        Json::Null => Value::Null,
        Json::Bool(flag) => Value::Bool(flag),
        Json::Number((text, _)) => Value::Number(text.parse()?),
        Json::String(text) => Value::String(text.into_owned()),
        Json::Array(items) => {
            let mut elements = Vec::with_capacity(items.len());
            for item in items {
                elements.push(convert(item)?);
            }
            Value::List(elements)
        }
        Json::Object(entries) => {
            let mut object = Value::Map(Default::default());
            for (key, entry) in entries {
                object.set(&key, convert(entry)?);
            }
            object
        }
    })
}

fn write(value: &Value, out: &mut String) -> Result {
    match value {
        Value::Null => out.push_str("null"),
        Value::Bool(flag) => out.push_str(if *flag { "true" } else { "false" }),
        Value::Number(number) if number.is_finite() => _ = write!(out, "{number}"),
        Value::Number(_) | Value::Unknown(_) => {
            return Err(Error::invalid("JSON cannot hold an unknown or an infinity."));
        }
        Value::String(text) => quote(text, out),
        Value::List(_) | Value::Set(_) => {
            out.push('[');
            for (index, element) in value.elements().iter().enumerate() {
                out.push_str(if index == 0 { "" } else { "," });
                write(element, out)?;
            }
            out.push(']');
        }
        Value::Map(entries) => {
            out.push('{');
            for (index, (key, entry)) in entries.iter().enumerate() {
                out.push_str(if index == 0 { "" } else { "," });
                quote(key, out);
                out.push(':');
                write(entry, out)?;
            }
            out.push('}');
        }
        Value::Dynamic(dynamic) => {
            _ = write!(out, "{{\"type\":{},\"value\":", dynamic.ty.to_json());
            write(&dynamic.value, out)?;
            out.push('}');
        }
    }
    Ok(())
}
