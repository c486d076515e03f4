//! Each limit, exceeded and then kept.

use support::{Cli, Plugin, Workspace, under_each_cli};

use super::faults::create;
use super::{initialised, thing, two_components};

/// The error that a create with this order ends in.
fn failure(workspace: &Workspace, order: &str) -> Option<String> {
    let (_plugin, client) = Plugin::start(workspace, "raw");
    create(&client, "raw_thing", order).diagnostics.first().map(|diagnostic| diagnostic.detail.clone())
}

#[test]
fn the_default_limits_are_generous_but_real() {
    let workspace = two_components(Cli::Terraform);
    assert_eq!(failure(&workspace, "allocate:1500"), None);
    for (order, cause) in [
        ("grow:1 allocate:2047", "more than its 2.0 GiB of memory"),
        ("grow:257", "more than 256.0 MiB at once"),
        ("hoard-tasks", "limit on open handles"),
    ] {
        let detail = failure(&workspace, order).unwrap();
        assert!(detail.contains(cause), "{detail}");
    }
}

#[test]
fn only_unbroken_computing_counts() {
    let workspace = two_components(Cli::Terraform);
    workspace.grant("raw", &["--compute", "1s"]);
    assert_eq!(failure(&workspace, "compute:400 sleep:1200 compute:400 sleep:100 compute:400"), None);
    assert!(failure(&workspace, "spin-yielding").unwrap().contains("without a pause"));
}

#[test]
fn a_flood_of_logs_is_cut_off() {
    let workspace = two_components(Cli::Terraform);
    let mut plugin = Plugin::spawn(Plugin::command(&workspace, "raw").env("TF_LOG", "warn"));
    assert_eq!(create(&support::Client::connect(plugin.socket()), "raw_thing", "flood-logs").diagnostics, []);
    let log = plugin.process.output().stderr;
    assert!(log.lines().count() <= 257 && log.lines().all(|line| line.len() < 64 * 1024));
    assert!(log.lines().last().unwrap().contains("dropping the rest"));
}

#[test]
fn an_oversized_component_is_refused_unread() {
    let workspace = Workspace::new(Cli::Terraform);
    std::fs::File::create(workspace.dir().join("vast.wasm")).unwrap().set_len((1 << 30) + 1).unwrap();
    workspace.tfwasm(&["inspect", "vast.wasm"]).fails().says("vast.wasm").says("at most 1.0 GiB");
}

under_each_cli! {
    #[ignore_under_tofu = "a repeat"]
    fn a_limit_names_the_grant_that_raises_it(cli: Cli) {
        let workspace = initialised(cli, &thing(""));
        workspace.apply().ok();
        // The guest's clock also runs while it waits for a core, so only spinning is sure to use a second of one.
        for (flag, low, [order, later], raised) in [("--memory", "64MiB", ["allocate:100"; 2], "128MiB"), ("--compute", "1s", ["spin", "compute:1800"], "2s")] {
            let before = workspace.instances("raw_thing.it");
            workspace.grant("raw", &[flag, low]);
            workspace.config(thing(&format!("update = \"{order}\"")));
            workspace.apply().fails().says(r#"Component "plain" was ended"#).says(&format!("test/raw {flag} {raised}"));
            assert_eq!(workspace.instances("raw_thing.it"), before);
            workspace.grant("raw", &[flag, if flag == "--compute" { "1m" } else { raised }]);
            workspace.config(thing(&format!("update = \"{later}\"")));
            workspace.apply().ok().says("1 changed");
        }
    }

    fn after_stop_only_the_compute_limit_ends_a_guest(cli: Cli) {
        let mut workspace = initialised(cli, r#"resource "raw_thing" "it" { do = { create = "meet:1 await-stop spin" } }"#);
        workspace.grant("raw", &["--compute", "1s"]);
        workspace.set_env("TF_LOG_PROVIDER", "warn");
        let mut apply = workspace.start(&["apply", "-auto-approve"]);
        apply.wait_for("all have arrived");
        apply.interrupt();
        apply.finish().fails().says(r#"Error: Component "plain" was ended"#).says("without a pause");
    }
}
