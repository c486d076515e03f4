//! Just enough msgpack for this guest's one schema.

use crate::tfwasm::provider::types::Value;

thread_local! {
    /// Takes the place of the next identity that is returned.
    static IDENTITY: std::cell::Cell<Option<Value>> = const { std::cell::Cell::new(None) };
}

pub fn identity_or(usual: Option<Value>) -> Option<Value> {
    IDENTITY.take().or(usual)
}

#[derive(Clone)]
pub struct Object(rmpv::Value);

pub fn unknown() -> rmpv::Value {
    rmpv::Value::Ext(0, vec![0])
}

impl Object {
    /// Anything unreadable is null.
    pub fn decode(value: &Value) -> Self {
        let (Value::Msgpack(bytes) | Value::Json(bytes)) = value;
        Object(rmpv::decode::read_value(&mut &bytes[..]).unwrap_or(rmpv::Value::Nil))
    }

    pub fn encode(&self) -> Value {
        let mut bytes = Vec::new();
        rmpv::encode::write_value(&mut bytes, &self.0).unwrap();
        Value::Msgpack(bytes)
    }

    pub fn blank() -> Self {
        let attributes =
            ["id", "do", "note", "old", "seen", "numbers", "anything"].map(|name| (name.into(), rmpv::Value::Nil));
        Object(rmpv::Value::Map(
            attributes.into_iter().chain([("rule".into(), rmpv::Value::Array(Vec::new()))]).collect(),
        ))
    }

    pub fn identity(id: &str) -> Value {
        Object(rmpv::Value::Map(vec![("id".into(), id.into())])).encode()
    }

    pub fn is_null(&self) -> bool {
        self.0.is_nil()
    }

    pub fn text(&self, name: &str) -> &str {
        self.0[name].as_str().unwrap_or_default()
    }

    pub fn order(&self, stage: &str) -> String {
        self.0["do"][stage].as_str().unwrap_or_default().into()
    }

    pub fn put(&mut self, name: &str, hex: &str) {
        let bytes = (0..hex.len()).step_by(2).map(|at| u8::from_str_radix(&hex[at..at + 2], 16).unwrap());
        let value = Value::Msgpack(bytes.collect());
        match name {
            "self" => *self = Object::decode(&value),
            "identity" => IDENTITY.set(Some(value)),
            _ => self.set(name, Object::decode(&value).0),
        }
    }

    pub fn set(&mut self, name: &str, value: impl Into<rmpv::Value>) {
        if let rmpv::Value::Map(entries) = &mut self.0
            && let Some(entry) = entries.iter_mut().find(|(key, _)| key.as_str() == Some(name))
        {
            entry.1 = value.into();
        }
    }
}
