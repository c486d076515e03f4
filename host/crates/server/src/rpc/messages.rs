//! Each RPC's request and response, field by field.

use tfwasm_contract::wit;
use tfwasm_proto::*;

use super::convert::{Convert, convert};

convert! {
    validate_provider_config::Request => wit::ValidateProviderConfigRequest { config }
    configure_provider::Request => wit::ConfigureProviderRequest { terraform_version, config, client_capabilities }

    validate_resource_config::Request => wit::ValidateResourceConfigRequest { type_name, config, client_capabilities }
    upgrade_resource_state::Request => wit::UpgradeResourceStateRequest { type_name, version, raw_state }
    wit::UpgradeResourceStateResponse => upgrade_resource_state::Response { upgraded_state, diagnostics }
    upgrade_resource_identity::Request => wit::UpgradeResourceIdentityRequest { type_name, version, raw_identity }
    wit::UpgradeResourceIdentityResponse => upgrade_resource_identity::Response { upgraded_identity, diagnostics }
    read_resource::Request => wit::ReadResourceRequest {
        type_name, current_state, private, provider_meta, client_capabilities, current_identity,
    }
    wit::ReadResourceResponse => read_resource::Response { new_state, private, new_identity, deferred, diagnostics }
    plan_resource_change::Request => wit::PlanResourceChangeRequest {
        type_name, prior_state, proposed_new_state, config, prior_private, planned_private, provider_meta,
        client_capabilities, prior_identity,
    }
    wit::PlanResourceChangeResponse => plan_resource_change::Response {
        planned_state, requires_replace, planned_private, planned_identity, legacy_type_system, deferred, diagnostics,
    }
    apply_resource_change::Request => wit::ApplyResourceChangeRequest {
        type_name, prior_state, planned_state, config, planned_private, provider_meta, planned_identity,
    }
    wit::ApplyResourceChangeResponse => apply_resource_change::Response {
        new_state, private, new_identity, legacy_type_system, diagnostics,
    }
    import_resource_state::Request => wit::ImportResourceStateRequest { type_name, id, identity, client_capabilities }
    wit::ImportedResource => import_resource_state::ImportedResource { type_name, state, private, identity }
    wit::ImportResourceStateResponse => import_resource_state::Response { imported_resources, deferred, diagnostics }
    move_resource_state::Request => wit::MoveResourceStateRequest {
        source_provider_address, source_type_name, source_schema_version, source_state, source_private,
        source_identity, source_identity_schema_version, target_type_name,
    }
    wit::MoveResourceStateResponse => move_resource_state::Response {
        target_state, target_private, target_identity, diagnostics,
    }
    generate_resource_config::Request => wit::GenerateResourceConfigRequest { type_name, state }
    wit::GenerateResourceConfigResponse => generate_resource_config::Response { config, diagnostics }

    validate_data_resource_config::Request => wit::ValidateRequest { type_name, config }
    read_data_source::Request => wit::ReadDataSourceRequest { type_name, config, provider_meta, client_capabilities }
    wit::ReadDataSourceResponse => read_data_source::Response { state, deferred, diagnostics }

    call_function::Request => wit::CallFunctionRequest { name, arguments }
    wit::CallFunctionResponse => call_function::Response { result, error }

    validate_ephemeral_resource_config::Request => wit::ValidateRequest { type_name, config }
    open_ephemeral_resource::Request => wit::OpenEphemeralResourceRequest { type_name, config, client_capabilities }
    wit::OpenEphemeralResourceResponse => open_ephemeral_resource::Response {
        result, private, renew_at, deferred, diagnostics,
    }
    renew_ephemeral_resource::Request => wit::LeaseRequest { type_name, private }
    wit::RenewEphemeralResourceResponse => renew_ephemeral_resource::Response { private, renew_at, diagnostics }
    close_ephemeral_resource::Request => wit::LeaseRequest { type_name, private }

    validate_list_resource_config::Request => wit::ValidateListResourceConfigRequest {
        type_name, config, include_resource_object, limit,
    }
    list_resource::Request => wit::ListResourceRequest { type_name, config, include_resource_object, limit }
    wit::ListEvent => list_resource::Event { identity, display_name, resource_object, diagnostic: diagnostics }

    validate_action_config::Request => wit::ValidateRequest { type_name: action_type, config }
    plan_action::Request => wit::ActionRequest { type_name: action_type, config, client_capabilities }
    wit::PlanActionResponse => plan_action::Response { deferred, diagnostics }
    invoke_action::Request => wit::ActionRequest { type_name: action_type, config, client_capabilities }

    validate_state_store_config::Request => wit::ValidateRequest { type_name, config }
    configure_state_store::Request as request => wit::ConfigureStateStoreRequest {
        type_name, config, chunk_size = request.capabilities.unwrap_or_default().chunk_size,
    }
    wit::ConfigureStateStoreResponse as response => configure_state_store::Response {
        diagnostics, capabilities = Some(StateStoreServerCapabilities { chunk_size: response.chunk_size }),
    }
    read_state_bytes::Request => wit::StateRequest { type_name, state_id }
    wit::StateChunk as chunk => read_state_bytes::ResponseChunk {
        bytes, total_length, range = Some(StateByteRange { start: chunk.start, end: chunk.end }),
        diagnostics = Vec::new(),
    }
    RequestChunkMeta => wit::StateRequest { type_name, state_id }
    write_state_bytes::RequestChunk as chunk => wit::StateChunk {
        bytes, total_length, start = chunk.range.unwrap_or_default().start, end = chunk.range.unwrap_or_default().end,
    }
    lock_state::Request => wit::LockStateRequest { type_name, state_id, operation }
    wit::LockStateResponse => lock_state::Response { lock_id, diagnostics }
    unlock_state::Request => wit::UnlockStateRequest { type_name, state_id, lock_id }
    get_states::Request => wit::GetStatesRequest { type_name }
    wit::GetStatesResponse => get_states::Response { state_ids, diagnostics }
    delete_state::Request => wit::StateRequest { type_name, state_id }
}

