//! The default plan.
//!
//! It works from the configuration and the prior state, not from Terraform's proposal, in which the elements of a
//! set can no longer be told from the configuration that they came from.

use super::compare::{Pattern, equivalent, is_spelled_as};
use super::walk::{Pair, UNPAIRED, merge, pairs};
use crate::error::Step;
use crate::model::schema::{Member, Nesting, Schema};
use crate::value::Value;

fn unchanged(schema: &Schema, config: &Value, prior: &Value) -> bool {
    Pattern::Config.fits_object(schema, config, prior)
}

/// The planned state. `prior` is null for a create.
pub(crate) fn plan(schema: &Schema, config: &Value, prior: &Value) -> Value {
    let nothing_changes = unchanged(schema, config, prior);
    merge(schema, config, prior, &unchanged, &|member, config, prior| {
        let (configured, before) = (&config[member.name], &prior[member.name]);
        // What names an object, or would replace it, cannot change in an update.
        let stays = nothing_changes || member.keep || member.identity || member.replace;
        let or_before = |value: Value| if equivalent(member, &value, before) { before.clone() } else { value };
        // Even a nested value that equals the prior one may hold computed nulls, which an update can set.
        let looks_inside = !nothing_changes && member.shape.nested.is_some() && member.equivalent.is_none();
        match member.default {
            _ if member.write_only => Some(Value::Null),
            _ if !configured.is_null() && looks_inside => None,
            _ if !configured.is_null() => equivalent(member, configured, before).then(|| before.clone()),
            Some(default) => Some(or_before(default())),
            None if !member.computed => None,
            None if stays && !prior.is_null() => Some(before.clone()),
            None => Some(Value::UNKNOWN),
        }
    })
}

/// `planned`, with no promise about an argument that may turn out to be the prior value in another spelling. The plan
/// that is made during the apply keeps the prior spelling then, and cannot know what this one said.
pub(crate) fn without_doubtful_spellings(schema: &Schema, planned: &Value, prior: &Value) -> Value {
    merge(schema, planned, prior, UNPAIRED, &|member, planned, prior| {
        let (value, before) = (&planned[member.name], &prior[member.name]);
        let is_unusual = |value: &Value| (member.canonical)(value).is_ok_and(|usual| !is_spelled_as(value, &usual));
        let is_doubtful = !(member.block || value.is_known() || before.is_null() || is_spelled_as(value, before))
            && (member.equivalent.is_some()
                || member.shape.nested.is_none() && [value, before].into_iter().any(is_unusual));
        is_doubtful.then_some(Value::UNKNOWN)
    })
}

/// The attributes whose change replaces the object.
pub(crate) fn replacements(schema: &Schema, config: &Value, prior: &Value) -> Vec<Vec<Step>> {
    let mut paths = Vec::new();
    for member in schema.members {
        let (configured, before) = (&config[member.name], &prior[member.name]);
        if Pattern::Config.fits(member, configured, before) {
            continue;
        }
        let inside =
            if replaces(member, configured, before) { vec![Vec::new()] } else { within(member, configured, before) };
        paths.extend(inside.into_iter().map(|rest| [vec![Step::Attribute(member.name.to_owned())], rest].concat()));
    }
    paths
}

/// Whether a member that has changed replaces the object on its own account.
fn replaces(member: &Member, configured: &Value, before: &Value) -> bool {
    let default = member.default.filter(|_| configured.is_null()).map(|default| default());
    let after = default.as_ref().unwrap_or(configured);
    member.replace || member.identity || member.replace_if.is_some_and(|test| !after.is_known() || test(before, after))
}

/// Paths relative to a nested member. A path must exist on both sides, so an element that comes or goes, or that is
/// in a set, is blamed on the member as a whole.
fn within(member: &Member, configured: &Value, before: &Value) -> Vec<Vec<Step>> {
    let Some((nesting, schema)) = member.shape.nested else { return Vec::new() };
    let stays = |schema: &Schema, config: &Value, prior: &Value| replacements(schema, config, prior).is_empty();
    let added_or_changed = pairs(member, configured, before, &stays);
    let previous = pairs(member, before, configured, &|schema, prior, config| stays(schema, config, prior));

    let is_added = |pair: &Pair| pair.other.is_null() && !stays(schema, pair.lead, &Value::Null);
    let is_removed = |pair: &Pair| pair.other.is_null() && !stays(schema, &Value::Null, pair.lead);
    let may_change = configured.is_unknown() && !stays(schema, configured, &Value::Null);
    if may_change || added_or_changed.iter().any(is_added) || previous.iter().any(is_removed) {
        return vec![Vec::new()];
    }
    let mut paths = Vec::new();
    for pair in added_or_changed.iter().filter(|pair| nesting != Nesting::Set && !pair.other.is_null()) {
        for rest in replacements(schema, pair.lead, pair.other) {
            paths.push(pair.step.iter().cloned().chain(rest).collect());
        }
    }
    paths
}
