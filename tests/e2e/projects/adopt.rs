//! Moving a project, and going back.

use serde_json::json;
use support::{Background, eventually, repository, tfwasm_binary, under_each_cli};

use super::*;
use crate::go::api::Api;
use crate::go::provider_block;

const CHILD: &str = r#"
terraform {
  required_providers {
    fixture = { source = "test/fixture" }
    other   = { source = "test/other" }
  }
}
variable "value" {}
resource "fixture_object" "it" {
  name  = "inner"
  value = var.value
}
resource "fixture_null" "it" {
  provider = other
}
"#;

/// Makes the repository that the registries' convention gives for `test/fixture`. Its head is past the tag.
fn publish(workspace: &mut Workspace) {
    workspace.use_go();
    fs::create_dir(workspace.path("hub")).unwrap();
    let fixtures = text(repository().join("tests/guests/go"));
    workspace.shell(
        "hub",
        &format!(
            "git config --global url.\"file://$PWD/\".insteadOf https://github.com/test/
            git init -q terraform-provider-fixture && cd terraform-provider-fixture
            for part in go.mod go.sum framework internal; do cp -R '{fixtures}'/$part .; done
            mkdir hooks && echo 'touch ~/ran' >hooks/post-checkout && chmod +x hooks/*
            git add . && git commit -qm one && git tag -am release v1.0.0
            echo broken >framework/main.go && git commit -qam two
            git config --global core.hooksPath hooks"
        ),
    );
}

/// A native project whose schema depends on the file that `variable` names.
fn with_region_in_a_file(cli: Cli, variable: &str) -> Workspace {
    let mut workspace = Workspace::new(cli);
    workspace.install_native("fixture", &built("native/go-sdkv2"));
    workspace.set_env(variable, "region");
    workspace.write("region", "south");
    workspace.config(r#"resource "fixture_legacy_region" "it" {}"#);
    workspace.init();
    workspace
}

under_each_cli! {
    fn a_project_moves_for_a_whole_team_and_goes_back(cli: Cli) {
        let api = Api::start();
        let config = |value: &str| {
            let file = job("file", json!({"create": ["save|out/note"], "file": "out/note", "delete": ["remove|out/note"]}));
            format!("{}{file}module \"child\" {{\nsource = \"./child\"\nvalue = \"{value}\"\n}}\n", provider_block(&api))
        };
        let workspace = applied(cli, |workspace| {
            workspace.install_native("other", &built("native/go-small"));
            workspace.write("child/main.tf", CHILD);
            workspace.write("vendored/other.wasm", fs::read(guest("go-small")).unwrap());
            workspace.config(config("first"));
            publish(workspace);
        });
        let (lock, state, asked) = (workspace.read(LOCK_FILE), workspace.read("terraform.tfstate"), api.server.received().len());
        let moved = workspace.tfwasm(&["adopt", "--yes", "--from", "test/other=vendored/other.wasm"]).ok();
        let moved = moved.says("changes 0 resources, and is the same as before").lacks("warning");
        assert!(api.server.received()[asked..].iter().all(|request| request.starts_with("GET ")));
        assert_eq!(approved(&workspace), [format!("--http {} --apply-only", api.origin()), "--write out/note --apply-only".into()]);
        assert_eq!((workspace.read("terraform.tfstate"), workspace.read(LOCK_FILE).matches("h1:").count()), (state, 2));
        let commit = workspace.shell("hub/terraform-provider-fixture", "git rev-parse v1.0.0^{}").stdout;
        let file = workspace.read(FILE);
        assert!(file.contains(commit.trim()) && file.contains("source = \"./vendored/other.wasm\""), "{file}");
        assert!(!workspace.path("home/ran").exists());

        // From here on, a native provider could not start.
        workspace.shell("mirror", "find . -type f -exec chmod a-x {} +");
        let adopted_lock = workspace.read(LOCK_FILE);
        workspace.assert_empty_plan();
        workspace.run(&["init", "-upgrade"]).ok();
        assert!(!has_native_code(&workspace) && workspace.read(LOCK_FILE) == adopted_lock);
        workspace.tfwasm(&["check"]).ok();
        workspace.config(config("second"));
        workspace.run(&["apply", "-auto-approve", "-replace=fixture_job.file"]).ok().says("1 added, 1 changed").lacks(DENIED);
        assert_eq!(api.store().objects["/objects/inner"], "second");

        let mut second = teammate(&workspace);
        second.run(&["init"]).fails().says("checksums");
        second.plan().fails();
        second.use_go();
        second.write("../home/.gitconfig", workspace.read("../home/.gitconfig") + "[core]\nautocrlf = true\n");
        second.write("https:/github.com/test/terraform-provider-fixture/go.mod", "");
        second.write(FILE, file.replace(commit.trim(), workspace.shell("hub/terraform-provider-fixture", "git rev-parse HEAD").stdout.trim()));
        second.tfwasm(&["sync", "--yes"]).fails().says("who moved the tag");
        second.write(FILE, &file);
        second.tfwasm(&["sync"]).fails().says("--write out/note").says("nothing was approved");
        second.tfwasm(&["sync", "--yes"]).ok().says("Compiling example.com/terraform-provider-fixture/framework");
        second.init();
        second.assert_empty_plan().lacks(DENIED);
        assert_eq!([FILE, LOCK_FILE].map(|name| second.read(name)), [file, adopted_lock]);

        workspace.shell("mirror", "find . -type f -exec chmod a+x {} +");
        workspace.shell("module", moved.stdout.lines().last().unwrap());
        assert_eq!((workspace.read(LOCK_FILE), approved(&workspace).len()), (lock, 0));
        assert!(has_native_code(&workspace) && [FILE, "terraform.d", "tfwasm.tf", ".tfwasm"].iter().all(|name| !workspace.dir().join(name).exists()));
        workspace.assert_empty_plan();
        second.tfwasm(&["adopt", "--undo"]).ok().says("once you run");
        second.init();
        second.assert_empty_plan();
        assert!(has_native_code(&second));
    }

    fn with_the_implied_mirrors_it_is_installed_for_this_project_alone(cli: Cli) {
        let workspace = applied(cli, |workspace| {
            workspace.write("../cli.tfrc", "");
            workspace.shell("module", "git init -q; mkdir terraform.d; cp -R ../mirror terraform.d/plugins; mkdir ~/.terraform.d; mv ../mirror ~/.terraform.d/plugins");
            workspace.config(probe(&[]));
        });
        let (before, shared) = (snapshot(&workspace).0, tree(workspace.path("home/.terraform.d")));
        adopt(&workspace, &[]).ok().lacks("warning");
        workspace.shell("module", "git status --porcelain terraform.d").lacks("terraform.d");
        workspace.shell("module", "rm -r .terraform");
        workspace.init();
        workspace.assert_empty_plan();
        workspace.tfwasm(&["exec", "--", cli.program(), "plan"]).ok();
        assert!(!has_native_code(&workspace) && tree(workspace.path("home/.terraform.d")) == shared);
        workspace.tfwasm(&["adopt", "--undo"]).ok();
        assert_eq!(snapshot(&workspace).0, before);
    }

    fn what_cannot_move_is_reported_and_stays_only_by_name(cli: Cli) {
        let workspace = applied(cli, |workspace| {
            ["rusty", "wrong", "lost"].iter().for_each(|name| workspace.install_native(name, &native_null()));
            workspace.write("../crate/Cargo.toml", "");
            workspace.write("../home/.gitconfig", "[url \"file:///nowhere/\"]\ninsteadOf = https://github.com/\n");
            workspace.config(probe(&[]));
        });
        let (before, wrong) = (snapshot(&workspace), format!("--from=test/wrong={}", text(guest("go-small"))));
        let refused = adopt(&workspace, &["--from=test/rusty=../crate", &wrong]).fails().says("The project is as it was");
        let refused = refused.says("whose build scripts would run").says("- resource_schemas.null_resource").says("git cannot get refs/tags/v1.0.0");
        adopt(&workspace, &["--native", "test/absent"]).fails().says("does not have test/absent");
        workspace.tfwasm(&["adopt", &from_file()]).fails().says("agree with --yes");
        assert_eq!(snapshot(&workspace), before);

        let flags: Vec<_> = refused.stderr.split_once("running with").unwrap().1.lines().next().unwrap().split_whitespace().collect();
        adopt(&workspace, &flags).ok();
        assert_eq!(workspace.tfwasm(&["check"]).ok().count("native "), 3);
        workspace.assert_empty_plan();
        let moved = snapshot(&workspace);
        workspace.tfwasm(&["adopt", "--yes"]).ok();
        assert_eq!(snapshot(&workspace), moved);
    }

    fn a_schema_that_depends_on_a_file_is_compared_under_its_grant(cli: Cli) {
        let workspace = with_region_in_a_file(cli, "FIXTURE_REGION_FILE");
        workspace.apply().ok();
        let adopt = || workspace.tfwasm(&["adopt", "--yes", &format!("--from=test/fixture={}", text(guest("go-sdkv2")))]);
        adopt().fails().says("its schema differs").says("If it depends on a file");
        workspace.grant("fixture", &["--env", "FIXTURE_REGION_FILE", "--project"]);
        adopt().fails().says("its schema differs");
        workspace.grant("fixture", &["--read", "region", "--project"]);
        adopt().ok();
        workspace.assert_empty_plan();
    }

    #[ignore_under_tofu = "a repeat"]
    fn a_schema_call_that_is_refused_names_a_grant_for_the_project(cli: Cli) {
        let workspace = with_region_in_a_file(cli, "FIXTURE_DEFAULT_FILE");
        workspace.grant("fixture", &["--env", "FIXTURE_DEFAULT_FILE", "--project"]);
        let adopt = || workspace.tfwasm(&["adopt", "--yes", &format!("--from=test/fixture={}", text(guest("go-sdkv2")))]);
        workspace.obey(&adopt().fails().says("--read region --project").says("--native"));
        adopt().ok();
    }

    fn a_plan_that_differs_stops_the_move_and_one_that_never_repeats_does_not(cli: Cli) {
        let output = |step: &str| probe(&[step]) + "output \"it\" { value = data.fixture_probe.it.result }\n";
        let workspace = applied(cli, |workspace| workspace.config(output("getenv|PATH")));
        let before = snapshot(&workspace);
        adopt(&workspace, &[]).fails().says("differs from the native one").says("output.it.after").lacks(".tools");
        assert_eq!(snapshot(&workspace), before);
        workspace.config(output("read|/proc/sys/kernel/random/uuid") + "variable \"needed\" {}");
        adopt(&workspace, &[]).fails().says("Flags for the plan go after --");
        adopt(&workspace, &["--", "-var=needed=1"]).ok().says("changes 0 resources, and is otherwise").says("not compared: output.it.after");
    }

    fn a_kill_leaves_the_project_as_it_was(cli: Cli) {
        let api = Api::start();
        let workspace = applied(cli, |workspace| workspace.config(probe(&[])));
        // Natively the variable is set, and in the sandbox it never is. So only the watched plan hangs.
        let step = format!("http|GET|{}/${{data.fixture_probe.it.result == \"\" ? \"never\" : \"other\"}}", api.origin());
        workspace.config(probe(&["getenv|PATH"]) + &format!("data \"fixture_probe\" \"next\" {{ run = [\"steps\", \"{step}\"] }}"));
        let before = snapshot(&workspace);
        for (round, signal) in [rustix::process::Signal::INT, rustix::process::Signal::KILL].into_iter().enumerate() {
            let mut running = Background::start(workspace.command(tfwasm_binary()).args(["adopt", "--yes", &from_file()]));
            eventually("the plan is watched", || api.server.received().concat().matches("/never").count() > round);
            running.signal_group(signal);
            running.finish();
            assert_eq!(snapshot(&workspace), before);
        }
    }

    #[ignore_under_tofu = "a repeat"]
    fn a_kill_amid_the_renames_leaves_no_half(cli: Cli) {
        let workspace = applied(cli, |workspace| workspace.config(probe(&[])));
        let moved = adopted(cli);
        workspace.write(FILE, moved.read(FILE));
        // Each state has a lineage of its own.
        moved.write("terraform.tfstate", workspace.read("terraform.tfstate"));
        let before = snapshot(&workspace).0;
        let has_scratch = || fs::read_dir(workspace.dir()).unwrap().any(|it| text(it.unwrap().path()).contains("-scratch"));
        let mut running = Background::start(workspace.command(tfwasm_binary()).args(["sync", "--yes"]));
        while running.is_running() && !workspace.dir().join("terraform.d").exists() {}
        if running.is_running() {
            running.signal_group(rustix::process::Signal::KILL);
        }
        running.finish();
        eventually("the guard has finished", || !has_scratch() && [&before, &snapshot(&moved).0].contains(&&snapshot(&workspace).0));
        workspace.assert_empty_plan();
    }

    fn a_shared_mirror_keeps_its_native_package(cli: Cli) {
        let workspace = applied(cli, |workspace| workspace.config(probe(&[])));
        adopt(&workspace, &["--mirror", "../mirror"]).fails().says("has a native package");
        adopt(&workspace, &["--mirror", "../shared"]).ok().says("will not search this mirror");
        assert!(!workspace.dir().join("terraform.d").exists());

        let second = teammate(&workspace);
        second.write("../cli.tfrc", format!("provider_installation {{ filesystem_mirror {{ path = {:?} }} }}", second.mirror()));
        second.tfwasm(&["sync", "--yes"]).ok().says("`init` will not find");
        second.tfwasm(&["sync", "--mirror", "../mirror"]).ok().lacks("warning");
        second.shell("module", "rm -r .terraform");
        second.init();
        second.assert_empty_plan();
        second.tfwasm(&["check", "--mirror", "../mirror"]).ok();
        second.tfwasm(&["check", "--mirror", &text(workspace.mirror())]).exits(3);
    }

    #[ignore_under_tofu = "a repeat"]
    fn a_move_that_a_colleague_takes_back_leaves_no_link_behind(cli: Cli) {
        let workspace = applied(cli, |workspace| workspace.config(probe(&[])));
        let lock = workspace.read(LOCK_FILE);
        adopt(&workspace, &[]).ok();
        for (file, command) in [("version = 1\nproviders.'test/fixture'.native = true", ["sync", "--yes"]), ("", ["adopt", "--undo"])] {
            let second = teammate(&workspace);
            second.tfwasm(&["sync", "--yes"]).ok();
            [(FILE, file), (LOCK_FILE, &lock)].iter().for_each(|(name, text)| second.write(name, text));
            second.tfwasm(&command).ok();
            assert_eq!((tree(second.dir()).len(), second.read(LOCK_FILE)), (5, lock.clone()), "{:?}", tree(second.dir()));
            second.init();
            second.assert_empty_plan();
        }
    }

    fn an_upgrade_shows_what_changes_and_keeps_the_grants(cli: Cli) {
        let workspace = Workspace::new(cli);
        workspace.install("null", &["null"]);
        workspace.config(r#"resource "null_resource" "it" {}"#);
        workspace.init();
        workspace.apply().ok();
        workspace.tfwasm(&["adopt", "--yes", &format!("--from=test/null={}", text(guest("null")))]).ok();
        workspace.grant("null", &["--env", "KEPT", "--project"]);
        workspace.tfwasm(&["adopt", "--yes", "--upgrade", "test/null=1.1.0"]).fails().says("was for another version");
        let from = format!("--from=test/null={}", rebuilt_null(&workspace));
        let upgrade = |more: &[&str]| workspace.tfwasm(&[&["adopt", "--yes", "--upgrade", "test/null=1.1.0", &from], more].concat());
        let versions = workspace.read("versions.tf");
        workspace.write("versions.tf", versions.replace("source =", "version = \"~> 1.0.0\"\nsource ="));
        upgrade(&[]).fails().says("rules out 1.1.0");
        workspace.write("versions.tf", versions);
        workspace.grant("null", &["--run", "true", "--project"]);
        upgrade(&[]).fails().says("only with --force");
        upgrade(&["--force"]).ok().says("Schemas: no change").says("= --env KEPT");
        assert!(workspace.read(LOCK_FILE).contains("1.1.0") && workspace.read(FILE).contains(&digest(rebuilt_null(&workspace))));
        workspace.assert_empty_plan();
        workspace.tfwasm(&["check"]).ok();
    }
}
