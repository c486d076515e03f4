//! Shapes objects on their way to and from an author's code.

use super::compare::{Pattern, equivalent};
use super::walk::{UNPAIRED, merge};
use crate::model::schema::{Member, Rule, Schema};
use crate::value::Value;

/// The object that `create` or `update` starts from: the plan, with the write-only values from the configuration,
/// and the prior values of the attributes, at any depth, that are still to be computed.
pub(crate) fn for_apply(schema: &Schema, planned: &Value, config: &Value, prior: &Value) -> Value {
    let partners = |schema: &Schema, planned: &Value, prior: &Value| Pattern::Plan.fits_object(schema, planned, prior);
    let object = merge(schema, planned, prior, &partners, &|member, planned, prior| {
        // A new element keeps its unknowns, which stop a set from folding it into a twin.
        (planned[member.name].is_unknown() && !prior.is_null()).then(|| prior[member.name].clone())
    });
    merge(schema, &object, config, UNPAIRED, &|member, _, config| {
        member.write_only.then(|| config[member.name].clone())
    })
}

/// `stored`, with the defaults of the attributes that are newer than it. Left null, they would plan as changes.
pub(crate) fn with_defaults(schema: &Schema, stored: &Value) -> Value {
    merge(schema, stored, &Value::Null, UNPAIRED, &|member, stored, _| {
        member.default.filter(|_| stored[member.name].is_null()).map(|default| default())
    })
}

/// The state to save for `object`. Where it means the same as `before` (a plan, a state or a configuration), it keeps
/// that spelling, or Terraform would report drift or an inconsistent result.
pub(crate) fn for_saving(schema: &Schema, object: &Value, before: &Value) -> Value {
    let partners = |schema: &Schema, object: &Value, before: &Value| Pattern::Plan.fits_object(schema, before, object);
    merge(schema, object, before, &partners, &|member, object, before| {
        let (now, before) = (&object[member.name], &before[member.name]);
        if member.write_only {
            Some(Value::Null)
        } else if now.is_null() && member.is_repeated_block() {
            Some(member.absent())
        } else {
            equivalent(member, before, now).then(|| before.clone())
        }
    })
}

/// Tells of each computed member that was `given` to the author's code with no value, and that it left so.
pub(crate) fn find_forgotten(schema: &Schema, given: &Value, object: &Value, tell: &dyn Fn(&Member)) {
    let partners = |schema: &Schema, given: &Value, object: &Value| Pattern::Plan.fits_object(schema, given, object);
    merge(schema, given, object, &partners, &|member, given, object| {
        let needs_value = !(member.may_be_empty || member.shape.nullable);
        if needs_value && given[member.name].is_unknown() && object[member.name] == (member.empty)() {
            tell(member);
        }
        None
    });
}

/// The configuration that would produce `state`, with nothing in it that need not or should not be written.
pub(crate) fn as_config(schema: &Schema, state: &Value) -> Value {
    let mut config = merge(schema, state, &Value::Null, UNPAIRED, &|member, state, _| {
        let is_default = is_default(member, &state[member.name]);
        let is_obsolete = member.deprecated.is_some() && !member.is_required();
        let is_assigned_id = member.computed && member.name == "id";
        (!member.is_configurable() || is_default || is_obsolete || is_assigned_id).then(|| member.absent())
    });
    for rule in schema.rules {
        if let Rule::ExactlyOneOf(names) | Rule::AtMostOneOf(names) = rule {
            let members = names.iter().filter_map(|name| schema.member(name));
            let set: Vec<_> = members.filter(|member| config[member.name] != member.absent()).collect();
            set.iter().skip(1).for_each(|member| config.set(member.name, member.absent()));
        }
    }
    config
}

/// `object` without the values that only the provider sets, or that need not be written.
#[cfg(not(target_family = "wasm"))]
pub(crate) fn arguments(schema: &Schema, object: &Value) -> Value {
    merge(schema, object, &Value::Null, UNPAIRED, &|member, object, _| {
        (!member.is_configurable() || is_default(member, &object[member.name])).then_some(Value::Null)
    })
}

fn is_default(member: &Member, value: &Value) -> bool {
    member.default.is_some_and(|default| equivalent(member, &default(), value))
}

/// The identity of `state`, if its type has one and it is known.
pub(crate) fn identity(schema: &Schema, state: &Value) -> Option<Value> {
    let identity = Value::object(schema.identity().map(|member| (member.name, state[member.name].clone())));
    (schema.identity().any(|member| !state[member.name].is_null()) && identity.is_known()).then_some(identity)
}
