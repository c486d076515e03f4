//! Whether the CLI will get as far as calling a provider, which it does only for a block that fits the schema.

use std::path::PathBuf;

use hcl_edit::structure::{Block, Body};
use tfwasm_contract::Address;
use tfwasm_contract::wit::{BlockKind, GetSchemaResponse, Schema};

use crate::declarations::Declaration;
use crate::module::Module;
use crate::shapes::schema_of;

/// Whether the modules in `folders` have blocks of that provider, and each has only names that `schemas` has, and all
/// that it requires. It is false wherever that cannot be told, as for JSON.
pub fn is_used_and_fits(folders: &[PathBuf], address: &Address, schemas: &GetSchemaResponse) -> bool {
    let mut is_used = false;
    // The CLI's list keeps modules that are gone.
    for folder in folders.iter().filter(|folder| folder.is_dir()) {
        let Ok(module) = Module::read(folder) else { return false };
        let is_own = |name: &str| module.provider_address(name).is_some_and(|it| it.overlaps(address));
        for Declaration { block, block_type, .. } in Declaration::all(&module).iter().filter(|it| is_own(it.provider)) {
            is_used |= block_type.kind != BlockKind::Provider;
            let is_meta = |name: &str| block_type.kind.is_meta_argument(name);
            if !schema_of(schemas, block_type).is_some_and(|schema| fits(&block.body, schema, 0, &is_meta)) {
                return false;
            }
        }
        if module.providers_in_json().into_iter().any(is_own) {
            return false;
        }
    }
    is_used
}

fn fits(body: &Body, schema: &Schema, place: u32, is_meta: &dyn Fn(&str) -> bool) -> bool {
    let Some(own) = schema.blocks.get(place as usize) else { return false };
    let is_argument = |name: &str| is_meta(name) || own.attributes.iter().any(|it| it.name == name);
    let blocks = Vec::from_iter(body.blocks().flat_map(written_out));
    let is_given = |name: &str| body.has_attribute(name) || blocks.iter().any(|(given, _)| *given == name);
    let block_fits = |(name, inner): &(&str, &Body)| match own.block_types.iter().find(|it| it.type_name == *name) {
        Some(nested) => fits(inner, schema, nested.block, &|_| false),
        None => is_argument(name),
    };
    let required = own.attributes.iter().filter(|it| it.required).map(|it| &it.name);
    let mut required = required.chain(own.block_types.iter().filter(|it| it.min_items > 0).map(|it| &it.type_name));
    body.attributes().all(|it| is_argument(&it.key))
        && blocks.iter().all(block_fits)
        && required.all(|name| is_given(name))
}

/// The name and the body that a block stands for.
fn written_out(block: &Block) -> Option<(&str, &Body)> {
    match block.has_ident("dynamic") {
        true => Some((block.labels.first()?.as_str(), &block.body.get_blocks("content").next()?.body)),
        false => Some((block.ident.as_str(), &block.body)),
    }
}
