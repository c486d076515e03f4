//! The types of `tfwasm:provider`, in one flat namespace.

mod generated {
    wasmtime::component::bindgen!({
        path: "wit",
        world: "full",
        additional_derives: [serde::Serialize, serde::Deserialize, PartialEq],
    });
}

pub use generated::exports::tfwasm::provider::{
    actions::{ActionRequest, PlanActionResponse},
    data_sources::{ReadDataSourceRequest, ReadDataSourceResponse},
    ephemeral_resources::{
        LeaseRequest, OpenEphemeralResourceRequest, OpenEphemeralResourceResponse, RenewEphemeralResourceResponse,
    },
    functions::{CallFunctionRequest, CallFunctionResponse, FunctionError},
    list_resources::{ListResourceRequest, ValidateListResourceConfigRequest},
    provider::{
        Capabilities, ConfigureProviderRequest, GetSchemaResponse, GrantKind, GrantRequest, StopProviderResponse,
        ValidateProviderConfigRequest,
    },
    resources::{
        ApplyResourceChangeRequest, ApplyResourceChangeResponse, GenerateResourceConfigRequest,
        GenerateResourceConfigResponse, ImportResourceStateRequest, ImportResourceStateResponse, ImportedResource,
        MoveResourceStateRequest, MoveResourceStateResponse, PlanResourceChangeRequest, PlanResourceChangeResponse,
        ReadResourceRequest, ReadResourceResponse, UpgradeResourceIdentityRequest, UpgradeResourceIdentityResponse,
        UpgradeResourceStateRequest, UpgradeResourceStateResponse, ValidateResourceConfigRequest,
    },
    state_stores::{
        ConfigureStateStoreRequest, ConfigureStateStoreResponse, GetStatesRequest, GetStatesResponse, LockStateRequest,
        LockStateResponse, StateRequest, UnlockStateRequest,
    },
};
pub use generated::tfwasm::provider::{
    logging::Level,
    schemas::{
        Attribute, AttributeType, Block, Function, IdentityAttribute, IdentitySchema, NestedBlock, NestedType, Nesting,
        Parameter, Schema, StringKind,
    },
    streams::{ListEvent, StateChunk},
    types::{
        ClientCapabilities, Deferred, Diagnostic, DiagnosticsResponse, PathStep, RawState, Severity, Timestamp,
        ValidateRequest, Value,
    },
};

/// The version of the WIT package that this host implements.
pub const VERSION: &str = "0.1.0";

/// The name under which a component imports or exports one of the package's interfaces.
pub fn interface_name(interface: &str) -> String {
    format!("tfwasm:provider/{interface}@{VERSION}")
}

const MSGPACK_NULL: u8 = 0xc0;

impl Value {
    pub fn null() -> Self {
        Value::Msgpack(vec![MSGPACK_NULL])
    }

    pub fn is_null(&self) -> bool {
        match self {
            Value::Msgpack(bytes) => matches!(bytes[..], [] | [MSGPACK_NULL, ..]),
            Value::Json(text) => matches!(text.trim_ascii(), b"" | b"null"),
        }
    }
}

impl Block {
    pub fn empty() -> Self {
        Block {
            version: 0,
            attributes: Vec::new(),
            block_types: Vec::new(),
            description: String::new(),
            description_kind: StringKind::Plain,
            deprecated: false,
            deprecation_message: String::new(),
            computed: false,
        }
    }
}

impl Diagnostic {
    pub fn error(summary: impl Into<String>, detail: impl Into<String>) -> Self {
        Diagnostic { severity: Severity::Error, summary: summary.into(), detail: detail.into(), attribute: Vec::new() }
    }

    pub fn warning(summary: impl Into<String>, detail: impl Into<String>) -> Self {
        Diagnostic { severity: Severity::Warning, ..Diagnostic::error(summary, detail) }
    }

    pub fn is_error(&self) -> bool {
        self.severity == Severity::Error
    }
}
