//! Answers the calls of `tfwasm:provider` from the types that an author registered.

mod actions;
mod data_sources;
mod describe;
mod ephemeral;
mod exports;
mod functions;
mod lists;
mod migration;
mod provider;
mod resources;
mod state_stores;
mod upgrades;

use std::any::TypeId;
use std::cell::RefCell;
use std::rc::Rc;

pub use exports::Exported;

use crate::call::{Call, Configured, Stop};
use crate::error::{Error, Result};
use crate::kinds::Block;
use crate::kinds::action::ActionType;
use crate::kinds::data_source::DataSourceType;
use crate::kinds::ephemeral::EphemeralType;
use crate::kinds::function::FunctionType;
use crate::kinds::list::ListType;
use crate::kinds::provider::{Grant, Provider, ProviderType};
use crate::kinds::resource::ResourceType;
use crate::kinds::state_store::StateStoreType;
use crate::model::schema::Schema;
use crate::model::{Model, Role};
use crate::upgrade::Upgrade;
use crate::{engine, wit};

/// Everything that one component offers. [`export!`](crate::export) writes a function `component` that returns it.
pub struct Component {
    pub(crate) provider: ProviderType,
    pub(crate) has_provider_block: bool,
    pub(crate) provider_meta: Option<&'static Schema>,
    #[doc(hidden)]
    pub offers: Offers,
    configured: RefCell<Configured>,
    terraform_version: RefCell<Rc<str>>,
    stop: RefCell<Rc<Stop>>,
}

/// The fields have the names of the keys of `export!`.
#[derive(Default)]
pub struct Offers {
    pub resources: Vec<ResourceType>,
    pub data_sources: Vec<DataSourceType>,
    pub ephemeral_resources: Vec<EphemeralType>,
    pub functions: Vec<FunctionType>,
    pub lists: Vec<ListType>,
    pub actions: Vec<ActionType>,
    pub state_stores: Vec<StateStoreType>,
    pub grants: Vec<Grant>,
    pub upgrades: Vec<Upgrade>,
}

macro_rules! lookups {
    ($($method:ident: $field:ident, $ty:ty, $what:literal;)*) => {$(
        pub(crate) fn $method(&self, name: &str) -> Result<&$ty> {
            self.offers.$field.iter().find(|entry| entry.block.name == name).ok_or_else(|| missing($what, name))
        }
    )*};
}

impl Component {
    #[doc(hidden)]
    pub fn new<P: Provider>() -> Self {
        Self {
            provider: ProviderType::new::<P>(),
            has_provider_block: TypeId::of::<P>() != TypeId::of::<()>(),
            provider_meta: None,
            offers: Offers::default(),
            configured: RefCell::default(),
            terraform_version: RefCell::default(),
            stop: RefCell::default(),
        }
    }

    #[doc(hidden)]
    pub fn set_provider_meta<M: Model>(&mut self) {
        const { M::SCHEMA.check_role(Role::Settings) };
        self.provider_meta = Some(M::SCHEMA);
    }

    lookups! {
        resource: resources, ResourceType, "resource";
        data_source: data_sources, DataSourceType, "data source";
        ephemeral: ephemeral_resources, EphemeralType, "ephemeral resource";
        list: lists, ListType, "list";
        action: actions, ActionType, "action";
        state_store: state_stores, StateStoreType, "state store";
    }

    /// Starts a call that cannot be deferred and has no object of its own.
    fn begin(&self) -> Rc<Call> {
        self.begin_with(Call::default())
    }

    fn begin_with(&self, call: Call) -> Rc<Call> {
        Rc::new(Call {
            provider: self.configured.borrow().clone(),
            terraform_version: self.terraform_version.borrow().clone(),
            stop: self.stop.borrow().clone(),
            ..call
        })
    }

    fn validate(
        &self,
        block: Result<&Block>,
        config: &wit::Value,
        write_only_allowed: bool,
    ) -> wit::DiagnosticsResponse {
        let call = self.begin();
        call.finish(block.and_then(|block| {
            let config = block.decode(config)?;
            let findings = engine::validate::validate(block.schema, &config, write_only_allowed);
            findings.warnings.into_iter().for_each(|warning| call.warn(warning));
            findings.errors.into_iter().for_each(|error| call.fail(error));
            // The author's checks may rely on the ones that the schema declares.
            if call.has_failed() { Ok(()) } else { (block.validate)(config, call.clone()) }
        }))
    }
}

fn missing(what: &str, name: &str) -> Error {
    Error::new(format!("This component has no {what} `{name}`")).detail("List it in `export!`.")
}
