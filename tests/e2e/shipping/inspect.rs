//! `inspect`.

use serde_json::json;

use super::*;

#[test]
fn the_report_has_what_an_operator_needs_and_grants_nothing() {
    let workspace = workspace();
    let report = workspace.tfwasm(&["inspect", &text(guest("files"))]).ok().says(&digest(guest("files")));
    let report = report.says("language Rust").says("resources demo_file").says("data sources demo_file");
    report.says("capabilities plan-destroy").says("imports access to env files requests --write out");
    assert!(tree(workspace.path("home")).is_empty());
}

#[test]
fn the_json_keeps_its_shape() {
    let mut document = workspace().tfwasm(&["inspect", &text(guest("rest")), "--json"]).ok().json();
    let component = &mut document["components"][0];
    assert!(component["imports"].take().as_array().unwrap().contains(&json!("tfwasm:provider/logging@0.1.0")));
    assert!(component["access"].take().as_array().unwrap().contains(&json!("http")));
    assert!(component["requested_grants"][0]["reason"].take().is_string());
    assert!(component["capabilities"].take().is_array());
    assert_eq!(component["provenance"].take()["module"], "example-rest");
    let expected = json!({
        "name": "rest",
        "provenance": null,
        "digest": digest(guest("rest")),
        "size": guest("rest").metadata().unwrap().len(),
        "language": "Rust",
        "types": {
            "resources": ["rest_object", "rest_widget"], "data_sources": [], "ephemeral_resources": [], "list_resources": [],
            "actions": [], "state_stores": [], "functions": [],
        },
        "capabilities": null,
        "access": null,
        "imports": null,
        "requested_grants": [{ "kind": "http", "target": "https://api.example.com", "reason": null }],
    });
    assert_eq!(*component, expected);
    assert!(document["provider_schemas"]["rest"].is_object());
}

#[test]
fn a_guests_text_stays_text() {
    let (workspace, file) = (workspace(), text(guest("wishes")));
    let is_plain = |run: Run| run.ok().lacks("\x1b").lacks("\u{9b}").lacks("\u{202e}");
    is_plain(workspace.tfwasm(&["inspect", &file])).says("Settings\\u{1b}[2J");
    let document = is_plain(workspace.tfwasm(&["inspect", &file, "--json"])).json();
    let reason = document["components"][0]["requested_grants"][0]["reason"].as_str().unwrap();
    assert!(reason.starts_with("Settings\x1b[2J\u{9b}\u{202e}\n"), "{reason:?}");
}

/// Only Terraform judges this: OpenTofu leaves out the kinds of type that it lacks.
#[test]
fn the_schema_is_what_terraform_prints() {
    let providers: [(&str, &[&str]); 4] =
        [("demo", &["files", "random"]), ("kit", &["kit"]), ("raw", &["raw"]), ("rest", &["rest"])];
    let workspace = workspace();
    for (name, guests) in providers {
        workspace.install(name, guests);
    }
    workspace.init();
    let printed = workspace.run(&["providers", "schema", "-json"]).ok().json();
    for (name, guests) in providers {
        let files: Vec<_> = guests.iter().map(|name| text(guest(name))).collect();
        let args = ["inspect", "--json", "--provider-name", name].into_iter().chain(files.iter().map(String::as_str));
        let ours = workspace.tfwasm(&args.collect::<Vec<_>>()).ok().json();
        assert_eq!(ours["format_version"], printed["format_version"]);
        let theirs = &printed["provider_schemas"][format!("registry.terraform.io/test/{name}")];
        assert!(ours["provider_schemas"][name] == *theirs, "{:#}\n{theirs:#}", ours["provider_schemas"][name]);
    }
}
