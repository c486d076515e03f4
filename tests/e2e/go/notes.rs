//! A difference that shows no sign of having mattered is noted once, and what comes after the last call is still told.

use serde_json::json;
use support::{Reply, Run, Server, Workspace, under_each_cli};

use super::component;
use super::steps::{DENIED, advice, attempt, job, probe};

const NOTE: &str = "tfwasm: note: test/fixture ";

#[track_caller]
fn is_noted_once(workspace: &Workspace, steps: &[&str], deed: &str) -> Run {
    let first = attempt(workspace, steps).0.says(&format!("{NOTE}{deed}")).lacks("Warning");
    assert_eq!(first.count(deed), 1, "{}", first.stderr);
    attempt(workspace, steps).0.lacks(NOTE);
    first
}

/// Nothing can be added to a file that the CLI writes.
fn plan_into_a_file(workspace: &Workspace, cli: support::Cli) -> Run {
    workspace.shell("module", &format!("{} plan -no-color >../log 2>&1; cat ../log", cli.program()))
}

under_each_cli! {
    fn a_scan_is_noted_again_only_for_a_new_variable(cli: Cli) {
        const LISTED: &str = "listed your variables";
        let mut workspace = component(cli, "framework");
        workspace.set_env("lower", "1");
        is_noted_once(&workspace, &["scan|low"], LISTED).lacks("lower");
        workspace.set_env("lowest", "1");
        is_noted_once(&workspace, &["scan|low"], LISTED);
        workspace.set_env("lowly", "1");
        workspace.grant("fixture", &["--hide-env", "low*"]);
        attempt(&workspace, &["scan|low"]).0.lacks(NOTE);
    }

    fn a_variable_of_the_shell_is_noted_and_so_is_a_runtimes_if_it_is_asked_for(cli: Cli) {
        let mut workspace = component(cli, "framework");
        ["LANG", "RUST_API_KEY", "TERM", "NO_COLOR", "GOGC"].iter().for_each(|name| workspace.set_env(name, "1"));
        attempt(&workspace, &["echo|TERM GOGC"]).0.lacks(NOTE).lacks(DENIED);
        is_noted_once(&workspace, &["getenv|LANG", "getenv|RUST_API_KEY"], "looked up LANG").says("--env RUST_API_KEY");
        is_noted_once(&workspace, &["getenv|TERM"], "looked up TERM").lacks("NO_COLOR");
        is_noted_once(&workspace, &["getenv|GOGC"], "looked up GOGC");
        workspace.set_env("LC_TIME", "C");
        is_noted_once(&workspace, &["at-end|getenv|LC_TIME"], "looked up LC_TIME");
    }

    fn a_cache_or_a_temporary_file_beside_a_request_is_noted(cli: Cli) {
        let (workspace, server) = (component(cli, "framework"), Server::http(|_| Reply::ok("")));
        let ask = format!("http|GET|{}", server.origin());
        workspace.grant("fixture", &["--http", &server.origin()]);
        workspace.write("../home/.cache/old/login", "");
        let cache = |name: &str| format!("used the cache {}.", workspace.path("home/.cache").join(name).display());
        attempt(&workspace, &["read|~/.cache/absent", "save|$TMP/tidy", "remove|$TMP/tidy"]).0.lacks(NOTE);
        is_noted_once(&workspace, &["read|~/.cache/old/login", &ask], &cache("old")).says("grant --write '~/.cache/old'.");
        is_noted_once(&workspace, &["save|~/.cache/part1234567", &ask], "used the cache").lacks("--write");
        for name in ["it", "other", "account-123456789012"] {
            is_noted_once(&workspace, &[&format!("save|$TMP/{name}"), &ask], &format!("left {name} in its temporary folder"));
        }
        workspace.write("../tmp/login-123456789012/token", "");
        is_noted_once(&workspace, &["list|$TMP/login-123456789012", &ask], "missed login-123456789012");
        workspace.write("../home/.kube/cache/old", "");
        is_noted_once(&workspace, &["list|~/.kube/cache"], "used the cache");
        let saving = ["save|~/.cache/new/a", "save|~/.cache/new/b", &ask];
        is_noted_once(&workspace, &saving, &cache("new")).says("grant --write '~/.cache/new'.");
        workspace.grant("fixture", &["--write", "~/.cache/new"]);
        attempt(&workspace, &saving);
        assert_eq!(workspace.read("../home/.cache/new/b"), "saved");
    }

    fn a_delete_that_misses_a_real_temporary_file_keeps_its_object(cli: Cli) {
        let workspace = component(cli, "framework");
        workspace.config(job("it", json!({"delete": ["remove-all|$TMP/state.json"]})));
        workspace.apply().ok();
        workspace.write("../tmp/state.json", "");
        workspace.destroy().fails().says("The object may still exist").says("--env TMPDIR");
        workspace.shell(".", "rm tmp/state.json");
        workspace.destroy().ok();
    }

    fn a_program_that_gets_other_variables_than_it_was_given_is_noted(cli: Cli) {
        let mut workspace = component(cli, "framework");
        workspace.grant("fixture", &["--run", "true", "--run", "A=b true", "--run", "cat token"]);
        attempt(&workspace, &["run||true", "run|set=A=b|true"]).0.lacks(NOTE);
        is_noted_once(&workspace, &["run|only=|true"], "gave /").says("/true a list of variables");

        workspace.set_env("TOKEN", "a long enough secret");
        workspace.write("token", "a long enough secret");
        workspace.grant("fixture", &["--secret", "TOKEN=https://api.example.com"]);
        is_noted_once(&workspace, &["run||true"], "ran a program without TOKEN");
        attempt(&workspace, &["run||cat|token"]).0.says("A program's output held a secret");
    }

    fn a_placeholder_that_passes_for_the_value_is_told_of(cli: Cli) {
        const HOLDS: &str = "A result holds the placeholder of TOKEN";
        let mut workspace = component(cli, "framework");
        workspace.set_env("TOKEN", "a long enough secret");
        workspace.grant("fixture", &["--secret", "TOKEN=https://api.example.com"]);
        workspace.config(job("it", json!({"create": ["getenv|TOKEN"]})));
        workspace.apply().ok().says(HOLDS).says("did without the value of TOKEN");
        workspace.assert_empty_plan().lacks(HOLDS);
        workspace.grant("fixture", &["--write", "login"]);
        attempt(&workspace, &["save|login"]).0.lacks(NOTE);
        attempt(&workspace, &["getenv|TOKEN", "save|login"]).0.says("wrote a file, and has only a placeholder for TOKEN");
    }

    fn each_result_is_judged_by_its_own_request_for_the_platform(cli: Cli) {
        let workspace = component(cli, "framework");
        let later = probe(&["platform"]).replace("\"it\" {", "\"later\" {\n depends_on = [data.fixture_probe.it]\n").replace("] }", "]\n}");
        workspace.config(probe(&["echo|wasip1"]) + &later);
        workspace.plan().ok().says("the name of this system");
        is_noted_once(&workspace, &[&format!("echo|{}", "x".repeat(300)), "platform"], "returned a long text with wasip1");
    }

    fn a_note_is_a_warning_where_it_cannot_be_printed(cli: Cli) {
        let mut workspace = component(cli, "framework");
        ["LANG", "SHELL"].iter().for_each(|name| workspace.set_env(name, "1"));
        workspace.config(probe(&["getenv|LANG"]));
        plan_into_a_file(&workspace, cli).says("Warning: test/fixture looked up LANG").lacks(NOTE);
        plan_into_a_file(&workspace, cli).lacks("Warning");
        workspace.config(probe(&["getenv|SHELL"]));
        assert_eq!(workspace.run(&["plan", "-json"]).ok().says("looked up SHELL").stderr, "");
    }

    fn a_denial_before_a_crash_stays_in_that_calls_error(cli: Cli) {
        let workspace = component(cli, "framework");
        workspace.config(probe(&["save|made", "no such step"]));
        workspace.plan().fails().says(&format!("Error: {DENIED}")).lacks("tfwasm: warning");
    }

    fn a_denial_after_the_last_call_is_printed_or_kept_for_the_next(cli: Cli) {
        let mut workspace = component(cli, "framework");
        workspace.set_env("REGION", "north");
        assert_eq!(advice(&attempt(&workspace, &["at-end|getenv|REGION"]).0), ["--env REGION"]);
        workspace.config(probe(&["at-end|save|##[group]"]));
        let confined = workspace.tfwasm(&["exec", "--", cli.program(), "plan", "-no-color"]);
        confined.ok().says("tfwasm: warning: The sandbox denied").lacks("##[group]");

        workspace.config(probe(&["at-end|save|farewell"]));
        let printed = workspace.plan().ok();
        assert_eq!(advice(&printed), ["--write farewell"]);
        plan_into_a_file(&workspace, cli).lacks(DENIED);
        workspace.config(probe(&[]));
        workspace.tfwasm(&["exec", "--", cli.program(), "plan"]).ok().lacks(DENIED);
        assert_eq!(advice(&plan_into_a_file(&workspace, cli).says("from an earlier start")), ["--write farewell"]);
        plan_into_a_file(&workspace, cli).lacks(DENIED);
        workspace.obey(&printed);
        attempt(&workspace, &["at-end|save|farewell"]).0.lacks(DENIED);
        assert_eq!(workspace.read("farewell"), "saved");
    }
}
