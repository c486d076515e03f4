//! Types, read from their JSON form or implied by a schema.

use std::collections::BTreeMap;

use anyhow::{Context, Result, anyhow, ensure};
use bytesize::ByteSize;
use serde_json::Value as Json;
use tfwasm_cty::Type;
use tfwasm_cty::notation::{self, Extras, Node};

use crate::wit::{Attribute, AttributeType, IdentitySchema, Nesting, Schema};

/// Parsing can take a hundred times the memory of the text.
const MAX_TEXT: ByteSize = ByteSize::mib(4);

/// What only the host does with a [`Type`].
pub trait TypeExt {
    /// Reads the type of an attribute or a parameter.
    fn parse(json: &[u8]) -> Result<Type>;

    /// Reads the type of a value, which cannot have optional attributes.
    fn parse_concrete(json: &[u8]) -> Result<Type>;

    /// The type of one of a schema's blocks. The schema's blocks must be known to form a tree.
    fn of_block(schema: &Schema, index: u32) -> Result<Type>;

    fn of_attribute(schema: &Schema, attribute: &Attribute) -> Result<Type>;

    fn of_identity(schema: &IdentitySchema) -> Result<Type>;

    fn has_dynamic(&self) -> bool;

    fn name(&self) -> &'static str;
}

impl TypeExt for Type {
    fn parse(json: &[u8]) -> Result<Type> {
        from_text(json, Extras::OptionalAttributes)
    }

    fn parse_concrete(json: &[u8]) -> Result<Type> {
        from_text(json, Extras::Refused)
    }

    fn of_block(schema: &Schema, index: u32) -> Result<Type> {
        let block = schema.blocks.get(index as usize).context("a block is missing")?;
        let attributes = block.attributes.iter().map(|a| Ok((a.name.as_str(), Type::of_attribute(schema, a)?)));
        let nested = block.block_types.iter().map(|nested| {
            let block = Type::of_block(schema, nested.block)?;
            let ty = match nested.nesting {
                Nesting::List | Nesting::Map if block.has_dynamic() => Type::Dynamic,
                nesting => nest(block, nesting),
            };
            Ok((nested.type_name.as_str(), ty))
        });
        object(attributes.chain(nested))
    }

    fn of_attribute(schema: &Schema, attribute: &Attribute) -> Result<Type> {
        match &attribute.type_ {
            AttributeType::Cty(json) => Type::parse(json),
            AttributeType::Nested(nested) => Ok(nest(Type::of_block(schema, nested.block)?, nested.nesting)),
        }
    }

    fn of_identity(schema: &IdentitySchema) -> Result<Type> {
        object(schema.identity_attributes.iter().map(|a| Ok((a.name.as_str(), Type::parse(&a.type_)?))))
    }

    fn has_dynamic(&self) -> bool {
        match self {
            Type::String | Type::Number | Type::Bool => false,
            Type::Dynamic => true,
            Type::List(element) | Type::Set(element) | Type::Map(element) => element.has_dynamic(),
            Type::Tuple(items) => items.iter().any(Type::has_dynamic),
            Type::Object(attributes) => attributes.iter().any(|(_, ty)| ty.has_dynamic()),
        }
    }

    fn name(&self) -> &'static str {
        match self {
            Type::String => "a string",
            Type::Number => "a number",
            Type::Bool => "a bool",
            Type::Dynamic => "a value with its type",
            Type::List(_) => "a list",
            Type::Set(_) => "a set",
            Type::Map(_) => "a map",
            Type::Tuple(_) => "a tuple",
            Type::Object(_) => "an object",
        }
    }
}

/// Stricter than [`Type::from_json`], which is for text that comes from the CLI. serde_json bounds the depth.
fn from_text(json: &[u8], extras: Extras) -> Result<Type> {
    ensure!(json.len() as u64 <= MAX_TEXT.as_u64(), "its type is longer than {MAX_TEXT}");
    let parse = || anyhow::Ok(notation::read(&serde_json::from_slice(json)?, view, extras)?);
    parse().map_err(|why| anyhow!("its type is not valid cty JSON: {why}"))
}

fn view(json: &Json) -> Node<'_, Json> {
    match json {
        Json::String(text) => Node::Text(text),
        Json::Array(items) => Node::Array(items),
        Json::Object(entries) => {
            let mut entries: Vec<_> = entries.iter().map(|(name, json)| (name.as_str(), json)).collect();
            // Any crate in the build can make serde_json keep the order of the text.
            entries.sort_unstable_by_key(|(name, _)| *name);
            Node::Object(entries)
        }
        _ => Node::Other,
    }
}

/// [`Type::object`] takes quadratic time over names in reverse order, which a guest could send.
fn object<'a>(attributes: impl Iterator<Item = Result<(&'a str, Type)>>) -> Result<Type> {
    let sorted: BTreeMap<_, _> = attributes.collect::<Result<_>>()?;
    Ok(Type::Object(sorted.into_iter().map(|(name, ty)| (name.into(), ty)).collect()))
}

fn nest(object: Type, nesting: Nesting) -> Type {
    match nesting {
        Nesting::Single | Nesting::Group => object,
        Nesting::List => Type::List(object.into()),
        Nesting::Set => Type::Set(object.into()),
        Nesting::Map => Type::Map(object.into()),
    }
}
