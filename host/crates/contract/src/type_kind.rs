//! The protocol's seven tables of names: resources, data sources and so on.

use crate::wit::{GetSchemaResponse, Schema};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TypeKind {
    Resource,
    DataSource,
    Ephemeral,
    List,
    Action,
    StateStore,
    Function,
}

impl TypeKind {
    pub const ALL: [TypeKind; 7] = [
        TypeKind::Resource,
        TypeKind::DataSource,
        TypeKind::Ephemeral,
        TypeKind::List,
        TypeKind::Action,
        TypeKind::StateStore,
        TypeKind::Function,
    ];

    pub fn noun(self) -> &'static str {
        ["resource", "data source", "ephemeral resource", "list resource", "action", "state store", "function"]
            [self as usize]
    }

    /// The WIT interface that serves it.
    pub fn interface(self) -> &'static str {
        ["resources", "data-sources", "ephemeral-resources", "list-resources", "actions", "state-stores", "functions"]
            [self as usize]
    }

    /// Empty for functions, which have signatures instead.
    pub fn schemas(self, schema: &GetSchemaResponse) -> &[(String, Schema)] {
        match self {
            TypeKind::Resource => &schema.resources,
            TypeKind::DataSource => &schema.data_sources,
            TypeKind::Ephemeral => &schema.ephemeral_resources,
            TypeKind::List => &schema.list_resources,
            TypeKind::Action => &schema.actions,
            TypeKind::StateStore => &schema.state_stores,
            TypeKind::Function => &[],
        }
    }

    pub fn names(self, schema: &GetSchemaResponse) -> Vec<&str> {
        match self {
            TypeKind::Function => schema.functions.iter().map(|(name, _)| name.as_str()).collect(),
            _ => self.schemas(schema).iter().map(|(name, _)| name.as_str()).collect(),
        }
    }
}
