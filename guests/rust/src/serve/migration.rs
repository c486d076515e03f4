//! Objects that come from elsewhere: an older schema, another type, or a state with no configuration yet.

use super::Component;
use crate::call::Call;
use crate::engine::state;
use crate::error::{Error, Result, ResultExt};
use crate::kinds::migration::{MoveSource, Stored};
use crate::kinds::resource::ResourceType;
use crate::value::{Type, Value};
use crate::{wire, wit};

impl ResourceType {
    /// Brings an object that schema version `version` stored up to date.
    fn load(&self, raw: &wit::RawState, version: i64) -> Result<Value> {
        let object = upgrade(raw, version, self.version, self.upgrade, self.block.ty())?;
        Ok(state::with_defaults(self.block.schema, &object))
    }
}

impl Component {
    pub(crate) fn upgrade_resource_state(
        &self,
        request: wit::UpgradeResourceStateRequest,
    ) -> wit::UpgradeResourceStateResponse {
        let call = self.begin();
        let upgraded = self.resource(&request.type_name).and_then(|resource| {
            let block = &resource.block;
            let object = resource.load(&request.raw_state, request.version);
            let object = object.map_err(|error| error.wrap(format!("Cannot read a stored {}", block.name)))?;
            block.encode(&state::for_saving(block.schema, &object, &Value::Null))
        });
        let upgraded_state = call.settle(upgraded).unwrap_or_else(wire::null);
        wit::UpgradeResourceStateResponse { upgraded_state, diagnostics: call.diagnostics.take() }
    }

    pub(crate) fn upgrade_resource_identity(
        &self,
        request: wit::UpgradeResourceIdentityRequest,
    ) -> wit::UpgradeResourceIdentityResponse {
        let call = self.begin();
        let upgraded = self.resource(&request.type_name).and_then(|resource| {
            // Terraform also asks about an object that has no identity yet. The refresh gives it one.
            if matches!(&request.raw_identity, wit::RawState::Flatmap(entries) if entries.is_empty()) {
                return Ok(None);
            }
            let (ty, current) = (resource.identity_type(), resource.identity_version);
            let identity = upgrade(&request.raw_identity, request.version, current, resource.upgrade_identity, &ty);
            wire::encode(&identity.context("Cannot read a stored identity")?, &ty).map(Some)
        });
        let upgraded_identity = call.settle(upgraded).flatten();
        wit::UpgradeResourceIdentityResponse { upgraded_identity, diagnostics: call.diagnostics.take() }
    }

    pub(crate) fn move_resource_state(&self, request: wit::MoveResourceStateRequest) -> wit::MoveResourceStateResponse {
        let call = self.begin_with(Call { private: request.source_private.into(), ..Call::default() });
        let moved = self.resource(&request.target_type_name).and_then(|resource| {
            if resource.block.former_types().any(|name| name == request.source_type_name) {
                let object = resource.load(&request.source_state, request.source_schema_version)?;
                return resource.save(&object, &Value::Null);
            }
            let source = MoveSource {
                provider: request.source_provider_address.clone(),
                type_name: request.source_type_name.clone(),
                version: request.source_schema_version,
                state: Stored::parse(&request.source_state)?,
                identity: request.source_identity.as_ref().map(Stored::parse).transpose()?,
                identity_version: request.source_identity_schema_version,
            };
            let object = resource.move_from.map_or(Ok(None), |move_from| move_from(source, call.clone()))?;
            let unsupported = || {
                Error::new("Unsupported move").detail(format!(
                    "A {} of {} cannot become a {}. Use a `removed` block and an `import` block instead.",
                    request.source_type_name, request.source_provider_address, request.target_type_name
                ))
            };
            resource.save(&object.ok_or_else(unsupported)?, &Value::Null)
        });
        let (target_state, target_identity) = call.settle(moved).unwrap_or((wire::null(), None));
        let (target_private, diagnostics) = (call.private.take(), call.diagnostics.take());
        wit::MoveResourceStateResponse { target_state, target_identity, target_private, diagnostics }
    }

    pub(crate) fn generate_resource_config(
        &self,
        request: wit::GenerateResourceConfigRequest,
    ) -> wit::GenerateResourceConfigResponse {
        let call = self.begin();
        let generated = self.resource(&request.type_name).and_then(|resource| {
            let object = resource.block.decode(&request.state)?;
            resource
                .block
                .encode(&(resource.generate_config)(&object, state::as_config(resource.block.schema, &object))?)
        });
        let config = call.settle(generated).unwrap_or_else(wire::null);
        wit::GenerateResourceConfigResponse { config, diagnostics: call.diagnostics.take() }
    }
}

fn upgrade(raw: &wit::RawState, from: i64, to: i64, step: fn(i64, &mut Stored) -> Result, ty: &Type) -> Result<Value> {
    if from > to {
        let detail = format!("It has version {from}, and this provider knows only {to}. Upgrade the provider.");
        return Err(Error::new("A newer provider wrote it").detail(detail));
    }
    let mut stored = Stored::parse(raw)?;
    (from.max(0)..to).try_for_each(|version| step(version, &mut stored))?;
    stored.0.conform(ty)
}
