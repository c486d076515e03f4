//! The four RPCs that describe a provider, all answered from its merged schema.

use bytesize::ByteSize;
use prost::Message;
use tfwasm_contract::TypeKind;
use tfwasm_contract::wit::{self, Diagnostic};
use tfwasm_proto::schema::nested_block::NestingMode;
use tfwasm_proto::{self as proto, get_metadata};

use super::convert::{Convert, convert, convert_with};
use crate::mux::{Outcome, Provider};

/// The most that the CLIs accept.
const MAX_SCHEMA: ByteSize = ByteSize::mib(64);

pub fn provider_schema(provider: &Provider) -> Outcome<proto::get_provider_schema::Response> {
    let response: proto::get_provider_schema::Response = provider.schema().convert();
    let size = ByteSize(response.encoded_len() as u64);
    if size > MAX_SCHEMA {
        let detail =
            format!("It is {size}, and the CLI takes {MAX_SCHEMA}. Install fewer components under one address.");
        return Err(vec![Diagnostic::error("The provider's schema is too large", detail)]);
    }
    Ok(response)
}

pub fn identity_schemas(provider: &Provider) -> proto::get_resource_identity_schemas::Response {
    let identity_schemas = provider.merged(|schema| &schema.identities).convert();
    proto::get_resource_identity_schemas::Response { identity_schemas, diagnostics: Vec::new() }
}

pub fn functions(provider: &Provider) -> proto::get_functions::Response {
    proto::get_functions::Response { functions: provider.merged(|s| &s.functions).convert(), diagnostics: Vec::new() }
}

pub fn metadata(provider: &Provider) -> get_metadata::Response {
    macro_rules! names {
        ($kind:ident, $message:ident.$field:ident) => {{
            let names = provider.components().iter().flat_map(|component| TypeKind::$kind.names(component.schema()));
            names.map(|name| get_metadata::$message { $field: name.into() }).collect()
        }};
    }
    get_metadata::Response {
        server_capabilities: provider.capabilities().convert(),
        diagnostics: Vec::new(),
        resources: names!(Resource, ResourceMetadata.type_name),
        data_sources: names!(DataSource, DataSourceMetadata.type_name),
        ephemeral_resources: names!(Ephemeral, EphemeralResourceMetadata.type_name),
        list_resources: names!(List, ListResourceMetadata.type_name),
        actions: names!(Action, ActionMetadata.type_name),
        state_stores: names!(StateStore, StateStoreMetadata.type_name),
        functions: names!(Function, FunctionMetadata.name),
    }
}

convert! {
    wit::GetSchemaResponse => proto::get_provider_schema::Response {
        provider, provider_meta, resource_schemas: resources, data_source_schemas: data_sources,
        ephemeral_resource_schemas: ephemeral_resources, list_resource_schemas: list_resources,
        action_schemas: actions, state_store_schemas: state_stores, functions, server_capabilities: capabilities,
        diagnostics,
    }
    wit::IdentitySchema => proto::ResourceIdentitySchema { version, identity_attributes }
    wit::IdentityAttribute => proto::resource_identity_schema::IdentityAttribute {
        name, r#type: type_, required_for_import, optional_for_import, description,
    }
    wit::Function as function => proto::Function {
        parameters, summary, description, description_kind, deprecation_message,
        variadic_parameter = function.variadic_parameter.map(Convert::convert),
        r#return = Some(proto::function::Return { r#type: function.return_type }),
    }
    wit::Parameter => proto::function::Parameter {
        name, r#type: type_, allow_null_value, allow_unknown_values, description, description_kind,
    }
}

convert_with! {
    wit::Capabilities => Option<proto::ServerCapabilities>: |declared| Some(proto::ServerCapabilities {
        plan_destroy: declared.plan_destroy,
        move_resource_state: declared.move_resource_state,
        generate_resource_config: declared.generate_resource_config,
        // Routing never depends on having been asked.
        get_provider_schema_optional: true,
    });
    wit::StringKind => i32: |kind| match kind {
        wit::StringKind::Plain => proto::StringKind::Plain.into(),
        wit::StringKind::Markdown => proto::StringKind::Markdown.into(),
    };
    // Nested attributes number their modes as blocks do.
    wit::Nesting => i32: |nesting| i32::from(match nesting {
        wit::Nesting::Single => NestingMode::Single,
        wit::Nesting::List => NestingMode::List,
        wit::Nesting::Set => NestingMode::Set,
        wit::Nesting::Map => NestingMode::Map,
        wit::Nesting::Group => NestingMode::Group,
    });
    wit::Schema => proto::Schema: |schema| {
        let mut arena = Arena(schema.blocks.into_iter().map(Some).collect());
        proto::Schema { version: schema.version, block: arena.block(0) }
    };
    Option<wit::Schema> => Option<proto::Schema>: |schema| schema.map(Convert::convert);
    wit::Schema => proto::ActionSchema: |schema| proto::ActionSchema { schema: Some(schema.convert()) };
}

/// Turns a checked arena back into a tree, taking each block out as it goes.
struct Arena(Vec<Option<wit::Block>>);

impl Arena {
    fn block(&mut self, index: u32) -> Option<proto::schema::Block> {
        let block = self.0.get_mut(index as usize)?.take()?;
        Some(proto::schema::Block {
            version: block.version,
            attributes: block.attributes.into_iter().map(|attribute| self.attribute(attribute)).collect(),
            block_types: block.block_types.into_iter().map(|nested| self.nested_block(nested)).collect(),
            description: block.description,
            description_kind: block.description_kind.convert(),
            deprecated: block.deprecated,
            deprecation_message: block.deprecation_message,
            computed: block.computed,
        })
    }

    fn nested_block(&mut self, nested: wit::NestedBlock) -> proto::schema::NestedBlock {
        let wit::NestedBlock { type_name, block, nesting, min_items, max_items } = nested;
        proto::schema::NestedBlock {
            type_name,
            block: self.block(block),
            nesting: nesting.convert(),
            min_items,
            max_items,
        }
    }

    fn attribute(&mut self, attribute: wit::Attribute) -> proto::schema::Attribute {
        let (r#type, nested_type) = match attribute.type_ {
            wit::AttributeType::Cty(json) => (json, None),
            wit::AttributeType::Nested(nested) => {
                let attributes = self.block(nested.block).unwrap_or_default().attributes;
                (
                    Vec::new(),
                    Some(proto::schema::Object { attributes, nesting: nested.nesting.convert(), ..Default::default() }),
                )
            }
        };
        proto::schema::Attribute {
            name: attribute.name,
            r#type,
            nested_type,
            description: attribute.description,
            description_kind: attribute.description_kind.convert(),
            required: attribute.required,
            optional: attribute.optional,
            computed: attribute.computed,
            sensitive: attribute.sensitive,
            write_only: attribute.write_only,
            deprecated: attribute.deprecated,
            deprecation_message: attribute.deprecation_message,
        }
    }
}
