//! Refuses the schemas that both CLIs would reject, or that either would panic on, while the component can still be named.

use std::collections::HashSet;

use anyhow::{Context, Result, ensure};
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
        schema
            .iter()
            .try_for_each(|schema| check_schema(schema, Conventions::Ignored))
            .with_context(|| format!("in the {what} block"))?;
    }
    for kind in TypeKind::ALL {
        let (noun, names) = (kind.noun(), kind.names(response));
        check_names(names.iter().copied()).with_context(|| format!("among the {noun} names"))?;
        let interface = wit::interface_name(kind.interface());
        ensure!(names.is_empty() || exports.contains(&interface), "it has a {noun} but does not export {interface}");
        let conventions = match kind {
            TypeKind::Resource | TypeKind::DataSource | TypeKind::Ephemeral => Conventions::Enforced,
            _ => Conventions::Ignored,
        };
        for (name, schema) in kind.schemas(response) {
            check_schema(schema, conventions).with_context(|| format!("in {noun} {name}"))?;
        }
    }
    for (name, function) in &response.functions {
        check_function(function).with_context(|| format!("in function {name}"))?;
    }
    let resources: HashSet<_> = TypeKind::Resource.names(response).into_iter().collect();
    check_names(response.identities.iter().map(|(name, _)| name.as_str()))?;
    for (name, identity) in &response.identities {
        ensure!(resources.contains(name.as_str()), "it has an identity for {name}, which is not one of its resources");
        check_identity(identity).with_context(|| format!("in the identity of {name}"))?;
    }
    escape_deprecations(response);
    Ok(())
}

/// Providers in use have names that are not identifiers, and the CLIs put up with them.
fn check_name(name: &str) -> Result<()> {
    let is_valid = name.len() <= MAX_NAME_LENGTH && text::line(name) == name;
    ensure!(is_valid, "{:?} is not a valid name", text::clip(name, MAX_NAME_LENGTH));
    Ok(())
}

fn check_names<'a>(names: impl Iterator<Item = &'a str>) -> Result<()> {
    let mut seen = HashSet::new();
    for name in names {
        check_name(name)?;
        ensure!(seen.insert(name), "the name {name} is used twice");
    }
    Ok(())
}

/// The rules on versions, flags, block names, item limits and sets. The CLIs hold only some kinds of schema to them.
#[derive(Clone, Copy, PartialEq)]
enum Conventions {
    Enforced,
    Ignored,
}

fn check_schema(schema: &Schema, conventions: Conventions) -> Result<()> {
    let mut walk = Walk { schema, conventions, used: vec![false; schema.blocks.len()] };
    ensure!(walk.tolerates(schema.version >= 0), "the version is negative");
    walk.block(0, 0)?;
    ensure!(!walk.used.contains(&false), "a block is not referred to");
    Ok(())
}

struct Walk<'a> {
    schema: &'a Schema,
    conventions: Conventions,
    used: Vec<bool>,
}

