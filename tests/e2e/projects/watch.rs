//! What the watched plan may do, and what is proposed from it.

use serde_json::json;
use support::under_each_cli;

use super::*;
use crate::go::api::Api;

under_each_cli! {
    fn one_plan_gives_the_smallest_grants(cli: Cli) {
        let api = Api::start();
        let workspace = applied(cli, |workspace| {
            ["../home/.tool/token", "../home/.profile", "../home/kept", "input", "unread"].iter().for_each(|file| workspace.write(file, "text"));
            ["FIXTURE_ONE", "FIXTURE_TWO", "UNREAD"].iter().for_each(|name| workspace.set_env(name, "set"));
            let get = format!("http|GET|{}/x", api.origin());
            let steps = ["getenv|FIXTURE_ONE", "getenv|FIXTURE_TWO", "getenv|UNSET", "stat|~/.tool", "read|~/.tool/token", "read|input", "read|absent", &get];
            let jobs = (0..9).map(|index| job(&format!("many{index}"), json!({"create": [format!("save|many/{index}")], "file": format!("many/{index}")})));
            let outside = job("outside", json!({"file": workspace.path("home/kept"), "read": ["read|~/.profile", "read|main.tf"]}));
            workspace.config(probe(&steps) + &outside + &String::from_iter(jobs) + "output \"it\" { value = length(data.fixture_probe.it.result) }");
        });
        assert_eq!(adopt(&workspace, &[]).ok().says("can carry those to any server").count("Watching a plan"), 1);
        let origin = format!("--http {} --apply-only", api.origin());
        let expected = [
            "--env FIXTURE_ONE", "--env FIXTURE_TWO", &origin, "--read '~/.profile'", "--read '~/.tool/token'", "--read input",
            "--read main.tf", "--write '~/kept' --apply-only", "--write many --apply-only",
        ];
        assert_eq!(approved(&workspace), expected);
        workspace.assert_empty_plan().lacks(DENIED);
    }

    fn all_but_reading_is_asked_for_singly(cli: Cli) {
        let api = Api::start();
        let post = format!("http|POST|{}/login", api.origin());
        let workspace = applied(cli, |workspace| {
            workspace.config(probe(&[]));
            workspace.write("prod.tfvars", "");
        });
        workspace.shell("module", "cp terraform.tfstate disguised");
        let steps = ["run||echo|hello", &post, "read|prod.tfvars", "read|disguised", "save|made"];
        workspace.config(probe(&steps) + "output \"it\" { value = length(regexall(\"error\", data.fixture_probe.it.result)) }");
        let posts = || api.server.received().iter().filter(|request| request.starts_with("POST")).count();
        let wanted = [format!("--plan-post {}/login", api.origin()), "--read disguised".into(), "--read prod.tfvars".into(), "--run 'echo hello'".into(), "--write made".into()];

        let refused = adopt(&workspace, &[]).fails().says("takes an answer on a terminal");
        assert!(wanted.iter().all(|grant| refused.count(&format!("{grant} --project")) == 1), "{}", refused.stderr);
        // The native provider's two plans.
        assert_eq!(posts(), 2);

        let line = format!("tfwasm adopt {}", from_file());
        workspace.on_terminal(&line, "n\n").fails().says("Watch one plan?").lacks("Watching");
        assert!(!workspace.dir().join(FILE).exists());
        assert_eq!(workspace.on_terminal(&line, &"y\n".repeat(7)).ok().count("Grant it?"), 5);
        assert_eq!(approved(&workspace)[1..], wanted);
        workspace.plan().ok().lacks(DENIED);
    }

    fn a_stopped_run_names_what_it_may_need_next(cli: Cli) {
        let (api, mut workspace) = (Api::start(), Workspace::new(cli));
        workspace.install("fixture", &["go-framework"]);
        workspace.set_env("FIXTURE_ADDR", api.origin() + "/v1");
        workspace.set_env("FIXTURE_TOKEN", "set");
        workspace.config(probe(&["getenv|FIXTURE_ADDR"]));
        workspace.init();
        workspace.obey(&workspace.plan().fails());
        workspace.config(probe(&["getenv|FIXTURE_ADDR", "getenv|FIXTURE_TOKEN", &format!("http|GET|{}", api.origin())]));
        workspace.plan().ok().lacks(DENIED);
    }
}
