//! Long computing: other calls go on beside it, Ctrl-C lets it finish, and only its CPU time counts.

use std::time::Duration;

use rustix::process::Signal;
use serde_json::json;
use support::{Reply, Server, eventually, under_each_cli};

use super::steps::job;
use super::{component, native};

under_each_cli! {
    fn ctrl_c_keeps_every_object_as_native_does(cli: Cli) {
        for workspace in [component(cli, "framework"), native(cli, "framework")] {
            let server = Server::http(|_| Reply::never());
            workspace.grant("fixture", &["--http", &server.origin(), "--write", "begun"]);
            workspace.config(
                job("waits", json!({"count": 5, "create": [format!("http|PUT|{}", server.origin())]}))
                    + &job("computes", json!({"create": ["save|begun", "compute-for|7s"]})),
            );
            let mut apply = workspace.start(&["apply", "-auto-approve"]);
            eventually("all have begun", || server.kept_waiting() == 5 && workspace.dir().join("begun").exists());
            apply.interrupt();
            apply.finish().lacks("was ended");
            assert_eq!(["waits", "computes"].map(|name| workspace.instances(&format!("fixture_job.{name}")).len()), [5, 1]);
        }
    }

    /// Each computes until the request is answered, so without turns the run would never end.
    #[ignore_under_tofu = "a repeat"]
    fn requests_and_timers_go_on_while_others_compute(cli: Cli) {
        // Natively, each collection takes over a second while others compute.
        for (workspace, collect) in [(component(cli, "framework"), "collect|100"), (native(cli, "framework"), "collect|1")] {
            let server = Server::http(|_| Reply::ok("answered"));
            workspace.grant("fixture", &["--http", &server.origin(), "--compute", "30s"]);
            workspace.config(
                job("hashes", json!({"count": 3, "create": ["raise|hashing", "compute-until-raised|done"]}))
                    + &job("counts", json!({"create": ["raise|counting", "count-until-raised|done"]}))
                    + &job("asks", json!({"create": ["await|hashing", "await|counting", format!("http|GET|{}", server.origin()), collect, "raise|done"]})),
            );
            workspace.apply().ok();
            assert!(workspace.attributes("fixture_job.asks")["results"][2].as_str().unwrap().ends_with("answered"));
            assert_eq!(workspace.attributes("fixture_job.counts")["results"][1], "");
        }
    }

    fn taking_turns_is_no_pause(cli: Cli) {
        let workspace = component(cli, "framework");
        workspace.grant("fixture", &["--compute", "1s"]);
        workspace.config(job("spins", json!({"count": 2, "create": ["compute-until-raised|never"]})));
        workspace.apply().fails().says("without a pause");
    }

    #[ignore_under_tofu = "a repeat"]
    fn time_spent_suspended_does_not_count(cli: Cli) {
        let workspace = component(cli, "framework");
        workspace.grant("fixture", &["--compute", "3s", "--write", "out"]);
        workspace.config(job("it", json!({"create": ["save|out/begun", "compute-until-exists|out/go", "compute-for|100ms"]})));
        let mut apply = workspace.start(&["apply", "-auto-approve"]);
        eventually("it computes", || workspace.dir().join("out/begun").exists());
        apply.signal_group(Signal::STOP);
        std::thread::sleep(Duration::from_secs(4));
        workspace.write("out/go", "");
        apply.signal_group(Signal::CONT);
        apply.finish().ok().says("1 added");
    }
}
