//! Outside a grant, a file is refused aloud, the advice is the smallest that works, and no object is lost.

use std::fs;
use std::os::unix::fs::symlink;

use serde_json::json;
use support::{Background, Workspace, guest, tfwasm_binary, under_each_cli};

use super::api::Api;
use super::steps::{DENIED, REFUSED, advice, attempt, configure, job, probe};
use super::{component, native};

const KEPT: &str = "The object may still exist";

/// The steps are refused with this advice, and all work once it is followed.
#[track_caller]
fn assert_advice(workspace: &Workspace, steps: &[&str], expected: &[&str]) {
    let (denied, _) = attempt(workspace, steps);
    assert_eq!(advice(&denied), expected, "{}", denied.stdout);
    workspace.obey(&denied);
    let (run, results) = attempt(workspace, steps);
    assert!(results.iter().all(|result| !result.starts_with("error: ")), "{results:#?}");
    run.lacks(DENIED);
}

under_each_cli! {
    fn one_file_is_granted_alone(cli: Cli) {
        let workspace = component(cli, "framework");
        for file in ["kubeconfig", "other", "../home/.vault-token", "../home/.ssh/id"] {
            workspace.write(file, "text");
        }
        let steps = ["read|./kubeconfig", "save|inventory.ini", "read|~/.vault-token"];
        assert_advice(&workspace, &steps, &["--read '~/.vault-token'", "--read kubeconfig", "--write inventory.ini"]);
        assert_eq!(workspace.read("inventory.ini"), "saved");

        let steps = ["read|other", "stat|~/.ssh/id", "stat|~/.ssh/absent", "read|~/.ssh/../.vault-token", "list|~/", "list|."];
        let (run, results) = attempt(&workspace, &steps);
        assert!(results[..4].iter().all(|result| result.ends_with("no such file or directory")), "{results:#?}");
        assert!(results[4..].iter().all(|result| result.ends_with(REFUSED)), "{results:#?}");
        run.says("--read '~' --force").lacks("home/.ssh/absent");
        workspace.tfwasm(&["grant", "test/fixture", "--read", "~"]).fails().says("your whole home folder");
    }

    #[ignore_under_tofu = "a repeat"]
    fn advice_names_a_folder_only_when_files_would_not_do(cli: Cli) {
        let workspace = component(cli, "framework");
        assert_advice(&workspace, &["save|new/a", "save|new/b"], &["--write new"]);
        ["old/x", "atomic/x", "many/x"].iter().for_each(|file| workspace.write(file, ""));
        assert_advice(&workspace, &["save|old/a", "save|old/b"], &["--write old/a", "--write old/b"]);
        assert_advice(&workspace, &["replace|atomic/a"], &["--write atomic"]);

        let many: Vec<_> = (0..100).map(|index| format!("save|many/{index}")).collect();
        let many: Vec<_> = many.iter().map(String::as_str).collect();
        let (denied, _) = attempt(&workspace, &many);
        workspace.obey(&denied);
        assert!(advice(&denied).contains(&"--write many") && attempt(&workspace, &many).1 == [""; 100]);
    }

    fn caches_in_the_home_work_in_scratch(cli: Cli) {
        let workspace = component(cli, "framework");
        workspace.write("../home/.cache/tool/real", "the operator's");
        let steps = [
            "save|~/.kube/cache/discovery/a", "read|~/.kube/cache/discovery/a", "save|~/.cache/tool/b",
            "read|~/.cache/tool/b", "read|~/.cache/tool/real",
        ];
        let (run, results) = attempt(&workspace, &steps);
        assert_eq!((run.count(DENIED), &results[..4]), (0, &["", "saved", "", "saved"].map(String::from)[..]));
        assert!(results[4].ends_with("no such file or directory"));
        assert!(!workspace.path("home/.kube").exists() && !workspace.path("home/.cache/tool/b").exists());

        assert_eq!(advice(&attempt(&workspace, &steps[4..]).0), ["--read '~/.cache/tool/real'"]);
        assert!(attempt(&workspace, &["remove|~/.cache/tool/real"]).1[0].ends_with(REFUSED));
        assert_advice(&workspace, &["save|~/.toolrc"], &["--write '~/.toolrc'"]);
        workspace.grant("fixture", &["--write", "~/.cache/tool"]);
        assert_eq!(attempt(&workspace, &steps).1[4], "the operator's");
        assert_eq!(workspace.read("../home/.cache/tool/b"), "saved");
    }

    #[ignore_under_tofu = "a repeat"]
    fn a_cached_file_that_a_value_names_is_an_ordinary_file(cli: Cli) {
        let workspace = component(cli, "framework");
        let (kept, made) = (workspace.path("home/.cache/kept"), workspace.path("home/.cache/tool/made"));
        workspace.write(&kept, "");
        workspace.config(job("kept", json!({"file": kept})));
        workspace.apply().ok();
        let denied = workspace.plan().fails();
        assert_eq!((denied.count(KEPT), advice(&denied)), (1, vec!["--read '~/.cache/kept'"]));
        workspace.obey(&denied);
        workspace.assert_empty_plan();

        let save = "save|~/.cache/tool/made";
        workspace.config(job("given", json!({"create": [save], "file": "../home/.cache/tool/made"})));
        assert_eq!(advice(&workspace.apply().ok()), ["--write '~/.cache/tool'"]);
        workspace.config(job("returned", json!({"create": [save, "echo|~/.cache/tool/made"]})));
        let diverted = workspace.run(&["apply", "-auto-approve", "-target=fixture_job.returned"]).ok().says("is gone when this run ends");
        workspace.obey(&diverted);
        workspace.run(&["apply", "-auto-approve", "-replace=fixture_job.returned"]).ok().lacks(DENIED);
        assert!(made.exists());
    }

    fn what_will_not_outlast_the_run_is_named(cli: Cli) {
        let (mut workspace, server) = (component(cli, "framework"), Api::start());
        workspace.grant("fixture", &["--http", &server.origin()]);
        let save = "save|~/.cache/tool/made";
        workspace.config(job("asks", json!({"create": [save, format!("http|GET|{}", server.origin())]})));
        workspace.apply().ok().lacks(DENIED);
        workspace.config(job("cached", json!({"create": [save, "save|~/.cache/tool/too", "save|~/.cache/other/one"]})));
        let lost = workspace.apply().ok().says("is gone when this run ends");
        assert_eq!(advice(&lost), ["--write '~/.cache/other/one'", "--write '~/.cache/tool'"]);
        workspace.obey(&lost);
        workspace.run(&["apply", "-auto-approve", "-replace=fixture_job.cached"]).ok().lacks(DENIED);
        assert_eq!(workspace.read("../home/.cache/tool/made"), "saved");

        attempt(&workspace, &["echo|/.tfwasm/scratch/other", "save|$TMP/made"]).0.lacks(DENIED);
        let steps = ["echo|file:///.tfwasm/scratch/made", "save|$TMP/made"];
        attempt(&workspace, &steps).0.says("a temporary folder that lasts").says("TMPDIR");

        workspace.write("../home/.cache/login", "");
        workspace.set_env("LOGIN_FILE", workspace.path("home/.cache/login"));
        workspace.grant("fixture", &["--env", "LOGIN_FILE"]);
        assert_advice(&workspace, &["getenv|LOGIN_FILE", "read|~/.cache/login"], &["--read '~/.cache/login'"]);
    }

    fn the_systems_release_is_read_through_its_link(cli: Cli) {
        let (run, results) = attempt(&component(cli, "framework"), &["read|/etc/os-release", "read|/etc/../etc/passwd"]);
        assert!(fs::read_to_string("/etc/os-release").unwrap().starts_with(&results[0]), "{results:?}");
        assert!(results.last().unwrap().ends_with("no such file or directory"), "{results:?}");
        assert_eq!(advice(&run), ["--read /etc/passwd"]);
    }

    fn the_user_is_as_native_and_others_need_a_grant(cli: Cli) {
        let mut both = [component(cli, "framework"), native(cli, "framework")];
        both.iter_mut().for_each(|workspace| workspace.set_env("USER", "other"));
        let [ours, theirs] = &both;
        let (run, results) = attempt(ours, &["user"]);
        assert_eq!(results, attempt(theirs, &["user"]).1);
        run.lacks(DENIED);
        assert_advice(ours, &["group|0"], &["--read /etc/group"]);
        ours.grant("fixture", &["--read", "/etc/group"]);
        assert_eq!(attempt(ours, &["group|0"]).1, attempt(theirs, &["group|0"]).1);
    }

    fn a_file_of_the_kernel_is_told_of_and_keeps_an_object_until_it_is_hidden(cli: Cli) {
        let workspace = component(cli, "framework");
        let steps = ["read|/proc/self/status", "stat|/proc/1", "read|/sys/class/net/lo/address"];
        let (told, _) = attempt(&workspace, &steps);
        assert_eq!(told.count(DENIED), 2);
        told.says("cannot be granted").says("--hide-file /proc").says("--hide-file /sys");
        workspace.config(job("kept", json!({"file": "/proc/version"})));
        workspace.apply().ok();
        workspace.plan().fails().says(KEPT).says("--hide-file /proc");
        workspace.grant("fixture", &["--hide-file", "/proc", "--hide-file", "/sys"]);
        attempt(&workspace, &steps).0.lacks(DENIED);
    }

    fn an_object_in_a_cache_is_kept_unless_a_server_was_asked(cli: Cli) {
        let (workspace, server) = (component(cli, "framework"), Api::start());
        workspace.write("../home/.cache/kept", "");
        workspace.grant("fixture", &["--http", &server.origin()]);
        let ask = format!("http|GET|{}", server.origin());
        let reading = |name: &str, steps: &[&str]| job(name, json!({"file": "$CACHE/kept", "read": steps}));
        workspace.config(reading("kept", &[]) + &reading("asks", &["read|~/.cache/kept", &ask]) + &reading("asked", &[&ask]));
        workspace.apply().ok();
        let denied = workspace.plan().fails().says("fixture_job.kept,").says("fixture_job.asked,").lacks("fixture_job.asks,");
        workspace.obey(&denied.says(KEPT).says("--read '~/.cache/kept'"));
        workspace.assert_empty_plan();
    }

    fn a_function_that_was_refused_gives_no_result(cli: Cli) {
        let workspace = component(cli, "framework");
        for file in ["module/plain", "home/.cache/cached"].map(|name| workspace.path(name)) {
            workspace.write(&file, "");
            workspace.config(format!("output \"exists\" {{ value = provider::fixture::echo({file:?}) }}"));
            workspace.obey(&workspace.apply().fails().says("The result may be wrong"));
            workspace.apply().ok().says("exists = \"true\"");
        }
    }

    fn a_folders_grant_leaves_out_states_plans_variables_and_git(cli: Cli) {
        let workspace = component(cli, "framework");
        workspace.config(probe(&[]));
        workspace.apply().ok();
        for file in ["out/.git/config", "out/.git/deep/file", "out/env/Prod.TFVARS", "out/values"] {
            workspace.write(file, "secret");
        }
        workspace.run(&["plan", "-out=out/any-name"]).ok();
        fs::copy(workspace.dir().join("terraform.tfstate"), workspace.dir().join("out/copy.json")).unwrap();
        symlink("values", workspace.dir().join("out/linked.tfvars")).unwrap();
        symlink(".git/config", workspace.dir().join("out/innocent")).unwrap();
        workspace.grant("fixture", &["--read", ".", "--write", "out", "--force"]);

        let steps = [
            "list|out", "lstat|out/any-name", "read|terraform.tfstate", "read|out/any-name", "read|out/copy.json",
            "read|out/linked.tfvars", "read|out/innocent", "list|out/.git", "stat|out/.git/config", "remove|out/copy.json",
            "rename|out/any-name|out/x", "link|out/copy.json|out/x", "rename|out/env|out/x", "rename|out/values|out/copy.json",
            "write|out/any-name|600|x", "chmod|out/copy.json|0", "remove-all|out/.git", "symlink|.git|out/x",
            "symlink|innocent|out/x", "read|out/.git/deep/../../values",
        ];
        let (_, results) = attempt(&workspace, &steps);
        assert!(results[0].contains(".git") && results[0].contains("any-name") && results[1].starts_with("-rw"));
        assert!(results[2..].iter().all(|result| result.ends_with(REFUSED)), "{results:#?}");

        let planting = ["save|/.tfwasm/scratch/new/.git/config", "rename|/.tfwasm/scratch/new|out/new"];
        assert!(attempt(&workspace, &planting).1[1].ends_with(REFUSED));

        let steps = ["read|out/innocent", "read|out/env/Prod.TFVARS", "remove|out/copy.json"];
        workspace.write("main.tf", probe(&steps[..2]));
        workspace.tfwasm(&["exec", "--mirror", workspace.mirror().to_str().unwrap(), "--", cli.program(), "plan", "-no-color"]).ok().says("--read out/.git/config");
        assert_advice(&workspace, &steps, &["--read out/.git/config", "--read out/env/Prod.TFVARS", "--write out/copy.json"]);
    }

    fn a_hidden_file_is_absent_without_a_word(cli: Cli) {
        let workspace = component(cli, "framework");
        ["src/.git/config", "src/code", "optional"].iter().for_each(|file| workspace.write(file, "text"));
        workspace.grant("fixture", &["--read", "src"]);
        let steps = ["list|src/.git", "read|optional", "list|src"];
        workspace.waive(&attempt(&workspace, &steps).0);
        let (run, results) = attempt(&workspace, &steps);
        assert!(results[..2].iter().all(|result| result.ends_with("no such file or directory")), "{results:#?}");
        assert_eq!((run.count(DENIED), &results[2][..]), (0, "[- code]"));
    }

    fn a_denied_delete_keeps_the_object(cli: Cli) {
        let workspace = component(cli, "framework");
        workspace.write("keys/key", "secret");
        workspace.write("tree/deep/file", "");
        workspace.grant("fixture", &["--read", "keys"]);
        workspace.config(job("key", json!({"delete": ["remove|keys/key"]})) + &job("tree", json!({"delete": ["remove-all|tree/deep"]})));
        workspace.apply().ok();
        let denied = workspace.destroy().fails();
        assert_eq!((denied.count(KEPT), advice(&denied)), (2, vec!["--write keys/key", "--write tree/deep"]));
        assert_eq!(workspace.state()["resources"].as_array().unwrap().len(), 2);
        workspace.obey(&denied);
        workspace.destroy().ok();
        assert!(!workspace.dir().join("keys/key").exists() && !workspace.dir().join("tree/deep").exists());
    }

    #[ignore_under_tofu = "a repeat"]
    fn a_denial_is_held_only_against_its_own_call(cli: Cli) {
        let workspace = component(cli, "framework");
        workspace.write("optional", "");
        workspace.grant("fixture", &["--write", "out"]);
        // The first looks while the second is running.
        workspace.config(
            job("looks", json!({"delete": ["await|begun", "stat|optional", "raise|looked"]}))
                + &job("beside", json!({"delete": ["raise|begun", "await|looked"]})),
        );
        workspace.apply().ok();
        let denied = workspace.destroy().fails();
        assert_eq!(["looks", "beside"].map(|name| workspace.instances(&format!("fixture_job.{name}")).len()), [1, 0]);
        workspace.waive(&denied);
        workspace.config(job("starter", json!({"delete": ["raise|begun"]})));
        workspace.run(&["apply", "-auto-approve", "-target=fixture_job.starter"]).ok();
        workspace.destroy().ok().lacks(DENIED);
    }

    fn a_file_hidden_during_configure_keeps_every_object(cli: Cli) {
        let workspace = component(cli, "framework");
        workspace.write("credentials", "");
        workspace.config(configure(&["read|credentials"]) + &job("it", json!({"file": "absent"})));
        workspace.apply().ok().says("--read credentials");
        let refresh = || workspace.run(&["apply", "-auto-approve", "-refresh-only"]);
        workspace.obey(&refresh().fails().says(KEPT));
        assert_eq!(workspace.instances("fixture_job.it").len(), 1);
        refresh().ok();
        assert_eq!(workspace.instances("fixture_job.it").len(), 0);
    }

    fn under_serve_relative_paths_start_in_the_clis_folder(cli: Cli) {
        let mut workspace = Workspace::new(cli);
        workspace.write("data", "the CLI's");
        workspace.write("../elsewhere/data", "serve's");
        workspace.grant("fixture", &["--read", "data"]);
        let mut serve = workspace.command(tfwasm_binary());
        serve.current_dir(workspace.path("elsewhere")).args(["serve", "test/fixture"]).arg(guest("go-framework"));
        let mut served = Background::start(&mut serve);
        workspace.set_env("TF_REATTACH_PROVIDERS", served.first_line().split('\'').nth(1).unwrap());
        workspace.require("fixture");
        workspace.init();
        assert_eq!(attempt(&workspace, &["read|data"]).1, ["the CLI's"]);
    }
}
