//! What the SDK derives from a struct: the schema, validation and the default plan.

use serde_json::json;
use support::{Cli, Workspace, under_each_cli};

use super::kit;

const EVERYTHING: &str = r#"
    title    = "Mixed Case"
    exact    = 123456789012345678901234567890.000000000000000000000000000001
    ratio    = 1 / 3
    patience = "90s"
    type     = "rw"
    anything = { list = tolist(["a"]), none = tostring(null), tuple = [1, true, null], empty = toset([]), e = 0.1 }
    words    = ["b", "a"]
    tags     = ["b", "a", null_resource.later.id]
    main     = { port = 1 }
    by_name  = { web = { port = 2, protocol = "udp" } }
    ordered  = [{ port = 4 }, { port = 3 }]
    rule { port = 80 }
    rule {
      port = 443
      idle = "120s"
    }
    rule {
      port     = 53
      protocol = null_resource.later.id
    }
    volume {
      device = "a"
      key    = "hunter2"
    }
    boot {}
    mount "data" { label = "data" }"#;

fn shapes(workspace: &Workspace, body: &str) {
    workspace
        .config(format!("resource \"null_resource\" \"later\" {{}}\nresource \"kit_shapes\" \"a\" {{\n{body}\n}}"));
}

under_each_cli! {
    fn every_kind_of_field_survives_apply_and_plans_nothing(cli: Cli) {
        let workspace = kit(cli);
        shapes(&workspace, EVERYTHING);
        workspace.apply().ok();
        let stored = workspace.attributes("kit_shapes.a");
        assert_eq!((&stored["title"], &stored["patience"]), (&json!("Mixed Case"), &json!("90s")));
        assert_eq!((&stored["disk"], &stored["zone"]), (&json!(10), &json!("chosen")));
        assert_eq!(stored["main"], json!({"port": 1, "protocol": "tcp", "idle": "1m", "id": "1-1"}));
        assert_eq!(stored["volume"], json!([{"device": "a", "label": null, "key": null, "is_encrypted": true}]));
        let state = workspace.read("terraform.tfstate");
        assert!(state.contains("123456789012345678901234567890.000000000000000000000000000001") && !state.contains("hunter2"));
        workspace.assert_empty_plan();

        shapes(&workspace, &EVERYTHING.replace("Mixed Case", "MIXED case").replace("\"90s\"", "\"1m30s\"").replace("120s", "2m"));
        workspace.assert_empty_plan();

        shapes(&workspace, &EVERYTHING.replace("port = 80", "port = 81"));
        workspace.apply().ok().says("0 added, 1 changed").says("revision = 1 -> (known after apply)");
        let stored = workspace.attributes("kit_shapes.a");
        let mut ids: Vec<_> = stored["rule"].as_array().unwrap().iter().map(|rule| rule["id"].as_str().unwrap()).collect();
        ids.sort_unstable();
        assert_eq!(ids, ["443-1", "53-1", "81-2"]);
        workspace.assert_empty_plan();
        workspace.destroy().ok().says("Warning: Revision 2 will be lost");
    }

    fn a_collection_that_is_partly_unknown_may_turn_out_to_be_another_spelling(cli: Cli) {
        let workspace = kit(cli);
        let later = |value: &str| format!("null_resource.later.id == \"\" ? \"1s\" : {value:?}");
        for (word, stored) in [("a", ["a", "b"]), ("c", ["b", "c"])] {
            shapes(&workspace, "note = \"\"\nunordered = [\"a\", \"b\"]\npauses = [\"90s\", \"5s\"]");
            workspace.apply().ok();
            shapes(&workspace, &format!("note = \"\"\nunordered = [\"b\", {}]\npauses = [\"1m30s\", {}]", later(word), later("5s")));
            workspace.run(&["apply", "-auto-approve", "-replace=null_resource.later"]).ok();
            let found = workspace.attributes("kit_shapes.a");
            assert_eq!((&found["unordered"], &found["pauses"]), (&json!(stored), &json!(["90s", "5s"])));
            workspace.assert_empty_plan();
        }
    }

    fn only_what_may_be_another_spelling_is_left_unknown(cli: Cli) {
        let workspace = kit(cli);
        let config = |port: u8, idle: &str, protocol: &str, word: &str| shapes(&workspace, &format!(
            "note = \"\"\nby_port = [{{ port = {port} }}]\nwords = [\"new{port}\", \"{word}\"]\nrule {{\nport = 1\nidle = {idle:?}\nprotocol = {protocol}\n}}"
        ));
        config(1, "90s", "\"udp\"", "a");
        workspace.apply().ok();
        config(2, "1m30s", "null_resource.later.id == \"\" ? \"tcp\" : \"udp\"", "web-${null_resource.later.id}");
        workspace.run(&["apply", "-auto-approve", "-replace=null_resource.later"]).ok().says("\"new2\"");
        let found = workspace.attributes("kit_shapes.a");
        assert_eq!((&found["by_port"][0]["port"], &found["rule"][0]["idle"]), (&json!(2), &json!("90s")));
        workspace.assert_empty_plan();
    }

    #[ignore_under_tofu = "a repeat"]
    fn only_what_is_marked_replaces(cli: Cli) {
        let workspace = kit(cli);
        let base = "note = \"a\"\nvolume { device = \"a\" }\n";
        shapes(&workspace, base);
        workspace.apply().ok();
        for (body, replaces) in [
            (format!("{base}disk = 11"), false),
            (format!("{base}disk = 9"), true),
            (format!("{base}zone = \"other\""), true),
            (format!("{base}volume {{ label = \"b\" }}"), false),
            (format!("{base}boot {{ device = \"b\" }}"), true),
            (base.replace("device = \"a\"", "device = \"b\""), true),
            ("note = \"a\"".into(), true),
        ] {
            shapes(&workspace, &body);
            workspace.plan().ok().says(if replaces { "must be replaced" } else { "updated in-place" });
        }
    }

    fn mistakes_are_reported_on_their_lines(cli: Cli) {
        let workspace = kit(cli);
        workspace.config(r#"
            resource "kit_shapes" "empty" {}
            resource "kit_shapes" "wrong" {
              title    = "a"
              secret   = "b"
              disk     = 1.5
              patience = "soon"
              type     = "other"
              words    = ["a", ""]
              tags     = [null]
              ordered  = [{ port = 1 }, { port = 0 }]
              main     = { port = 1, protocol = "icmp" }
            }
            resource "kit_shapes" "costly" {
              note = "a"
              disk = 201
            }
            resource "kit_account" "a" {
              name = "a"
              size = 1
            }"#);
        let run = workspace.run(&["validate", "-json"]).exits(1);
        let diagnostics = run.json()["diagnostics"].as_array().unwrap().clone();
        let expected = [
            ("Set at least one of `note`, `title`", "\"empty\""),
            ("Set at most one of `title`, `secret`", "secret"),
            ("can only be set together with `note`", "secret"),
            ("whole number from 0 to 255", "disk"),
            ("Expected a duration", "patience"),
            ("one of \\\"read_only\\\", \\\"rw\\\"", "type"),
            ("length of at least 1, but it is 0", "words"),
            ("type string, but found null", "tags"),
            ("at least 1 and at most 9999", "ordered"),
            ("ICMP has no ports", "main"),
            ("That disk is costly", "disk = 201"),
            ("Use `quota`.", "size"),
        ];
        for (message, line) in expected {
            let found = diagnostics.iter().find(|diagnostic| diagnostic.to_string().contains(message));
            let code = found.unwrap_or_else(|| panic!("{message}: {}", run.stdout))["snippet"]["code"].as_str().unwrap();
            // OpenTofu cannot follow a path into a nested attribute, and shows the resource's first line.
            let line = if cli == Cli::Tofu && matches!(line, "ordered" | "main") { "wrong" } else { line };
            assert!(code.contains(line), "{message} is on {code}");
        }
        assert_eq!(diagnostics.len(), expected.len(), "{}", run.stdout);
    }

    fn a_validator_waits_for_an_unknown(cli: Cli) {
        let workspace = kit(cli);
        shapes(&workspace, "note = \"a\"\nwords = [null_resource.later.id, null_resource.later.id]");
        workspace.plan().ok();
        workspace.apply().fails().says("repeats an earlier one");
    }

    fn doc_comments_and_options_reach_the_schema(cli: Cli) {
        let all = kit(cli).run(&["providers", "schema", "-json"]).ok().json();
        let provider = &all["provider_schemas"][format!("{}/test/kit", cli.registry())];
        let block = &provider["resource_schemas"]["kit_shapes"]["block"];
        assert_eq!((&block["description"], &block["description_kind"]), (&json!("Holds **everything**."), &json!("markdown")));
        assert_eq!(block["attributes"]["disk"]["description"], "It can grow in place, but not shrink. Defaults to `10`.");
        assert_eq!(block["attributes"]["secret"]["sensitive"], true);
        assert_eq!(block["attributes"]["by_name"]["nested_type"]["nesting_mode"], "map");
        assert_eq!(block["block_types"]["boot"]["nesting_mode"], "single");
        assert_eq!(block["block_types"]["volume"]["max_items"], 2);
        assert_eq!(provider["functions"]["join"]["summary"], "Joins words.");
        assert_eq!(provider["functions"]["join"]["parameters"][0]["description"], "Goes between the words.");
    }
}
