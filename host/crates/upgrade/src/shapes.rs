//! What a type's current schema says about a path.

use serde_json::Value as Json;
use tfwasm_contract::wit::{AttributeType, BlockKind, BlockType, GetSchemaResponse, Nesting, Schema};

pub fn schema_of<'a>(schemas: &'a GetSchemaResponse, block_type: &BlockType) -> Option<&'a Schema> {
    let table = match block_type.kind {
        BlockKind::Resource => &schemas.resources,
        BlockKind::DataSource => &schemas.data_sources,
        BlockKind::EphemeralResource => &schemas.ephemeral_resources,
        BlockKind::Provider => return schemas.provider.as_ref(),
    };
    table.iter().find(|(name, _)| *name == block_type.name).map(|(_, schema)| schema)
}

/// Holds nothing for a type that the provider no longer has.
#[derive(Clone, Copy)]
pub struct Shapes<'a>(pub Option<&'a Schema>);

#[derive(Clone, Copy)]
pub struct Shape {
    /// `Single` for whatever is not a collection.
    pub nesting: Nesting,
    pub is_block: bool,
    pub deprecated: bool,
}

impl Shapes<'_> {
    pub fn at(self, path: &[String]) -> Option<Shape> {
        let schema = self.0?;
        let (mut block, mut shape) = (schema.blocks.first()?, None);
        for (depth, name) in path.iter().enumerate() {
            if let Some(nested) = block.block_types.iter().find(|nested| nested.type_name == *name) {
                block = schema.blocks.get(nested.block as usize)?;
                let nesting = if nested.nesting == Nesting::Group { Nesting::Single } else { nested.nesting };
                shape = Some(Shape { nesting, is_block: true, deprecated: block.deprecated });
                continue;
            }
            let attribute = block.attributes.iter().find(|attribute| attribute.name == *name)?;
            let shape_of = |nesting| Shape { nesting, is_block: false, deprecated: attribute.deprecated };
            match &attribute.type_ {
                AttributeType::Nested(nested) => {
                    block = schema.blocks.get(nested.block as usize)?;
                    shape = Some(shape_of(nested.nesting));
                }
                AttributeType::Cty(ty) => {
                    return nesting_in(&serde_json::from_slice(ty).ok()?, &path[depth + 1..]).map(shape_of);
                }
            }
        }
        shape
    }

    pub fn nesting(self, path: &[String]) -> Option<Nesting> {
        self.at(path).map(|shape| shape.nesting)
    }
}

/// Follows `path` through the objects of a cty type.
fn nesting_in(ty: &Json, path: &[String]) -> Option<Nesting> {
    let (nesting, element) = match ty[0].as_str() {
        Some("list") => (Nesting::List, &ty[1]),
        Some("set") => (Nesting::Set, &ty[1]),
        Some("map") => (Nesting::Map, &ty[1]),
        _ => (Nesting::Single, ty),
    };
    match path {
        [] => Some(nesting),
        _ if element == "dynamic" => Some(Nesting::Single),
        [name, rest @ ..] => nesting_in(element[1].get(name)?, rest),
    }
}
