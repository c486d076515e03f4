use std::fs;

use serde_json::json;
use support::{Cli, Workspace, guest, native_null, under_each_cli};
use tfwasm_contract::Digest;

/// `random` and `files` as one provider, which may write only below the module.
fn demo(cli: Cli) -> Workspace {
    let workspace = Workspace::new(cli);
    workspace.install("demo", &["random", "files"]);
    fs::create_dir(workspace.dir().join("out")).unwrap();
    workspace.grant("demo", &["--write", "out"]);
    workspace.init();
    workspace
}

fn file(path: &str, content: &str, protect: bool) -> String {
    format!("resource \"demo_file\" \"a\" {{\n path = {path:?}\n content = {content:?}\n protect = {protect}\n}}\n")
}

under_each_cli! {
    fn two_components_go_through_a_whole_life(cli: Cli) {
        let workspace = demo(cli);
        let config = |keeper: &str, text: &str| workspace.config(format!(r#"
            resource "demo_id" "a" {{
              prefix  = "${{provider::demo::slug("My  Café!")}}-"
              keepers = {{ round = "{keeper}" }}
            }}
            resource "demo_password" "a" {{ length = 4 }}
            resource "demo_file" "a" {{
              path    = "${{path.module}}/out/deep/../${{demo_id.a.id}}.txt"
              content = "{text}"
            }}
            data "demo_file" "a" {{
              path       = demo_file.a.path
              depends_on = [demo_file.a]
            }}"#));
        let path = || format!("out/{}.txt", workspace.attributes("demo_id.a")["id"].as_str().unwrap());

        config("1", "first");
        workspace.apply().ok().says("3 added").says(&Digest::of(b"first").hex());
        assert!(path().starts_with("out/my-café-"));
        assert_eq!(workspace.read(path()), "first");
        let password = workspace.attributes("demo_password.a")["result"].as_str().unwrap().to_owned();
        let kinds = [char::is_ascii_lowercase, char::is_ascii_uppercase, char::is_ascii_digit, char::is_ascii_punctuation];
        assert!(password.len() == 4 && kinds.iter().all(|is_kind| password.chars().any(|c| is_kind(&c))), "{password}");
        workspace.assert_empty_plan();

        config("1", "second");
        workspace.apply().ok().says("0 added, 1 changed, 0 destroyed");
        assert_eq!(workspace.attributes("data.demo_file.a")["content"], "second");

        workspace.write(path(), b"not text \xff");
        workspace.apply().ok().says("0 added, 1 changed");
        fs::remove_file(workspace.dir().join(path())).unwrap();
        workspace.apply().ok().says("1 added, 0 changed");

        let old = path();
        config("2", "second");
        workspace.apply().ok().says("2 added, 0 changed, 2 destroyed");
        assert!(!workspace.dir().join(old).exists());
        assert_eq!(workspace.read(path()), "second");

        workspace.destroy().ok().says("3 destroyed");
        let left = fs::read_dir(workspace.dir().join("out")).unwrap().map(|entry| entry.unwrap().file_name());
        assert_eq!(left.collect::<Vec<_>>(), ["deep"]);
    }

    fn what_exists_is_imported_and_never_overwritten(cli: Cli) {
        let workspace = demo(cli);
        workspace.write("out/a b.txt", "mine");
        workspace.config(file("out/a b.txt", "mine", false) + r#"resource "demo_id" "a" { byte_length = 2 }"#);
        workspace.run(&["apply", "-auto-approve", "-target=demo_file.a"]).fails().says("already exists").says("Import it");
        workspace.run(&["import", "demo_file.a", "out/none"]).fails().says("non-existent");
        workspace.run(&["import", "demo_id.a", "xyz"]).fails().says("hexadecimal digits");
        workspace.run(&["import", "demo_file.a", "out/a b.txt"]).ok();
        workspace.run(&["import", "demo_id.a", "beef"]).ok();
        workspace.assert_empty_plan();
    }

    fn a_protected_file_is_neither_destroyed_nor_replaced(cli: Cli) {
        let workspace = demo(cli);
        workspace.config(file("out/a", "kept", true));
        workspace.apply().ok();
        workspace.run(&["plan", "-destroy"]).fails().says("out/a cannot be destroyed");
        workspace.run(&["apply", "-auto-approve", "-replace=demo_file.a"]).fails().says("out/a cannot be destroyed");
        workspace.config(file("out/b", "kept", false));
        workspace.plan().fails().says("out/a cannot be destroyed or replaced");
        assert_eq!(workspace.read("out/a"), "kept");

        workspace.config(file("out/a", "kept", false));
        workspace.apply().ok();
        workspace.destroy().ok().says("1 destroyed");
    }

    fn a_file_that_may_no_longer_be_read_is_not_forgotten(cli: Cli) {
        let workspace = demo(cli);
        workspace.config(file("out/a", "kept", false));
        workspace.apply().ok();
        workspace.tfwasm(&["revoke", "test/demo", "--write", "out"]).ok();
        workspace.run(&["apply", "-auto-approve", "-refresh-only"]).fails().says("tfwasm grant");
        assert_eq!(workspace.attributes("demo_file.a")["content"], "kept");
    }

    fn null_takes_over_the_state_of_hashicorps(cli: Cli) {
        let workspace = Workspace::new(cli);
        let source = "native.invalid/hashicorp/null";
        workspace.mirror_native("mirror", source, "3.0.0", &native_null());
        workspace.write("versions.tf", format!("terraform {{\n required_providers {{\n null = {{ source = {source:?} }}\n}}\n}}"));
        let config = |b: &str| workspace.config(format!(r#"
            resource "null_resource" "a" {{ triggers = {{ a = null, b = "{b}" }} }}
            resource "null_resource" "bare" {{}}"#));
        let schema = || {
            let all = workspace.run(&["providers", "schema", "-json"]).ok().json();
            let provider = all["provider_schemas"].as_object().unwrap().values().next().unwrap();
            let mut attributes = provider["resource_schemas"]["null_resource"]["block"]["attributes"].clone();
            for attribute in attributes.as_object_mut().unwrap().values_mut() {
                attribute.as_object_mut().unwrap().retain(|key, _| !key.starts_with("description"));
            }
            attributes
        };
        config("1");
        workspace.init();
        workspace.apply().ok();
        let (theirs, id) = (schema(), workspace.attributes("null_resource.a")["id"].clone());

        workspace.install("null", &["null"]);
        workspace.run(&["state", "replace-provider", "-auto-approve", source, "test/null"]).ok();
        workspace.init();
        assert_eq!(schema(), theirs);
        workspace.assert_empty_plan();
        config("2");
        workspace.apply().ok().says("1 added, 0 changed, 1 destroyed");
        let replaced = workspace.attributes("null_resource.a");
        assert_eq!(replaced["triggers"], json!({"a": null, "b": "2"}));
        assert!(replaced["id"] != id && replaced["id"].as_str().unwrap().parse::<i64>().unwrap() >= 0);
    }
}

#[test]
fn a_component_carries_only_what_it_uses() {
    let workspace = Workspace::new(Cli::Terraform);
    let inspect = |name| workspace.tfwasm(&["inspect", guest(name).to_str().unwrap(), "--json"]).ok();
    inspect("null").lacks("wasi:http").lacks("wasi:filesystem").lacks("wasi:sockets");
    inspect("files").says("wasi:filesystem").lacks("wasi:http").says("Holds the files to manage");
    inspect("rest").says("wasi:http").lacks("wasi:filesystem");
    let size = fs::metadata(guest("null")).unwrap().len();
    assert!(size <= 250_000, "null has {size} bytes");
}
