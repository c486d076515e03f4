//! One schema for every kind of type, with the flaw that the settings ask for.

use crate::exports::tfwasm::provider::provider::{Capabilities, GetSchemaResponse};
use crate::settings;
use crate::tfwasm::provider::schemas::*;

const STRING: &str = r#""string""#;

fn optional(name: &str, ty: &str) -> Attribute {
    Attribute {
        name: name.into(),
        type_: AttributeType::Cty(ty.into()),
        description: String::new(),
        description_kind: StringKind::Plain,
        required: false,
        optional: true,
        computed: false,
        sensitive: false,
        write_only: false,
        deprecated: false,
        deprecation_message: String::new(),
    }
}

fn computed(name: &str, ty: &str) -> Attribute {
    Attribute { optional: false, computed: true, ..optional(name, ty) }
}

fn block(attributes: Vec<Attribute>) -> Block {
    Block {
        version: 0,
        attributes,
        block_types: Vec::new(),
        description: String::new(),
        description_kind: StringKind::Plain,
        deprecated: false,
        deprecation_message: String::new(),
        computed: false,
    }
}

fn flat(attributes: Vec<Attribute>) -> Schema {
    Schema { version: 0, blocks: vec![block(attributes)] }
}

fn nested(name: &str, block: u32) -> NestedBlock {
    NestedBlock { type_name: name.into(), block, nesting: Nesting::List, min_items: 0, max_items: 0 }
}

fn object() -> Schema {
    let mut schema = flat(vec![
        Attribute { optional: true, ..computed("id", STRING) },
        optional("do", r#"["map","string"]"#),
        optional("note", STRING),
        Attribute { deprecated: true, ..optional("old", STRING) },
        computed("seen", STRING),
        computed("numbers", r#"["list","number"]"#),
        computed("anything", r#""dynamic""#),
    ]);
    schema.blocks[0].block_types.push(nested("rule", 1));
    schema.blocks.push(block(vec![optional("name", STRING), computed("serial", STRING)]));
    let extra = settings::get("extra-from").and_then(|file| std::fs::read_to_string(file).ok());
    schema.blocks[0].attributes.extend(extra.map(|name| optional(&name, STRING)));
    match settings::get("flaw") {
        Some("type") => schema.blocks[0].attributes.push(optional("odd", r#"["list"]"#)),
        Some("cycle") => schema.blocks[1].block_types.push(nested("again", 1)),
        Some("missing-block") => schema.blocks.clear(),
        Some("trap") => panic!("no schema today"),
        _ => {}
    }
    schema
}

/// As large as a cloud provider's average resource.
fn wide() -> Schema {
    let attribute = |n| Attribute {
        description: "A sentence or so that says what it is for. ".repeat(2),
        ..optional(&format!("attribute_{n}"), STRING)
    };
    flat((0..50).map(attribute).collect())
}

pub fn describe() -> GetSchemaResponse {
    let (name, has) = (settings::name(), |key| settings::get(key).is_some());
    let one = || vec![(name.clone(), object())];
    let id = IdentityAttribute {
        name: "id".into(),
        type_: STRING.into(),
        required_for_import: true,
        optional_for_import: false,
        description: String::new(),
    };
    let input = Parameter {
        name: "input".into(),
        type_: STRING.into(),
        allow_null_value: false,
        allow_unknown_values: false,
        description: String::new(),
        description_kind: StringKind::Plain,
    };
    let function = Function {
        parameters: vec![input],
        variadic_parameter: None,
        return_type: STRING.into(),
        summary: "Returns its input".into(),
        description: String::new(),
        description_kind: StringKind::Plain,
        deprecation_message: String::new(),
    };
    let label = |key| match settings::get(key) {
        Some("none") => None,
        Some("number") => Some(flat(vec![optional("label", r#""number""#), optional("region", STRING)])),
        _ => Some(flat(vec![optional("label", STRING)])),
    };
    let extra = (0..settings::get("types").map_or(0, |n| n.parse().unwrap())).map(|n| (format!("{name}_{n}"), wide()));
    let identity_of = settings::get("identity-of").map_or(name.clone(), String::from);
    GetSchemaResponse {
        provider: label("provider"),
        provider_meta: label("meta"),
        resources: one().into_iter().chain(extra).collect(),
        identities: vec![(identity_of, IdentitySchema { version: 0, identity_attributes: vec![id] })],
        data_sources: one(),
        ephemeral_resources: one(),
        list_resources: one(),
        actions: vec![(name.clone(), flat(vec![optional("note", STRING)]))],
        state_stores: one(),
        functions: vec![(name.clone(), function)],
        capabilities: Capabilities {
            plan_destroy: has("plan-destroy"),
            move_resource_state: has("move"),
            generate_resource_config: has("generate"),
        },
        requested_grants: Vec::new(),
        diagnostics: Vec::new(),
    }
}
