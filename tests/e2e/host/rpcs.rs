//! Every RPC over gRPC, with every field, to a process that was never asked for its schema.

use serde_json::json;
use support::values::{decode, value};
use support::{Cli, Client, Plugin, Workspace, under_each_protocol};
use tfwasm_contract::Protocol;
use tfwasm_proto::Wire;
use tfwasm_proto::*;

use super::{object, raw, two_components};

const ECHO: &str = "raw_echo";

under_each_protocol! {
    resource_rpcs,
    data_source_ephemeral_and_function_rpcs,
    provider_rpcs_reach_every_component,
    a_list_ends_at_its_limit_or_when_the_client_leaves_or_the_guest_fails,
    an_actions_progress_arrives_while_it_runs,
}

/// Two components that say what they received. The second owns `raw_echo` and has every capability.
fn echoing(protocol: Protocol) -> (Workspace, Plugin, Client) {
    let workspace = Workspace::new(Cli::Terraform);
    let components =
        [raw(&workspace, "first", "echo"), raw(&workspace, "second", "name=echo echo plan-destroy move generate")];
    workspace.install("raw", &[&components[0], &components[1]]);
    let plugin = Plugin::spawn(Plugin::command(&workspace, "raw").env("TF_LOG", "warn"));
    let client = Client::connect(plugin.socket()).speaking(protocol);
    (workspace, plugin, client)
}

fn noted(note: &str) -> Option<DynamicValue> {
    value(object(json!({"note": note})))
}

fn identity(id: &str) -> Option<ResourceIdentityData> {
    Some(ResourceIdentityData { identity_data: value(json!({"id": id})) })
}

fn stored(json: &str) -> Option<RawState> {
    Some(RawState { json: json.into(), flatmap: Default::default() })
}

const CLIENT: Option<ClientCapabilities> = Some(ClientCapabilities {
    deferral_allowed: true,
    write_only_attributes_allowed: true,
    store_planned_private: true,
    computed_blocks_allowed: true,
});
const DEFERRED: Option<Deferred> = Some(Deferred { reason: deferred::Reason::ProviderConfigUnknown as i32 });
const RENEW_AT: Option<prost_types::Timestamp> = Some(prost_types::Timestamp { seconds: 4_000_000_000, nanos: 7 });

/// How the guest's `Debug` shows a field that was sent as this.
trait Shown {
    fn shown(&self) -> String;
}

macro_rules! shown {
    ($($ty:ty: |$this:ident| $text:expr;)*) => {$(
        impl Shown for $ty {
            fn shown(&self) -> String {
                let $this = self;
                $text
            }
        }
    )*};
}

shown! {
    String: |text| format!("{text:?}");
    i64: |number| number.to_string();
    bool: |flag| flag.to_string();
    Vec<u8>: |bytes| format!("{bytes:?}");
    Option<Vec<u8>>: |bytes| bytes.as_ref().unwrap().shown();
    Option<DynamicValue>: |value| value.as_ref().unwrap().msgpack.shown();
    Option<ResourceIdentityData>: |identity| identity.as_ref().unwrap().identity_data.shown();
    Option<RawState>: |state| state.as_ref().unwrap().json.shown();
    Option<ClientCapabilities>: |_all| {
        "deferral-allowed: true, write-only-attributes-allowed: true, store-planned-private: true, computed-blocks-allowed: true".into()
    };
    Option<StateStoreClientCapabilities>: |capabilities| capabilities.unwrap().chunk_size.shown();
}

#[track_caller]
fn assert_echoed(diagnostics: &[Diagnostic], fields: &[(&str, String)]) {
    let [echo] = diagnostics else { panic!("{diagnostics:?}") };
    assert_eq!((echo.severity(), &echo.summary[..]), (diagnostic::Severity::Warning, "echo from raw_echo"));
    for (field, shown) in fields {
        let name = match *field {
            "action_type" => "type-name".into(),
            "capabilities" => "chunk-size".into(),
            other => other.replace('_', "-"),
        };
        // Whatever wraps the value (`Some(Value::Msgpack(`) has no comma, so this finds the field's own value.
        let (_, rest) =
            echo.detail.split_once(&format!(" {name}: ")).unwrap_or_else(|| panic!("{name}: {}", echo.detail));
        assert!(
            rest.find(shown).is_some_and(|at| !rest[..at].contains(',')),
            "{name} should be {shown}: {}",
            echo.detail
        );
    }
}

