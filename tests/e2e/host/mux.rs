//! Several components as one provider.

use serde_json::json;
use support::values::{decode, value};
use support::{Cli, Plugin, Workspace, under_each_cli, under_each_protocol};
use tfwasm_contract::Protocol;
use tfwasm_proto::{DynamicValue, generate_resource_config, plan_resource_change};

use super::{initialised, object, raw, two_components};

#[test]
fn install_names_both_components_and_what_they_disagree_on() {
    let workspace = Workspace::new(Cli::Terraform);
    let refusal = |settings| {
        let components = [raw(&workspace, "first", ""), raw(&workspace, "second", settings)];
        workspace.try_install("raw", "1.0.0", &[&components[0], &components[1]]).fails().says(r#""first" and "second""#)
    };
    refusal("plan-destroy").says("both define the resource raw_thing");
    refusal("name=able provider=number")
        .says("different provider schemas")
        .says(r#"attribute label: type is String in "first" and Number in "second""#)
        .says(r#"attribute region is only in "second""#);
    refusal("name=able meta=number").says("different provider_meta schemas");
    assert!(!workspace.launcher("raw").exists());
}

under_each_protocol!(the_host_answers_a_destroy_plan_however_null_is_spelled);

fn the_host_answers_a_destroy_plan_however_null_is_spelled(protocol: Protocol) {
    let workspace = two_components(Cli::Terraform);
    let (_plugin, client) = Plugin::start(&workspace, "raw");
    let client = client.speaking(protocol);
    let json = DynamicValue { json: b" null\n".into(), msgpack: Vec::new() };
    for null in [value(json!(null)), Some(json), Some(DynamicValue::default()), None] {
        let plan = |type_name: &str| -> plan_resource_change::Response {
            let request = plan_resource_change::Request {
                type_name: type_name.into(),
                prior_state: value(object(json!({"do": {"destroy_plan": "warn"}}))),
                proposed_new_state: null.clone(),
                prior_private: b"private".into(),
                ..Default::default()
            };
            client.call("PlanResourceChange", request)
        };
        let expected = plan_resource_change::Response {
            planned_state: value(json!(null)),
            planned_private: b"private".into(),
            ..Default::default()
        };
        assert_eq!(plan("raw_thing"), expected);
        if null.as_ref().is_none_or(|null| null.json.is_empty()) {
            assert_eq!(plan("raw_able").diagnostics[0].summary, "The guest warns");
        }
    }
}

#[test]
fn the_host_generates_configuration_for_a_component_that_does_not() {
    let workspace = two_components(Cli::Terraform);
    let (_plugin, client) = Plugin::start(&workspace, "raw");
    let state = object(json!({
        "id": "1", "do": {"a": ""}, "note": "", "old": "x", "seen": "x", "numbers": [1],
        "rule": [{"name": "a", "serial": "1"}, {"name": "", "serial": "2"}],
    }));
    let generate = |type_name: &str| {
        let request = generate_resource_config::Request { type_name: type_name.into(), state: value(state.clone()) };
        decode(&client.call::<generate_resource_config::Response>("GenerateResourceConfig", request).config)
    };
    let rules = json!([{"name": "a", "serial": null}, {"name": null, "serial": null}]);
    assert_eq!(generate("raw_thing"), object(json!({"do": {"a": ""}, "rule": rules})));
    assert_eq!(generate("raw_able"), state);
}

/// Terraform never calls GetFunctions.
#[test]
fn opentofu_asks_again_for_a_function_that_the_schema_lacks() {
    let mut workspace = initialised(Cli::Tofu, r#"output "it" { value = provider::raw::absent() }"#);
    workspace.set_env("TF_LOG", "trace");
    workspace.plan().fails().says("GetFunctions").says("Function not found in provider");
}

under_each_cli! {
    /// The raw guest traps on a destroy plan that it did not ask for, and fails a delete without its private data.
    fn destroy_plans_reach_only_components_that_asked(cli: Cli) {
        let workspace = initialised(cli, r#"
            resource "raw_thing" "it" {}
            resource "raw_able" "it" { do = { destroy_plan = "warn" } }
        "#);
        workspace.apply().ok().lacks("The guest warns");
        workspace.destroy().ok().says("The guest warns").says("2 destroyed");
    }

    fn a_component_that_plans_destroys_can_refuse_one(cli: Cli) {
        let workspace = initialised(cli, r#"resource "raw_able" "it" { do = { destroy_plan = "fail" } }"#);
        workspace.apply().ok();
        workspace.run(&["plan", "-destroy"]).fails().says("The guest failed");
    }

    fn every_component_is_configured_once_for_each_alias(cli: Cli) {
        let workspace = initialised(cli, r#"
            provider "raw" { label = "warn" }
            provider "raw" {
              alias = "other"
              label = "other"
            }
            resource "raw_thing" "a" {}
            resource "raw_able" "a" {}
            resource "raw_thing" "b" { provider = raw.other }
        "#);
        let plan = workspace.run(&["plan", "-json"]).ok();
        assert_eq!(plan.stdout.lines().filter(|line| line.contains("The label is poor")).count(), 1);
        workspace.apply().ok();
        let seen = ["raw_thing.a", "raw_able.a", "raw_thing.b"].map(|address| workspace.attributes(address)["seen"].clone());
        assert_eq!(seen, ["label warn, configured 1", "label warn, configured 1", "label other, configured 1"]);
    }

    fn a_component_without_a_provider_block_joins_one_that_has_it(cli: Cli) {
        let workspace = Workspace::new(cli);
        workspace.install("raw", &[&raw(&workspace, "bare", "name=bare provider=none meta=none"), &raw(&workspace, "plain", "")]);
        workspace.config(r#"
            provider "raw" { label = "set" }
            resource "raw_bare" "it" {}
            resource "raw_thing" "it" {}
        "#);
        workspace.init();
        workspace.apply().ok();
        assert_eq!(workspace.attributes("raw_bare.it")["seen"], "label , configured 1");
        assert_eq!(workspace.attributes("raw_thing.it")["seen"], "label set, configured 1");
    }

    fn a_move_needs_the_targets_own_capability(cli: Cli) {
        let moved = |from: &str, to: &str| format!("resource \"{to}\" \"it\" {{}}\nmoved {{\n from = {from}.it\n to = {to}.it\n}}");
        let workspace = initialised(cli, r#"resource "raw_thing" "it" {}"#);
        workspace.apply().ok();
        workspace.config(moved("raw_thing", "raw_able"));
        workspace.apply().ok().says("0 added, 0 changed, 0 destroyed");
        assert_eq!(workspace.attributes("raw_able.it")["id"], "made");
        workspace.config(moved("raw_able", "raw_thing"));
        workspace.plan().fails().says(r#"Component "plain" cannot turn a raw_able into a raw_thing"#);
    }

    fn generated_configuration_leaves_out_what_nobody_would_write(cli: Cli) {
        let workspace = initialised(cli, r#"
            import {
              to = raw_thing.it
              id = jsonencode({ id = "made", note = "kept", seen = "computed", rule = [] })
            }
        "#);
        workspace.run(&["plan", "-generate-config-out=generated.tf"]).ok();
        let generated = workspace.read("generated.tf");
        assert!(generated.contains(r#""kept""#) && !generated.contains("seen ="), "{generated}");
    }
}
