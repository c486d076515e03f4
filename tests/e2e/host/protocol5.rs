//! Clients that speak only protocol 5. `rpcs.rs` and `mux.rs` run under both versions, for the RPCs that are alike.

use serde_json::json;
use support::values::value;
use support::{Cli, Plugin, Run, Workspace, guest};
use tfwasm_contract::Protocol;
use tfwasm_proto::*;

use super::two_components;
use crate::go::api::Api;
use crate::go::provider_block;

fn under(release: &str) -> Workspace {
    let mut workspace = Workspace::new(Cli::Terraform);
    workspace.use_terraform(release);
    workspace
}

#[test]
fn terraform_0_13_uses_a_rust_and_a_go_component_as_one_provider() {
    let (workspace, api) = (under("0.13.7"), Api::start());
    workspace.install("fixture", &["go-sdkv2", "null"]);
    workspace.grant("fixture", &["--http", &api.origin()]);
    let object = |name: &str| format!("resource \"fixture_legacy_object\" \"{name}\" {{ name = \"made\" }}\n");
    let config = provider_block(&api) + &object("it") + "resource \"null_resource\" \"it\" { provider = fixture }\n";
    workspace.config(&config);
    workspace.init();
    workspace.apply().ok().says("2 added");
    workspace.assert_empty_plan();

    let made = workspace.attributes("fixture_legacy_object.it");
    workspace.run(&["state", "rm", "fixture_legacy_object.it"]).ok();
    workspace.run(&["import", "fixture_legacy_object.it", made["id"].as_str().unwrap()]).ok();
    workspace.assert_empty_plan();
    workspace.destroy().ok().says("2 destroyed");
}

#[test]
fn terraform_0_12_needs_no_tls_1_3() {
    let mut workspace = under("0.12.31");
    workspace.set_env("GODEBUG", "tls13=0");
    workspace.try_install("null", "1.0.0", &["null"]).ok();
    workspace.config("resource \"null_resource\" \"it\" {}");
    workspace.run(&["init", "-plugin-dir", workspace.launcher("null").parent().unwrap().to_str().unwrap()]).ok();
    workspace.apply().ok().says("1 added");
    workspace.destroy().ok().says("1 destroyed");
}

#[test]
fn ignore_changes_holds_although_only_the_proposal_shows_it() {
    let workspace = under("0.13.7");
    workspace.install("demo", &["files"]);
    workspace.grant("demo", &["--write", "out"]);
    let file = |content: &str| {
        let body = format!("path = \"out/a\"\ncontent = {content:?}\nlifecycle {{ ignore_changes = [content] }}");
        workspace.config(format!("resource \"demo_file\" \"it\" {{\n{body}\n}}"));
    };
    file("one");
    workspace.init();
    workspace.apply().ok();
    file("two");
    workspace.assert_empty_plan();
}

#[test]
fn a_nested_attribute_is_named_and_its_package_announces_only_6() {
    let workspace = under("0.13.7");
    workspace.install("kit", &["kit"]);
    workspace.config("provider \"kit\" {}");
    workspace.init();
    workspace.plan().fails().says("needs protocol 6").says("of component \"kit\" has the nested attribute ");

    let mut package = workspace.command("tfwasm");
    Run::of(package.args(["package", "a.test/b/c", "--version", "1.0.0", "-o", "out"]).arg(guest("kit"))).ok();
    assert!(workspace.read("out/a.test/b/c/terraform-provider-c_1.0.0_manifest.json").contains(r#"["6.0"]"#));
}

#[test]
fn the_replies_that_differ() {
    let workspace = two_components(Cli::Terraform);
    let (_plugin, new) = Plugin::start(&workspace, "raw");
    let old = new.clone().speaking(Protocol::V5);
    let in_5: v5::get_provider_schema::Response = old.call("GetProviderSchema", ());
    let in_6: get_provider_schema::Response = new.call("GetProviderSchema", ());
    assert_eq!((&in_5.server_capabilities, &in_5.functions), (&in_6.server_capabilities, &in_6.functions));
    assert!(in_5.server_capabilities.unwrap().plan_destroy);
    let shown = format!("{:?}", in_6.resource_schemas["raw_able"]).replace("nested_type: None, ", "");
    assert_eq!(format!("{:?}", in_5.resource_schemas["raw_able"]), shown.replace(", computed: false }", " }"));
    let tables = [&in_5.data_source_schemas, &in_5.ephemeral_resource_schemas, &in_5.list_resource_schemas];
    assert_eq!((tables.map(|it| it.len()), in_5.action_schemas.len()), ([2; 3], 2));

    let request = validate_provider_config::Request { config: value(json!({"label": "a"})) };
    let prepared: v5::prepare_provider_config::Response = old.call("ValidateProviderConfig", request.clone());
    assert_eq!((prepared.prepared_config, prepared.diagnostics), (request.config, Vec::new()));

    assert_eq!(old.call::<get_metadata::Response>("GetMetadata", ()).resources.len(), 2);
    assert_eq!(old.call::<get_functions::Response>("GetFunctions", ()).functions, in_6.functions);
    let identities: get_resource_identity_schemas::Response = old.call("GetResourceIdentitySchemas", ());
    assert_eq!(identities.identity_schemas.len(), 2);
    for absent in ["GetStates", "/tfplugin5.Provider/StopProvider", "/tfplugin6.Provider/Stop"] {
        assert_eq!(old.try_call::<()>(absent, ()).unwrap_err().code(), tonic::Code::Unimplemented);
    }
}
