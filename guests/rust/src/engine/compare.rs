//! Whether two values mean the same.

use super::walk::pairs;
use crate::model::schema::{Member, Schema};
use crate::value::Value;

/// Whether two wholly known values of a member differ at most in spelling.
pub(crate) fn equivalent(member: &Member, a: &Value, b: &Value) -> bool {
    if a.is_null() || b.is_null() {
        return a.is_null() && b.is_null();
    }
    let canonical = |value| (member.canonical)(value).ok();
    let same_typed = || member.shape.nested.is_none() && canonical(a).is_some_and(|a| Some(a) == canonical(b));
    a.is_known() && b.is_known() && (a == b || member.equivalent.is_some_and(|same| same(a, b)) || same_typed())
}

/// Terraform's check that apply changed nothing that the plan had settled.
#[cfg(not(target_family = "wasm"))]
pub(crate) fn keeps_plan(schema: &Schema, planned: &Value, applied: &Value) -> crate::error::Result {
    let differs = |member: &&Member| !Pattern::Plan.fits(member, &planned[member.name], &applied[member.name]);
    let Some(member) = schema.members.iter().find(differs) else { return Ok(()) };
    let [planned, applied] = [planned, applied].map(|object| {
        let hide = |member: &Member, _: &Value, _: &Value| member.sensitive.then(|| "(sensitive)".into());
        shown(&super::walk::merge(schema, object, &Value::Null, super::walk::UNPAIRED, &hide)[member.name])
    });
    let detail = format!(
        "The value differs from the plan, which had {planned}. It is now {applied}. Only a computed field that was \
         unknown there may change."
    );
    Err(crate::error::Error::new("Inconsistent result after apply").detail(detail).at(member.name))
}

#[cfg(not(target_family = "wasm"))]
fn shown(value: &Value) -> String {
    let list = |parts: Vec<String>| parts.join(", ");
    match value {
        Value::Unknown(_) => "(known after apply)".into(),
        Value::Dynamic(dynamic) => shown(&dynamic.value),
        Value::List(_) | Value::Set(_) => format!("[{}]", list(value.elements().iter().map(shown).collect())),
        Value::Map(all) => {
            format!("{{{}}}", list(all.iter().map(|(key, it)| format!("{key} = {}", shown(it))).collect()))
        }
        scalar => scalar.to_json().unwrap_or("an infinity".into()),
    }
}

/// A value with gaps, which any state may fill.
#[derive(Clone, Copy)]
pub(crate) enum Pattern {
    /// Its gaps are the computed attributes left unset.
    Config,
    /// Its gaps are the unknowns.
    Plan,
}

impl Pattern {
    pub(super) fn fits_object(self, schema: &Schema, pattern: &Value, state: &Value) -> bool {
        matches!((pattern, state), (Value::Map(_), Value::Map(_)))
            && schema.members.iter().all(|member| self.fits(member, &pattern[member.name], &state[member.name]))
    }

    pub(crate) fn fits(self, member: &Member, pattern: &Value, state: &Value) -> bool {
        match (self, member.default) {
            _ if member.write_only => return true,
            (Self::Config, Some(default)) if pattern.is_null() => return equivalent(member, &default(), state),
            (Self::Config, None) if pattern.is_null() && member.computed => return true,
            (Self::Plan, _) if pattern.is_unknown() => return true,
            _ => {}
        }
        equivalent(member, pattern, state) || self.fits_inside(member, pattern, state)
    }

    fn fits_inside(self, member: &Member, pattern: &Value, state: &Value) -> bool {
        let Some((_, schema)) = member.shape.nested else { return false };
        let fits = |schema: &Schema, pattern: &Value, state: &Value| self.fits_object(schema, pattern, state);
        let paired = pairs(member, pattern, state, &fits);
        !paired.is_empty()
            && paired.len() == pairs(member, state, &Value::Null, &fits).len()
            && paired.iter().all(|pair| fits(schema, pair.lead, pair.other))
    }
}
