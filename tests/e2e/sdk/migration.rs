//! Objects that come from elsewhere: older schemas, other types, imports and queries.

use serde_json::{Value, json};
use support::{Cli, Workspace, under_each_cli};

use super::kit;

fn store_account(workspace: &Workspace, instance: Value) {
    let provider = format!("provider[\"{}/test/kit\"]", workspace.cli.registry());
    let resource =
        json!({"mode": "managed", "type": "kit_account", "name": "a", "provider": provider, "instances": [instance]});
    let state =
        json!({"version": 4, "terraform_version": "1.0.0", "serial": 1, "lineage": "test", "resources": [resource]});
    workspace.write("terraform.tfstate", state.to_string());
}

under_each_cli! {
    fn old_states_are_upgraded_step_by_step(cli: Cli) {
        let workspace = kit(cli);
        workspace.config(r#"
            resource "kit_account" "a" {
              name   = "ann"
              quota  = 24
              admin  = true
              groups = ["0", "1", "2", "3", "4", "5", "6", "7", "8", "9", "10"]
              labels = { "example.com/team" = "red" }
            }"#);
        let groups: Vec<_> = (0..11).map(|index| index.to_string()).collect();
        let mut flat = json!({
            "id": "dropped", "login": "ann", "quota_dozens": "2", "admin": "true", "writes": "3",
            "groups.#": "11", "labels.%": "1", "labels.example.com/team": "red",
        });
        groups.iter().for_each(|group| flat[format!("groups.{group}")] = json!(group));
        let attributes = json!({
            "name": "ann", "quota_dozens": 2, "admin": true, "writes": 3, "groups": groups,
            "labels": {"example.com/team": "red"},
        });
        for instance in [
            json!({"schema_version": 0, "attributes_flat": flat}),
            json!({"schema_version": 1, "attributes": attributes, "identity_schema_version": 0, "identity": {"path": "north/ann"}}),
        ] {
            store_account(&workspace, instance);
            workspace.apply().ok().says("0 added, 0 changed, 0 destroyed");
            let upgraded = &workspace.instances("kit_account.a")[0];
            assert_eq!((&upgraded["schema_version"], &upgraded["attributes"]["writes"]), (&json!(2), &json!(3)));
            // OpenTofu has identities from 1.12.
            if cli == Cli::Terraform {
                assert_eq!(upgraded["identity"], json!({"name": "ann", "region": "north"}));
                assert_eq!(upgraded["identity_schema_version"], 1);
            }
        }

        store_account(&workspace, json!({"schema_version": 1, "attributes": {"name": "ann", "quota_dozens": "many"}}));
        workspace.plan().fails().says("Cannot read a stored kit_account").says("Expected a decimal number");
    }

    fn a_moved_block_changes_an_objects_type_and_provider(cli: Cli) {
        let workspace = kit(cli);
        workspace.config("resource \"null_resource\" \"a\" { triggers = { name = \"ann\" } }\nresource \"kit_flaky\" \"a\" {}");
        workspace.apply().ok();
        let moved = |from| format!("moved {{\nfrom = {from}\nto = kit_account.a\n}}\nresource \"kit_account\" \"a\" {{ name = \"ann\" }}\n");
        workspace.config(moved("kit_flaky.a"));
        workspace.plan().fails().says("cannot become a kit_account");
        workspace.config(moved("null_resource.a") + "resource \"kit_flaky\" \"a\" {}");
        workspace.apply().ok().says("has moved to kit_account.a").says("0 added, 0 changed, 0 destroyed");
        // OpenTofu 1.11 sends only the provider's name.
        let source = if cli == Cli::Tofu { "null" } else { "registry.terraform.io/test/null" };
        assert_eq!(workspace.attributes("kit_account.a")["created_by"], source);
        workspace.assert_empty_plan();
    }

    fn one_import_brings_in_several_objects_of_several_types(cli: Cli) {
        let workspace = kit(cli);
        workspace.config("resource \"kit_account\" \"a\" { name = \"ann\" }\nresource \"kit_alias\" \"a\" { name = \"annie\" }");
        workspace.run(&["import", "kit_alias.a", "annie"]).fails().says("kit_alias cannot be imported by id");
        workspace.run(&["import", "kit_account.a", "ann+annie"]).ok();
        assert_eq!(workspace.attributes("kit_alias.a")["name"], "annie");
        workspace.assert_empty_plan();
    }

    fn an_import_block_generates_configuration_that_plans_nothing(cli: Cli) {
        let workspace = kit(cli);
        workspace.config("import {\nto = kit_account.a\nid = \"ann\"\n}");
        workspace.run(&["plan", "-generate-config-out=generated.tf"]).ok();
        let generated = workspace.read("generated.tf");
        assert!(generated.contains("\"ann\"") && !generated.contains("created_by"), "{generated}");
        // Only Terraform asks the provider, whose hook adds a group.
        assert_eq!(generated.contains("generated-for-ann"), cli == Cli::Terraform);
        workspace.write("generated.tf", generated.replace("[\"generated-for-ann\"]", "null"));
        workspace.apply().ok().says("1 imported, 0 added, 0 changed");
    }
}

#[test]
fn generated_configuration_has_no_deprecated_or_default_values() {
    let workspace = kit(Cli::Terraform);
    workspace.config("import {\nto = kit_account.a\nid = \"old\"\n}");
    workspace.run(&["plan", "-generate-config-out=generated.tf"]).ok();
    let generated = workspace.read("generated.tf");
    let set = generated.lines().filter_map(|line| line.split_once('=')).filter(|(_, value)| !value.contains("null"));
    assert_eq!(
        set.map(|(name, _)| name.trim()).filter(|name| *name != "provider").collect::<Vec<_>>(),
        ["groups", "name", "quota"]
    );
}

#[test]
fn an_identity_imports_an_object_and_may_not_change() {
    let workspace = kit(Cli::Terraform);
    let import = |name| {
        format!(
            "import {{\nto = kit_account.a\nidentity = {{ name = {name:?} }}\n}}\nresource \"kit_account\" \"a\" {{ name = {name:?} }}"
        )
    };
    workspace.config(import("fickle"));
    workspace.plan().fails().says("The object's identity changed");
    workspace.config(import("missing"));
    workspace.plan().fails().says("non-existent");
    workspace.config(import("ann"));
    workspace.apply().ok().says("1 imported, 0 added, 0 changed");
    assert_eq!(workspace.instances("kit_account.a")[0]["identity"], json!({"name": "ann", "region": "north"}));

    workspace.config("resource \"kit_account\" \"a\" { name = \"bob\" }");
    workspace.apply().ok().says("1 added, 0 changed, 1 destroyed");
    assert_eq!(workspace.instances("kit_account.a")[0]["identity"]["name"], "bob");
}

#[test]
fn a_query_stops_an_endless_list_at_its_limit() {
    let workspace = kit(Cli::Terraform);
    let query = |arguments: &str, config: &str| {
        workspace.write(
            "a.tfquery.hcl",
            format!("list \"kit_account\" \"a\" {{\nprovider = kit\n{arguments}\nconfig {{\n{config}\n}}\n}}"),
        );
    };
    query("", "prefix = \"\"");
    workspace.run(&["query"]).fails().says("length of at least 1");
    query("limit = 3", "prefix = \"u\"");
    workspace.run(&["query"]).ok().says("name=u2").says("Account 2").lacks("Account 3");

    query("include_resource = true", "prefix = \"u\"\ntotal = 2");
    workspace.run(&["query", "-generate-config-out=generated.tf"]).ok();
    let generated = workspace.read("generated.tf");
    assert_eq!((generated.matches("import {").count(), generated.matches("= 7").count()), (2, 2), "{generated}");
    workspace.plan().ok().says("2 to import");
}
