//! Applies declared changes to a stored object.

use super::{Located, Step, locate, shared};
use crate::error::Result;
use crate::model::changes::Form;
use crate::model::schema::{Member, Nesting, Schema};
use crate::value::Value;

/// Applies the changes of `version`.
pub(super) fn upgrade(schema: &'static Schema, version: i64, object: &mut Value) -> Result {
    for Located { source, target, .. } in locate(schema, version).iter().filter(|it| it.change.version == version) {
        let depth = shared(source, target.as_ref().map_or(source, |(target, ..)| target));
        for scope in scopes(object, &source[..depth]) {
            let old = take(scope, &source[depth..]);
            if let Some((target, member, form)) = target.as_ref().filter(|_| !old.is_null()) {
                let new = reform(old, member, form).map_err(|error| error.at(source[source.len() - 1].name))?;
                put(scope, &target[depth..], new);
            }
        }
    }
    Ok(())
}

fn reform(old: Value, member: &Member, form: &Form) -> Result<Value> {
    Ok(match (form, old) {
        (Form::Converted { convert, .. }, old) => convert(old)?,
        (Form::WasSingle, old) => Value::List(vec![old]),
        (Form::WasArgument | Form::WasBlock, old @ Value::Map(_))
            if is_sequence(member.shape.nested.map(|it| it.0)) =>
        {
            Value::List(vec![old])
        }
        // An attribute that is not written is null, where a block was an empty list.
        (Form::WasBlock, Value::List(blocks)) if blocks.is_empty() && member.shape.nullable => Value::Null,
        (_, old) => old,
    })
}

fn is_sequence(nesting: Option<Nesting>) -> bool {
    matches!(nesting, Some(Nesting::List | Nesting::Set))
}

/// Every object that `path` leads to.
fn scopes<'a>(object: &'a mut Value, path: &[Step]) -> Vec<&'a mut Value> {
    let [step, rest @ ..] = path else { return vec![object] };
    let Value::Map(members) = object else { return Vec::new() };
    let elements = match (members.get_mut(step.name), step.nesting) {
        (Some(Value::List(elements)), _) => elements.iter_mut().collect(),
        (Some(Value::Map(entries)), Some(Nesting::Map)) => entries.values_mut().collect(),
        (single, _) => Vec::from_iter(single),
    };
    elements.into_iter().filter(|element| matches!(element, Value::Map(_))).flat_map(|it| scopes(it, rest)).collect()
}

/// A block that is left with nothing in it goes too, as it does from the configuration.
fn take(object: &mut Value, path: &[Step]) -> Value {
    let [step, rest @ ..] = path else { return std::mem::take(object) };
    let mut holder = object.take(step.name);
    if rest.is_empty() {
        return holder;
    }
    let inner = only_object(&mut holder);
    let taken = take(inner, rest);
    let is_emptied = !taken.is_null() && matches!(inner, Value::Map(members) if members.values().all(is_unset));
    if !is_emptied {
        object.set(step.name, holder);
    }
    taken
}

fn put(object: &mut Value, path: &[Step], value: Value) {
    let [step, rest @ ..] = path else { return *object = value };
    let mut holder = object.take(step.name);
    if is_sequence(step.nesting) && is_unset(&holder) {
        holder = Value::List(vec![Value::Null]);
    }
    put(if rest.is_empty() { &mut holder } else { only_object(&mut holder) }, rest, value);
    object.set(step.name, holder);
}

/// A block of at most one item may have been stored as a list.
fn only_object(holder: &mut Value) -> &mut Value {
    let is_list_of_one = matches!(holder, Value::List(elements) if elements.len() == 1);
    match (is_list_of_one, holder) {
        (true, Value::List(elements)) => &mut elements[0],
        (_, other) => other,
    }
}

fn is_unset(value: &Value) -> bool {
    value.is_null() || matches!(value, Value::List(elements) if elements.is_empty())
}
