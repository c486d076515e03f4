//! Instances that start from a snapshot. The fixture's `order` is the same in two of them, and in no two others.

use std::fs;
use std::time::SystemTime;

use serde_json::Value;
use support::{Cli, Workspace, repository, under_each_cli};

fn installed(mut workspace: Workspace, component: &str) -> Workspace {
    workspace.install("fixture", &[component]);
    workspace.write("seen", "");
    workspace.grant("fixture", &["--read", "seen"]);
    workspace.config(r#"data "fixture_start" "it" {}"#);
    workspace.set_env("FIXTURE_OTHER", "unrelated");
    workspace.init();
    workspace
}

#[track_caller]
fn look(workspace: &Workspace) -> Value {
    workspace.apply().ok();
    workspace.attributes("data.fixture_start.it")["saw"].take()
}

fn assert_in_no_snapshot(text: &str) {
    let entries = fs::read_dir(repository().join("target/test-cache/entries")).unwrap().map(|it| it.unwrap().path());
    let digest = crate::shipping::digest(support::guest("go-large"));
    let own = entries.filter(|it| it.extension().is_some_and(|it| it == "snapshot"));
    let own: Vec<_> = own.filter(|it| it.to_string_lossy().contains(digest.trim_start_matches("sha256:"))).collect();
    assert!(!own.is_empty());
    assert!(own.iter().all(|it| memchr::memmem::find(&fs::read(it).unwrap(), text.as_bytes()).is_none()));
}

under_each_cli! {
    fn each_instance_of_a_snapshot_has_its_own_numbers_variables_and_time(cli: Cli) {
        let mut workspace = installed(Workspace::new(cli), "go-large");
        let (first, before) = (look(&workspace), SystemTime::UNIX_EPOCH.elapsed().unwrap().as_nanos());
        let second = look(&workspace);
        assert_eq!(first["order"], second["order"]);
        ["crypto", "hash", "math"].iter().for_each(|name| assert_ne!(first[name], second[name]));
        assert!(second["clock"].as_str().unwrap().parse::<u128>().unwrap() > before);

        workspace.set_env("FIXTURE_SEEN", "a hidden value");
        workspace.obey(&workspace.plan().fails().says("FIXTURE_SEEN"));
        let [third, fourth] = ["the first value", "the second value"].map(|value| {
            workspace.set_env("FIXTURE_SEEN", value);
            let saw = look(&workspace);
            assert_eq!([&saw["at start"], &saw["variable"]], [value; 2]);
            assert_in_no_snapshot(value);
            saw["order"].clone()
        });
        assert_eq!(third, fourth);

        workspace.set_env("TF_LOG_PROVIDER", "error");
        assert_ne!(look(&workspace)["order"], look(&workspace)["order"]);
    }
}

#[test]
fn a_snapshot_ends_before_an_initialiser_looks_at_the_world() {
    let mut builder = Workspace::new(Cli::Terraform);
    builder.use_go();
    let source = repository().join("tests/guests/go/cmd/start");
    for at_start in ["clock", "crypto", "file", "hash", "math"] {
        let (flags, file) = (format!("--ldflags=-X main.atStart={at_start}"), builder.path("out.wasm"));
        builder.tfwasm(&["build", source.to_str().unwrap(), &flags, "-o", file.to_str().unwrap()]).ok();
        let workspace = installed(Workspace::new(Cli::Terraform), file.to_str().unwrap());
        let [first, second] = ["one", "two"].map(|text| {
            workspace.write("seen", text);
            look(&workspace)
        });
        assert_eq!(first["order"], second["order"], "{at_start}");
        assert_ne!(first["at start"], second["at start"], "{at_start}");
    }
}
