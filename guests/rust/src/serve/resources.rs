//! The life of a managed resource: validate, read, plan, apply, import.

use std::rc::Rc;

use super::Component;
use crate::call::Call;
use crate::engine::{doubts, plan, state};
use crate::error::{Error, Result, wire_path};
use crate::kinds::resource::{Change, ResourceType};
use crate::model::schema::Member;
use crate::value::{Type, Value};
use crate::{wire, wit};

/// A state and its identity, encoded.
pub(super) type Encoded = (wit::Value, Option<wit::Value>);

impl ResourceType {
    pub(super) fn identity_type(&self) -> Type {
        Type::object(self.block.schema.identity().map(|member| (member.name, (member.ty)())))
    }

    pub(super) fn encode(&self, object: &Value) -> Result<Encoded> {
        let identity = state::identity(self.block.schema, object);
        let identity = identity.map(|identity| wire::encode(&identity, &self.identity_type())).transpose()?;
        Ok((self.block.encode(object)?, identity))
    }

    /// Encodes what the author's code left, with the spellings of `before`.
    pub(super) fn save(&self, object: &Value, before: &Value) -> Result<Encoded> {
        self.encode(&state::for_saving(self.block.schema, object, before))
    }

    /// An identity names one object for good. Another one means that the code found the wrong object.
    fn keep_identity(&self, stored: Option<&wit::Value>, object: &Value) -> Result {
        let Some(stored) = stored.filter(|_| self.block.schema.identity().next().is_some()) else { return Ok(()) };
        let stored = wire::decode(stored, &self.identity_type())?;
        for member in self.block.schema.identity() {
            let before = &stored[member.name];
            // An import leaves some parts empty until the first read.
            let was_set = !before.is_null() && before.is_known() && *before != (member.empty)();
            if was_set && !crate::engine::compare::equivalent(member, before, &object[member.name]) {
                let detail = format!("The provider changed `{}`, which is part of the object's identity.", member.name);
                return Err(Error::new("The object's identity changed").detail(detail).at(member.name));
            }
        }
        Ok(())
    }
}

/// An object that is gone already needs no destroying.
fn unless_gone(outcome: Result) -> Result {
    outcome.or_else(|error| if error.is_gone() { Ok(()) } else { Err(error) })
}

impl Component {
    pub(crate) fn validate_resource_config(
        &self,
        request: wit::ValidateResourceConfigRequest,
    ) -> wit::DiagnosticsResponse {
        let block = self.resource(&request.type_name).map(|resource| &resource.block);
        self.validate(block, &request.config, request.client_capabilities.write_only_attributes_allowed)
    }

    pub(crate) async fn read_resource(&self, request: wit::ReadResourceRequest) -> wit::ReadResourceResponse {
        let call = self.begin_with(Call {
            meta: request.provider_meta,
            deferral_allowed: request.client_capabilities.deferral_allowed,
            private: request.private.into(),
            ..Call::default()
        });
        let read = async {
            let resource = self.resource(&request.type_name)?;
            let current = resource.block.decode(&request.current_state)?;
            if current.is_null() {
                return Ok((wire::null(), None));
            }
            match (resource.read)(current.clone(), call.clone()).await {
                Ok(object) => {
                    resource.keep_identity(request.current_identity.as_ref(), &object)?;
                    resource.save(&object, &current)
                }
                // Code that could not reach the provider cannot know that the object is gone.
                Err(error) if error.is_gone() && call.missed_provider.get() => {
                    Err(call.provider().err().unwrap_or(error))
                }
                Err(error) if error.is_gone() => Ok((wire::null(), None)),
                Err(error) => Err(error),
            }
        };
        let (new_state, new_identity) =
            call.settle(read.await).unwrap_or((request.current_state, request.current_identity));
        wit::ReadResourceResponse {
            new_state,
            new_identity,
            private: call.private.take(),
            deferred: call.deferred.get(),
            diagnostics: call.diagnostics.take(),
        }
    }

    pub(crate) async fn plan_resource_change(
        &self,
        request: wit::PlanResourceChangeRequest,
    ) -> wit::PlanResourceChangeResponse {
        let call = self.begin_with(Call {
            meta: request.provider_meta,
            deferral_allowed: request.client_capabilities.deferral_allowed,
            private: request.prior_private.into(),
            ..Call::default()
        });
        // Only that flag lets a plan say less than the configuration does.
        let mut legacy_type_system = false;
        let plan = async {
            let resource = self.resource(&request.type_name)?;
            let (block, schema) = (&resource.block, resource.block.schema);
            let (mut config, prior) = (block.decode(&request.config)?, block.decode(&request.prior_state)?);
            if config.is_null() {
                if let Some(plan_destroy) = resource.plan_destroy.filter(|_| !prior.is_null()) {
                    call.settle(unless_gone(plan_destroy(prior, call.clone()).await));
                }
                return Ok(((wire::null(), request.prior_identity), Vec::new()));
            }
            if !prior.is_null() && ["0.12.", "0.13."].iter().any(|old| call.terraform_version.starts_with(old)) {
                config = plan::without_ignored(schema, &config, &block.decode(&request.proposed_new_state)?, &prior);
            }
            let vague =
                (!config.is_known()).then(|| doubts::blurred(schema, &config, &prior)).filter(|it| *it != config);
            legacy_type_system = vague.is_some();
            let planned = plan::plan(schema, vague.as_ref().unwrap_or(&config), &prior);
            let replacements = if prior.is_null() { Vec::new() } else { plan::replacements(schema, &config, &prior) };
            // A deferred change still shows a plan: the default one.
            let default = call.deferral_allowed.then(|| (planned.clone(), replacements.clone()));
            let doomed = resource.plan_destroy.map(|plan_destroy| (plan_destroy, prior.clone()));
            let change = (resource.plan)(Change { config, prior, planned, replacements }, call.clone()).await;
            let outcome = call.settle(change).map(|change| (change.planned, change.replacements));
            let (planned, replacements) = outcome.or(default).unwrap_or_default();
            if let Some((plan_destroy, prior)) = doomed.filter(|_| !replacements.is_empty()) {
                call.settle(unless_gone(plan_destroy(prior, call.clone()).await));
            }
            Ok((resource.encode(&planned)?, replacements.iter().map(|path| wire_path(path)).collect()))
        };
        let ((planned_state, planned_identity), requires_replace) =
            call.settle(plan.await).unwrap_or(((wire::null(), None), Vec::new()));
        wit::PlanResourceChangeResponse {
            planned_state,
            planned_identity,
            requires_replace,
            planned_private: call.private.take(),
            legacy_type_system,
            deferred: call.deferred.get(),
            diagnostics: call.diagnostics.take(),
        }
    }

