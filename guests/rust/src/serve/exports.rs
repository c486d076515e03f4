//! Connects the generated export traits to the one [`Component`] of an instance.

use std::cell::OnceCell;

use super::Component;
use crate::upgrade::wit::{BlockType, Guest as ConfigUpgrades, UpgradeBlockRequest, UpgradeBlockResponse};
use crate::wit::*;

/// Implemented by the type that `export!` hands to the bindings.
pub trait Exported {
    fn component() -> Component;
}

fn instance(build: fn() -> Component) -> &'static Component {
    thread_local!(static INSTANCE: OnceCell<&'static Component> = const { OnceCell::new() });
    INSTANCE.with(|instance| {
        *instance.get_or_init(|| {
            crate::platform::start();
            Box::leak(Box::new(build()))
        })
    })
}

macro_rules! forward {
    ($($family:ident { $($method:ident($($argument:ident: $ty:ty),*) $(.$await:tt)? -> $response:ty;)* })*) => {$(
        impl<T: Exported> $family for T {$(
            async fn $method($($argument: $ty),*) -> $response {
                instance(T::component).$method($($argument),*)$(.$await)?
            }
        )*}
    )*};
}

forward! {
    Provider {
        get_schema() -> GetSchemaResponse;
        validate_provider_config(request: ValidateProviderConfigRequest) -> DiagnosticsResponse;
        configure_provider(request: ConfigureProviderRequest).await -> DiagnosticsResponse;
        stop_provider() -> StopProviderResponse;
    }
    Resources {
        validate_resource_config(request: ValidateResourceConfigRequest) -> DiagnosticsResponse;
        upgrade_resource_state(request: UpgradeResourceStateRequest) -> UpgradeResourceStateResponse;
        upgrade_resource_identity(request: UpgradeResourceIdentityRequest) -> UpgradeResourceIdentityResponse;
        read_resource(request: ReadResourceRequest).await -> ReadResourceResponse;
        plan_resource_change(request: PlanResourceChangeRequest).await -> PlanResourceChangeResponse;
        apply_resource_change(request: ApplyResourceChangeRequest).await -> ApplyResourceChangeResponse;
        import_resource_state(request: ImportResourceStateRequest).await -> ImportResourceStateResponse;
        move_resource_state(request: MoveResourceStateRequest) -> MoveResourceStateResponse;
        generate_resource_config(request: GenerateResourceConfigRequest) -> GenerateResourceConfigResponse;
    }
    DataSources {
        validate_data_resource_config(request: ValidateRequest) -> DiagnosticsResponse;
        read_data_source(request: ReadDataSourceRequest).await -> ReadDataSourceResponse;
    }
    Functions {
        call_function(request: CallFunctionRequest) -> CallFunctionResponse;
    }
    EphemeralResources {
        validate_ephemeral_resource_config(request: ValidateRequest) -> DiagnosticsResponse;
        open_ephemeral_resource(request: OpenEphemeralResourceRequest).await -> OpenEphemeralResourceResponse;
        renew_ephemeral_resource(request: LeaseRequest).await -> RenewEphemeralResourceResponse;
        close_ephemeral_resource(request: LeaseRequest).await -> DiagnosticsResponse;
    }
    Lists {
        validate_list_resource_config(request: ValidateListResourceConfigRequest) -> DiagnosticsResponse;
        list_resource(request: ListResourceRequest, results: ListSink).await -> DiagnosticsResponse;
    }
    Actions {
        validate_action_config(request: ValidateRequest) -> DiagnosticsResponse;
        plan_action(request: ActionRequest).await -> PlanActionResponse;
        invoke_action(request: ActionRequest, progress: ProgressSink).await -> DiagnosticsResponse;
    }
    ConfigUpgrades {
        get_upgraded_types() -> Vec<BlockType>;
        upgrade_block(request: UpgradeBlockRequest) -> UpgradeBlockResponse;
    }
    StateStores {
        validate_state_store_config(request: ValidateRequest) -> DiagnosticsResponse;
        configure_state_store(request: ConfigureStateStoreRequest).await -> ConfigureStateStoreResponse;
        read_state_bytes(request: StateRequest, chunks: ChunkSink).await -> DiagnosticsResponse;
        write_state_bytes(request: StateRequest, chunks: ChunkSource).await -> DiagnosticsResponse;
        lock_state(request: LockStateRequest).await -> LockStateResponse;
        unlock_state(request: UnlockStateRequest).await -> DiagnosticsResponse;
        get_states(request: GetStatesRequest).await -> GetStatesResponse;
        delete_state(request: StateRequest).await -> DiagnosticsResponse;
    }
}
