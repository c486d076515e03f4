//! Whether the CLI will get as far as calling a provider, which it does only for a block that fits the schema.

use std::path::PathBuf;

use hcl_edit::structure::{Block, Body};
use serde_json::Value as Json;
use tfwasm_contract::Address;
use tfwasm_contract::wit::{Attribute, AttributeType, BlockKind, GetSchemaResponse, Schema};

use crate::declarations::Declaration;
use crate::module::Module;
use crate::shapes::schema_of;

/// Whether that provider's blocks in the modules in `folders` have only names that `schemas` has, and all that it
/// requires. It is false wherever that cannot be told, as for JSON.
pub fn fits_the_schema(folders: &[PathBuf], address: &Address, schemas: &GetSchemaResponse) -> bool {
    let (mut has_objects, mut has_functions) = (false, false);
    // The CLI's list keeps modules that are gone.
    for folder in folders.iter().filter(|folder| folder.is_dir()) {
        let Ok(module) = Module::read(folder) else { return false };
        let is_own = |name: &str| module.provider_address(name).is_some_and(|it| it.overlaps(address));
        for Declaration { block, block_type, file, .. } in
            Declaration::all(&module).iter().filter(|it| is_own(it.provider))
        {
            has_objects |= block_type.kind != BlockKind::Provider;
            let Some(schema) = schema_of(schemas, block_type) else { return false };
            let fit = Fit { schema, is_partial: module.files[*file].0.is_override() };
            if !fit.holds(&block.body, 0, Some(block_type.kind)) {
                return false;
            }
        }
        if module.providers_in_json().into_iter().any(is_own) {
            return false;
        }
        let is_called =
            |name: &String| module.files.iter().any(|(file, _)| file.text.contains(&format!("provider::{name}::")));
        has_functions |= module.requirements.keys().any(|name| is_own(name) && is_called(name));
    }
    // A function that the schema lacks leads to no call, and one that it has cannot warn.
    has_objects || !has_functions
}

struct Fit<'a> {
    schema: &'a Schema,
    /// An override need not repeat what is required.
    is_partial: bool,
}

impl Fit<'_> {
    /// `top_of` is set for the body of a whole declaration.
    fn holds(&self, body: &Body, place: u32, top_of: Option<BlockKind>) -> bool {
        let Some(own) = self.schema.blocks.get(place as usize) else { return false };
        let is_meta = |name: &str| top_of.is_some_and(|kind| kind.is_meta_argument(name));
        let attribute = |name: &str| own.attributes.iter().find(|it| it.name == name);
        let blocks = Vec::from_iter(body.blocks().flat_map(written_out));
        let block_fits = |(name, inner): &(&str, &Body)| match own.block_types.iter().find(|it| it.type_name == *name) {
            Some(nested) => self.holds(inner, nested.block, None),
            None => is_meta(name) || attribute(name).is_some_and(may_be_written_as_blocks),
        };
        let is_given = |name: &String| body.has_attribute(name) || blocks.iter().any(|(given, _)| given == name);
        let required = own.attributes.iter().filter(|it| it.required).map(|it| &it.name);
        let mut required = required.chain(own.block_types.iter().filter(|it| it.min_items > 0).map(|it| &it.type_name));
        body.attributes().all(|it| is_meta(&it.key) || attribute(&it.key).is_some())
            && blocks.iter().all(block_fits)
            && (self.is_partial || required.all(is_given))
    }
}

fn may_be_written_as_blocks(attribute: &Attribute) -> bool {
    let AttributeType::Cty(ty) = &attribute.type_ else { return false };
    serde_json::from_slice(ty).is_ok_and(|ty: Json| (ty[0] == "list" || ty[0] == "set") && ty[1][0] == "object")
}

/// The name and the body that a block stands for.
fn written_out(block: &Block) -> Option<(&str, &Body)> {
    match block.has_ident("dynamic") {
        true => Some((block.labels.first()?.as_str(), &block.body.get_blocks("content").next()?.body)),
        false => Some((block.ident.as_str(), &block.body)),
    }
}
