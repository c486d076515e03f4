//! cty values for gRPC tests, written as JSON.

use rmp::encode;
use serde_json::{Map, Value};
use tfwasm_contract::cty::msgpack::{Reader, Token};
use tfwasm_proto::DynamicValue;

/// The string that stands for an unknown.
pub const UNKNOWN: &str = "<unknown>";

pub fn value(json: Value) -> Option<DynamicValue> {
    let mut msgpack = Vec::new();
    write(&mut msgpack, &json);
    Some(DynamicValue { msgpack, json: Vec::new() })
}

/// An absent value is null, as it is to the CLIs.
pub fn decode(value: &Option<DynamicValue>) -> Value {
    match value {
        Some(DynamicValue { msgpack, .. }) if !msgpack.is_empty() => read(&mut Reader(msgpack)),
        _ => Value::Null,
    }
}

fn write(out: &mut Vec<u8>, json: &Value) {
    match json {
        Value::Null => encode::write_nil(out).unwrap(),
        Value::Bool(flag) => encode::write_bool(out, *flag).unwrap(),
        Value::Number(number) => match number.as_i64() {
            Some(integer) => drop(encode::write_sint(out, integer)),
            None => encode::write_str(out, &number.to_string()).unwrap(),
        },
        Value::String(text) if text == UNKNOWN => out.extend([0xd4, 0, 0]),
        Value::String(text) => encode::write_str(out, text).unwrap(),
        Value::Array(items) => {
            encode::write_array_len(out, items.len() as u32).unwrap();
            items.iter().for_each(|item| write(out, item));
        }
        Value::Object(entries) => {
            encode::write_map_len(out, entries.len() as u32).unwrap();
            for (key, item) in entries {
                encode::write_str(out, key).unwrap();
                write(out, item);
            }
        }
    }
}

fn read(reader: &mut Reader) -> Value {
    match reader.token().unwrap() {
        Token::Nil => Value::Null,
        Token::Bool(flag) => flag.into(),
        Token::Integer(integer) => (integer as i64).into(),
        Token::Float(float) => float.into(),
        Token::Str(bytes) | Token::Bin(bytes) => String::from_utf8_lossy(bytes).into(),
        Token::Ext(..) => UNKNOWN.into(),
        Token::Array(length) => (0..length).map(|_| read(reader)).collect(),
        Token::Map(length) => {
            (0..length).map(|_| (read(reader).as_str().unwrap().into(), read(reader))).collect::<Map<_, _>>().into()
        }
    }
}
