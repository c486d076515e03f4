use std::fs;

use support::{Reply, Server, guest, under_each_cli};
use tfwasm_contract::Digest;

use super::{DENIED, Steps, in_both, workspace};

under_each_cli! {
    fn a_guest_sees_only_granted_variables(cli: Cli) {
        let mut workspace = workspace(cli);
        for name in ["TOKEN", "TOKEN_2", "ACME_A", "ACME_B", "ACMEX", "PLUGIN_MINE"] {
            workspace.set_env(name, "1");
        }
        let (home, scratch) = (format!("HOME={}\n", workspace.path("home").display()), "TMPDIR=/.tfwasm/scratch\n");
        assert_eq!(workspace.attempt(&["echo {*}", "stdin"]).1, [format!("{home}{scratch}"), "".into()]);

        workspace.grant(
            "access",
            &["--env", "TOKEN", "--env", "ACME_*", "--env", "PLUGIN_*", "--env", "TF_P*", "--env", "TFW*"],
        );
        assert_eq!(workspace.attempt(&["echo {*}"]).1, [format!("ACME_A=1\nACME_B=1\n{home}PLUGIN_MINE=1\n{scratch}TOKEN=1\n")]);
    }

    fn a_guests_own_changes_hold(cli: Cli) {
        let mut workspace = workspace(cli);
        workspace.set_env("A", "1");
        workspace.grant("access", &["--env", "A"]);
        let steps = ["require A", "set A 2", "require A", "set A ''", "require A"];
        assert_eq!(workspace.attempt(&steps).1, ["1", "done", "2", "done", "error: A must be set"]);
    }

    fn a_lookup_refuses_later_writes_and_requests(cli: Cli) {
        let (mut workspace, server) = (workspace(cli), Server::http(|_| Reply::ok("")));
        workspace.set_env("REGION", "north");
        workspace.grant("access", &["--write", "out", "--http", &server.origin(), "--tcp", &server.address()]);
        let network = [format!("http PUT {}", server.origin()), format!("tcp {}", server.address())];
        let steps = [vec!["require REGION".into(), "sdk write out 600".into()], in_both(&["write out x"]), in_both(&network)];
        workspace.config(super::data_source(&steps.concat(), false));
        let stopped = workspace.plan().fails().says("--hide-env REGION");
        assert_eq!((server.connections(), workspace.dir().join("out").exists()), (0, false));
        workspace.waive(&stopped);
        assert_eq!(workspace.attempt(&["require REGION", "p2 write out x"]).1, ["error: REGION must be set", "done"]);
    }

    fn a_lookup_refuses_writes_to_a_file_that_is_already_open(cli: Cli) {
        let mut workspace = workspace(cli);
        workspace.set_env("REGION", "north");
        workspace.grant("access", &["--write", "out"]);
        for (version, left) in [("p2", "before"), ("p3", "")] {
            workspace.insist(&[format!("{version} write-around-lookup out/{version} REGION")]).fails().says("--env REGION");
            assert_eq!(workspace.read(format!("out/{version}")), left);
        }
    }

    fn a_lookup_of_a_hidden_variable_stops_the_run(cli: Cli) {
        let mut workspace = workspace(cli);
        workspace.insist(&["require ACME_TOKEN"]).fails().lacks("tfwasm grant");
        workspace.set_env("ACME_TOKEN", "hunter2");
        workspace.obey(&workspace.insist(&["require ACME_TOKEN"]).fails().says("--env ACME_TOKEN").lacks("hunter2"));
        workspace.insist(&["require ACME_TOKEN"]).ok();
    }

    fn a_package_that_only_claims_an_address_gets_nothing(cli: Cli) {
        let mut workspace = workspace(cli);
        workspace.set_env("TOKEN", "hunter2");
        workspace.write("data/file", "file");
        workspace.grant("access", &["--env", "TOKEN", "--read", "data"]);
        let digest = Digest::of(&fs::read(guest("access")).unwrap());
        workspace.tfwasm(&["revoke", "test/access", "--component", &digest.to_string()]).ok();
        let command = format!("tfwasm grant test/access --component {digest}");

        workspace.insist(&["require unknown"]).fails().says("does not list this package's components").says(&command);
        let steps = ["echo {TOKEN}", "p2 read data/file"];
        let (denied, results) = workspace.attempt(&steps);
        assert!(results[0] == "{TOKEN}" && results[1].starts_with("error"), "{results:?}");
        workspace.obey(&denied.says(&command).lacks("--read"));
        let (run, results) = workspace.attempt(&steps);
        assert_eq!((run.count(DENIED), results), (0, vec!["hunter2".into(), "file".into()]));
    }

    fn nothing_runs_under_a_policy_with_a_mistake(cli: Cli) {
        let workspace = workspace(cli);
        let policy = fs::read_to_string(workspace.policy()).unwrap();
        fs::write(workspace.policy(), format!("{policy}deny = []\n")).unwrap();
        let line = policy.lines().count() + 1;
        workspace.insist(&["echo x"]).fails().says(&format!("on line {line}: unknown key \"deny\""));
    }
}
