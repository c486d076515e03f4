//! Providers on SDKs that came before today's, with the dependencies of their time.

use serde_json::json;
use support::under_each_cli;

use super::component;

under_each_cli! {
    fn an_old_plugin_go_and_libraries_for_unix_work(cli: Cli) {
        let mut workspace = component(cli, "oldest");
        workspace.config(r#"data "fixture_old" "a" {}"#);
        workspace.write("cache/other", "");
        workspace.obey(&workspace.apply().fails().says("--write cache/db"));
        workspace.set_env("TF_LOG", "warn");
        for keys in [20, 40] {
            workspace.apply().ok().says("an old tflog warning");
            assert_eq!(workspace.attributes("data.fixture_old.a")["report"], format!("2 {keys} <nil> timeout false"));
        }
    }

    fn sdk_v1_works(cli: Cli) {
        let workspace = component(cli, "sdkv1");
        let note = |name: &str, tag: &str, port: i32| {
            workspace.config(format!(
                "resource \"fixture_note\" \"a\" {{\n name = {name:?}\n tags = {{ a = {tag:?} }}\n rule {{ port = {port} }}\n}}"
            ));
        };
        note("a", "x", 0);
        workspace.plan().fails().says("rule.0.port must be positive");
        note("a", "x", 1);
        workspace.apply().ok().says("1 added");
        let expected = json!({"id": "a", "name": "a", "label": "the a", "tags": {"a": "x"}, "rule": [{"port": 1}]});
        assert_eq!(workspace.attributes("fixture_note.a"), expected);
        workspace.assert_empty_plan();
        note("a", "y", 1);
        workspace.apply().ok().says("1 changed");
        note("a", "y", 2);
        workspace.apply().ok().says("port = 1 -> 2 # forces replacement");
        workspace.destroy().ok().says("1 destroyed");
        workspace.run(&["import", "fixture_note.a", "b"]).ok();
        assert_eq!(workspace.attributes("fixture_note.a")["label"], "the b");
    }
}
