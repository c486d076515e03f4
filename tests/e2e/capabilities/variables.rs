use std::fs;

use support::{guest, under_each_cli};
use tfwasm_contract::Digest;

use super::{DENIED, Steps, workspace};

under_each_cli! {
    fn a_guest_sees_only_granted_variables(cli: Cli) {
        let mut workspace = workspace(cli);
        for name in ["TOKEN", "TOKEN_2", "ACME_A", "ACME_B", "ACMEX", "PLUGIN_MINE"] {
            workspace.set_env(name, "1");
        }
        assert_eq!(workspace.attempt(&["echo {*}", "stdin"]).1, ["", ""]);

        workspace.grant(
            "access",
            &["--env", "TOKEN", "--env", "ACME_*", "--env", "PLUGIN_*", "--env", "TF_P*", "--env", "TFW*"],
        );
        assert_eq!(workspace.attempt(&["echo {*}"]).1, ["ACME_A=1\nACME_B=1\nPLUGIN_MINE=1\nTOKEN=1\n"]);
    }

    fn an_error_that_names_a_hidden_variable_gets_a_hint(cli: Cli) {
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
        let steps = ["echo {*}", "p2 read data/file"];
        let (denied, results) = workspace.attempt(&steps);
        assert!(results[0].is_empty() && results[1].starts_with("error"), "{results:?}");
        workspace.obey(&denied.says(&command).lacks("--read"));
        let (run, results) = workspace.attempt(&steps);
        assert_eq!((run.count(DENIED), results), (0, vec!["TOKEN=hunter2\n".into(), "file".into()]));
    }

    fn nothing_runs_under_a_policy_with_a_mistake(cli: Cli) {
        let workspace = workspace(cli);
        let policy = fs::read_to_string(workspace.policy()).unwrap();
        fs::write(workspace.policy(), format!("{policy}deny = []\n")).unwrap();
        let line = policy.lines().count() + 1;
        workspace.insist(&["echo x"]).fails().says(&format!("on line {line}: unknown key \"deny\""));
    }
}
