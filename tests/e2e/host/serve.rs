//! Unmanaged mode.

use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use serde_json::{Value, json};
use support::values::{decode, value};
use support::{Background, Cli, Client, Workspace, eventually, tfwasm_binary, under_each_cli};
use tfwasm_proto::configure_provider;

use super::faults::create;
use super::{raw, thing};

struct Served {
    process: Background,
    variable: String,
}

impl Served {
    fn start(workspace: &Workspace, args: &[&str]) -> Served {
        let mut process = Background::start(workspace.command(tfwasm_binary()).args(["serve", "test/raw"]).args(args));
        let line = process.first_line();
        let variable = line.strip_prefix("TF_REATTACH_PROVIDERS='").unwrap().strip_suffix('\'').unwrap().into();
        Served { process, variable }
    }

    fn attach(&self, workspace: &mut Workspace) {
        workspace.require("raw");
        workspace.set_env("TF_REATTACH_PROVIDERS", &self.variable);
    }

    fn socket(&self) -> String {
        let entries: Value = serde_json::from_str(&self.variable).unwrap();
        entries["registry.terraform.io/test/raw"]["Addr"]["String"].as_str().unwrap().into()
    }
}

#[test]
fn one_process_serves_whole_lives_with_two_aliases_to_both_clis() {
    let home = Workspace::new(Cli::Terraform);
    let mut served = Served::start(&home, &[&raw(&home, "plain", "")]);
    for cli in [Cli::Terraform, Cli::Tofu] {
        let mut workspace = Workspace::new(cli);
        served.attach(&mut workspace);
        workspace.install("null", &["null"]);
        workspace.config(
            r#"
            provider "raw" { label = "one" }
            provider "raw" {
              alias = "two"
              label = "two"
            }
            resource "raw_thing" "one" {}
            resource "raw_thing" "two" { provider = raw.two }
            resource "null_resource" "managed" { triggers = { id = raw_thing.one.id } }
        "#,
        );
        workspace.init();
        workspace.plan().ok();
        workspace.apply().ok().says("3 added");
        assert_eq!(workspace.attributes("raw_thing.one")["seen"], "label one, configured 1");
        assert_eq!(workspace.attributes("raw_thing.two")["seen"], "label two, configured 1");
        workspace.destroy().ok().says("3 destroyed");
    }
    let folder = Path::new(&served.socket()).parent().unwrap().to_owned();
    assert_eq!(folder.metadata().unwrap().permissions().mode() & 0o777, 0o700);
    served.process.interrupt();
    served.process.finish().ok();
    assert!(!folder.exists());
}

#[test]
#[ignore = "a soak"]
fn two_hundred_plans_leave_its_memory_flat() {
    let mut workspace = Workspace::new(Cli::Tofu);
    let served = Served::start(&workspace, &[&raw(&workspace, "plain", "")]);
    served.attach(&mut workspace);
    // Each plan's instance touches megabytes, so a leak would show.
    workspace.config(
        thing(r#"plan = "allocate:1""#) + &format!("provider \"raw\" {{ label = \"{}\" }}", "x".repeat(100_000)),
    );
    workspace.init();
    let plan = |count| (0..count).for_each(|_| drop(workspace.plan().ok()));
    plan(20);
    let before = served.process.anonymous_kilobytes();
    plan(200);
    eventually("the last instances are freed", || served.process.anonymous_kilobytes() < before + 1024);
    println!("{before} kB, then {} kB", served.process.anonymous_kilobytes());
}

#[test]
fn the_policy_applies_as_it_stands_at_each_connection() {
    let workspace = Workspace::new(Cli::Terraform);
    let served = Served::start(&workspace, &[&raw(&workspace, "plain", "")]);
    let allocate = || create(&Client::connect(&served.socket()), "raw_thing", "allocate:100").diagnostics;
    assert_eq!(allocate(), []);
    workspace.grant("raw", &["--memory", "64MiB"]);
    let refused = allocate();
    assert!(refused.len() == 2 && refused[0].detail.contains("more than its 64.0 MiB of memory"), "{refused:?}");
}

#[test]
fn a_connection_keeps_its_own_instances() {
    let workspace = Workspace::new(Cli::Terraform);
    let served = Served::start(&workspace, &[&raw(&workspace, "plain", "")]);
    let (first, second) = (Client::connect(&served.socket()), Client::connect(&served.socket()));
    let request = configure_provider::Request { config: value(json!({"label": "first"})), ..Default::default() };
    first.call::<configure_provider::Response>("ConfigureProvider", request);
    let seen = |client| decode(&create(client, "raw_thing", "").new_state)["seen"].clone();
    assert_eq!([seen(&second), seen(&first)], ["label , configured 0", "label first, configured 1"]);
}

under_each_cli! {
    fn watch_swaps_in_a_good_build_and_keeps_it_through_a_broken_one(cli: Cli) {
        let mut workspace = Workspace::new(cli);
        let file = raw(&workspace, "work", "");
        let mut served = Served::start(&workspace, &[&file, "--watch"]);
        served.attach(&mut workspace);
        workspace.config(r#"resource "raw_able" "it" {}"#);
        workspace.init();
        workspace.plan().fails().says(r#"does not support resource type "raw_able""#);

        raw(&workspace, "work", "name=able plan-destroy move generate");
        served.process.wait_for("Reloaded");
        workspace.plan().ok();

        std::fs::write(&file, "half a build").unwrap();
        served.process.wait_for("keeping the last good build");
        workspace.plan().ok();
    }

    fn the_terminal_shows_guest_logs_and_backtraces(cli: Cli) {
        let mut workspace = Workspace::new(cli);
        let mut served = Served::start(&workspace, &[&raw(&workspace, "plain", "")]);
        served.attach(&mut workspace);
        workspace.config(thing(r#"plan = "log trap""#));
        workspace.init();
        workspace.plan().fails().says(r#"Component "plain" crashed"#);
        let terminal = served.process.wait_for("raw::behaviour::give_up");
        terminal.says("[WARN] guest.plain: a warning record colour=green").says("a plain line").says("the guest gave up");
    }
}
