//! What leaves no trace in the state, or is kept out of it.

use serde_json::json;
use support::{Cli, under_each_cli};

use super::{events, kit};

under_each_cli! {
    fn an_ephemeral_value_reaches_a_write_only_argument_and_no_file(cli: Cli) {
        let workspace = kit(cli);
        let config = |quota: u8| workspace.config(format!(r#"
            ephemeral "kit_lease" "a" {{ name = "vault" }}
            resource "kit_account" "a" {{
              name     = "ann"
              quota    = {quota}
              password = ephemeral.kit_lease.a.secret
            }}"#));
        config(1);
        workspace.apply().ok().lacks("vault-anonymous");
        assert_eq!(workspace.attributes("kit_account.a")["password_length"], "vault-anonymous".len());
        assert!(!workspace.read("terraform.tfstate").contains("vault-anonymous"));
        let count = |event: &str| events(&workspace).iter().filter(|seen| *seen == event).count();
        assert!(count("open vault") >= 2 && count("open vault") == count("close vault Some(42)"), "{:?}", events(&workspace));
        workspace.assert_empty_plan();

        config(2);
        workspace.apply().ok();
        assert_eq!(workspace.attributes("kit_account.a")["writes"], 2, "private state lasts between runs");
    }

    fn a_lease_is_renewed_while_it_is_in_use(cli: Cli) {
        let workspace = kit(cli);
        workspace.config(r#"
            ephemeral "kit_lease" "a" { name = "slow" }
            resource "null_resource" "a" {
              provisioner "local-exec" {
                command     = "until grep -q renew data/events; do sleep 0.05; done"
                environment = { SECRET = ephemeral.kit_lease.a.secret }
              }
            }"#);
        workspace.run(&["plan", "-out=plan"]).ok();
        workspace.write("data/events", "");
        workspace.start(&["apply", "plan"]).finish().ok();
        assert_eq!(events(&workspace), ["open slow", "renew slow", "close slow Some(42)"]);

        workspace.config("ephemeral \"kit_lease\" \"a\" { name = \"\" }");
        workspace.run(&["validate"]).fails().says("length of at least 1");
    }

    fn functions_take_null_variadic_and_dynamic_arguments(cli: Cli) {
        let workspace = kit(cli);
        workspace.config(r#"
            resource "null_resource" "later" {}
            locals { mixed = { list = tolist(["a"]), big = 1e40 + 1, tenth = 0.1, none = null } }
            output "all" {
              value = [
                provider::kit::join(null, "a", "b"),
                provider::kit::join("-"),
                provider::kit::half(-8),
                provider::kit::echo(local.mixed) == local.mixed,
                provider::kit::echo(null),
                provider::kit::echo([null_resource.later.id])[0] == null_resource.later.id,
              ]
            }"#);
        workspace.apply().ok();
        assert_eq!(workspace.output("all"), json!(["a b", "", -4, true, null, true]));

        workspace.config(r#"
            output "a" { value = provider::kit::half(3) }
            output "b" { value = provider::kit::half(0.5) }
            output "c" { value = provider::kit::join("-", "a", "") }"#);
        let run = workspace.plan().fails().says("\"number\" parameter: It is odd.");
        run.says("Expected a whole number").says("\"words\" parameter").says("length of at least 1");
    }

    fn aliases_and_modules_each_keep_their_own_settings(cli: Cli) {
        let workspace = kit(cli);
        workspace.config(r#"
            provider "kit" { token = "first" }
            provider "kit" {
              alias = "other"
              token = "second"
            }
            data "kit_caller" "root" {}
            module "child" {
              source    = "./child"
              providers = { kit = kit.other }
            }"#);
        workspace.write("child/main.tf", r#"
            terraform {
              required_providers {
                kit = { source = "test/kit" }
              }
              provider_meta "kit" { module_name = "child" }
            }
            data "kit_caller" "child" { salutation = "Hi" }
            resource "kit_account" "a" { name = "ann" }"#);
        workspace.init();
        workspace.apply().ok();
        assert_eq!(workspace.attributes("data.kit_caller.root")["text"], "Dear first of root");
        assert_eq!(workspace.attributes("data.kit_caller.child")["text"], "Hi second of child");
        let account = workspace.attributes("kit_account.a");
        assert_eq!((&account["created_by"], &account["module"]), (&json!("second"), &json!("child")));
    }
}

#[test]
fn an_action_is_checked_and_shows_its_progress_while_it_runs() {
    let workspace = kit(Cli::Terraform);
    let config = |message: &str| {
        workspace.config(format!(
            r#"
            action "kit_notify" "a" {{
              config {{ message = "{message}" }}
            }}
            resource "null_resource" "a" {{
              lifecycle {{
                action_trigger {{
                  events  = [after_create]
                  actions = [action.kit_notify.a]
                }}
              }}
            }}"#
        ))
    };
    config("");
    workspace.run(&["validate"]).fails().says("length of at least 1");
    config("spam");
    workspace.plan().fails().says("No spam");

    config("hello");
    let mut apply = workspace.start(&["apply", "-auto-approve"]);
    apply.wait_for("sending hello");
    workspace.write("data/seen", "");
    apply.finish().ok();
    assert_eq!(events(&workspace), ["sent hello"]);
}
