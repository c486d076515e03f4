//! Arguments that are partly unknown, and may turn out to be their prior values in other spellings.
//!
//! The plan that is made during the apply then keeps the prior spelling, and cannot know what the first plan said. So the
//! first must promise nothing about them.

use super::compare::{Pattern, equivalent};
use super::walk::{UNPAIRED, merge};
use crate::model::schema::{Member, Nesting, Schema};
use crate::value::Value;

/// `config`, with each such argument wholly unknown.
pub(crate) fn blurred(schema: &Schema, config: &Value, prior: &Value) -> Value {
    blur(schema, config, prior, false)
}

/// `is_guess` says that `prior` is only one of the elements of a set that `config` may stand for.
fn blur(schema: &Schema, config: &Value, prior: &Value, is_guess: bool) -> Value {
    merge(schema, config, prior, UNPAIRED, &|member, config, prior| {
        let (value, before) = (&config[member.name], &prior[member.name]);
        match member.shape.nested {
            _ if before.is_null() || is_spelled_as(value, before, true) => None,
            _ if value.is_known() => (is_guess && equivalent(member, value, before)).then_some(Value::UNKNOWN),
            _ if member.equivalent.is_some() => Some(Value::UNKNOWN),
            None => (is_unusual(member, value) || is_unusual(member, before)).then_some(Value::UNKNOWN),
            Some((Nesting::Set, inner)) if !value.is_unknown() => {
                let each = |element: &Value| {
                    let candidates = before.elements().iter().filter(|old| may_become(inner, element, old));
                    candidates.fold(element.clone(), |element, old| blur(inner, &element, old, true))
                };
                Some(Value::Set(Vec::from_iter(value.elements().iter().map(each)).into()))
            }
            Some(_) => None,
        }
    })
}

fn may_become(schema: &Schema, element: &Value, old: &Value) -> bool {
    let may_fit =
        |it: &Member| !element[it.name].is_known() || Pattern::Config.fits(it, &element[it.name], &old[it.name]);
    !element.is_known() && schema.members.iter().all(may_fit)
}

/// Whether its Rust type would write it otherwise.
fn is_unusual(member: &Member, value: &Value) -> bool {
    (member.canonical)(value).is_ok_and(|usual| !is_spelled_as(value, &usual, false))
}

/// Whether `value` is spelled as `pattern` is, wherever that is known.
fn is_spelled_as(pattern: &Value, value: &Value, minds_prefixes: bool) -> bool {
    let same = |pattern, value| is_spelled_as(pattern, value, minds_prefixes);
    match (pattern, value) {
        (Value::Unknown(Some(known)), Value::String(text)) if minds_prefixes => {
            known.prefix.iter().all(|prefix| text.starts_with(prefix))
        }
        (Value::Unknown(_), _) => true,
        (Value::Dynamic(pattern), Value::Dynamic(value)) => same(&pattern.value, &value.value),
        (Value::List(all), Value::List(others)) => {
            all.len() == others.len() && all.iter().zip(others).all(|(one, other)| same(one, other))
        }
        (Value::Set(all), Value::Set(others)) => {
            all.len() >= others.len() && all.iter().all(|one| others.iter().any(|other| same(one, other)))
        }
        (Value::Map(all), Value::Map(others)) => {
            all.len() == others.len() && all.iter().all(|(key, one)| others.get(key).is_some_and(|it| same(one, it)))
        }
        _ => pattern == value,
    }
}
