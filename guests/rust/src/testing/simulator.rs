use std::collections::HashMap;
use std::marker::PhantomData;
use std::pin::pin;
use std::time::Duration;

use crate::engine::{compare, state};
use crate::error::{Error, Result};
use crate::kinds::data_source::DataSource;
use crate::kinds::provider::Provider;
use crate::kinds::resource::Resource;
use crate::model::{Attribute, Model};
use crate::platform::{self, race};
use crate::serve::Component;
use crate::value::Value;
use crate::{wire, wit};

const CAPABILITIES: wit::ClientCapabilities = wit::ClientCapabilities {
    deferral_allowed: false,
    write_only_attributes_allowed: true,
    store_planned_private: false,
    computed_blocks_allowed: false,
};

/// What applying a configuration would do.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Change {
    None,
    Create,
    Update,
    Replace,
}

/// Plays Terraform's part in this process: no CLI, no WebAssembly, no sandbox. It keeps one object of each type.
///
/// A configuration is a model whose computed fields are ignored: write `Note { title, ..Note::empty() }`. Waits take
/// no real time.
pub struct Simulator<P = ()> {
    component: Component,
    objects: HashMap<&'static str, Object>,
    warnings: Vec<Error>,
    interrupt_after: Option<Duration>,
    provider: PhantomData<P>,
}

#[derive(Clone)]
struct Object {
    state: wit::Value,
    private: Vec<u8>,
    identity: Option<wit::Value>,
    tainted: bool,
}

impl Default for Object {
    fn default() -> Self {
        Self { state: wire::null(), private: Vec::new(), identity: None, tainted: false }
    }
}

impl<P: Provider> Simulator<P> {
    /// Validates and configures the provider. `component` comes from the function that `export!` defines.
    pub fn new(component: Component, provider: P) -> Result<Self> {
        let (objects, warnings) = Default::default();
        let mut this = Self { component, objects, warnings, interrupt_after: None, provider: PhantomData };
        let config = configuration(&provider)?;
        let request = wit::ValidateProviderConfigRequest { config: config.clone() };
        this.check(this.component.validate_provider_config(request).diagnostics)?;
        let terraform_version = "1.15.0".into();
        let request = wit::ConfigureProviderRequest { terraform_version, config, client_capabilities: CAPABILITIES };
        this.check(this.run(this.component.configure_provider(request)).diagnostics)?;
        Ok(this)
    }

    /// Answers the HTTP requests of this thread from now on.
    #[cfg(feature = "http")]
    pub fn http(&mut self, server: impl FnMut(http::Request<Vec<u8>>) -> Result<http::Response<Vec<u8>>> + 'static) {
        platform::SERVER.set(Some(Box::new(server)));
    }

    /// Presses Ctrl-C in any call that has waited this long.
    pub fn interrupt_after(&mut self, delay: Duration) {
        self.interrupt_after = Some(delay);
    }

    /// Validates and plans, without a refresh.
    pub fn plan<R: Resource<P>>(&mut self, config: &R) -> Result<Change> {
        let (config, prior) = (configuration(config)?, self.object::<R>());
        let (type_name, client_capabilities) = (R::TYPE_NAME.into(), CAPABILITIES);
        let request = wit::ValidateResourceConfigRequest { type_name, config: config.clone(), client_capabilities };
        self.check(self.component.validate_resource_config(request).diagnostics)?;
        let plan = self.plan_change::<R>(&prior, &config)?;
        Ok(match decode::<R>(&prior.state)? {
            Value::Null => Change::Create,
            _ if prior.tainted || !plan.requires_replace.is_empty() => Change::Replace,
            state if state == decode::<R>(&plan.planned_state)? => Change::None,
            _ => Change::Update,
        })
    }

    /// Creates, updates or replaces the object, and returns its new state.
    pub fn apply<R: Resource<P>>(&mut self, config: &R) -> Result<R> {
        let change = self.plan(config)?;
        if change == Change::Replace {
            self.commit::<R>(wire::null(), wire::null(), self.object::<R>().private)?;
        }
        if change != Change::None {
            let config = configuration(config)?;
            let plan = self.plan_change::<R>(&self.object::<R>(), &config)?;
            self.commit::<R>(config, plan.planned_state.clone(), plan.planned_private)?;
            let (planned, applied) = (decode::<R>(&plan.planned_state)?, decode::<R>(&self.object::<R>().state)?);
            compare::keeps_plan(R::SCHEMA, &planned, &applied)?;
        }
        self.state()?.ok_or_else(Error::gone)
    }

    /// Reads the object again. `None` if it is gone.
    pub fn refresh<R: Resource<P>>(&mut self) -> Result<Option<R>> {
        let object = self.object::<R>();
        let read = self.run(self.component.read_resource(wit::ReadResourceRequest {
            type_name: R::TYPE_NAME.into(),
            current_state: object.state,
            private: object.private,
            provider_meta: None,
            client_capabilities: CAPABILITIES,
            current_identity: object.identity,
        }));
        self.check(read.diagnostics)?;
        let object = Object { state: read.new_state, private: read.private, identity: read.new_identity, ..object };
        self.objects.insert(R::TYPE_NAME, object);
        self.state()
    }

    pub fn destroy<R: Resource<P>>(&mut self) -> Result {
        let plan = self.plan_change::<R>(&self.object::<R>(), &wire::null())?;
        self.commit::<R>(wire::null(), wire::null(), plan.planned_private)
    }

