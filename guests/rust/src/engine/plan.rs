//! The default plan.
//!
//! It works from the configuration and the prior state, not from Terraform's proposal, in which the elements of a
//! set can no longer be told from the configuration that they came from.

use super::compare::{Pattern, equivalent};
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

/// `config`, less what `ignore_changes` covers. Terraform 0.12 and 0.13 apply that only to their proposal.
pub(crate) fn without_ignored(schema: &Schema, config: &Value, proposal: &Value, prior: &Value) -> Value {
    let is_left_out = |it: &Member, value: &Value| value.is_null() && (it.computed || it.default.is_some());
    let mut config = merge(schema, config, proposal, UNPAIRED, &|member, config, proposal| {
        let is_plain = member.shape.nested.is_none() && !member.write_only && !proposal.is_null();
        (is_plain && !is_left_out(member, &config[member.name])).then(|| proposal[member.name].clone())
    });
    for member in schema.members.iter().filter(|it| it.shape.nested.is_some() && proposal[it.name] == prior[it.name]) {
        let is_same_shape = config[member.name].elements().len() == prior[member.name].elements().len();
        if !is_left_out(member, &config[member.name]) && (!is_same_shape || matches!(prior[member.name], Value::Set(_)))
        {
            config.set(member.name, prior[member.name].clone());
        }
    }
    config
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