/// A response that says nothing but its diagnostics.
pub trait Bare {
    fn bare(diagnostics: Vec<wit::Diagnostic>) -> Self;
}

macro_rules! bare {
    (only diagnostics: $($plain:ident)*; more: $($rich:ident)*;) => {
        convert! { $(wit::DiagnosticsResponse => $plain::Response { diagnostics })* }
        $(bare!($plain::Response, |diagnostics| Self { diagnostics: diagnostics.convert() });)*
        $(bare!($rich::Response, |diagnostics| Self { diagnostics: diagnostics.convert(), ..Self::default() });)*
    };
    ($response:ty, |$diagnostics:ident| $body:expr) => {
        impl Bare for $response {
            fn bare($diagnostics: Vec<wit::Diagnostic>) -> Self {
                $body
            }
        }
    };
}

bare! {
    only diagnostics:
        validate_provider_config configure_provider validate_resource_config validate_data_resource_config
        validate_ephemeral_resource_config close_ephemeral_resource validate_list_resource_config
        validate_action_config validate_state_store_config write_state_bytes unlock_state delete_state;
    more:
        get_metadata get_provider_schema get_resource_identity_schemas get_functions upgrade_resource_state
        upgrade_resource_identity read_resource plan_resource_change apply_resource_change import_resource_state
        move_resource_state generate_resource_config read_data_source open_ephemeral_resource
        renew_ephemeral_resource plan_action configure_state_store lock_state get_states;
}

// A provider that failed to load has nothing to stop.
bare!(stop_provider::Response, |_diagnostics| Self::default());
bare!(call_function::Response, |diagnostics| Self {
    result: None,
    error: Some(FunctionError { text: crate::mux::as_text(&diagnostics), function_argument: None }),
});
bare!(list_resource::Event, |diagnostics| Self { diagnostic: diagnostics.convert(), ..Self::default() });
bare!(read_state_bytes::ResponseChunk, |diagnostics| Self { diagnostics: diagnostics.convert(), ..Self::default() });
bare!(invoke_action::Event, |diagnostics| {
    let completed = invoke_action::event::Completed { diagnostics: diagnostics.convert() };
    Self { r#type: Some(invoke_action::event::Type::Completed(completed)) }
});

impl Convert<invoke_action::Event> for String {
    fn convert(self) -> invoke_action::Event {
        let progress = invoke_action::event::Progress { message: self };
        invoke_action::Event { r#type: Some(invoke_action::event::Type::Progress(progress)) }
    }
}
