//! One type for each function that a component may export.

use wasmtime::Result;
use wasmtime::component::{ComponentNamedList, Lift, Lower, Resource, ResourceTable};

use super::streams::{ChunkSource, Sink};
use super::wit::*;

/// A function of `tfwasm:provider`. Exports are looked up by name, since all but one interface are optional.
pub trait Export: 'static {
    const INTERFACE: &'static str;
    const NAME: &'static str;
    type Request: Send + 'static;
    /// The host's end of the stream that the function is handed, or `()`.
    type Stream: Send + 'static;
    type Params: ComponentNamedList + Lower + 'static;
    type Response: Lift + 'static;

    fn params(request: Self::Request, stream: Self::Stream, table: &mut ResourceTable) -> Result<Self::Params>;
}

macro_rules! exports {
    ($($interface:literal { $($export:ident $name:literal ($($param:ty),*) -> $response:ty;)* })*) => {$($(
        pub struct $export;

        impl Export for $export {
            const INTERFACE: &'static str = $interface;
            const NAME: &'static str = $name;
            type Response = $response;
            exports!(@params $($param),*);
        }
    )*)*};
    (@params) => {
        exports!(@impl (), (), (), |(), (), _| ());
    };
    (@params $request:ty) => {
        exports!(@impl $request, (), ($request,), |request, (), _| (request,));
    };
    (@params $request:ty, $stream:ty) => {
        exports!(@impl $request, $stream, ($request, Resource<$stream>),
            |request, stream, table| (request, table.push(stream)?));
    };
    (@impl $request:ty, $stream:ty, $params:ty, |$r:pat_param, $s:pat_param, $t:pat_param| $body:expr) => {
        type Request = $request;
        type Stream = $stream;
        type Params = $params;

        fn params($r: $request, $s: $stream, $t: &mut ResourceTable) -> Result<$params> {
            let params = $body;
            Ok(params)
        }
    };
}

exports! {
    "provider" {
        GetSchema "get-schema" () -> GetSchemaResponse;
        ValidateProviderConfig "validate-provider-config" (ValidateProviderConfigRequest) -> DiagnosticsResponse;
        ConfigureProvider "configure-provider" (ConfigureProviderRequest) -> DiagnosticsResponse;
        StopProvider "stop-provider" () -> StopProviderResponse;
    }
    "resources" {
        ValidateResourceConfig "validate-resource-config" (ValidateResourceConfigRequest) -> DiagnosticsResponse;
        UpgradeResourceState "upgrade-resource-state" (UpgradeResourceStateRequest) -> UpgradeResourceStateResponse;
        UpgradeResourceIdentity "upgrade-resource-identity" (UpgradeResourceIdentityRequest)
            -> UpgradeResourceIdentityResponse;
        ReadResource "read-resource" (ReadResourceRequest) -> ReadResourceResponse;
        PlanResourceChange "plan-resource-change" (PlanResourceChangeRequest) -> PlanResourceChangeResponse;
        ApplyResourceChange "apply-resource-change" (ApplyResourceChangeRequest) -> ApplyResourceChangeResponse;
        ImportResourceState "import-resource-state" (ImportResourceStateRequest) -> ImportResourceStateResponse;
        MoveResourceState "move-resource-state" (MoveResourceStateRequest) -> MoveResourceStateResponse;
        GenerateResourceConfig "generate-resource-config" (GenerateResourceConfigRequest)
            -> GenerateResourceConfigResponse;
    }
    "data-sources" {
        ValidateDataResourceConfig "validate-data-resource-config" (ValidateRequest) -> DiagnosticsResponse;
        ReadDataSource "read-data-source" (ReadDataSourceRequest) -> ReadDataSourceResponse;
    }
    "functions" {
        CallFunction "call-function" (CallFunctionRequest) -> CallFunctionResponse;
    }
    "ephemeral-resources" {
        ValidateEphemeralResourceConfig "validate-ephemeral-resource-config" (ValidateRequest) -> DiagnosticsResponse;
        OpenEphemeralResource "open-ephemeral-resource" (OpenEphemeralResourceRequest) -> OpenEphemeralResourceResponse;
        RenewEphemeralResource "renew-ephemeral-resource" (LeaseRequest) -> RenewEphemeralResourceResponse;
        CloseEphemeralResource "close-ephemeral-resource" (LeaseRequest) -> DiagnosticsResponse;
    }
    "list-resources" {
        ValidateListResourceConfig "validate-list-resource-config" (ValidateListResourceConfigRequest)
            -> DiagnosticsResponse;
        ListResource "list-resource" (ListResourceRequest, Sink<ListEvent>) -> DiagnosticsResponse;
    }
    "actions" {
        ValidateActionConfig "validate-action-config" (ValidateRequest) -> DiagnosticsResponse;
        PlanAction "plan-action" (ActionRequest) -> PlanActionResponse;
        InvokeAction "invoke-action" (ActionRequest, Sink<String>) -> DiagnosticsResponse;
    }
    "state-stores" {
        ValidateStateStoreConfig "validate-state-store-config" (ValidateRequest) -> DiagnosticsResponse;
        ConfigureStateStore "configure-state-store" (ConfigureStateStoreRequest) -> ConfigureStateStoreResponse;
        ReadStateBytes "read-state-bytes" (StateRequest, Sink<StateChunk>) -> DiagnosticsResponse;
        WriteStateBytes "write-state-bytes" (StateRequest, ChunkSource) -> DiagnosticsResponse;
        LockState "lock-state" (LockStateRequest) -> LockStateResponse;
        UnlockState "unlock-state" (UnlockStateRequest) -> DiagnosticsResponse;
        GetStates "get-states" (GetStatesRequest) -> GetStatesResponse;
        DeleteState "delete-state" (StateRequest) -> DiagnosticsResponse;
    }
}
