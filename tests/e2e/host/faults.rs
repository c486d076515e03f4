//! What is left after a guest traps.

use serde_json::json;
use support::values::{decode, value};
use support::{Cli, Client, Plugin, under_each_cli};
use tfwasm_proto::{apply_resource_change, call_function, configure_provider};

use super::{initialised, object, thing, two_components};

const LEFT_BEHIND: &str = "An object may have been left behind";

pub(super) fn create(client: &Client, type_name: &str, order: &str) -> apply_resource_change::Response {
    let planned_state = value(object(json!({"do": {"create": order}})));
    let request = apply_resource_change::Request { type_name: type_name.into(), planned_state, ..Default::default() };
    client.call("ApplyResourceChange", request)
}

#[test]
fn later_calls_get_a_configured_replacement_a_bounded_number_of_times() {
    let workspace = two_components(Cli::Terraform);
    let (_plugin, client) = Plugin::start(&workspace, "raw");
    let request = configure_provider::Request { config: value(json!({"label": "kept"})), ..Default::default() };
    client.call::<configure_provider::Response>("ConfigureProvider", request);
    let seen = |type_name| decode(&create(&client, type_name, "").new_state)["seen"].clone();

    for (order, cause) in
        [("trap", "the guest gave up"), ("exit", "exited with status 1"), ("recurse", "wasm trap")].repeat(2)
    {
        assert_eq!(seen("raw_thing"), "label kept, configured 1");
        let failed = create(&client, "raw_thing", order);
        assert!(failed.diagnostics[0].detail.contains(cause), "{:?}", failed.diagnostics);
        assert_eq!((&failed.diagnostics[1].summary[..], failed.new_state), (LEFT_BEHIND, None));
    }
    let refused = create(&client, "raw_thing", "").diagnostics;
    assert_eq!(refused.iter().map(|d| &d.summary[..]).collect::<Vec<_>>(), [r#"Component "plain" keeps crashing"#]);
    assert_eq!(seen("raw_able"), "label kept, configured 1");
}

#[test]
fn a_replacement_is_configured_before_any_call_and_only_with_what_was_accepted() {
    let workspace = two_components(Cli::Terraform);
    let (_plugin, client) = Plugin::start(&workspace, "raw");
    for label in ["kept", "reject"] {
        let request = configure_provider::Request { config: value(json!({"label": label})), ..Default::default() };
        client.call::<configure_provider::Response>("ConfigureProvider", request);
    }
    for _ in 0..4 {
        create(&client, "raw_thing", "trap");
        std::thread::scope(|scope| {
            let seen =
                || assert_eq!(decode(&create(&client, "raw_thing", "").new_state)["seen"], "label kept, configured 1");
            (0..10).for_each(|_| _ = scope.spawn(seen));
        });
    }
}

#[test]
fn a_trap_in_a_function_is_its_error() {
    let workspace = two_components(Cli::Terraform);
    let (_plugin, client) = Plugin::start(&workspace, "raw");
    let request = call_function::Request { name: "raw_thing".into(), arguments: vec![value(json!("trap")).unwrap()] };
    let error = client.call::<call_function::Response>("CallFunction", request).error.unwrap().text;
    assert!(error.contains(r#"Component "plain" crashed"#) && error.contains("the function gave up"), "{error}");
}

under_each_cli! {
    fn a_trap_names_the_component_and_the_panic_and_keeps_the_prior_object(cli: Cli) {
        let workspace = initialised(cli, &thing(r#"delete = "trap""#));
        workspace.apply().ok();
        let before = workspace.instances("raw_thing.it");
        assert!(before[0]["private"].is_string());
        assert_eq!(before[0]["identity"].is_object(), cli == Cli::Terraform, "OpenTofu 1.11 has no identities");

        workspace.config(thing(r#"delete = "trap", update = "trap""#));
        for failed in [workspace.apply(), workspace.destroy()] {
            failed.fails().says(r#"Component "plain" crashed"#).says("the guest gave up").says("raw::behaviour::give_up").lacks(LEFT_BEHIND);
            assert_eq!(workspace.instances("raw_thing.it"), before);
        }
    }

    fn a_trap_in_a_refresh_does_not_lose_the_object(cli: Cli) {
        let workspace = initialised(cli, &thing(r#"read = "trap""#));
        workspace.apply().ok();
        let before = workspace.instances("raw_thing.it");
        workspace.apply().fails().says("the guest gave up");
        assert_eq!(workspace.instances("raw_thing.it"), before);
    }

    fn a_trap_fails_the_calls_beside_it_and_spares_other_components(cli: Cli) {
        let workspace = initialised(cli, r#"
            resource "raw_thing" "culprit" { do = { create = "meet:2 trap" } }
            resource "raw_thing" "bystander" { do = { create = "meet:2 await-stop" } }
            resource "raw_able" "slow" { do = { create = "sleep:300" } }
            resource "raw_thing" "later" { depends_on = [raw_able.slow] }
        "#);
        let run = workspace.apply().fails().says(LEFT_BEHIND);
        assert_eq!(run.count(r#"Error: Component "plain" crashed"#), 2);
        let saved = ["raw_thing.culprit", "raw_thing.bystander", "raw_able.slow", "raw_thing.later"];
        assert_eq!(saved.map(|address| workspace.instances(address).len()), [0, 0, 1, 1]);
    }
}
