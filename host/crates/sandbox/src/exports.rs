//! One type for each function that a component may export.

use tfwasm_contract::wit::*;
use tokio::sync::oneshot;

use crate::abi::Crossing;
use crate::instance::Job;
use crate::monitor::Role;
use crate::{ChunkSource, Sink};

/// A function of `tfwasm:provider`. Exports are looked up by name, since all but one interface are optional.
pub trait Export: 'static {
    const INTERFACE: &'static str;
    const ROLE: Role = Role::Other;
    type Request: Send + 'static;
    /// The host's end of the stream that the function is handed, or `()`.
    type Stream: Send + 'static;
    type Response: Send + 'static;

    /// The call, ready for an instance. It is not generic, so that wasmtime's code for it stays in this crate.
    fn job(request: Self::Request, stream: Self::Stream, reply: oneshot::Sender<Self::Response>) -> Job;
}

macro_rules! exports {
    ($($interface:literal { $($export:ident $name:literal ($($param:ty),*) -> $response:ty $(, $role:ident)?;)* })*) => {$($(
        pub struct $export;

        impl Export for $export {
            const INTERFACE: &'static str = $interface;
            $(const ROLE: Role = Role::$role;)?
            type Response = $response;
            exports!(@params $name $($param),*);
        }
    )*)*};
    (@params $name:literal) => {
        exports!(@job $name, (), (), |(), (), _| ());
    };
    (@params $name:literal $request:ty) => {
        exports!(@job $name, $request, (), |request, (), _| (request.lower(),));
    };
    (@params $name:literal $request:ty, $stream:ty) => {
        exports!(@job $name, $request, $stream, |request, stream, table| (request.lower(), table.push(stream)?));
    };
    (@job $name:literal, $request:ty, $stream:ty, |$r:pat_param, $s:pat_param, $t:pat_param| $params:expr) => {
        type Request = $request;
        type Stream = $stream;

        fn job($r: $request, $s: $stream, reply: oneshot::Sender<Self::Response>) -> Job {
            Job::new(Self::INTERFACE, $name, move |$t| Ok($params), reply)
        }
    };
}

exports! {
    "provider" {
        GetSchema "get-schema" () -> GetSchemaResponse;
        ValidateProviderConfig "validate-provider-config" (ValidateProviderConfigRequest) -> DiagnosticsResponse, Validates;
        ConfigureProvider "configure-provider" (ConfigureProviderRequest) -> DiagnosticsResponse, Configures;
        StopProvider "stop-provider" () -> StopProviderResponse;
    }
    "resources" {
        ValidateResourceConfig "validate-resource-config" (ValidateResourceConfigRequest) -> DiagnosticsResponse, Validates;
        UpgradeResourceState "upgrade-resource-state" (UpgradeResourceStateRequest) -> UpgradeResourceStateResponse;
        UpgradeResourceIdentity "upgrade-resource-identity" (UpgradeResourceIdentityRequest)
            -> UpgradeResourceIdentityResponse;
        ReadResource "read-resource" (ReadResourceRequest) -> ReadResourceResponse, Refreshes;
        PlanResourceChange "plan-resource-change" (PlanResourceChangeRequest) -> PlanResourceChangeResponse;
        ApplyResourceChange "apply-resource-change" (ApplyResourceChangeRequest) -> ApplyResourceChangeResponse, Applies;
        ImportResourceState "import-resource-state" (ImportResourceStateRequest) -> ImportResourceStateResponse;
        MoveResourceState "move-resource-state" (MoveResourceStateRequest) -> MoveResourceStateResponse;
        GenerateResourceConfig "generate-resource-config" (GenerateResourceConfigRequest)
            -> GenerateResourceConfigResponse;
    }
    "data-sources" {
        ValidateDataResourceConfig "validate-data-resource-config" (ValidateRequest) -> DiagnosticsResponse, Validates;
        ReadDataSource "read-data-source" (ReadDataSourceRequest) -> ReadDataSourceResponse;
    }
    "functions" {
        CallFunction "call-function" (CallFunctionRequest) -> CallFunctionResponse;
    }
    "ephemeral-resources" {
        ValidateEphemeralResourceConfig "validate-ephemeral-resource-config" (ValidateRequest) -> DiagnosticsResponse, Validates;
        OpenEphemeralResource "open-ephemeral-resource" (OpenEphemeralResourceRequest) -> OpenEphemeralResourceResponse;
        RenewEphemeralResource "renew-ephemeral-resource" (LeaseRequest) -> RenewEphemeralResourceResponse;
        CloseEphemeralResource "close-ephemeral-resource" (LeaseRequest) -> DiagnosticsResponse;
    }
    "list-resources" {
        ValidateListResourceConfig "validate-list-resource-config" (ValidateListResourceConfigRequest)
            -> DiagnosticsResponse, Validates;
        ListResource "list-resource" (ListResourceRequest, Sink<ListEvent>) -> DiagnosticsResponse;
    }
    "actions" {
        ValidateActionConfig "validate-action-config" (ValidateRequest) -> DiagnosticsResponse, Validates;
        PlanAction "plan-action" (ActionRequest) -> PlanActionResponse;
        InvokeAction "invoke-action" (ActionRequest, Sink<String>) -> DiagnosticsResponse, Applies;
    }
    "state-stores" {
        ValidateStateStoreConfig "validate-state-store-config" (ValidateRequest) -> DiagnosticsResponse, Validates;
        ConfigureStateStore "configure-state-store" (ConfigureStateStoreRequest) -> ConfigureStateStoreResponse, Configures;
        ReadStateBytes "read-state-bytes" (StateRequest, Sink<StateChunk>) -> DiagnosticsResponse;
        WriteStateBytes "write-state-bytes" (StateRequest, ChunkSource) -> DiagnosticsResponse;
        LockState "lock-state" (LockStateRequest) -> LockStateResponse;
        UnlockState "unlock-state" (UnlockStateRequest) -> DiagnosticsResponse;
        GetStates "get-states" (GetStatesRequest) -> GetStatesResponse;
        DeleteState "delete-state" (StateRequest) -> DiagnosticsResponse;
    }
    "config-upgrades" {
        GetUpgradedTypes "get-upgraded-types" () -> Vec<BlockType>;
        UpgradeBlock "upgrade-block" (UpgradeBlockRequest) -> UpgradeBlockResponse;
    }
}
