use json_event_parser::{JsonEvent, SliceJsonParser, WriterJsonSerializer};

use super::{MAX_DEPTH, Value};
use crate::{Error, Result};

impl Value {
    /// Reads JSON without a type: arrays become lists, objects become maps, and numbers stay exact.
    /// [`conform`](Self::conform) then gives it one.
    pub fn from_json(json: impl AsRef<[u8]>) -> Result<Self> {
        parse(json.as_ref())
    }

    /// Writes compact JSON with sorted keys. It cannot hold an unknown or an infinity.
    pub fn to_json(&self) -> Result<String> {
        let mut writer = WriterJsonSerializer::new(Vec::new());
        write(self, &mut writer)?;
        String::from_utf8(writer.finish().map_err(malformed)?).map_err(malformed)
    }
}

fn malformed(cause: impl ToString) -> Error {
    Error::new("Invalid JSON").detail(cause.to_string())
}

fn parse(json: &[u8]) -> Result<Value> {
    let mut parser = SliceJsonParser::new(json);
    let first = parser.parse_next().map_err(malformed)?;
    let value = read(first, &mut parser, 0)?;
    // The parser objects to trailing text only when asked for more.
    parser.parse_next().map_err(malformed)?;
    Ok(value)
}

fn read<'a>(event: JsonEvent<'a>, parser: &mut SliceJsonParser<'a>, depth: usize) -> Result<Value> {
    if depth > MAX_DEPTH {
        return Err(malformed(format!("It nests more than {MAX_DEPTH} levels deep.")));
    }
    Ok(match event {
        JsonEvent::Null => Value::Null,
        JsonEvent::Boolean(flag) => Value::Bool(flag),
        JsonEvent::Number(text) => Value::Number(text.parse()?),
        JsonEvent::String(text) => Value::String(text.into_owned()),
        JsonEvent::StartArray => {
            let mut elements = Vec::new();
            loop {
                match parser.parse_next().map_err(malformed)? {
                    JsonEvent::EndArray => break Value::List(elements),
                    event => elements.push(read(event, parser, depth + 1)?),
                }
            }
        }
        JsonEvent::StartObject => {
            let mut object = Value::Map(Default::default());
            while let JsonEvent::ObjectKey(key) = parser.parse_next().map_err(malformed)? {
                let event = parser.parse_next().map_err(malformed)?;
                object.set(&key, read(event, parser, depth + 1)?);
            }
            object
        }
        _ => return Err(malformed("Expected a value.")),
    })
}

fn write(value: &Value, writer: &mut WriterJsonSerializer<Vec<u8>>) -> Result {
    let last = match value {
        Value::Null => JsonEvent::Null,
        Value::Bool(flag) => JsonEvent::Boolean(*flag),
        Value::Number(number) if number.is_finite() => JsonEvent::Number(number.to_string().into()),
        Value::Number(_) | Value::Unknown(_) => return Err(malformed("It cannot hold an unknown or an infinity.")),
        Value::String(text) => JsonEvent::String(text.into()),
        Value::List(_) | Value::Set(_) => {
            writer.serialize_event(JsonEvent::StartArray).map_err(malformed)?;
            value.elements().iter().try_for_each(|element| write(element, writer))?;
            JsonEvent::EndArray
        }
        Value::Map(entries) => {
            writer.serialize_event(JsonEvent::StartObject).map_err(malformed)?;
            for (key, entry) in entries {
                writer.serialize_event(JsonEvent::ObjectKey(key.into())).map_err(malformed)?;
                write(entry, writer)?;
            }
            JsonEvent::EndObject
        }
        Value::Dynamic(dynamic) => {
            return write(&Value::object([("type", dynamic.ty.notation()), ("value", dynamic.value.clone())]), writer);
        }
    };
    writer.serialize_event(last).map_err(malformed)
}
