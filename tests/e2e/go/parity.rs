//! The same source, natively and as a component, gives the same schema, plans and state.

use serde_json::{Value, json};
use support::{Cli, Workspace, under_each_cli};

use super::api::Api;
use super::{component, native, provider_block};

const NULL: &str = r#"
resource "fixture_null" "a" {
  triggers = { version = "VERSION" }
}
"#;

const FRAMEWORK: &str = r#"
ephemeral "fixture_token" "a" {}
resource "fixture_object" "a" {
  name     = "a/é"
  value    = provider::fixture::echo("VERSION")
  password = ephemeral.fixture_token.a.value
  ports    = { web = { number = 80 } }
  label { text = fixture_null.a.id }
}
"#;

const SDKV2: &str = r#"
resource "fixture_legacy_null" "a" {
  triggers = { version = "VERSION" }
}
resource "fixture_legacy_object" "a" {
  name = "legacy"
  rule { port = VERSION }
  rule { port = 443 }
}
"#;

under_each_cli! {
    fn framework(cli: Cli) {
        compare(cli, "framework", &[NULL, FRAMEWORK].concat());
    }

    fn sdkv2(cli: Cli) {
        compare(cli, "sdkv2", SDKV2);
    }

    fn muxed(cli: Cli) {
        compare(cli, "muxed", &[NULL, FRAMEWORK, SDKV2].concat());
    }

    fn a_plugin_of_the_providers_own(cli: Cli) {
        compare(cli, "own-plugin", NULL);
    }

    fn framework_on_protocol_5(cli: Cli) {
        compare(cli, "small", NULL);
    }

    fn errors_and_imports(cli: Cli) {
        let api = Api::start();
        api.store().objects.insert("/objects/found".into(), "default".into());
        let [natively, sandboxed] = pair(cli, "muxed", &api).map(|workspace| {
            let imports = ["fixture_object", "fixture_legacy_object"].map(|ty| {
                format!("import {{\n  to = {ty}.a\n  id = \"found\"\n}}\nresource \"{ty}\" \"a\" {{ name = \"found\" }}\n")
            });
            workspace.config(provider_block(&api) + &imports.concat());
            workspace.apply().ok().says("2 imported");

            workspace.config(
                r#"
                output "a" { value = provider::fixture::echo("") }
                resource "fixture_legacy_object" "b" {
                  name = "b"
                  rule {
                    port = 1
                    note = "old"
                  }
                }"#,
            );
            let report = workspace.run(&["validate", "-json"]).exits(1).says("nothing to echo").says("Leave it out");
            // The CLI lists them in the order that they arrive.
            let mut diagnostics = report.json()["diagnostics"].as_array().unwrap().clone();
            diagnostics.sort_by_key(Value::to_string);
            (workspace.state()["resources"].clone(), diagnostics)
        });
        assert_eq!(natively, sandboxed);
    }
}

fn pair(cli: Cli, fixture: &str, api: &Api) -> [Workspace; 2] {
    let sandboxed = component(cli, fixture);
    sandboxed.grant("fixture", &["--http", &api.origin()]);
    [native(cli, fixture), sandboxed]
}

fn compare(cli: Cli, fixture: &str, resources: &str) {
    let api = Api::start();
    let both = pair(cli, fixture, &api);
    let provider = if resources == NULL { String::new() } else { provider_block(&api) };
    let same = |observe: &dyn Fn(&Workspace) -> Value| assert_eq!(observe(&both[0]), observe(&both[1]));

    same(&|workspace| workspace.run(&["providers", "schema", "-json"]).ok().json());
    for version in ["1", "2"] {
        same(&|workspace| {
            workspace.config(provider.clone() + &resources.replace("VERSION", version));
            workspace.run(&["plan", "-out=plan"]).ok();
            let plan = workspace.run(&["show", "-json", "plan"]).ok().json();
            assert_ne!(plan["resource_changes"], json!(null));
            plan["resource_changes"].clone()
        });
        same(&|workspace| {
            workspace.run(&["apply", "plan"]).ok();
            workspace.state()["resources"].clone()
        });
    }

    let states = both.each_ref().map(|workspace| workspace.read("terraform.tfstate"));
    for (workspace, state) in both.iter().zip(states.iter().rev()) {
        workspace.write("terraform.tfstate", state);
        workspace.assert_empty_plan();
    }
    assert_eq!(api.store().objects.len(), resources.matches("_object\" \"").count());
    both[1].destroy().ok();
    assert!(api.store().objects.is_empty());
}
