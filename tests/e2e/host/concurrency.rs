//! Calls overlap in one instance, and Stop reaches them.

use support::under_each_cli;

use super::initialised;

fn ten(order: &str) -> String {
    format!("resource \"raw_thing\" \"it\" {{\n  count = 10\n  do = {{ create = \"{order}\" }}\n}}")
}

under_each_cli! {
    fn ten_creates_that_wait_for_each_other_finish(cli: Cli) {
        initialised(cli, &ten("meet:10")).apply().ok().says("10 added");
    }

    fn ctrl_c_reaches_running_creates_and_their_partial_state_is_saved(cli: Cli) {
        let mut workspace = initialised(cli, &ten("meet:10 await-stop fail"));
        workspace.set_env("TF_LOG_PROVIDER", "warn");
        let mut apply = workspace.start(&["apply", "-auto-approve"]);
        apply.wait_for("all have arrived");
        apply.interrupt();
        apply.finish().fails().says("The guest failed");
        let instances = workspace.instances("raw_thing.it");
        assert_eq!(instances.len(), 10);
        assert!(instances.iter().all(|saved| saved["status"] == "tainted" && saved["attributes"]["id"] == "made"));
    }
}
