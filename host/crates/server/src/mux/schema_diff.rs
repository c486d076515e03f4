//! Says how two components disagree about a block that they share.

use std::collections::{BTreeMap, BTreeSet};

use tfwasm_contract::cty::{Type, TypeExt};
use tfwasm_contract::wit::{AttributeType, Schema};

/// What is said of each part, by the part's name.
type Facts = BTreeMap<String, BTreeMap<&'static str, String>>;

/// One line for each difference between two checked schemas. Order and item limits do not count, as in
/// terraform-plugin-mux, because SDKv2 and the framework cannot agree on them.
pub fn differences((left_name, left): (&str, &Schema), (right_name, right): (&str, &Schema)) -> Vec<String> {
    let (left, right) = (facts(left), facts(right));
    let mut lines = Vec::new();
    for part in left.keys().chain(right.keys()).collect::<BTreeSet<_>>() {
        match (left.get(part), right.get(part)) {
            (Some(left), Some(right)) => {
                for (property, value) in left {
                    if let Some(other) = right.get(property).filter(|other| *other != value) {
                        lines.push(format!(
                            "{part}: {property} is {value} in {left_name:?} and {other} in {right_name:?}"
                        ));
                    }
                }
            }
            (Some(_), None) => lines.push(format!("{part} is only in {left_name:?}")),
            (None, _) => lines.push(format!("{part} is only in {right_name:?}")),
        }
    }
    lines
}

macro_rules! properties {
    ($($part:ident: $($field:ident),*;)*) => {
        BTreeMap::from([$($((stringify!($field), format!("{:?}", $part.$field))),*),*])
    };
}

fn facts(schema: &Schema) -> Facts {
    let (mut facts, root) = (Facts::new(), &schema.blocks[0]);
    let own = properties!(schema: version; root: description, description_kind, deprecated, deprecation_message;);
    facts.insert("the block itself".into(), own);
    add_contents(&mut facts, schema, 0, "");
    facts
}

fn add_contents(facts: &mut Facts, schema: &Schema, index: u32, prefix: &str) {
    let block = &schema.blocks[index as usize];
    for attribute in &block.attributes {
        let path = format!("{prefix}{}", attribute.name);
        let mut own = properties!(attribute: required, optional, computed, sensitive, write_only, description,
            description_kind, deprecated, deprecation_message;);
        let ty = match &attribute.type_ {
            AttributeType::Cty(json) => Type::parse(json).map(|ty| format!("{ty:?}")).unwrap_or_default(),
            AttributeType::Nested(nested) => {
                add_contents(facts, schema, nested.block, &format!("{path}."));
                format!("{:?}", nested.nesting)
            }
        };
        own.insert("type", ty);
        facts.insert(format!("attribute {path}"), own);
    }
    for nested in &block.block_types {
        let (path, inner) = (format!("{prefix}{}", nested.type_name), &schema.blocks[nested.block as usize]);
        add_contents(facts, schema, nested.block, &format!("{path}."));
        let own = properties!(nested: nesting; inner: description, description_kind, deprecated, deprecation_message, computed;);
        facts.insert(format!("block {path}"), own);
    }
}