    pub(crate) async fn apply_resource_change(
        &self,
        mut request: wit::ApplyResourceChangeRequest,
    ) -> wit::ApplyResourceChangeResponse {
        let (meta, private) = (request.provider_meta.take(), std::mem::take(&mut request.planned_private).into());
        let call = self.begin_with(Call { meta, private, ..Call::default() });
        // With an error, a null state tells Terraform to keep the prior object.
        let (new_state, new_identity) = call.settle(self.apply(&request, &call).await).unwrap_or((wire::null(), None));
        wit::ApplyResourceChangeResponse {
            new_state,
            new_identity,
            private: call.private.take(),
            legacy_type_system: false,
            diagnostics: call.diagnostics.take(),
        }
    }

    async fn apply(&self, request: &wit::ApplyResourceChangeRequest, call: &Rc<Call>) -> Result<Encoded> {
        let resource = self.resource(&request.type_name)?;
        let block = &resource.block;
        let (prior, planned) = (block.decode(&request.prior_state)?, block.decode(&request.planned_state)?);
        let is_create = prior.is_null();
        let (outcome, before) = if planned.is_null() {
            if let Some(plan_destroy) = resource.plan_destroy {
                call.settle(unless_gone(plan_destroy(prior.clone(), call.clone()).await));
                // Its warnings were for the plan.
                call.diagnostics.borrow_mut().retain(|it| it.severity == wit::Severity::Error);
                if call.has_failed() {
                    return Ok((wire::null(), None));
                }
            }
            (unless_gone((resource.delete)(prior.clone(), call.clone()).await).map(|()| Value::Null), prior)
        } else {
            let object = state::for_apply(block.schema, &planned, &block.decode(&request.config)?, &prior);
            let pending = match prior {
                Value::Null => (resource.create)(object.clone(), call.clone()),
                prior => (resource.update)((object.clone(), prior), call.clone()),
            };
            let forgot = |member: &Member| {
                let advice = "Its author should set it, or mark it `#[tf(may_be_empty)]` if that is its real value.";
                call.warn(
                    Error::new(format!("The provider left `{}` of {} empty", member.name, block.name)).detail(advice),
                );
            };
            (pending.await.inspect(|made| state::find_forgotten(block.schema, &object, made, &forgot)), planned)
        };
        let object = call.settle(outcome).or(call.saved.take()).unwrap_or_default();
        if let Some(change) = call.sign_of_change.take().filter(|_| is_create && object.is_null()) {
            call.warn(Error::new(format!("A {} may have been left behind", block.name)).detail(format!(
                "The create had {change} when it failed, and nothing is in the state. Import or delete whatever \
                 that made. The provider's author can keep such an object with `ctx.save`."
            )));
        }
        resource.save(&object, &before)
    }

    pub(crate) async fn import_resource_state(
        &self,
        request: wit::ImportResourceStateRequest,
    ) -> wit::ImportResourceStateResponse {
        let deferral_allowed = request.client_capabilities.deferral_allowed;
        let call = self.begin_with(Call { deferral_allowed, ..Call::default() });
        let import = async {
            let resource = self.resource(&request.type_name)?;
            let identity = request.identity.map(|identity| wire::decode(&identity, &resource.identity_type()));
            let object = match identity.transpose()?.filter(|identity| !identity.is_null()) {
                Some(identity) => (resource.complete)(&identity)?,
                None => match call.settle((resource.import)(request.id, call.clone()).await) {
                    Some(object) => object,
                    None if call.has_failed() => return Ok(Vec::new()),
                    // Terraform wants an object even from a deferred import.
                    None => Value::UNKNOWN,
                },
            };
            let mut imported = Vec::new();
            for (type_name, object) in [(resource.block.name, object)].into_iter().chain(call.also_imported.take()) {
                let (state, identity) = self.resource(type_name)?.save(&object, &Value::Null)?;
                let private = call.private.take();
                imported.push(wit::ImportedResource { type_name: type_name.to_owned(), state, identity, private });
            }
            Ok(imported)
        };
        wit::ImportResourceStateResponse {
            imported_resources: call.settle(import.await).unwrap_or_default(),
            deferred: call.deferred.get(),
            diagnostics: call.diagnostics.take(),
        }
    }
}