/// Sends a request with all of its fields, checks that the guest got each, and returns the reply without the echo.
macro_rules! forward {
    ($client:expr, $method:literal, $rpc:ident { $($field:ident: $value:expr),* $(,)? }) => {{
        let request = $rpc::Request { $($field: $value),* };
        let mut reply: $rpc::Response = $client.call($method, request.clone());
        assert_echoed(&std::mem::take(&mut reply.diagnostics), &[$((stringify!($field), request.$field.shown())),*]);
        reply
    }};
}

fn resource_rpcs(protocol: Protocol) {
    let (_workspace, _plugin, client) = echoing(protocol);
    let meta = || value(json!({"label": "meta"}));
    forward!(
        client,
        "ValidateResourceConfig",
        validate_resource_config { type_name: ECHO.into(), config: noted("config"), client_capabilities: CLIENT }
    );
    let reply = forward!(
        client,
        "UpgradeResourceState",
        upgrade_resource_state {
            type_name: ECHO.into(),
            version: 3,
            raw_state: stored(r#"{"note": "old", "rule": []}"#),
        }
    );
    assert_eq!(reply.upgraded_state, noted("old"));
    let reply = forward!(
        client,
        "UpgradeResourceIdentity",
        upgrade_resource_identity { type_name: ECHO.into(), version: 2, raw_identity: stored(r#"{"id": "old"}"#) }
    );
    assert_eq!(reply.upgraded_identity, identity("old"));

    let reply = forward!(
        client,
        "ReadResource",
        read_resource {
            type_name: ECHO.into(),
            current_state: noted("state"),
            private: b"private".into(),
            provider_meta: meta(),
            client_capabilities: CLIENT,
            current_identity: identity("id"),
        }
    );
    assert_eq!((reply.new_state, &reply.private[..]), (noted("state"), &b"private"[..]));
    assert_eq!((reply.new_identity, reply.deferred), (identity("id"), DEFERRED));

    let reply = forward!(
        client,
        "PlanResourceChange",
        plan_resource_change {
            type_name: ECHO.into(),
            prior_state: noted("prior"),
            proposed_new_state: noted("proposed"),
            config: noted("config"),
            prior_private: b"prior".into(),
            planned_private: b"planned".into(),
            provider_meta: meta(),
            client_capabilities: CLIENT,
            prior_identity: identity("id"),
        }
    );
    use attribute_path::step::Selector::{AttributeName, ElementKeyString};
    let steps: Vec<_> = reply.requires_replace[0].steps.iter().map(|step| step.selector.clone().unwrap()).collect();
    assert_eq!(steps, [AttributeName("do".into()), ElementKeyString("replace".into())]);
    assert_eq!((reply.planned_state, &reply.planned_private[..]), (noted("proposed"), &b"prior"[..]));
    assert_eq!((reply.planned_identity, reply.deferred, reply.legacy_type_system), (identity("id"), DEFERRED, true));

    let reply = forward!(
        client,
        "ApplyResourceChange",
        apply_resource_change {
            type_name: ECHO.into(),
            prior_state: noted("prior"),
            planned_state: noted("planned"),
            config: noted("config"),
            planned_private: b"kept since create".into(),
            provider_meta: meta(),
            planned_identity: identity("id"),
        }
    );
    assert_eq!((reply.new_state, &reply.private[..]), (noted("planned"), &b"kept since create"[..]));
    assert_eq!((reply.new_identity, reply.legacy_type_system), (identity("made"), true));

    let reply = forward!(
        client,
        "ImportResourceState",
        import_resource_state {
            type_name: ECHO.into(),
            id: r#"{"note": "found", "rule": []}"#.into(),
            identity: identity("id"),
            client_capabilities: CLIENT,
        }
    );
    let imported = import_resource_state::ImportedResource {
        type_name: ECHO.into(),
        state: noted("found"),
        private: b"kept since create".into(),
        identity: identity("id"),
    };
    assert_eq!((reply.imported_resources, reply.deferred), (vec![imported], DEFERRED));

    let reply = forward!(
        client,
        "MoveResourceState",
        move_resource_state {
            source_provider_address: "example.com/a/b".into(),
            source_type_name: "raw_thing".into(),
            source_schema_version: 4,
            source_state: stored(r#"{"note": "moved", "rule": []}"#),
            source_private: b"private".into(),
            source_identity: stored(r#"{"id": "moved"}"#),
            source_identity_schema_version: 5,
            target_type_name: ECHO.into(),
        }
    );
    assert_eq!((reply.target_state, &reply.target_private[..]), (noted("moved"), &b"private"[..]));
    assert_eq!(reply.target_identity, identity("moved"));

    let reply = forward!(
        client,
        "GenerateResourceConfig",
        generate_resource_config { type_name: ECHO.into(), state: noted("") }
    );
    assert_eq!(reply.config, noted(""));
}

fn data_source_ephemeral_and_function_rpcs(protocol: Protocol) {
    let (_workspace, _plugin, client) = echoing(protocol);
    forward!(
        client,
        "ValidateDataResourceConfig",
        validate_data_resource_config { type_name: ECHO.into(), config: noted("a") }
    );
    let reply = forward!(
        client,
        "ReadDataSource",
        read_data_source {
            type_name: ECHO.into(),
            config: noted("a"),
            provider_meta: value(json!({"label": "meta"})),
            client_capabilities: CLIENT,
        }
    );
    assert_eq!((reply.state, reply.deferred), (noted("a"), DEFERRED));

    forward!(
        client,
        "ValidateEphemeralResourceConfig",
        validate_ephemeral_resource_config { type_name: ECHO.into(), config: noted("a") }
    );
    let reply = forward!(
        client,
        "OpenEphemeralResource",
        open_ephemeral_resource { type_name: ECHO.into(), config: noted("a"), client_capabilities: CLIENT }
    );
    assert_eq!(
        (reply.result, reply.private, reply.renew_at, reply.deferred),
        (noted("a"), Some(b"lease".into()), RENEW_AT, DEFERRED)
    );
    let reply = forward!(
        client,
        "RenewEphemeralResource",
        renew_ephemeral_resource { type_name: ECHO.into(), private: Some(b"p".into()) }
    );
    assert_eq!((reply.private, reply.renew_at), (Some(b"p".into()), RENEW_AT));
    forward!(
        client,
        "CloseEphemeralResource",
        close_ephemeral_resource { type_name: ECHO.into(), private: Some(b"p".into()) }
    );

    let call = |input: &str| -> call_function::Response {
        client.call(
            "CallFunction",
            call_function::Request { name: ECHO.into(), arguments: vec![value(json!(input)).unwrap()] },
        )
    };
    assert_eq!(call("hello"), call_function::Response { result: value(json!("hello")), error: None });
    assert_eq!(
        call("fail").error,
        Some(FunctionError { text: r"no \u{1b}[31mgood".into(), function_argument: Some(0) })
    );
}

fn provider_rpcs_reach_every_component(protocol: Protocol) {
    let (_workspace, _plugin, client) = echoing(protocol);
    let config = value(json!({"label": "a"}));
    let validated: validate_provider_config::Response =
        client.call("ValidateProviderConfig", validate_provider_config::Request { config: config.clone() });
    assert_eq!(validated.diagnostics[0].summary, "echo from raw_thing");
    assert_echoed(&validated.diagnostics[1..], &[("config", config.shown())]);

    let request = configure_provider::Request {
        terraform_version: "1.2.3".into(),
        config: config.clone(),
        client_capabilities: CLIENT,
    };
    let configured: configure_provider::Response = client.call("ConfigureProvider", request);
    assert_eq!(configured.diagnostics[0].summary, "echo from raw_thing");
    let fields =
        [("config", config.shown()), ("terraform_version", "1.2.3".into()), ("client_capabilities", CLIENT.shown())];
    assert_echoed(&configured.diagnostics[1..], &fields);

    assert_eq!(client.call::<stop_provider::Response>("StopProvider", ()).error, "raw_thing stopped\nraw_echo stopped");
}

#[test]
fn the_four_describing_rpcs_merge_every_table() {
    fn sorted<'a>(names: impl Iterator<Item = &'a String>) -> Vec<&'a str> {
        names.map(String::as_str).collect::<std::collections::BTreeSet<_>>().into_iter().collect()
    }
    let workspace = two_components(Cli::Terraform);
    let (_plugin, client) = Plugin::start(&workspace, "raw");
    let metadata: get_metadata::Response = client.call("GetMetadata", ());
    let functions: get_functions::Response = client.call("GetFunctions", ());
    let identities: get_resource_identity_schemas::Response = client.call("GetResourceIdentitySchemas", ());
    let schema: get_provider_schema::Response = client.call("GetProviderSchema", ());
    for names in [
        sorted(metadata.resources.iter().map(|entry| &entry.type_name)),
        sorted(metadata.data_sources.iter().map(|entry| &entry.type_name)),
        sorted(metadata.ephemeral_resources.iter().map(|entry| &entry.type_name)),
        sorted(metadata.list_resources.iter().map(|entry| &entry.type_name)),
        sorted(metadata.actions.iter().map(|entry| &entry.type_name)),
        sorted(metadata.state_stores.iter().map(|entry| &entry.type_name)),
        sorted(metadata.functions.iter().map(|entry| &entry.name)),
        sorted(functions.functions.keys()),
        sorted(identities.identity_schemas.keys()),
        sorted(schema.resource_schemas.keys()),
        sorted(schema.data_source_schemas.keys()),
        sorted(schema.ephemeral_resource_schemas.keys()),
        sorted(schema.list_resource_schemas.keys()),
        sorted(schema.action_schemas.keys()),
        sorted(schema.state_store_schemas.keys()),
        sorted(schema.functions.keys()),
    ] {
        assert_eq!(names, ["raw_able", "raw_thing"]);
    }
    let announced = |any| ServerCapabilities {
        plan_destroy: any,
        move_resource_state: any,
        generate_resource_config: any,
        get_provider_schema_optional: true,
    };
    assert_eq!([metadata.server_capabilities, schema.server_capabilities], [Some(announced(true)); 2]);

    workspace.install("plain", &[&raw(&workspace, "plain", "")]);
    let (_plugin, client) = Plugin::start(&workspace, "plain");
    assert_eq!(client.call::<get_metadata::Response>("GetMetadata", ()).server_capabilities, Some(announced(false)));
}

fn a_list_ends_at_its_limit_or_when_the_client_leaves_or_the_guest_fails(protocol: Protocol) {
    let (_workspace, mut plugin, client) = echoing(protocol);
    forward!(
        client,
        "ValidateListResourceConfig",
        validate_list_resource_config {
            type_name: ECHO.into(),
            config: noted("a"),
            include_resource_object: value(json!(true)),
            limit: value(json!(7)),
        }
    );
    let list = |config, limit| {
        let request = list_resource::Request { type_name: ECHO.into(), config, include_resource_object: true, limit };
        client.events::<list_resource::Event, _>("ListResource", request)
    };
    let events: Vec<_> = list(noted("a"), 3).collect();
    let third = list_resource::Event {
        identity: identity("2"),
        display_name: r"result\t2".into(),
        resource_object: noted("a"),
        diagnostic: vec![],
    };
    assert_eq!((events.len(), &events[2]), (4, &third));
    assert_echoed(&events[3].diagnostic, &[("config", noted("a").shown()), ("limit", "3".into())]);

    assert_eq!(list(noted("a"), i64::MAX).take(5).count(), 5);
    plugin.process.wait_until("both lists have ended", |output| output.count("the list was turned away") == 2);

    for (order, summary) in [("nan", "gave an invalid reply"), ("trap", "crashed")] {
        let events: Vec<_> = list(value(object(json!({"do": {"list": order}}))), 10).collect();
        assert_eq!((events.len(), &events[0].identity), (2, &identity("0")));
        assert!(events[1].diagnostic[0].summary.contains(summary));
    }
}

fn an_actions_progress_arrives_while_it_runs(protocol: Protocol) {
    use invoke_action::event::{Progress, Type};
    let (_workspace, _plugin, client) = echoing(protocol);
    let config = |note: &str| value(json!({"note": note}));
    forward!(client, "ValidateActionConfig", validate_action_config { action_type: ECHO.into(), config: config("") });
    let reply = forward!(
        client,
        "PlanAction",
        plan_action { action_type: ECHO.into(), config: config(""), client_capabilities: CLIENT }
    );
    assert_eq!(reply.deferred, DEFERRED);

    let invoke = |note| {
        let request =
            invoke_action::Request { action_type: ECHO.into(), config: config(note), client_capabilities: CLIENT };
        let mut events =
            client.events("InvokeAction", request).map(|event: invoke_action::Event| event.r#type.unwrap());
        assert_eq!(events.next(), Some(Type::Progress(Progress { message: r"half\rway".into() })));
        client.call::<stop_provider::Response>("StopProvider", ());
        let [Type::Completed(completed)] = &events.collect::<Vec<_>>()[..] else { panic!("expected one last event") };
        completed.diagnostics.clone()
    };
    assert_echoed(&invoke(""), &[("config", config("").shown()), ("client_capabilities", CLIENT.shown())]);
    assert_eq!(invoke("trap")[0].summary, r#"Component "second" crashed"#);
}

#[test]
fn state_store_rpcs() {
    let (_workspace, _plugin, client) = echoing(Protocol::V6);
    forward!(
        client,
        "ValidateStateStoreConfig",
        validate_state_store_config { type_name: ECHO.into(), config: noted("a") }
    );
    let reply = forward!(
        client,
        "ConfigureStateStore",
        configure_state_store {
            type_name: ECHO.into(),
            config: noted("a"),
            capabilities: Some(StateStoreClientCapabilities { chunk_size: 8 }),
        }
    );
    assert_eq!(reply.capabilities, Some(StateStoreServerCapabilities { chunk_size: 4 }));
    let reply = forward!(
        client,
        "LockState",
        lock_state { type_name: ECHO.into(), state_id: "s".into(), operation: "apply".into() }
    );
    assert_eq!(reply.lock_id, "apply");

    let pieces = [(&b"stat"[..], 0, 3), (b"e", 4, 4)]
        .map(|(bytes, start, end)| (bytes.to_vec(), 5, Some(StateByteRange { start, end })));
    let mut chunks: Vec<_> = pieces
        .clone()
        .map(|(bytes, total_length, range)| write_state_bytes::RequestChunk { meta: None, bytes, total_length, range })
        .into();
    let write = |chunks| client.upload::<write_state_bytes::Response>("WriteStateBytes", chunks).diagnostics;
    for nameless in [Vec::new(), chunks.clone()] {
        assert_eq!(write(nameless)[0].summary, "Incomplete request to write a state");
    }
    chunks[0].meta = Some(RequestChunkMeta { type_name: ECHO.into(), state_id: "written".into() });
    assert_echoed(&write(chunks), &[("state_id", "written".into())]);

    let request = read_state_bytes::Request { type_name: ECHO.into(), state_id: "read".into() };
    let mut read: Vec<read_state_bytes::ResponseChunk> = client.events("ReadStateBytes", request).collect();
    assert_echoed(&read.pop().unwrap().diagnostics, &[("state_id", "read".into())]);
    assert_eq!(
        read.into_iter().map(|chunk| (chunk.bytes, chunk.total_length, chunk.range)).collect::<Vec<_>>(),
        pieces
    );

    forward!(
        client,
        "UnlockState",
        unlock_state { type_name: ECHO.into(), state_id: "s".into(), lock_id: "apply".into() }
    );
    assert_eq!(forward!(client, "GetStates", get_states { type_name: ECHO.into() }).state_ids, ["default"]);
    forward!(client, "DeleteState", delete_state { type_name: ECHO.into(), state_id: "s".into() });
}

#[test]
fn an_unknown_name_is_a_diagnostic_in_each_replys_own_form() {
    fn ask<O: Wire + std::fmt::Debug>(client: &Client, method: &str) -> O {
        // Field 1 is the name in all of these requests.
        let reply: O = client.call(method, get_states::Request { type_name: "raw_absent".into() });
        assert!(format!("{reply:?}").contains("None of this provider's components (able, plain) defines"), "{reply:?}");
        reply
    }
    let workspace = two_components(Cli::Terraform);
    let (_plugin, client) = Plugin::start(&workspace, "raw");
    assert_eq!(decode(&ask::<read_resource::Response>(&client, "ReadResource").new_state), json!(null));
    assert!(ask::<call_function::Response>(&client, "CallFunction").error.is_some());
    assert_eq!(ask::<list_resource::Event>(&client, "ListResource").diagnostic[0].summary, "Unknown list resource");
    assert!(matches!(
        ask::<invoke_action::Event>(&client, "InvokeAction").r#type,
        Some(invoke_action::event::Type::Completed(_))
    ));
    assert_eq!(
        ask::<read_state_bytes::ResponseChunk>(&client, "ReadStateBytes").diagnostics[0].summary,
        "Unknown state store"
    );
}