/// Each step returns whether its part holds a dynamic type, at any depth.
impl Walk<'_> {
    fn tolerates(&self, is_conventional: bool) -> bool {
        is_conventional || self.conventions == Conventions::Ignored
    }

    fn block(&mut self, index: u32, depth: usize) -> Result<bool> {
        ensure!(depth <= MAX_NESTING, "blocks are nested more than {MAX_NESTING} deep");
        let block = self.schema.blocks.get(index as usize).with_context(|| format!("block {index} is missing"))?;
        ensure!(!std::mem::replace(&mut self.used[index as usize], true), "block {index} is referred to twice");
        let attributes = block.attributes.iter().map(|attribute| attribute.name.as_str());
        check_names(attributes.chain(block.block_types.iter().map(|nested| nested.type_name.as_str())))?;

        let mut has_dynamic = false;
        for attribute in &block.attributes {
            has_dynamic |= self.attribute(attribute, depth).with_context(|| format!("attribute {}", attribute.name))?;
        }
        for nested in &block.block_types {
            has_dynamic |= self.nested_block(nested, depth).with_context(|| format!("block {}", nested.type_name))?;
        }
        Ok(has_dynamic)
    }

    fn attribute(&mut self, attribute: &Attribute, depth: usize) -> Result<bool> {
        let flags_fit = attribute.required != (attribute.optional || attribute.computed);
        ensure!(self.tolerates(flags_fit), "it must be required, or else optional, computed or both");
        match &attribute.type_ {
            AttributeType::Cty(json) => Ok(Type::parse(json)?.has_dynamic()),
            AttributeType::Nested(nested) => {
                ensure!(nested.nesting != Nesting::Group, "only blocks can be nested as a group");
                let has_dynamic = self.nested(nested.block, nested.nesting, depth)?;
                ensure!(self.schema.blocks[nested.block as usize].block_types.is_empty(), "it holds blocks");
                Ok(has_dynamic)
            }
        }
    }

    fn nested_block(&mut self, nested: &NestedBlock, depth: usize) -> Result<bool> {
        let lower_case = |byte: u8| byte.is_ascii_lowercase() || byte.is_ascii_digit() || byte == b'_';
        let name_fits = !nested.type_name.is_empty() && nested.type_name.bytes().all(lower_case);
        ensure!(self.tolerates(name_fits), "its name must be made of a-z, 0-9 and _");
        let (min, max) = (nested.min_items, nested.max_items);
        let limits_fit = match nested.nesting {
            Nesting::Single => min == max && (0..=1).contains(&min),
            Nesting::Group | Nesting::Map => (min, max) == (0, 0),
            Nesting::List | Nesting::Set => min >= 0 && (max == 0 || min <= max),
        };
        ensure!(self.tolerates(limits_fit), "{min} to {max} items do not fit its nesting");
        self.nested(nested.block, nested.nesting, depth)
    }

    fn nested(&mut self, index: u32, nesting: Nesting, depth: usize) -> Result<bool> {
        let has_dynamic = self.block(index, depth + 1)?;
        ensure!(self.tolerates(!has_dynamic || nesting != Nesting::Set), "a set cannot hold dynamic attributes");
        Ok(has_dynamic)
    }
}

fn check_identity(identity: &IdentitySchema) -> Result<()> {
    check_names(identity.identity_attributes.iter().map(|attribute| attribute.name.as_str()))?;
    for attribute in &identity.identity_attributes {
        Type::parse(&attribute.type_).with_context(|| format!("attribute {}", attribute.name))?;
    }
    Ok(())
}

fn check_function(function: &Function) -> Result<()> {
    for parameter in function.parameters.iter().chain(&function.variadic_parameter) {
        check_name(&parameter.name)?;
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
    fn conventions_hold_only_where_the_clis_enforce_them() {
        let mut blocks = vec![Block::empty(); 2];
        let odd = NestedBlock {
            type_name: "Odd-Name".into(),
            block: 1,
            nesting: Nesting::Single,
            min_items: 0,
            max_items: 1,
        };
        blocks[0].block_types.push(odd);
        let schema = Schema { version: 0, blocks };
        assert!(check_schema(&schema, Conventions::Ignored).is_ok());
        assert!(check_schema(&schema, Conventions::Enforced).is_err());
    }

    #[test]
    fn any_schema_is_refused_or_safe_to_use() {
        let mut random = Rng::with_seed(7);
        let passed: Vec<_> = (0..5000)
            .map(|_| arbitrary(&mut random))
            .filter(|s| check_schema(s, Conventions::Enforced).is_ok())
            .collect();
        assert!((1000..2500).contains(&passed.len()) && passed.iter().any(|schema| schema.blocks.len() == 4));
        for pair in passed.windows(2) {
            let (left, right) = (Type::of_block(&pair[0], 0).unwrap(), Type::of_block(&pair[1], 0).unwrap());
            assert!(left == right || !differences(("a", &pair[0]), ("b", &pair[1])).is_empty());
            assert!(differences(("a", &pair[0]), ("b", &pair[0])).is_empty());
        }
    }
}
