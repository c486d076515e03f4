//! Refuses the schemas that the CLI would reject or panic on, while the component can still be named.

use std::collections::HashSet;

use anyhow::{Context, Result, bail, ensure};
use tfwasm_contract::cty::{Type, TypeExt};
use tfwasm_contract::wit::{
    self, Attribute, AttributeType, Function, GetSchemaResponse, IdentitySchema, NestedBlock, Nesting, Schema,
};
use tfwasm_contract::{TypeKind, text};

const MAX_NESTING: usize = 64;
const MAX_NAME_LENGTH: usize = 256;

/// `exports` are the component's export names. Text that the CLI prints is escaped in place.
pub fn check(response: &mut GetSchemaResponse, exports: &[String]) -> Result<()> {
    for (what, schema) in [("provider", &response.provider), ("provider_meta", &response.provider_meta)] {
        schema.iter().try_for_each(check_schema).with_context(|| format!("in the {what} block"))?;
    }
    for kind in TypeKind::ALL {
        let (noun, names) = (kind.noun(), kind.names(response));
        check_names(names.iter().copied(), is_identifier).with_context(|| format!("among the {noun} names"))?;
        let interface = wit::interface_name(kind.interface());
        ensure!(names.is_empty() || exports.contains(&interface), "it has a {noun} but does not export {interface}");
        for (name, schema) in kind.schemas(response) {
            check_schema(schema).with_context(|| format!("in {noun} {name}"))?;
        }
    }
    for (name, function) in &response.functions {
        check_function(function).with_context(|| format!("in function {name}"))?;
    }
    let resources: HashSet<_> = TypeKind::Resource.names(response).into_iter().collect();
    let identities = check_names(response.identities.iter().map(|(name, _)| name.as_str()), is_identifier)?;
    for (name, identity) in &response.identities {
        ensure!(resources.contains(name.as_str()), "it has an identity for {name}, which is not one of its resources");
        check_identity(identity).with_context(|| format!("in the identity of {name}"))?;
    }
    for name in TypeKind::List.names(response) {
        ensure!(identities.contains(name), "list resource {name} is not one of its resources with an identity");
    }
    escape_deprecations(response);
    Ok(())
}

fn is_identifier(name: &str) -> bool {
    name.chars().all(|c| c.is_alphanumeric() || matches!(c, '_' | '-'))
}

/// Some providers in use have attribute names that are not identifiers, and the CLIs put up with them.
fn is_printable(name: &str) -> bool {
    text::line(name) == name
}

fn check_names<'a>(names: impl Iterator<Item = &'a str>, allowed: fn(&str) -> bool) -> Result<HashSet<&'a str>> {
    let mut seen = HashSet::new();
    for name in names {
        let valid = (1..=MAX_NAME_LENGTH).contains(&name.len()) && allowed(name);
        ensure!(valid, "{:?} is not a valid name", text::clip(name, MAX_NAME_LENGTH));
        ensure!(seen.insert(name), "the name {name} is used twice");
    }
    Ok(seen)
}

fn check_schema(schema: &Schema) -> Result<()> {
    ensure!(schema.version >= 0, "the version is negative");
    let mut walk = Walk { schema, used: vec![false; schema.blocks.len()] };
    walk.block(0, 0)?;
    ensure!(!walk.used.contains(&false), "a block is not referred to");
    Ok(())
}

struct Walk<'a> {
    schema: &'a Schema,
    used: Vec<bool>,
}

/// Whether a block holds, at any depth, something that a set may not.
#[derive(Default)]
struct Contents {
    dynamic: bool,
    write_only: bool,
}

impl Walk<'_> {
    fn block(&mut self, index: u32, depth: usize) -> Result<Contents> {
        ensure!(depth <= MAX_NESTING, "blocks are nested more than {MAX_NESTING} deep");
        let block = self.schema.blocks.get(index as usize).with_context(|| format!("block {index} is missing"))?;
        ensure!(!std::mem::replace(&mut self.used[index as usize], true), "block {index} is referred to twice");
        let attributes = block.attributes.iter().map(|attribute| attribute.name.as_str());
        check_names(attributes.chain(block.block_types.iter().map(|nested| nested.type_name.as_str())), is_printable)?;

        let mut contents = Contents::default();
        let mut add = |part: Contents| {
            contents.dynamic |= part.dynamic;
            contents.write_only |= part.write_only;
        };
        for attribute in &block.attributes {
            add(self.attribute(attribute, depth).with_context(|| format!("attribute {}", attribute.name))?);
        }
        for nested in &block.block_types {
            add(self.nested_block(nested, depth).with_context(|| format!("block {}", nested.type_name))?);
        }
        Ok(contents)
    }

    fn attribute(&mut self, attribute: &Attribute, depth: usize) -> Result<Contents> {
        let Attribute { required, optional, computed, write_only, .. } = *attribute;
        ensure!(required != (optional || computed), "it must be required, or else optional, computed or both");
        let inner = match &attribute.type_ {
            AttributeType::Cty(json) => Contents { dynamic: Type::parse(json)?.has_dynamic(), write_only },
            AttributeType::Nested(nested) => {
                ensure!(nested.nesting != Nesting::Group, "only blocks can be nested as a group");
                let contents = self.nested(nested.block, nested.nesting, depth)?;
                ensure!(self.schema.blocks[nested.block as usize].block_types.is_empty(), "it holds blocks");
                contents
            }
        };
        Ok(Contents { write_only: inner.write_only || write_only, ..inner })
    }

    fn nested_block(&mut self, nested: &NestedBlock, depth: usize) -> Result<Contents> {
        let lower_case = |byte: u8| byte.is_ascii_lowercase() || byte.is_ascii_digit() || byte == b'_';
        ensure!(nested.type_name.bytes().all(lower_case), "its name may hold only a-z, 0-9 and _");
        let (min, max) = (nested.min_items, nested.max_items);
        let limits_fit = match nested.nesting {
            Nesting::Single => min == max && (0..=1).contains(&min),
            Nesting::Group | Nesting::Map => (min, max) == (0, 0),
            Nesting::List | Nesting::Set => min >= 0 && (max == 0 || min <= max),
        };
        ensure!(limits_fit, "{min} to {max} items do not fit its nesting");
        self.nested(nested.block, nested.nesting, depth)
    }

    fn nested(&mut self, index: u32, nesting: Nesting, depth: usize) -> Result<Contents> {
        match (self.block(index, depth + 1)?, nesting) {
            (Contents { dynamic: true, .. }, Nesting::Set) => bail!("a set cannot hold dynamic attributes"),
            (Contents { write_only: true, .. }, Nesting::Set) => bail!("a set cannot hold write-only attributes"),
            (contents, _) => Ok(contents),
        }
    }
}

