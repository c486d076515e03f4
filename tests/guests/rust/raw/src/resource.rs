//! The managed resource.

use crate::behaviour::perform;
use crate::exports::tfwasm::provider::resources::*;
use crate::object::{Object, identity_or, unknown};
use crate::tfwasm::provider::types::PathStep;
use crate::{CONFIGURED, LABEL, Raw, acknowledge, echo, error, settings};

const PRIVATE: &[u8] = b"kept since create";

fn stored(state: RawState) -> Value {
    match state {
        RawState::Json(json) => Value::Json(json),
        RawState::Flatmap(_) => Value::Json(b"{}".into()),
    }
}

/// With `echo`, whenever the CLI allows it.
pub fn deferral(client: ClientCapabilities) -> Option<Deferred> {
    (client.deferral_allowed && settings::get("echo").is_some()).then_some(Deferred::ProviderConfigUnknown)
}

impl Guest for Raw {
    async fn validate_resource_config(request: ValidateResourceConfigRequest) -> DiagnosticsResponse {
        acknowledge(&request)
    }

    async fn upgrade_resource_state(request: UpgradeResourceStateRequest) -> UpgradeResourceStateResponse {
        UpgradeResourceStateResponse { diagnostics: echo(&request), upgraded_state: stored(request.raw_state) }
    }

    async fn upgrade_resource_identity(request: UpgradeResourceIdentityRequest) -> UpgradeResourceIdentityResponse {
        UpgradeResourceIdentityResponse {
            diagnostics: echo(&request),
            upgraded_identity: Some(stored(request.raw_identity)),
        }
    }

    async fn read_resource(request: ReadResourceRequest) -> ReadResourceResponse {
        let (mut diagnostics, mut object) = (echo(&request), Object::decode(&request.current_state));
        let order = object.order("read");
        perform(&order, &mut object, &mut diagnostics).await;
        ReadResourceResponse {
            // Untouched, so that a test can make it return any bytes.
            new_state: if order.is_empty() { request.current_state } else { object.encode() },
            private: request.private,
            new_identity: identity_or(request.current_identity),
            deferred: deferral(request.client_capabilities),
            diagnostics,
        }
    }

    async fn plan_resource_change(request: PlanResourceChangeRequest) -> PlanResourceChangeResponse {
        let (prior, mut object) = (Object::decode(&request.prior_state), Object::decode(&request.proposed_new_state));
        let mut diagnostics = echo(&request);
        assert!(!object.is_null() || settings::get("plan-destroy").is_some(), "got a destroy plan");
        if prior.is_null() {
            ["id", "seen", "numbers", "anything"].into_iter().for_each(|name| object.set(name, unknown()));
        }
        let order = if object.is_null() { prior.order("destroy_plan") } else { object.order("plan") };
        perform(&order, &mut object, &mut diagnostics).await;
        let replace = [PathStep::AttributeName("do".into()), PathStep::ElementKeyString("replace".into())];
        let echoing = settings::get("echo").is_some();
        PlanResourceChangeResponse {
            planned_state: object.encode(),
            requires_replace: echoing.then(|| replace.into()).into_iter().collect(),
            planned_private: request.prior_private,
            planned_identity: identity_or(request.prior_identity),
            legacy_type_system: echoing || order.contains("legacy"),
            deferred: deferral(request.client_capabilities).or((order == "defer").then_some(Deferred::AbsentPrereq)),
            diagnostics,
        }
    }

    async fn apply_resource_change(request: ApplyResourceChangeRequest) -> ApplyResourceChangeResponse {
        let (prior, mut object) = (Object::decode(&request.prior_state), Object::decode(&request.planned_state));
        let mut diagnostics = echo(&request);
        let order = match (prior.is_null(), object.is_null()) {
            (true, _) => {
                object.set("id", "made");
                object
                    .set("seen", LABEL.with_borrow(|label| format!("label {label}, configured {}", CONFIGURED.get())));
                object.set("numbers", rmpv::Value::Nil);
                object.set("anything", rmpv::Value::Nil);
                object.order("create")
            }
            (false, false) => object.order("update"),
            (false, true) => prior.order("delete"),
        };
        if !prior.is_null() && request.planned_private != PRIVATE {
            diagnostics.push(error("The private data was lost", format!("{:?}", request.planned_private)));
        }
        perform(&order, &mut object, &mut diagnostics).await;
        ApplyResourceChangeResponse {
            new_state: object.encode(),
            private: PRIVATE.into(),
            new_identity: identity_or((!object.is_null()).then(|| Object::identity("made"))),
            legacy_type_system: settings::get("echo").is_some() || order.contains("legacy"),
            diagnostics,
        }
    }

    /// The id is the state in JSON, an order, or the name of a type to claim.
    async fn import_resource_state(request: ImportResourceStateRequest) -> ImportResourceStateResponse {
        let mut diagnostics = echo(&request);
        let (type_name, state) = match request.id.as_str() {
            json if json.starts_with('{') => (request.type_name, Value::Json(json.into())),
            order if order.contains('=') => {
                let mut object = Object::blank();
                perform(order, &mut object, &mut diagnostics).await;
                (request.type_name, object.encode())
            }
            name => (name.into(), Object::blank().encode()),
        };
        let identity = identity_or(request.identity.or(Some(Object::identity("made"))));
        ImportResourceStateResponse {
            imported_resources: vec![ImportedResource { type_name, state, private: PRIVATE.into(), identity }],
            deferred: deferral(request.client_capabilities),
            diagnostics,
        }
    }

    async fn move_resource_state(request: MoveResourceStateRequest) -> MoveResourceStateResponse {
        assert!(settings::get("move").is_some(), "got a move");
        MoveResourceStateResponse {
            diagnostics: echo(&request),
            target_state: stored(request.source_state),
            target_private: request.source_private,
            target_identity: request.source_identity.map(stored),
        }
    }

    async fn generate_resource_config(request: GenerateResourceConfigRequest) -> GenerateResourceConfigResponse {
        assert!(settings::get("generate").is_some(), "was asked to generate configuration");
        GenerateResourceConfigResponse { diagnostics: echo(&request), config: request.state }
    }
}
