//! Types, read from their JSON form or implied by a schema.

use std::collections::BTreeMap;
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use bytesize::ByteSize;
use serde_json::Value as Json;

use crate::wit::{Attribute, AttributeType, IdentitySchema, Nesting, Schema};

/// Parsing can take a hundred times the memory of the text.
const MAX_TEXT: ByteSize = ByteSize::mib(4);

/// Cheap to clone and to compare with a clone, whatever its size.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Type {
    String,
    Number,
    Bool,
    Dynamic,
    List(Arc<Type>),
    Set(Arc<Type>),
    Map(Arc<Type>),
    Tuple(Arc<Vec<Type>>),
    /// Sorted by name.
    Object(Arc<Vec<(Arc<str>, Type)>>),
}

impl Type {
    /// Reads the type of an attribute or a parameter.
    pub fn parse(json: &[u8]) -> Result<Type> {
        Self::from_text(json, true)
    }

    /// Reads the type of a value, which cannot have optional attributes.
    pub fn parse_concrete(json: &[u8]) -> Result<Type> {
        Self::from_text(json, false)
    }

    fn from_text(json: &[u8], allow_optional: bool) -> Result<Type> {
        ensure!(json.len() as u64 <= MAX_TEXT.as_u64(), "its type is longer than {MAX_TEXT}");
        let parse = || Self::from_json(&serde_json::from_slice(json)?, allow_optional);
        parse().map_err(|why| anyhow::anyhow!("its type is not valid cty JSON: {why}"))
    }

    fn from_json(json: &Json, allow_optional: bool) -> Result<Type> {
        let inner = |json| Self::from_json(json, allow_optional);
        let (kind, arguments) = match json {
            Json::Array(parts) if parts.len() > 1 => (parts[0].as_str(), &parts[1..]),
            other => (other.as_str(), &[][..]),
        };
        Ok(match (kind.unwrap_or_default(), arguments) {
            ("string", []) => Type::String,
            ("number", []) => Type::Number,
            ("bool", []) => Type::Bool,
            ("dynamic", []) => Type::Dynamic,
            ("list", [element]) => Type::List(inner(element)?.into()),
            ("set", [element]) => Type::Set(inner(element)?.into()),
            ("map", [element]) => Type::Map(inner(element)?.into()),
            ("tuple", [Json::Array(items)]) => Type::Tuple(Arc::new(items.iter().map(inner).collect::<Result<_>>()?)),
            ("object", [Json::Object(attributes), rest @ ..]) => {
                let declared = |name: &Json| name.as_str().is_some_and(|name| attributes.contains_key(name));
                let optional_is_valid = matches!(rest, [Json::Array(names)] if names.iter().all(declared));
                ensure!(rest.is_empty() || allow_optional && optional_is_valid, "misplaced optional attributes");
                Type::object(attributes.iter().map(|(name, ty)| Ok((name.as_str(), inner(ty)?))))?
            }
            _ => bail!("expected string, number, bool, dynamic, list, set, map, tuple or object"),
        })
    }

    fn object<'a>(attributes: impl Iterator<Item = Result<(&'a str, Type)>>) -> Result<Type> {
        let sorted: BTreeMap<_, _> = attributes.collect::<Result<_>>()?;
        Ok(Type::Object(Arc::new(sorted.into_iter().map(|(name, ty)| (name.into(), ty)).collect())))
    }

    /// The type of one of a schema's blocks. The schema's blocks must be known to form a tree.
    pub fn of_block(schema: &Schema, index: u32) -> Result<Type> {
        let block = schema.blocks.get(index as usize).context("a block is missing")?;
        let attributes = block.attributes.iter().map(|a| Ok((a.name.as_str(), Type::of_attribute(schema, a)?)));
        let nested = block.block_types.iter().map(|nested| {
            let object = Type::of_block(schema, nested.block)?;
            let ty = match nested.nesting {
                Nesting::List | Nesting::Map if object.has_dynamic() => Type::Dynamic,
                nesting => object.nested(nesting),
            };
            Ok((nested.type_name.as_str(), ty))
        });
        Type::object(attributes.chain(nested))
    }

    pub fn of_attribute(schema: &Schema, attribute: &Attribute) -> Result<Type> {
        match &attribute.type_ {
            AttributeType::Cty(json) => Type::parse(json),
            AttributeType::Nested(nested) => Ok(Type::of_block(schema, nested.block)?.nested(nested.nesting)),
        }
    }

    pub fn of_identity(schema: &IdentitySchema) -> Result<Type> {
        Type::object(schema.identity_attributes.iter().map(|a| Ok((a.name.as_str(), Type::parse(&a.type_)?))))
    }

    fn nested(self, nesting: Nesting) -> Type {
        match nesting {
            Nesting::Single | Nesting::Group => self,
            Nesting::List => Type::List(self.into()),
            Nesting::Set => Type::Set(self.into()),
            Nesting::Map => Type::Map(self.into()),
        }
    }

    pub fn has_dynamic(&self) -> bool {
        match self {
            Type::String | Type::Number | Type::Bool => false,
            Type::Dynamic => true,
            Type::List(element) | Type::Set(element) | Type::Map(element) => element.has_dynamic(),
            Type::Tuple(items) => items.iter().any(Type::has_dynamic),
            Type::Object(attributes) => attributes.iter().any(|(_, ty)| ty.has_dynamic()),
        }
    }

    pub fn name(&self) -> &'static str {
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
