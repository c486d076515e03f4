//! What is stored when a call fails or is interrupted.

use serde_json::json;
use support::{Workspace, eventually, under_each_cli};

use super::{events, kit};

/// Two objects that fail alike, of which only the second saves how far it came.
fn fail_in(workspace: &Workspace, step: &str) {
    workspace
        .config(format!("resource \"kit_flaky\" \"a\" {{\ncount = 2\nsaves = count.index == 1\nfail_in = {step}\n}}"));
}

fn progress(workspace: &Workspace) -> Vec<serde_json::Value> {
    workspace.instances("kit_flaky.a").iter().map(|instance| instance["attributes"]["progress"].clone()).collect()
}

fn ten(workspace: &Workspace, manner: &str) {
    workspace.config(format!(
        "resource \"kit_flaky\" \"a\" {{\ncount = 10\nsaves = true\nfail_in = \"create\"\nmanner = {manner:?}\n}}"
    ));
}

under_each_cli! {
    fn a_failure_stores_what_was_saved_or_else_the_prior_object(cli: Cli) {
        let workspace = kit(cli);
        fail_in(&workspace, "\"create\"");
        workspace.apply().fails().says("The create broke off");
        assert_eq!(progress(&workspace), ["half of create"]);
        assert_eq!(workspace.instances("kit_flaky.a")[0]["status"], "tainted");

        fail_in(&workspace, "null");
        workspace.apply().ok();
        fail_in(&workspace, "\"update\"");
        workspace.apply().fails().says("The update broke off");
        assert_eq!(progress(&workspace), ["all of create", "half of update"]);

        fail_in(&workspace, "\"delete\"");
        workspace.apply().ok();
        workspace.destroy().fails().says("The delete broke off");
        assert_eq!(progress(&workspace), ["all of update", "half of delete"]);
    }

    fn waits_overlap(cli: Cli) {
        let workspace = kit(cli);
        ten(&workspace, "meet_ten");
        workspace.apply().ok().says("10 added");
    }

    fn ctrl_c_ends_every_wait_and_keeps_what_was_saved(cli: Cli) {
        let workspace = kit(cli);
        ten(&workspace, "hang");
        let mut apply = workspace.start(&["apply", "-auto-approve"]);
        eventually("all ten wait", || events(&workspace).len() == 10);
        apply.interrupt();
        apply.finish().fails().says("Error: Interrupted");
        assert_eq!(progress(&workspace), vec![json!("half of create"); 10]);
    }

    fn a_panic_shows_its_message_and_its_function(cli: Cli) {
        let workspace = kit(cli);
        workspace.config("resource \"kit_flaky\" \"a\" {\nfail_in = \"create\"\nmanner = \"panic\"\n}");
        workspace.apply().fails().says("lost its nerve").says("flaky.rs:").says("guest_kit::flaky::lose_nerve");
    }

    fn logs_reach_tf_log_with_their_fields(cli: Cli) {
        let mut workspace = kit(cli);
        workspace.config("data \"kit_caller\" \"a\" {}");
        workspace.set_env("TF_LOG_PROVIDER", "info");
        workspace.plan().ok().says("configured").says("length=9");
    }
}
