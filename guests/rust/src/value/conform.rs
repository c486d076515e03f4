use std::collections::BTreeMap;

use tfwasm_cty::notation::{self, Extras, Node};

use super::{Dynamic, Type, TypeExt, Value};
use crate::error::{Result, Step};

impl Value {
    /// Gives a stored value, read without a type, the type `ty`.
    ///
    /// It forgives what old states differ in. Missing attributes become null and surplus ones are dropped. Strings,
    /// numbers and bools convert where nothing is lost. A list of at most one object stands for that object.
    pub fn conform(self, ty: &Type) -> Result<Value> {
        Ok(match (self, ty) {
            (value @ (Value::Null | Value::Unknown(_)), _)
            | (value @ Value::Bool(_), Type::Bool)
            | (value @ Value::Number(_), Type::Number)
            | (value @ Value::String(_), Type::String)
            | (value @ Value::Dynamic(_), Type::Dynamic) => value,
            (value, Type::Dynamic) => Value::Dynamic(Box::new(dynamic(value)?)),
            (Value::Dynamic(dynamic), _) => dynamic.value.conform(ty)?,
            (Value::Bool(flag), Type::String) => Value::String(flag.to_string()),
            (Value::Number(number), Type::String) => Value::String(number.to_string()),
            (Value::String(text), Type::Bool | Type::Number) if text.is_empty() => Value::Null,
            (Value::String(text), Type::Number) => Value::Number(text.parse()?),
            (Value::String(text), Type::Bool) if matches!(&*text, "true" | "1") => Value::Bool(true),
            (Value::String(text), Type::Bool) if matches!(&*text, "false" | "0") => Value::Bool(false),
            (Value::Set(elements), _) => Value::List(elements.0).conform(ty)?,
            (Value::List(elements), _) if ty.holds_elements(elements.len()) => {
                let mut conformed = Vec::with_capacity(elements.len());
                for (index, element) in elements.into_iter().enumerate() {
                    let element = element.conform(ty.element(index).unwrap_or(ty));
                    conformed.push(element.map_err(|error| error.under(Step::Index(index)))?);
                }
                ty.sequence(conformed)
            }
            (Value::List(elements), Type::Map(_)) if elements.is_empty() => Value::Map(BTreeMap::new()),
            (Value::List(mut elements), Type::Object(_)) if elements.len() <= 1 => {
                elements.pop().unwrap_or_default().conform(ty)?
            }
            (Value::Map(mut entries), Type::Map(element)) => {
                for (key, entry) in &mut entries {
                    let conformed = std::mem::take(entry).conform(element);
                    *entry = conformed.map_err(|error| error.under(Step::Key(key.clone())))?;
                }
                Value::Map(entries)
            }
            (mut stored @ Value::Map(_), Type::Object(types)) => {
                let mut attributes = BTreeMap::new();
                for (name, ty) in types {
                    attributes.insert(name.clone(), stored.vacate(name).conform(ty).map_err(|error| error.at(name))?);
                }
                Value::Map(attributes)
            }
            (value, _) => return Err(ty.refuse(&value)),
        })
    }
}

/// JSON writes a dynamic value as `{"type": T, "value": V}`. Anything else was stored before the slot was dynamic.
fn dynamic(mut stored: Value) -> Result<Dynamic> {
    let is_pair = matches!(&stored, Value::Map(entries) if entries.len() == 2 && entries.contains_key("value"));
    match notation::read(&stored["type"], as_json, Extras::Ignored) {
        Ok(ty) if is_pair => Ok(Dynamic { value: stored.vacate("value").conform(&ty)?, ty }),
        _ => Ok(Dynamic::new(stored)),
    }
}

fn as_json(value: &Value) -> Node<'_, Value> {
    match value.untyped() {
        Value::String(text) => Node::Text(text),
        Value::List(_) | Value::Set(_) => Node::Array(value.elements()),
        Value::Map(entries) => Node::Object(entries.iter().map(|(name, entry)| (name.as_str(), entry)).collect()),
        _ => Node::Other,
    }
}
