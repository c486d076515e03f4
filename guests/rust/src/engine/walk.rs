//! Walks two objects of one schema side by side.

use crate::error::Step;
use crate::model::schema::{Member, Nesting, Schema};
use crate::value::Value;

/// Says whether two elements of a set stand for the same thing. Sets have no keys to pair them by.
pub(super) type Partners<'a> = &'a dyn Fn(&Schema, &Value, &Value) -> bool;

/// For walks that never look at the other side inside a set.
pub(super) const UNPAIRED: Partners = &|_, _, _| false;

/// An object inside a nested value, and its counterpart, which is null if it has none.
pub(super) struct Pair<'a> {
    pub step: Option<Step>,
    pub lead: &'a Value,
    pub other: &'a Value,
}

/// Every object in `lead`. A null or an unknown has none.
pub(super) fn pairs<'a>(member: &Member, lead: &'a Value, other: &'a Value, partners: Partners) -> Vec<Pair<'a>> {
    let Some((nesting, schema)) = member.shape.nested else { return Vec::new() };
    let pair = |step, lead, other: Option<&'a Value>| Pair { step, lead, other: other.unwrap_or(&Value::Null) };
    match (nesting, lead) {
        (Nesting::Single, Value::Map(_)) => vec![pair(None, lead, Some(other))],
        (Nesting::Map, Value::Map(entries)) => {
            entries.iter().map(|(key, entry)| pair(Some(Step::Key(key.clone())), entry, Some(&other[key]))).collect()
        }
        (Nesting::List, Value::List(elements)) => (elements.iter().enumerate())
            .map(|(index, element)| pair(Some(Step::Index(index)), element, other.elements().get(index)))
            .collect(),
        (Nesting::Set, Value::Set(elements)) => {
            let others = other.elements();
            let mut pairs: Vec<_> = elements.iter().map(|element| pair(Some(Step::Element), element, None)).collect();
            let fits = |lead: usize, other: usize| partners(schema, &elements[lead], &others[other]);
            let mut owners = vec![None; others.len()];
            // Nulls and unknowns sort first. Going backwards, an element that spells a value out gets its partner
            // before one that leaves it open, which would otherwise take that value and become its duplicate.
            for lead in (0..elements.len()).rev() {
                claim(lead, &fits, &mut owners, &mut vec![false; others.len()]);
            }
            for (other, owner) in others.iter().zip(owners) {
                if let Some(owner) = owner {
                    pairs[owner].other = other;
                }
            }
            pairs
        }
        _ => Vec::new(),
    }
}

/// Finds `lead` a partner, moving earlier elements to others that suit them. Taking the first fit would let an
/// element that fits several take the only partner of another, and the plan would never be empty.
fn claim(lead: usize, fits: &dyn Fn(usize, usize) -> bool, owners: &mut [Option<usize>], tried: &mut [bool]) -> bool {
    // Both sides are sorted, so the partner is usually at the same position.
    let count = owners.len();
    for other in (0..count).map(|offset| (lead + offset) % count) {
        if !tried[other] && fits(lead, other) {
            tried[other] = true;
            if owners[other].is_none_or(|owner| claim(owner, fits, owners, tried)) {
                owners[other] = Some(lead);
                return true;
            }
        }
    }
    false
}

/// Decides one member from the object that leads and its counterpart. `None` keeps the leading value, and goes on
/// inside it.
pub(super) type Settle<'a> = &'a dyn Fn(&Member, &Value, &Value) -> Option<Value>;

/// Copies the object `lead`, with each member at any depth decided by `settle`.
pub(super) fn merge(schema: &Schema, lead: &Value, other: &Value, partners: Partners, settle: Settle) -> Value {
    if !matches!(lead, Value::Map(_)) {
        return lead.clone();
    }
    let descend = |member: &Member| {
        let value = &lead[member.name];
        let pairs = pairs(member, value, &other[member.name], partners);
        let Some((nesting, inner)) = member.shape.nested.filter(|_| !pairs.is_empty()) else { return value.clone() };
        let mut merged = pairs.iter().map(|pair| merge(inner, pair.lead, pair.other, partners, settle));
        match (nesting, value) {
            (Nesting::Map, Value::Map(entries)) => Value::object(entries.keys().zip(merged)),
            (Nesting::List, _) => Value::List(merged.collect()),
            (Nesting::Set, _) => Value::Set(merged.collect::<Vec<_>>().into()),
            _ => merged.next().unwrap_or_default(),
        }
    };
    let decide = |member: &Member| settle(member, lead, other).unwrap_or_else(|| descend(member));
    Value::object(schema.members.iter().map(|member| (member.name, decide(member))))
}
