//! A provider block that depends on an object not yet created.

use serde_json::{Value, json};
use support::values::{UNKNOWN, decode, value};
use support::{Cli, Plugin, under_each_cli};
use tfwasm_proto::*;

use super::kit;

const NAMES_IT: &str = "`token` will not be known until apply";

fn config(round: u8, rest: &str) -> String {
    format!(
        "resource \"null_resource\" \"token\" {{ triggers = {{ round = {round} }} }}\nprovider \"kit\" {{ token = null_resource.token.id }}\n{rest}"
    )
}

under_each_cli! {
    fn a_token_from_a_pending_resource_plans_and_applies_in_one_run(cli: Cli) {
        let workspace = kit(cli);
        workspace.config(config(1, "data \"kit_caller\" \"a\" {}"));
        workspace.plan().fails().says(NAMES_IT);

        let account = "resource \"kit_account\" \"a\" { name = \"ann\" }";
        workspace.config(config(1, account));
        workspace.apply().ok().says("2 added");
        assert_eq!(workspace.attributes("kit_account.a")["created_by"], workspace.attributes("null_resource.token")["id"]);

        workspace.config(config(2, account));
        workspace.apply().fails().says(NAMES_IT).lacks("kit_account.a will be created");
        workspace.run(&["apply", "-auto-approve", "-refresh=false"]).ok().says("1 added, 0 changed, 1 destroyed");
        workspace.assert_empty_plan();
    }

    fn a_failed_configure_points_at_its_argument(cli: Cli) {
        let workspace = kit(cli);
        workspace.config("provider \"kit\" {\ntoken = \"revoked\"\n}\ndata \"kit_caller\" \"a\" {}");
        workspace.plan().fails().says("The token is revoked").says("2: token = \"revoked\"");
    }
}

fn account(mut given: Value) -> Option<DynamicValue> {
    let names =
        "name region quota admin groups labels size password check_at_plan password_length created_by module writes";
    names.split(' ').for_each(|name| _ = given.as_object_mut().unwrap().entry(name).or_insert(Value::Null));
    value(given)
}

/// No released CLI allows deferral.
#[test]
fn calls_that_need_the_provider_are_deferred_where_that_is_allowed() {
    let workspace = kit(Cli::Terraform);
    let (_plugin, client) = Plugin::start(&workspace, "kit");
    let request = configure_provider::Request { config: value(json!({"token": UNKNOWN})), ..Default::default() };
    assert_eq!(client.call::<configure_provider::Response>("ConfigureProvider", request).diagnostics, []);

    for deferral_allowed in [false, true] {
        let client_capabilities = Some(ClientCapabilities { deferral_allowed, ..Default::default() });
        macro_rules! held_up {
            ($method:literal, $rpc:ident { $($field:ident: $value:expr),* }) => {{
                #[allow(clippy::needless_update, reason = "some requests have more fields")]
                let request = $rpc::Request { $($field: $value,)* client_capabilities, ..Default::default() };
                let reply: $rpc::Response = client.call($method, request);
                let reason = reply.deferred.map(|deferred| deferred.reason());
                assert_eq!(reason, deferral_allowed.then_some(deferred::Reason::ProviderConfigUnknown), $method);
                let errors: Vec<_> = reply.diagnostics.iter().map(|error| error.detail.contains(NAMES_IT)).collect();
                assert_eq!(errors, vec![true; usize::from(!deferral_allowed)], "{:?}", reply.diagnostics);
                reply
            }};
        }
        let (name, ann) = (|| "kit_account".into(), || account(json!({"name": "ann", "check_at_plan": true})));
        let read = held_up!("ReadResource", read_resource { type_name: name(), current_state: ann() });
        let plan = held_up!(
            "PlanResourceChange",
            plan_resource_change { type_name: name(), config: ann(), proposed_new_state: ann() }
        );
        held_up!("ImportResourceState", import_resource_state { type_name: name(), id: "ann".into() });
        let caller = value(json!({"salutation": null, "text": null}));
        let data = held_up!("ReadDataSource", read_data_source { type_name: "kit_caller".into(), config: caller });
        let lease = value(json!({"name": "a", "secret": null, "renewals": null}));
        held_up!("OpenEphemeralResource", open_ephemeral_resource { type_name: "kit_lease".into(), config: lease });
        held_up!(
            "PlanAction",
            plan_action { action_type: "kit_notify".into(), config: value(json!({"message": "a"})) }
        );
        if deferral_allowed {
            assert_eq!(decode(&read.new_state), decode(&ann()));
            assert_eq!(decode(&plan.planned_state)["created_by"], UNKNOWN);
            assert_eq!(decode(&data.state), json!({"salutation": "Dear", "text": UNKNOWN}));
        }
    }
}

#[test]
fn a_write_only_value_is_refused_from_a_cli_that_would_store_it() {
    let workspace = kit(Cli::Terraform);
    let (_plugin, client) = Plugin::start(&workspace, "kit");
    let config = account(json!({"name": "ann", "password": "hunter2"}));
    let request =
        validate_resource_config::Request { type_name: "kit_account".into(), config, client_capabilities: None };
    let reply: validate_resource_config::Response = client.call("ValidateResourceConfig", request);
    assert_eq!(reply.diagnostics[0].summary, "Write-only arguments are not supported");
}
