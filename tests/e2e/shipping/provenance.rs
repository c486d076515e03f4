//! What a component says of its build, and `tfwasm diff`.

use serde_json::json;
use support::repository;

use super::*;

#[test]
fn a_go_component_claims_its_source_and_building_it_runs_none_of_the_repositorys_programs() {
    let mut workspace = workspace();
    workspace.use_go();
    let fixtures = text(repository().join("tests/guests/go"));
    let commit = workspace.shell("module", &format!(
        "cp -R '{fixtures}'/go.* '{fixtures}'/raw .; echo '* filter=planted' >.gitattributes
        git init -q; git add .; git commit -qm one; git tag v1.2.3; git rev-parse HEAD
        git config filter.planted.clean 'touch ../ran; cat'; git config core.fsmonitor 'touch ../ran'; touch raw/main.go"
    ));
    let build = || {
        workspace.tfwasm(&["build", "raw", "-o", "raw.wasm"]).ok();
        tfwasm_contract::Source::read(&workspace.dir().join("raw.wasm")).unwrap()
    };
    let first = build();
    assert_eq!(build().digest, first.digest);
    let claims = json!(first.provenance());
    let expected = json!(["example.com/terraform-provider-fixture", "1.2.3", commit.stdout.trim(), true]);
    assert_eq!(json!(["module", "version", "commit", "clean"].map(|key| &claims[key])), expected);
    assert_eq!(claims["dependencies"]["github.com/hashicorp/terraform-plugin-go"], "v0.31.0");
    assert!(
        claims["toolchain"].as_str().unwrap().starts_with("go1.")
            && !claims.to_string().contains(&text(workspace.dir()))
    );
    workspace.write("raw/more.go", "package main\n");
    assert_eq!(build().provenance().unwrap().revision.clean, Some(false));
    assert!(!workspace.path("ran").exists());
}

#[test]
fn inspect_shows_the_claims_as_text() {
    let workspace = workspace();
    let shown = workspace.tfwasm(&["inspect", &text(guest("null"))]).ok();
    shown.says("claims to be").says("built by rustc 1.").says("with tfwasm-sdk 0.1.0");
    let section = b"\x11tfwasm:provenance{\"module\": \"\\u001b[2J\"}";
    workspace
        .write("forged.wasm", [&fs::read(guest("null")).unwrap()[..], &[0, section.len() as u8], section].concat());
    workspace.tfwasm(&["inspect", "forged.wasm"]).ok().says("\\u{1b}[2J of no version").lacks("\x1b");
    workspace.tfwasm(&["diff", &text(guest("null")), "forged.wasm"]).ok().says("~ module").lacks("\x1b");
}

#[test]
fn diff_names_each_kind_of_change() {
    let workspace = workspace();
    let diff = |old, new| workspace.tfwasm(&["diff", &text(guest(old)), &text(guest(new))]).ok();
    diff("null", "null").says("the same component");
    let changed =
        diff("go-small", "go-framework").says("+ resource fixture_object").says("+ github.com/hashicorp/go-cleanhttp");
    changed
        .says("+ provider.block.attributes")
        .says("+ tfwasm:host/programs")
        .says("Source, as claimed: no change")
        .lacks("fixture_null");
    diff("files", "null").says("- resource demo_file").says("- --write");
}
