//! Types, read from their JSON form or implied by a schema.

use std::collections::BTreeMap;

use anyhow::{Context, Result, anyhow, ensure};
use bytesize::ByteSize;
use tfwasm_cty::Type;
use tfwasm_cty::json::{self, Json};
use tfwasm_cty::notation::{self, Extras, Node};

use super::json_text;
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

/// Stricter than [`Type::from_json`], which is for text that comes from the CLI. The parser bounds the depth.
fn from_text(text: &[u8], extras: Extras) -> Result<Type> {
    ensure!(text.len() as u64 <= MAX_TEXT.as_u64(), "its type is longer than {MAX_TEXT}");
    let text = json_text::to_unicode(text);
    let parse = || {
        ensure!(!text.starts_with('\u{feff}'), "it starts with a byte order mark");
        let mut tree = json::parse(text.as_bytes()).map_err(|error| anyhow!(error.into_parts().1))?;
        normalise(&mut tree)?;
        Ok(notation::read(&tree, view, extras)?)
    };
    parse().map_err(|why| anyhow!("its type is not valid cty JSON: {}", why.to_string().trim_end_matches('.')))
}

/// Sorts names, and spells out the members of an empty tuple or object, for which Go may write null.
fn normalise(tree: &mut Json) -> Result<()> {
    match tree {
        Json::Array(items) => {
            match &mut items[..] {
                [Json::String(kind), members @ Json::Null] if kind == "tuple" => *members = Json::Array(Vec::new()),
                [Json::String(kind), members @ Json::Null] if kind == "object" => *members = Json::Object(Vec::new()),
                _ => {}
            }
            items.iter_mut().try_for_each(normalise)
        }
        Json::Object(entries) => {
            entries.sort_unstable_by(|(left, _), (right, _)| left.cmp(right));
            ensure!(entries.windows(2).all(|pair| pair[0].0 != pair[1].0), "an attribute appears twice");
            entries.iter_mut().try_for_each(|(_, tree)| normalise(tree))
        }
        _ => Ok(()),
    }
}

fn view<'a, 'text>(tree: &'a Json<'text>) -> Node<'a, Json<'text>> {
    match tree {
        Json::String(text) => Node::Text(text),
        Json::Array(items) => Node::Array(items),
        Json::Object(entries) => Node::Object(entries.iter().map(|(name, tree)| (&**name, tree)).collect()),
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