    /// Imports and reads an object, in place of any that is kept.
    pub fn import<R: Resource<P>>(&mut self, id: &str) -> Result<R> {
        let (type_name, id, client_capabilities) = (R::TYPE_NAME.into(), id.into(), CAPABILITIES);
        let request = wit::ImportResourceStateRequest { type_name, id, identity: None, client_capabilities };
        let import = self.run(self.component.import_resource_state(request));
        self.check(import.diagnostics)?;
        let wit::ImportedResource { state, private, identity, .. } =
            import.imported_resources.into_iter().next().ok_or_else(Error::gone)?;
        self.objects.insert(R::TYPE_NAME, Object { state, private, identity, tainted: false });
        self.refresh()?.ok_or_else(Error::gone)
    }

    /// Loads an object that schema version `version` stored as `json`, in place of any that is kept.
    pub fn upgrade<R: Resource<P>>(&mut self, version: i64, json: &str) -> Result<R> {
        let (type_name, raw_state) = (R::TYPE_NAME.into(), wit::RawState::Json(json.into()));
        let request = wit::UpgradeResourceStateRequest { type_name, version, raw_state };
        let upgrade = self.component.upgrade_resource_state(request);
        self.check(upgrade.diagnostics)?;
        self.objects.insert(R::TYPE_NAME, Object { state: upgrade.upgraded_state, ..Object::default() });
        self.state()?.ok_or_else(Error::gone)
    }

    pub fn read_data<D: DataSource<P>>(&mut self, config: &D) -> Result<D> {
        let (type_name, config) = (D::TYPE_NAME.to_owned(), configuration(config)?);
        let request = wit::ValidateRequest { type_name: type_name.clone(), config: config.clone() };
        self.check(self.component.validate_data_resource_config(request).diagnostics)?;
        let request =
            wit::ReadDataSourceRequest { type_name, config, provider_meta: None, client_capabilities: CAPABILITIES };
        let read = self.run(self.component.read_data_source(request));
        self.check(read.diagnostics)?;
        D::from_value(&decode::<D>(&read.state)?)
    }

    /// The stored object, which may be what a failed call [saved](crate::Context::save).
    pub fn state<R: Resource<P>>(&self) -> Result<Option<R>> {
        Option::from_value(&decode::<R>(&self.object::<R>().state)?)
    }

    /// The warnings since this was last called.
    pub fn take_warnings(&mut self) -> Vec<Error> {
        std::mem::take(&mut self.warnings)
    }

    fn object<R: Resource<P>>(&self) -> Object {
        self.objects.get(R::TYPE_NAME).cloned().unwrap_or_default()
    }

    fn plan_change<R: Resource<P>>(
        &mut self,
        prior: &Object,
        config: &wit::Value,
    ) -> Result<wit::PlanResourceChangeResponse> {
        let mut plan = self.run(self.component.plan_resource_change(wit::PlanResourceChangeRequest {
            type_name: R::TYPE_NAME.into(),
            prior_state: prior.state.clone(),
            proposed_new_state: config.clone(),
            config: config.clone(),
            prior_private: prior.private.clone(),
            planned_private: Vec::new(),
            provider_meta: None,
            client_capabilities: CAPABILITIES,
            prior_identity: prior.identity.clone(),
        }));
        self.check(std::mem::take(&mut plan.diagnostics)).map(|()| plan)
    }

    /// Applies a plan, and stores what Terraform would.
    fn commit<R: Resource<P>>(
        &mut self,
        config: wit::Value,
        planned_state: wit::Value,
        planned_private: Vec<u8>,
    ) -> Result {
        let prior = self.object::<R>();
        let is_create = decode::<R>(&prior.state)?.is_null();
        let applied = self.run(self.component.apply_resource_change(wit::ApplyResourceChangeRequest {
            type_name: R::TYPE_NAME.into(),
            prior_state: prior.state,
            planned_state,
            config,
            planned_private,
            provider_meta: None,
            planned_identity: prior.identity,
        }));
        let outcome = self.check(applied.diagnostics);
        if !decode::<R>(&applied.new_state)?.is_null() {
            let tainted = prior.tainted || (is_create && outcome.is_err());
            let object =
                Object { state: applied.new_state, private: applied.private, identity: applied.new_identity, tainted };
            self.objects.insert(R::TYPE_NAME, object);
        } else if outcome.is_ok() {
            self.objects.remove(R::TYPE_NAME);
        }
        outcome
    }

    fn run<T>(&self, call: impl Future<Output = T>) -> T {
        let interrupt = async {
            if let Some(delay) = self.interrupt_after {
                platform::sleep(delay).await;
                self.component.stop_provider();
            }
            std::future::pending().await
        };
        platform::block_on(race(pin!(call), pin!(interrupt)))
    }

    /// Keeps the warnings, and returns the first error.
    fn check(&mut self, diagnostics: Vec<wit::Diagnostic>) -> Result {
        let (errors, warnings): (Vec<_>, _) = diagnostics.into_iter().partition(|d| d.severity == wit::Severity::Error);
        self.warnings.extend(warnings.into_iter().map(as_error));
        errors.into_iter().next().map(as_error).map_or(Ok(()), Err)
    }
}

fn as_error(diagnostic: wit::Diagnostic) -> Error {
    let error = Error::new(diagnostic.summary).detail(diagnostic.detail);
    diagnostic.attribute.into_iter().rev().fold(error, |error, step| match step {
        wit::PathStep::AttributeName(name) => error.at(name),
        wit::PathStep::ElementKeyString(key) => error.at_key(key),
        wit::PathStep::ElementKeyInt(index) => error.at_index(index as usize),
    })
}

fn configuration<M: Model>(model: &M) -> Result<wit::Value> {
    wire::encode(&state::arguments(M::SCHEMA, &model.to_value()), &M::ty())
}

fn decode<M: Model>(value: &wit::Value) -> Result<Value> {
    wire::decode(value, &M::ty())
}
