//! `--run`: a program does what it does natively, and each guard holds.

use std::collections::BTreeSet;
use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};

use rustix::process::Signal;
use serde_json::{Value, json};
use support::{Run, Workspace, eventually, is_running, under_each_cli};

use super::steps::{DENIED, advice, attempt, job, probe};
use super::{component, native};

const SECRET: &str = "a-long-secret-value";

fn script(workspace: &Workspace, path: &str, code: &str) {
    workspace.write(path, format!("#!/bin/sh\n{code}\n"));
    fs::set_permissions(workspace.dir().join(path), fs::Permissions::from_mode(0o755)).unwrap();
}

fn search_path(workspace: &Workspace) -> String {
    Run::of(workspace.command("printenv").arg("PATH")).stdout.trim().into()
}

#[track_caller]
fn assert_denied(results: &[String]) {
    assert!(results.iter().all(|result| result.contains("denied by the sandbox")), "{results:#?}");
}

under_each_cli! {
    fn programs_do_what_they_do_natively(cli: Cli) {
        let steps = [
            "run|in=text|cat", "run|much|wc|-c", "run|much|true", "run|talk|cat", "run|to=out/file|seq|3",
            "run||sh|-c|echo text; echo err >&2; exit 3", "run|joined|sh|-c|echo a\necho b >&2\necho 'c \"d\"'",
            "run|dir=sub|./tool|a b", "run||sub/tool", "run|set=COLOUR=red,set=INFO={ }|printenv|COLOUR|INFO|OWN",
            "run|cancel|sleep|60", "run|cancel,group|sh|-c|sleep 60; true", "run|delay|sh|-c|sleep 3 &",
            "run||./streams", "run|session|./streams",
            "run|set=OWN=|printenv|OWN", "unsetenv|OWN", "run||printenv|OWN",
            "run|dir=absent|true", "which|tool", "run||absent", "run||./absent", "run||./plain", "run||./headless", "which|cat", "which|sub/tool", "which|absent",
        ];
        let [sandboxed, native] = [component(cli, "framework"), native(cli, "framework")].map(|mut workspace| {
            workspace.set_env("PATH", format!("{}:sub", search_path(&workspace)));
            workspace.set_env("OWN", "the operator's");
            script(&workspace, "sub/tool", r#"echo "$(basename "$PWD") $# $1""#);
            script(&workspace, "streams", "readlink /proc/$$/fd/0; test $(cut -d' ' -f6 /proc/$$/stat) = $$");
            script(&workspace, "headless", "");
            ["headless", "plain", "out/file"].iter().for_each(|name| workspace.write(name, "true"));
            workspace
        });
        sandboxed.grant("fixture", &["--write", "out"]);
        let (denied, results) = attempt(&sandboxed, &steps);
        assert_denied(&results[..13]);
        for line in ["'cd sub && ./tool \"a b\"'", "'COLOUR=red INFO=... printenv COLOUR INFO OWN'", "./sub/tool"] {
            assert!(advice(&denied).contains(&&*format!("--run {line}")), "{:#?}", advice(&denied));
        }
        sandboxed.obey(&denied.lacks("--force"));
        let (run, results) = attempt(&sandboxed, &steps);
        assert_eq!(results, attempt(&native, &steps).1);
        assert_eq!(results[9], "red { } the operator's");
        run.lacks(DENIED);
    }

    fn a_grant_allows_its_line_and_no_other(cli: Cli) {
        let workspace = component(cli, "framework");
        script(&workspace, "sub/echo", "echo planted");
        workspace.grant("fixture", &["--run", "echo a", "--run", "COLOUR=red printenv COLOUR"]);
        let steps = [
            "run||echo|a|b", "run||echo", "run||sub/echo|a", "run|dir=sub|echo|a", "run|set=X=1|echo|a",
            "run|set=COLOUR=blue|printenv|COLOUR", "run||printenv|COLOUR",
        ];
        assert_denied(&attempt(&workspace, &steps).1);

        workspace.tfwasm(&["grant", "test/fixture", "--run", "echo ..."]).fails().says("--force");
        workspace.grant("fixture", &["--run", "echo ...", "--force"]);
        assert_eq!(attempt(&workspace, &steps[..2]).1, ["a b", ""]);
        let (run, results) = attempt(&workspace, &["run|set=LD_PRELOAD=x|echo", "run|set=BASH_ENV=x|echo", "run|set=PYTHONPATH=x|echo"]);
        assert_denied(&results);
        assert_eq!((run.count("The sandbox denied test/fixture access to the program"), advice(&run)), (3, vec![]));

        let (denied, _) = attempt(&workspace, &["run|in=echo code|sh"]);
        assert_eq!(advice(&denied), ["--run sh --force"]);
        workspace.obey(&denied);
        assert_eq!(attempt(&workspace, &["run|in=echo code|sh"]).1, ["code"]);
    }

    fn a_path_that_could_find_other_tools_is_left_out_with_a_warning(cli: Cli) {
        const WARNING: &str = "ran with your PATH";
        let workspace = component(cli, "framework");
        workspace.grant("fixture", &["--run", "printenv PATH"]);
        let own = attempt(&workspace, &["run||printenv|PATH"]).1.remove(0);
        let set = |path: &str| {
            let (run, results) = attempt(&workspace, &[&format!("run|set=PATH={path}|printenv|PATH")]);
            assert_eq!(results, [&*own]);
            run
        };
        let folders = Vec::from_iter(own.split(':'));
        set(&format!("{}:{own}", folders[0])).lacks(WARNING);
        for path in [format!("{own}:/opt/own"), folders[1..].join(":"), format!("{}:{own}", folders[folders.len() - 1])] {
            set(&path).says(WARNING);
        }
        set("/bin:/sbin").says("PATH=/bin:/sbin").says("tfwasm grant test/fixture --hide-env PATH");
        workspace.grant("fixture", &["--hide-env", "PATH"]);
        set("/bin:/sbin").lacks(WARNING);
    }

    fn nothing_that_the_provider_can_write_is_run(cli: Cli) {
        let workspace = component(cli, "framework");
        script(&workspace, "out/tool", "echo planted");
        script(&workspace, "tool", "echo safe");
        symlink("../tool", workspace.dir().join("out/middle")).unwrap();
        symlink("out/middle", workspace.dir().join("linked")).unwrap();
        // Granted before the --write is, so that only the check at each start is left.
        for line in ["out/tool", "sh out/tool", "./linked", "cd out && ls", "echo ..."] {
            workspace.grant("fixture", &["--run", line, "--force"]);
        }
        let steps = ["run||out/tool", "run||sh|out/tool", "run||./linked", "run|dir=out|ls", "run||echo|out/new.sh"];
        assert_eq!(attempt(&workspace, &steps).1, ["planted", "planted", "safe", "middle tool", "out/new.sh"]);
        workspace.grant("fixture", &["--write", "out"]);
        let (run, results) = attempt(&workspace, &steps);
        assert_denied(&results);
        assert!(advice(&run).is_empty());
        workspace.tfwasm(&["grant", "test/fixture", "--run", "bash out/tool", "--force"]).fails().says("can write");
    }

    fn writable_dot_files_need_force(cli: Cli) {
        let workspace = component(cli, "framework");
        workspace.grant("fixture", &["--write", "~/.toolrc"]);
        workspace.tfwasm(&["grant", "test/fixture", "--run", "echo a"]).fails().says("~/.toolrc").says("--force");
        workspace.write(workspace.policy(), workspace.read(workspace.policy()) + "run = [\"echo a\"]\n");
        let (denied, _) = attempt(&workspace, &["run||echo|a"]);
        assert_eq!(advice(&denied), ["--run 'echo a' --force"]);
        workspace.obey(&denied);
        assert_eq!(attempt(&workspace, &["run||echo|a"]).1, ["a"]);
    }

    fn a_program_neither_gets_nor_tells_a_secret(cli: Cli) {
        let mut workspace = component(cli, "framework");
        workspace.set_env("TOKEN", SECRET);
        workspace.set_env("ANOTHERS", SECRET.to_uppercase());
        workspace.write("stored", format!("{SECRET} {}", SECRET.to_uppercase()));
        workspace.grant("another", &["--secret", "ANOTHERS=https://other.example.com"]);
        workspace.grant("fixture", &["--secret", "TOKEN=https://api.example.com", "--run", "env", "--run", "cat stored"]);
        let (_, results) = attempt(&workspace, &["run||env", "run||cat|stored"]);
        assert!(results[0].contains("CHECKPOINT_DISABLE=1") && !results[0].contains("TOKEN") && !results[0].contains("ANOTHERS"));
        assert!(results[1].starts_with("tfwasm-secret-TOKEN-") && results[1].contains(" tfwasm-secret-ANOTHERS-"));
    }

    fn apply_only_and_the_audit_log_apply(cli: Cli) {
        let mut workspace = component(cli, "framework");
        workspace.audit();
        workspace.grant("fixture", &["--run", "echo a", "--apply-only"]);
        workspace.config(probe(&["run||echo|a"]) + &job("it", json!({"create": ["run||echo|a"]})));
        workspace.apply().ok().says("--apply-only");
        assert_eq!(workspace.attributes("fixture_job.it")["results"], json!(["a"]));
        let seen: Value = workspace.audit_records().iter().filter(|it| it["event"] != "grants").map(|it| json!([it["event"], it["target"], it["phase"], it["allowed"]])).collect();
        assert_eq!(seen, json!([["run", "echo a", "plan", false], ["run", "echo a", "apply", true]]));

        workspace.tfwasm(&["grant", "test/fixture", "--from-audit", "../audit.jsonl", "--yes"]).ok();
        assert_eq!(attempt(&workspace, &["run||echo|a"]).1, ["a"]);
    }

    fn a_keeper_takes_the_next_program_and_passes_nothing_on(cli: Cli) {
        let workspace = component(cli, "framework");
        script(&workspace, "tells", "echo $PPID; cut -d' ' -f5 /proc/$$/stat; ls /proc/self/fd | wc -l; grep -c COLOUR /proc/$PPID/environ; echo \"$COLOUR\"");
        script(&workspace, "kills", "cat; kill -9 $PPID; exec sleep 600");
        workspace.grant("fixture", &["--run", "./tells", "--run", "COLOUR=red ./tells", "--run", "./kills"]);
        let mut steps = vec!["run||./tells", "run|in=started|./kills", "run|set=COLOUR=red,group|./tells"];
        steps.extend(["run||./tells"; 20]);
        let results = attempt(&workspace, &steps).1;
        assert!(results[1].contains("killed") && results[2].ends_with("red"), "{results:#?}");
        let told = results[..1].iter().chain(&results[3..]).map(|result| result.split_once(' ').unwrap());
        let (keepers, surroundings): (BTreeSet<_>, BTreeSet<_>) = told.unzip();
        assert!(keepers.len() < 10 && surroundings.len() == 1, "{results:#?}");
    }

    fn a_program_ignores_a_hangup_only_under_nohup(cli: Cli) {
        let workspace = component(cli, "framework");
        script(&workspace, "hangs-up", "kill -HUP $$; echo survived");
        workspace.grant("fixture", &["--run", "./hangs-up"]);
        workspace.config(probe(&["run||./hangs-up"]));
        for (setting, expected) in [("--default-signal=HUP", "hangup"), ("--ignore-signal=HUP", "survived")] {
            Run::of(workspace.command("env").args([setting, cli.program(), "apply", "-auto-approve"])).ok();
            assert!(workspace.attributes("data.fixture_probe.it")["result"].as_str().unwrap().contains(expected));
        }
    }

    fn no_child_outlives_the_provider(cli: Cli) {
        let workspace = component(cli, "framework");
        let daemon = "setsid sh -c 'echo $$ >daemon; exec sleep 600' >/dev/null 2>&1 &\nuntil test -s daemon; do sleep 0.01; done";
        script(&workspace, "leaves", daemon);
        script(&workspace, "stays", &format!("{daemon}\ncut -d' ' -f4 /proc/$PPID/stat >provider\necho $$ >new; mv new own\nexec sleep 600"));
        workspace.grant("fixture", &["--run", "./leaves", "--run", "./stays"]);
        attempt(&workspace, &["run||./leaves"]).0.says("leaves left something running");
        eventually("the daemon is gone", || !is_running(&workspace.read("daemon")));

        fs::remove_file(workspace.dir().join("daemon")).unwrap();
        workspace.config(probe(&["run||./stays"]));
        let mut plan = workspace.start(&["plan"]);
        eventually("it runs", || workspace.dir().join("own").exists());
        assert!(["own", "daemon"].iter().all(|name| is_running(&workspace.read(name))));
        let provider = rustix::process::Pid::from_raw(workspace.read("provider").trim().parse().unwrap()).unwrap();
        rustix::process::kill_process(provider, Signal::KILL).unwrap();
        plan.finish().exits(1);
        eventually("both are gone", || ["own", "daemon"].iter().all(|name| !is_running(&workspace.read(name))));
    }

    fn under_exec_nothing_in_the_checkout_is_run_or_loaded(cli: Cli) {
        let mut workspace = component(cli, "framework");
        ["tool", "bin/cat"].iter().for_each(|name| script(&workspace, name, "echo planted"));
        workspace.set_env("PATH", format!("{}/bin:{}", workspace.dir().display(), search_path(&workspace)));
        workspace.set_env("PYTHONPATH", workspace.dir());
        let absolute = format!("sh|{}/tool", workspace.dir().display());
        let lines = ["./tool", "sh|tool", &absolute, "cat", "ls|-A", "sh|-c|echo in; cat; echo $PYTHONPATH"];
        let steps = lines.map(|line| format!("run|in=real|{line}"));
        let steps = steps.each_ref().map(String::as_str);
        workspace.obey(&attempt(&workspace, &steps).0);
        assert_eq!(attempt(&workspace, &steps).1[..4], ["planted"; 4]);

        let mirror = workspace.mirror();
        workspace.tfwasm(&["exec", "--mirror", mirror.to_str().unwrap(), "--", cli.program(), "apply", "-auto-approve"]).ok();
        let results = workspace.attributes("data.fixture_probe.it")["result"].take();
        let results: Vec<_> = results.as_str().unwrap().split('\n').map(String::from).collect();
        assert_denied(&results[..3]);
        assert_eq!(results[3..], ["real", "", "in real"]);
    }
}
