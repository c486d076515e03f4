//! What a provider does natively and could seem to have done in the sandbox.

use serde_json::json;
use support::{Reply, Server, under_each_cli};

use super::component;
use super::steps::{DENIED, advice, attempt, job};

under_each_cli! {
    fn main_goes_on_after_serve(cli: Cli) {
        let workspace = component(cli, "framework");
        workspace.grant("fixture", &["--write", "farewell"]);
        attempt(&workspace, &["at-end|save|farewell"]).0.lacks("Warning");
        assert_eq!(workspace.read("farewell"), "saved");

        let workspace = component(cli, "own-plugin");
        workspace.grant("fixture", &["--write", "farewell"]);
        workspace.config(r#"resource "fixture_null" "it" {}"#);
        workspace.plan().ok();
        assert_eq!(workspace.read("farewell"), "saved");
    }

    fn the_platform_and_the_lack_of_interfaces_are_told_of(cli: Cli) {
        let workspace = component(cli, "framework");
        attempt(&workspace, &["echo|wasip1"]).0.lacks(DENIED);
        let (run, results) = attempt(&workspace, &["platform", "interfaces"]);
        run.says("the name of this system").says("net.Interfaces");
        assert!(results[1].ends_with("not possible in the sandbox"), "{results:?}");
    }

    fn a_program_that_outlasts_its_call_is_told_of(cli: Cli) {
        let workspace = component(cli, "framework");
        workspace.grant("fixture", &["--run", "sleep 600", "--run", "sleep 0"]);
        attempt(&workspace, &["run||sleep|0"]).0.lacks("Warning");
        attempt(&workspace, &["start|sleep|600"]).0.says("sleep is still running");
    }

    fn a_temporary_file_that_would_last_natively_is_told_of(cli: Cli) {
        const LASTS: &str = "a temporary folder that lasts";
        let workspace = component(cli, "framework");
        workspace.config(job("tidy", json!({"create": ["save|$TMP/it", "remove|$TMP/it", "save|$TMP/part1234567"]})));
        workspace.apply().ok().lacks(DENIED);
        workspace.config(job("left", json!({"create": ["save|$TMP/it"]})));
        workspace.apply().ok().says(LASTS);

        attempt(&workspace, &["read|$TMP/session"]).0.lacks(DENIED);
        workspace.write("../tmp/session", "");
        attempt(&workspace, &["read|$TMP/session"]).0.says(LASTS).says("tried to read");
        attempt(&workspace, &["read|$TMP/session", "save|$TMP/session"]).0.lacks("tried to read");
    }

    fn only_a_later_request_makes_up_for_a_missed_cache(cli: Cli) {
        let (workspace, server) = (component(cli, "framework"), Server::http(|_| Reply::ok("")));
        workspace.write("../home/.cache/login", "");
        workspace.grant("fixture", &["--http", &server.origin()]);
        let (miss, ask) = ("read|~/.cache/login", format!("http|GET|{}", server.origin()));
        attempt(&workspace, &[miss, &ask, miss]).0.lacks(DENIED);
        assert_eq!(advice(&attempt(&workspace, &[&ask, miss, "save|$TMP/log"]).0), ["--read '~/.cache/login'"]);
    }
}
