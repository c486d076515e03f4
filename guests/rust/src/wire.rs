//! Values in the form that crosses the WIT.

use crate::error::Result;
use crate::value::{Type, Value};
use crate::wit;

pub(crate) fn decode(value: &wit::Value, ty: &Type) -> Result<Value> {
    match value {
        wit::Value::Msgpack(bytes) => Value::from_msgpack(bytes, ty),
        wit::Value::Json(bytes) => Value::from_json(bytes)?.conform(ty),
    }
}

pub(crate) fn encode(value: &Value, ty: &Type) -> Result<wit::Value> {
    value.to_msgpack(ty).map(wit::Value::Msgpack)
}

pub(crate) fn null() -> wit::Value {
    wit::Value::Msgpack(vec![tfwasm_cty::msgpack::NULL])
}
