//! Bindings to `tfwasm:provider` and `tfwasm:host`.
//!
//! Each family has a world of its own, so that a component exports, and carries code for, only those that it uses.
#![allow(clippy::undocumented_unsafe_blocks, ambiguous_glob_reexports, reason = "generated code")]

macro_rules! worlds {
    ($($module:ident $export:literal = $items:literal $(, $interface:literal => $shared:path)*;)*) => {$(
        pub mod $module {
            wit_bindgen::generate!({
                path: "../../wit/provider",
                inline: $items,
                with: { $($interface: $shared,)* },
                generate_all,
                generate_unused_types: true,
                pub_export_macro: true,
                export_macro_name: $export,
            });
        }
    )*};
}

worlds! {
    provider "export_provider" = "package sdk:base; world sdk-provider {
        include tfwasm:provider/base@0.1.0;
        import tfwasm:provider/streams@0.1.0;
    }";
    resources "export_resources" =
        "package sdk:resources; world sdk-resources { export tfwasm:provider/resources@0.1.0; }",
        "tfwasm:provider/types@0.1.0" => crate::wit::types;
    data_sources "export_data_sources" =
        "package sdk:data-sources; world sdk-data-sources { export tfwasm:provider/data-sources@0.1.0; }",
        "tfwasm:provider/types@0.1.0" => crate::wit::types;
    functions "export_functions" =
        "package sdk:functions; world sdk-functions { export tfwasm:provider/functions@0.1.0; }",
        "tfwasm:provider/types@0.1.0" => crate::wit::types;
    ephemeral_resources "export_ephemeral_resources" =
        "package sdk:ephemeral; world sdk-ephemeral { export tfwasm:provider/ephemeral-resources@0.1.0; }",
        "tfwasm:provider/types@0.1.0" => crate::wit::types;
    lists "export_lists" =
        "package sdk:lists; world sdk-lists { export tfwasm:provider/list-resources@0.1.0; }",
        "tfwasm:provider/types@0.1.0" => crate::wit::types,
        "tfwasm:provider/streams@0.1.0" => crate::wit::streams;
    actions "export_actions" =
        "package sdk:actions; world sdk-actions { export tfwasm:provider/actions@0.1.0; }",
        "tfwasm:provider/types@0.1.0" => crate::wit::types,
        "tfwasm:provider/streams@0.1.0" => crate::wit::streams;
    config_upgrades "export_config_upgrades" =
        "package sdk:upgrades; world sdk-upgrades { export tfwasm:provider/config-upgrades@0.1.0; }";
    state_stores "export_state_stores" =
        "package sdk:state-stores; world sdk-state-stores { export tfwasm:provider/state-stores@0.1.0; }",
        "tfwasm:provider/types@0.1.0" => crate::wit::types,
        "tfwasm:provider/streams@0.1.0" => crate::wit::streams;
}

#[cfg(target_family = "wasm")]
pub(crate) mod host {
    wit_bindgen::generate!({
        path: "../../wit/host",
        inline: "package sdk:host; world sdk-host {
            import tfwasm:host/files@0.1.0;
            import tfwasm:host/programs@0.1.0;
            import tfwasm:host/variables@0.1.0;
        }",
        generate_all,
    });
    pub use tfwasm::host::{files, programs, variables};
}

pub use actions::exports::tfwasm::provider::actions::{Guest as Actions, *};
pub use data_sources::exports::tfwasm::provider::data_sources::{Guest as DataSources, *};
pub use ephemeral_resources::exports::tfwasm::provider::ephemeral_resources::{Guest as EphemeralResources, *};
pub use functions::exports::tfwasm::provider::functions::{Guest as Functions, *};
pub use lists::exports::tfwasm::provider::list_resources::{Guest as Lists, *};
pub use provider::exports::tfwasm::provider::provider::{Guest as Provider, *};
pub use provider::tfwasm::provider::{logging, schemas, streams, types};
pub use resources::exports::tfwasm::provider::resources::{Guest as Resources, *};
pub use state_stores::exports::tfwasm::provider::state_stores::{Guest as StateStores, *};
// Named one by one, because each interface above has aliases of them.
pub use streams::{ChunkSink, ChunkSource, ListEvent, ListSink, ProgressSink, StateChunk};
pub use types::{
    AttributePath, ClientCapabilities, Deferred, Diagnostic, DiagnosticsResponse, PathStep, RawState, Severity,
    Timestamp, ValidateRequest, Value,
};