fn check_identity(identity: &IdentitySchema) -> Result<()> {
    ensure!(identity.version >= 0, "the version is negative");
    check_names(identity.identity_attributes.iter().map(|attribute| attribute.name.as_str()), is_printable)?;
    for attribute in &identity.identity_attributes {
        let name = &attribute.name;
        let ty = Type::parse_concrete(&attribute.type_).with_context(|| format!("attribute {name}"))?;
        ensure!(!matches!(ty, Type::Map(_) | Type::Set(_) | Type::Object(_)), "attribute {name} is {}", ty.name());
    }
    Ok(())
}

fn check_function(function: &Function) -> Result<()> {
    let parameters = || function.parameters.iter().chain(&function.variadic_parameter);
    check_names(parameters().map(|parameter| parameter.name.as_str()), is_identifier)?;
    for parameter in parameters() {
        Type::parse(&parameter.type_).with_context(|| format!("parameter {}", parameter.name))?;
    }
    Type::parse_concrete(&function.return_type).context("the result").map(drop)
}

/// Descriptions only ever leave the CLI as JSON, but these appear in its warnings.
fn escape_deprecations(response: &mut GetSchemaResponse) {
    let escape = |message: &mut String| *message = text::paragraphs(message).into();
    let GetSchemaResponse {
        resources, data_sources, ephemeral_resources, list_resources, actions, state_stores, ..
    } = response;
    let named = [resources, data_sources, ephemeral_resources, list_resources, actions, state_stores];
    let schemas = named.into_iter().flatten().map(|(_, schema)| schema);
    for block in schemas.chain(&mut response.provider).chain(&mut response.provider_meta).flat_map(|s| &mut s.blocks) {
        escape(&mut block.deprecation_message);
        block.attributes.iter_mut().for_each(|attribute| escape(&mut attribute.deprecation_message));
    }
    response.functions.iter_mut().for_each(|(_, function)| escape(&mut function.deprecation_message));
}

#[cfg(test)]
mod tests {
    use fastrand::Rng;
    use tfwasm_contract::wit::{Block, NestedType, StringKind};

    use super::*;
    use crate::mux::schema_diff::differences;

    /// Mostly sound, so that the checks get past the first block.
    fn arbitrary(random: &mut Rng) -> Schema {
        const TYPES: [&str; 6] =
            [r#""string""#, r#""bool""#, r#""number""#, r#""dynamic""#, r#"["set","bool"]"#, "[1]"];
        const NESTINGS: [Nesting; 5] = [Nesting::Single, Nesting::List, Nesting::Set, Nesting::Map, Nesting::Group];
        let mut blocks = vec![Block::empty(); random.usize(..5)];
        for child in 1..blocks.len() {
            let (parent, nesting) = (random.usize(..=child), *random.choice(&NESTINGS).unwrap());
            let (name, block) =
                (random.lowercase().to_string(), if random.u8(..10) == 0 { random.u32(..6) } else { child as u32 });
            let type_ = match random.u8(..3) {
                0 => {
                    let min_items = random.i64(..) % 2;
                    blocks[parent].block_types.push(NestedBlock {
                        type_name: name.clone(),
                        block,
                        nesting,
                        min_items,
                        max_items: 0,
                    });
                    AttributeType::Cty(random.choice(TYPES).unwrap().into())
                }
                _ => AttributeType::Nested(NestedType { nesting, block }),
            };
            blocks[parent].attributes.push(Attribute {
                name: name + "_",
                type_,
                description: String::new(),
                description_kind: StringKind::Plain,
                required: random.u8(..10) == 0,
                optional: true,
                computed: random.bool(),
                sensitive: random.bool(),
                write_only: random.u8(..10) == 0,
                deprecated: false,
                deprecation_message: String::new(),
            });
        }
        Schema { version: 0, blocks }
    }

    #[test]
    fn any_schema_is_refused_or_safe_to_use() {
        let mut random = Rng::with_seed(7);
        let passed: Vec<_> = (0..5000).map(|_| arbitrary(&mut random)).filter(|s| check_schema(s).is_ok()).collect();
        assert!((1000..2500).contains(&passed.len()) && passed.iter().any(|schema| schema.blocks.len() == 4));
        for pair in passed.windows(2) {
            let (left, right) = (Type::of_block(&pair[0], 0).unwrap(), Type::of_block(&pair[1], 0).unwrap());
            assert!(left == right || !differences(("a", &pair[0]), ("b", &pair[1])).is_empty());
            assert!(differences(("a", &pair[0]), ("b", &pair[0])).is_empty());
        }
    }
}
