//! `tfwasm upgrade-config`. `before/` is written for the guest `shop-v1`, and `after/` is what it must become.

mod command;
mod hostile;

use std::fs;

use serde_json::Value;
use support::{Cli, Workspace, repository, under_each_cli};

const FILES: [&str; 3] = ["main.tf", "outputs.tf", "stock/main.tf"];

fn fixture(stage: &str, name: &str) -> String {
    fs::read_to_string(repository().join("tests/e2e/upgrade").join(stage).join(name)).unwrap()
}

/// A workspace that requires `test/shop` and has only its second version.
fn with_second_version(cli: Cli, guests: &[&str]) -> Workspace {
    let workspace = Workspace::new(cli);
    workspace.require("shop");
    workspace.try_install("shop", "2.0.0", guests).ok();
    workspace
}

/// Returns the plan, in which no object and no output may change.
#[track_caller]
fn plan_without_changes(workspace: &Workspace) -> Value {
    let shown = workspace.run(&["plan", "-out=plan"]).ok();
    let plan = workspace.run(&["show", "-json", "plan"]).ok().json();
    let objects = plan["resource_changes"].as_array().unwrap().iter().filter(|it| it["mode"] == "managed");
    assert!(objects.clone().count() > 0, "{}", shown.stdout);
    let outputs = plan["output_changes"].as_object().into_iter().flat_map(|outputs| outputs.values());
    for change in objects.map(|object| &object["change"]).chain(outputs) {
        assert_eq!(change["actions"][0], "no-op", "{}", shown.stdout);
    }
    plan
}

/// Applies with version 1 and upgrades to version 2, with every file saved as `spell` says.
fn apply_and_upgrade(cli: Cli, spell: fn(String) -> String) -> Workspace {
    let workspace = Workspace::new(cli);
    workspace.install("shop", &["shop-v1"]);
    FILES.iter().for_each(|name| workspace.write(name, spell(fixture("before", name))));
    workspace.init();
    workspace.apply().ok();

    workspace.try_install("shop", "2.0.0", &["shop-v2"]).ok();
    let upgraded = workspace.tfwasm(&["upgrade-config", "--write"]).ok();
    upgraded.says("Changed 3 files for test/shop 2.0.0").says("every product is now stocked the new way");
    for name in FILES {
        assert_eq!(workspace.read(name), spell(fixture("after", name)), "{name}");
    }
    workspace.tfwasm(&["upgrade-config", "--check"]).ok().says("Nothing to change").lacks("Left for you");

    workspace.run(&["init", "-upgrade"]).ok();
    let plan = plan_without_changes(&workspace);
    let moved = plan["resource_changes"].as_array().unwrap().iter().filter(|it| it["previous_address"].is_string());
    assert_eq!(moved.count(), 6);
    workspace
}

under_each_cli! {
    fn an_upgraded_module_plans_no_change_and_stays_formatted(cli: Cli) {
        let before = repository().join("tests/e2e/upgrade/before");
        Workspace::new(cli).run(&["fmt", "-check", "-diff", "-recursive", before.to_str().unwrap()]).ok();
        let workspace = apply_and_upgrade(cli, |text| text);
        workspace.run(&["fmt", "-check", "-diff", "-recursive"]).ok();
        workspace.apply().ok().says("0 added, 0 changed, 0 destroyed");
        workspace.assert_empty_plan();
        assert_eq!(workspace.attributes("shop_product.plain")["audience"], "everyone");
    }

    fn crlf_and_a_byte_order_mark_are_kept(cli: Cli) {
        apply_and_upgrade(cli, |text| format!("\u{feff}{}", text.replace('\n', "\r\n")));
    }

    fn import_blocks_follow_a_new_type_and_older_moves_lead_to_it(cli: Cli) {
        let workspace = Workspace::new(cli);
        workspace.install("shop", &["shop-v1"]);
        let resource = "resource \"shop_item\" \"a\" {\n  name = \"a\"\n}\n";
        workspace.config(resource);
        workspace.init();
        workspace.apply().ok();
        workspace.write("import.tf", "import {\n  to = shop_item.a\n  id = \"a\"\n}\n");
        workspace.write("moved.tf", "moved {\n  from = shop_item.first\n  to   = shop_item.a\n}\n");
        workspace.try_install("shop", "2.0.0", &["shop-v2"]).ok();
        workspace.tfwasm(&["upgrade-config", "--write"]).ok().says("+  to = shop_product.a");
        workspace.run(&["init", "-upgrade"]).ok();
        plan_without_changes(&workspace);
    }

    fn a_small_rust_component_upgrades_the_types_of_a_go_provider(cli: Cli) {
        let workspace = Workspace::new(cli);
        workspace.install("fixture", &["go-small", "sibling-upgrades"]);
        workspace.config(
            "resource \"fixture_null\" \"a\" {\n  keepers = { k = \"v\" }\n}\n\n\
             output \"k\" {\n  value = fixture_null.a.keepers.k\n}\n",
        );
        workspace.init();
        workspace.plan().fails().says("An argument named \"keepers\" is not expected");
        workspace.tfwasm(&["upgrade-config", "--write"]).ok().says("+  triggers = { k = \"v\" }");
        workspace.apply().ok();
        assert_eq!(workspace.output("k"), "v");
    }

    fn former_names_are_deprecated_and_left_out_of_generated_configuration(cli: Cli) {
        let workspace = with_second_version(cli, &["shop-v2"]);
        workspace.config("resource \"shop_shelf\" \"a\" {\n  slots = 1\n}\n\nimport {\n  to = shop_shelf.b\n  id = \"b\"\n}\n");
        workspace.init();
        let plan = workspace.run(&["plan", "-generate-config-out=generated.tf"]).ok();
        plan.says("Use `capacity`, or run `tfwasm upgrade-config`");
        let generated = workspace.read("generated.tf");
        assert!(generated.contains("capacity = 12"), "{generated}");
        // OpenTofu never asks the provider, and has rules of its own.
        if cli == Cli::Terraform {
            assert!(!generated.contains("red") && generated.matches("12").count() == 1, "{generated}");
        }
    }
}
