//! All that protocol 5 does otherwise than 6: it has other names for six RPCs, no state stores, and no nested attributes.

use tfwasm_contract::wit::{self, AttributeType, Diagnostic};
use tfwasm_contract::{Protocol, TypeKind};
use tfwasm_proto::{self as v6, v5};

use super::convert::{Convert, convert, convert_with};
use super::messages::Bare;
use super::schemas;
use crate::mux::{Outcome, Provider};

/// Protocol 6's name for an RPC, and 5's if it has that one. The first two have replies of their own in 5.
const NAMES: [(&str, Option<&str>); 14] = [
    ("GetProviderSchema", None),
    ("ValidateProviderConfig", None),
    ("ConfigureProvider", Some("Configure")),
    ("StopProvider", Some("Stop")),
    ("ValidateResourceConfig", Some("ValidateResourceTypeConfig")),
    ("ValidateDataResourceConfig", Some("ValidateDataSourceConfig")),
    ("ValidateStateStoreConfig", None),
    ("ConfigureStateStore", None),
    ("ReadStateBytes", None),
    ("WriteStateBytes", None),
    ("LockState", None),
    ("UnlockState", None),
    ("GetStates", None),
    ("DeleteState", None),
];

/// The RPC of protocol 6 that has the same request and reply.
pub fn twin_of(method: &str) -> Option<&str> {
    match NAMES.iter().find(|(new, old)| *new == method || *old == Some(method)) {
        Some((new, _)) => Some(*new).filter(|new| *new != method),
        None => Some(method),
    }
}

impl Provider {
    /// Those that can express its schema.
    pub fn protocols(&self) -> Vec<Protocol> {
        if check_expressible(self).is_ok() { vec![Protocol::V5, Protocol::V6] } else { vec![Protocol::V6] }
    }
}

pub fn provider_schema(provider: &Provider) -> Outcome<v5::get_provider_schema::Response> {
    check_expressible(provider)?;
    schemas::provider_schema(provider).map(Convert::convert)
}

fn check_expressible(provider: &Provider) -> Outcome<()> {
    for component in provider.components() {
        let all = component.schema();
        let blocks = [("provider", &all.provider), ("provider_meta", &all.provider_meta)];
        let blocks = blocks.into_iter().filter_map(|(name, schema)| Some(("block", name, schema.as_ref()?)));
        let kinds = TypeKind::ALL.into_iter().filter(|kind| *kind != TypeKind::StateStore);
        let types = kinds.flat_map(|kind| kind.schemas(all).iter().map(move |it| (kind.noun(), &*it.0, &it.1)));
        let mut nested = blocks.chain(types).filter_map(|(noun, name, it)| Some((noun, name, nested_in(it, 0)?)));
        if let Some((noun, name, attribute)) = nested.next() {
            let detail = format!(
                "The {noun} {name} of component {:?} has the nested attribute {attribute}, which protocol 5 cannot \
                 express. Use Terraform 1.0 or later, or OpenTofu, or ask the author to make it a block.",
                component.name()
            );
            return Err(vec![Diagnostic::error("The provider needs protocol 6, and this client speaks 5", detail)]);
        }
    }
    Ok(())
}

/// The path of the first nested attribute.
fn nested_in(schema: &wit::Schema, index: u32) -> Option<String> {
    let block = schema.blocks.get(index as usize)?;
    let own = block.attributes.iter().find(|it| matches!(it.type_, AttributeType::Nested(_)));
    let inner = |it: &wit::NestedBlock| Some(format!("{}.{}", it.type_name, nested_in(schema, it.block)?));
    own.map(|it| it.name.clone()).or_else(|| block.block_types.iter().find_map(inner))
}

convert! {
    v6::get_provider_schema::Response as all => v5::get_provider_schema::Response {
        provider, provider_meta, resource_schemas, data_source_schemas, ephemeral_resource_schemas,
        list_resource_schemas, action_schemas, functions = all.functions, diagnostics = all.diagnostics,
        server_capabilities = all.server_capabilities,
    }
    v6::ActionSchema => v5::ActionSchema { schema }
    v6::Schema => v5::Schema { version, block }
    v6::schema::Block => v5::schema::Block {
        version, attributes, block_types, description, description_kind, deprecated, deprecation_message,
    }
    v6::schema::NestedBlock => v5::schema::NestedBlock { type_name, block, nesting, min_items, max_items }
    v6::schema::Attribute => v5::schema::Attribute {
        name, r#type, description, description_kind, required, optional, computed, sensitive, write_only, deprecated,
        deprecation_message,
    }
}

convert_with! {
    i32 => i32: |same| same;
    Option<v6::Schema> => Option<v5::Schema>: |schema| schema.map(Convert::convert);
    Option<v6::schema::Block> => Option<v5::schema::Block>: |block| block.map(Convert::convert);
}

impl Bare for v5::get_provider_schema::Response {
    fn bare(diagnostics: Vec<Diagnostic>) -> Self {
        v6::get_provider_schema::Response::bare(diagnostics).convert()
    }
}

impl Bare for v5::prepare_provider_config::Response {
    fn bare(diagnostics: Vec<Diagnostic>) -> Self {
        Self { prepared_config: None, diagnostics: diagnostics.convert() }
    }
}
