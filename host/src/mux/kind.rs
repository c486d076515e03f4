//! The protocol's seven tables of names.

use crate::sandbox::wit::{GetSchemaResponse, Schema};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Resource,
    DataSource,
    Ephemeral,
    List,
    Action,
    StateStore,
    Function,
}

impl Kind {
    pub const ALL: [Kind; 7] =
        [Kind::Resource, Kind::DataSource, Kind::Ephemeral, Kind::List, Kind::Action, Kind::StateStore, Kind::Function];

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
            Kind::Resource => &schema.resources,
            Kind::DataSource => &schema.data_sources,
            Kind::Ephemeral => &schema.ephemeral_resources,
            Kind::List => &schema.list_resources,
            Kind::Action => &schema.actions,
            Kind::StateStore => &schema.state_stores,
            Kind::Function => &[],
        }
    }

    pub fn names(self, schema: &GetSchemaResponse) -> Vec<&str> {
        match self {
            Kind::Function => schema.functions.iter().map(|(name, _)| name.as_str()).collect(),
            _ => self.schemas(schema).iter().map(|(name, _)| name.as_str()).collect(),
        }
    }
}
