//! A schema as `terraform providers schema -json` prints it, which is the form that tfplugindocs reads.
//!
//! The mux has checked the schema, so its indices are in range and its depth is bounded.

use anyhow::Result;
use serde_json::{Map, Value, json};
use tfwasm_contract::wit::{
    Attribute, AttributeType, Function, GetSchemaResponse, IdentitySchema, NestedBlock, Nesting, Parameter, Schema,
    StringKind,
};

pub fn provider(all: &GetSchemaResponse) -> Result<Value> {
    let action = |action: &Schema| Ok(json!({ "block": block(action, 0)? }));
    Ok(sparse([
        ("provider", all.provider.as_ref().map(schema).transpose()?.into()),
        ("resource_schemas", table(&all.resources, schema)?),
        ("resource_identity_schemas", table(&all.identities, identity)?),
        ("data_source_schemas", table(&all.data_sources, schema)?),
        ("ephemeral_resource_schemas", table(&all.ephemeral_resources, schema)?),
        ("list_resource_schemas", table(&all.list_resources, schema)?),
        ("action_schemas", table(&all.actions, action)?),
        ("state_store_schemas", table(&all.state_stores, schema)?),
        ("functions", table(&all.functions, function)?),
    ]))
}

fn schema(schema: &Schema) -> Result<Value> {
    Ok(json!({ "version": schema.version, "block": block(schema, 0)? }))
}

fn block(schema: &Schema, index: u32) -> Result<Value> {
    let block = &schema.blocks[index as usize];
    let nested = block.block_types.iter().map(|nested| Ok((nested.type_name.clone(), nested_block(schema, nested)?)));
    Ok(sparse([
        ("attributes", attributes(schema, index)?),
        ("block_types", nested.collect::<Result<Map<_, _>>>()?.into()),
        ("description", json!(block.description)),
        ("description_kind", string_kind(block.description_kind)),
        ("deprecated", json!(block.deprecated)),
        ("deprecation_message", json!(block.deprecation_message)),
    ]))
}

fn nested_block(schema: &Schema, nested: &NestedBlock) -> Result<Value> {
    Ok(sparse([
        ("nesting_mode", nesting(nested.nesting)),
        ("block", block(schema, nested.block)?),
        ("min_items", json!(nested.min_items)),
        ("max_items", json!(nested.max_items)),
    ]))
}

fn attributes(schema: &Schema, index: u32) -> Result<Value> {
    let named = schema.blocks[index as usize].attributes.iter().map(|it| Ok((it.name.clone(), attribute(schema, it)?)));
    Ok(named.collect::<Result<Map<_, _>>>()?.into())
}

fn attribute(schema: &Schema, attribute: &Attribute) -> Result<Value> {
    let shape = match &attribute.type_ {
        AttributeType::Cty(cty) => ("type", serde_json::from_slice(cty)?),
        AttributeType::Nested(it) => (
            "nested_type",
            sparse([("attributes", attributes(schema, it.block)?), ("nesting_mode", nesting(it.nesting))]),
        ),
    };
    Ok(sparse([
        shape,
        ("description", json!(attribute.description)),
        ("description_kind", string_kind(attribute.description_kind)),
        ("deprecated", json!(attribute.deprecated)),
        ("deprecation_message", json!(attribute.deprecation_message)),
        ("required", json!(attribute.required)),
        ("optional", json!(attribute.optional)),
        ("computed", json!(attribute.computed)),
        ("sensitive", json!(attribute.sensitive)),
        ("write_only", json!(attribute.write_only)),
    ]))
}

fn identity(identity: &IdentitySchema) -> Result<Value> {
    let attributes = identity.identity_attributes.iter().map(|attribute| {
        let fields = [
            ("type", serde_json::from_slice(&attribute.type_)?),
            ("description", json!(attribute.description)),
            ("required_for_import", json!(attribute.required_for_import)),
            ("optional_for_import", json!(attribute.optional_for_import)),
        ];
        Ok((attribute.name.clone(), sparse(fields)))
    });
    Ok(json!({ "version": identity.version, "attributes": attributes.collect::<Result<Map<_, _>>>()? }))
}

fn function(function: &Function) -> Result<Value> {
    Ok(sparse([
        ("description", json!(function.description)),
        ("summary", json!(function.summary)),
        ("deprecation_message", json!(function.deprecation_message)),
        ("return_type", serde_json::from_slice(&function.return_type)?),
        ("parameters", function.parameters.iter().map(parameter).collect::<Result<Vec<_>>>()?.into()),
        ("variadic_parameter", function.variadic_parameter.as_ref().map(parameter).transpose()?.into()),
    ]))
}

fn parameter(parameter: &Parameter) -> Result<Value> {
    Ok(sparse([
        ("name", json!(parameter.name)),
        ("description", json!(parameter.description)),
        ("is_nullable", json!(parameter.allow_null_value)),
        ("type", serde_json::from_slice(&parameter.type_)?),
    ]))
}

fn nesting(nesting: Nesting) -> Value {
    json!(match nesting {
        Nesting::Single => "single",
        Nesting::List => "list",
        Nesting::Set => "set",
        Nesting::Map => "map",
        Nesting::Group => "group",
    })
}

fn string_kind(kind: StringKind) -> Value {
    json!(match kind {
        StringKind::Plain => "plain",
        StringKind::Markdown => "markdown",
    })
}

fn table<T>(entries: &[(String, T)], convert: impl Fn(&T) -> Result<Value>) -> Result<Value> {
    Ok(entries.iter().map(|(name, entry)| Ok((name.clone(), convert(entry)?))).collect::<Result<Map<_, _>>>()?.into())
}

/// An object without its empty fields, which Terraform leaves out.
fn sparse<const N: usize>(fields: [(&str, Value); N]) -> Value {
    let empty = [json!(null), json!(false), json!(0), json!(""), json!([]), json!({})];
    fields.into_iter().filter(|(_, value)| !empty.contains(value)).collect()
}
