//! Writes the schemas in the form of the WIT.

use super::Component;
use crate::kinds::Block;
use crate::kinds::function::FunctionType;
use crate::kinds::resource::ResourceType;
use crate::model::Role;
use crate::model::schema::{Member, Nesting, Schema};
use crate::value::Type;
use crate::wit;
use crate::wit::schemas::{self, StringKind};

impl Component {
    pub(crate) fn get_schema(&self) -> wit::GetSchemaResponse {
        let offers = &self.offers;
        let named = |block: &Block, version| (block.name.to_owned(), schema(block.schema, block.role, version));
        wit::GetSchemaResponse {
            provider: self.has_provider_block.then(|| named(&self.provider.block, 0).1),
            provider_meta: self.provider_meta.map(|meta| schema(meta, Role::Settings, 0)),
            resources: offers.resources.iter().map(|entry| named(&entry.block, entry.version)).collect(),
            identities: offers.resources.iter().filter_map(identity).collect(),
            data_sources: offers.data_sources.iter().map(|entry| named(&entry.block, 0)).collect(),
            ephemeral_resources: offers.ephemeral_resources.iter().map(|entry| named(&entry.block, 0)).collect(),
            list_resources: offers.lists.iter().map(|entry| named(&entry.block, 0)).collect(),
            actions: offers.actions.iter().map(|entry| named(&entry.block, 0)).collect(),
            state_stores: offers.state_stores.iter().map(|entry| named(&entry.block, 0)).collect(),
            functions: offers.functions.iter().map(|entry| (entry.name.to_owned(), function(entry))).collect(),
            capabilities: wit::Capabilities {
                plan_destroy: offers.resources.iter().any(|entry| entry.plan_destroy.is_some()),
                move_resource_state: offers
                    .resources
                    .iter()
                    .any(|entry| entry.move_from.is_some() || entry.block.former_types().next().is_some()),
                generate_resource_config: !offers.resources.is_empty(),
            },
            requested_grants: offers.grants.iter().map(|grant| grant.0.clone()).collect(),
            diagnostics: Vec::new(),
        }
    }
}

fn schema(root: &Schema, role: Role, version: i64) -> schemas::Schema {
    let mut arena = Arena { blocks: Vec::new(), has_results: matches!(role, Role::Resource | Role::Query) };
    arena.add(root, None);
    schemas::Schema { version, blocks: arena.blocks }
}

struct Arena {
    blocks: Vec<schemas::Block>,
    /// Whether the provider sends these objects back. If so, a default counts as a computed value.
    has_results: bool,
}

impl Arena {
    /// Adds `schema`, the type of the member `parent`, and returns its index.
    fn add(&mut self, schema: &Schema, parent: Option<&Member>) -> u32 {
        let index = self.blocks.len();
        let description = parent.map(|member| member.description).filter(|text| !text.is_empty());
        let deprecated = parent.and_then(|member| member.deprecated).or(schema.deprecated);
        self.blocks.push(schemas::Block {
            version: 0,
            attributes: Vec::new(),
            block_types: Vec::new(),
            description: description.unwrap_or(schema.description).to_owned(),
            description_kind: StringKind::Markdown,
            deprecated: deprecated.is_some(),
            deprecation_message: deprecated.unwrap_or_default().to_owned(),
            computed: false,
        });
        for member in schema.members {
            let nested = member.shape.nested.map(|(kind, inner)| (nesting(kind), self.add(inner, Some(member))));
            match nested {
                Some((nesting, block)) if member.block => {
                    let required = i64::from(member.is_required());
                    let (min_items, max_items) = (member.min_items.max(required), member.max_items.max(required));
                    let type_name = member.name.to_owned();
                    self.blocks[index].block_types.push(schemas::NestedBlock {
                        type_name,
                        block,
                        nesting,
                        min_items,
                        max_items,
                    });
                }
                _ => {
                    let attribute = self.attribute(member, nested);
                    self.blocks[index].attributes.push(attribute);
                }
            }
        }
        index as u32
    }

    fn attribute(&self, member: &Member, nested: Option<(schemas::Nesting, u32)>) -> schemas::Attribute {
        let default = member.default.filter(|_| !member.sensitive).and_then(|default| default().to_json().ok());
        schemas::Attribute {
            name: member.name.to_owned(),
            type_: match nested {
                Some((nesting, block)) => schemas::AttributeType::Nested(schemas::NestedType { nesting, block }),
                None => schemas::AttributeType::Cty(cty(&(member.ty)())),
            },
            description: match default {
                Some(default) if member.description.is_empty() => format!("Defaults to `{default}`."),
                Some(default) => format!("{} Defaults to `{default}`.", member.description),
                None => member.description.to_owned(),
            },
            description_kind: StringKind::Markdown,
            required: member.is_required(),
            optional: member.is_configurable() && !member.is_required(),
            computed: member.computed || (self.has_results && member.default.is_some()),
            sensitive: member.sensitive,
            write_only: member.write_only,
            deprecated: member.deprecated.is_some(),
            deprecation_message: member.deprecated.unwrap_or_default().to_owned(),
        }
    }
}

fn nesting(nesting: Nesting) -> schemas::Nesting {
    match nesting {
        Nesting::Single => schemas::Nesting::Single,
        Nesting::List => schemas::Nesting::List,
        Nesting::Set => schemas::Nesting::Set,
        Nesting::Map => schemas::Nesting::Map,
    }
}

fn cty(ty: &Type) -> Vec<u8> {
    ty.to_json().into_bytes()
}

fn identity(resource: &ResourceType) -> Option<(String, schemas::IdentitySchema)> {
    let attribute = |member: &Member| {
        let optional = member.shape.nullable || member.default.is_some();
        schemas::IdentityAttribute {
            name: member.name.to_owned(),
            type_: cty(&(member.ty)()),
            required_for_import: !optional,
            optional_for_import: optional,
            description: member.description.to_owned(),
        }
    };
    let identity_attributes: Vec<_> = resource.block.schema.identity().map(attribute).collect();
    let has_identity = !identity_attributes.is_empty();
    let schema = schemas::IdentitySchema { version: resource.identity_version, identity_attributes };
    has_identity.then(|| (resource.block.name.to_owned(), schema))
}

fn function(function: &FunctionType) -> schemas::Function {
    let parameter = |member: &Member| schemas::Parameter {
        name: member.name.to_owned(),
        type_: cty(&(member.ty)()),
        allow_null_value: member.shape.nullable,
        allow_unknown_values: false,
        description: member.description.to_owned(),
        description_kind: StringKind::Markdown,
    };
    schemas::Function {
        parameters: function.parameters.iter().map(parameter).collect(),
        variadic_parameter: function.variadic.map(parameter),
        return_type: cty(&(function.returns)()),
        summary: function.summary.to_owned(),
        description: function.description.to_owned(),
        description_kind: StringKind::Markdown,
        deprecation_message: function.deprecated.unwrap_or_default().to_owned(),
    }
}
