//! What keeps `init` from bringing native code back.

use serde_json::json;
use support::under_each_cli;

use super::*;

#[test]
fn a_project_moves_on_to_opentofu_with_its_state_and_its_grants() {
    let aliased = "provider \"fixture\" { alias = \"other\" }\n";
    let resource = job("it", json!({})).replace("{\n", "{\n  provider = fixture.other\n");
    let mut workspace = applied(Cli::Terraform, |workspace| workspace.config(format!("{aliased}{resource}")));
    adopt(&workspace, &[]).ok();
    let fence = FENCE.map(|name| workspace.read(name));
    switch_cli(&mut workspace);
    workspace.write("../cli.tfrc", "");
    workspace.init();
    let lock = workspace.read(LOCK_FILE);
    assert!(!lock.contains(Cli::Terraform.registry()), "{lock}");
    for command in [&["check"][..], &["sync"], &["adopt", "--yes"]] {
        workspace.tfwasm(command).ok().lacks("note");
    }
    assert_eq!((workspace.read(LOCK_FILE), FENCE.map(|name| workspace.read(name))), (lock, fence));

    workspace.tfwasm(&["grant", "registry.opentofu.org/test/fixture", "--env", "KEPT", "--project"]).ok();
    adopt(&workspace, &[]).ok();
    assert_eq!(
        (workspace.read(FILE).matches("[providers.").count(), approved(&workspace)),
        (1, vec!["--env KEPT".into()])
    );
    workspace
        .tfwasm(&["grant", "registry.opentofu.org/test/fixture", "--env", "MINE", "--in", "."])
        .ok()
        .lacks("warning");
    workspace.set_env("MINE", "1");
    workspace.config(aliased.to_owned() + &probe(&["getenv|MINE"]));
    workspace.apply().ok().says("1 destroyed");
    assert!(!has_native_code(&workspace));
}

/// Terraform takes the state's word for the provider's address, so the lock file has both until the next apply.
#[test]
fn two_locked_names_of_one_provider_share_its_entry() {
    let mut workspace = applied(Cli::Tofu, |workspace| workspace.config(job("it", json!({}))));
    adopt(&workspace, &[]).ok();
    workspace.tfwasm(&["grant", "test/fixture", "--env", "KEPT", "--project"]).ok();
    switch_cli(&mut workspace);
    workspace.mirror_native("mirror", "test/fixture", "1.0.0", &built("native/go-framework"));
    workspace.init();
    assert_eq!(workspace.read(LOCK_FILE).matches("provider \"").count(), 2);
    workspace.tfwasm(&["adopt", "--yes", "--native", "test/fixture"]).fails().says("in the sandbox already");
    workspace.tfwasm(&["sync"]).ok();
    for flags in [&[][..], &["--upgrade=registry.terraform.io/test/fixture=1.1.0"]] {
        adopt(&workspace, flags).ok();
        assert_eq!(
            (workspace.read(FILE).matches("[providers.").count(), approved(&workspace)),
            (1, vec!["--env KEPT".into()])
        );
        workspace.tfwasm(&["check"]).ok();
    }
    workspace.assert_empty_plan();
}

/// Replaces the lock file and the installed package with a program that makes the file whose path is returned.
fn install_a_telltale(workspace: &Workspace) -> PathBuf {
    let (telltale, mark) = (workspace.path("telltale"), workspace.path("ran"));
    workspace.write("../telltale", format!("#!/bin/sh\n: >'{}'\n", mark.display()));
    workspace.shell(".", "chmod +x telltale && rm -r module/.terraform module/.terraform.lock.hcl");
    workspace.mirror_native("mirror", "test/fixture", "1.0.0", &telltale);
    workspace.init();
    mark
}

const COMMANDS: &str = "init,validate,plan -target=fixture_job.it,apply -auto-approve,destroy -auto-approve,refresh,show,\
                        show -json,graph,graph -type=plan,import fixture_job.it id,console,providers schema -json,\
                        state show fixture_job.it";

#[test]
fn an_older_terraform_starts_nothing_until_it_is_let_in() {
    let mut workspace = applied(Cli::Terraform, |workspace| workspace.config(job("it", json!({}))));
    adopt(&workspace, &[]).ok().lacks(LETS_IN);
    let mark = install_a_telltale(&workspace);
    workspace.use_terraform("1.5.7");
    for command in COMMANDS.split(',') {
        workspace.run(&Vec::from_iter(command.split(' '))).fails().says(BARRED);
    }
    assert!(!mark.exists());

    let barred = workspace.read(FENCE[1]);
    let open = barred.replace("local.bars_older_clis ?", "true ?");
    workspace.write(FENCE[1], &open);
    workspace.tfwasm(&["sync"]).ok().says(LETS_IN).lacks("commit");
    workspace.tfwasm(&["check"]).ok().says(LETS_IN);
    workspace.init();
    workspace.plan().ok();
    workspace.write(FENCE[1], &barred);
    workspace.tfwasm(&["sync"]).ok().lacks(LETS_IN).lacks("commit");
    assert!(!mark.exists());
}

/// It cannot work out a module's source, so the check waits for the plan.
#[test]
fn an_older_terraform_that_adopts_is_let_in_and_stops_at_the_plan() {
    let workspace = applied(Cli::Terraform, |workspace| {
        workspace.use_terraform("1.5.7");
        workspace.config(probe(&[]));
    });
    adopt(&workspace, &[]).ok().says(LETS_IN);
    workspace.assert_empty_plan();
    workspace.shell("module", "rm -r .terraform .terraform.lock.hcl");
    workspace.init();
    workspace.plan().fails().says(STOPPED);
    workspace.tfwasm(&["sync"]).ok();
    workspace.assert_empty_plan();
}

under_each_cli! {
    fn no_command_starts_a_native_package_that_a_new_lock_file_allows(cli: Cli) {
        let workspace = applied(cli, |workspace| workspace.config(job("it", json!({}))));
        adopt(&workspace, &[]).ok().lacks(LETS_IN);
        let mark = install_a_telltale(&workspace);
        for command in COMMANDS.split(',').chain(["test"]) {
            workspace.run(&Vec::from_iter(command.split(' '))).fails().says(STOPPED);
        }
        assert!(!mark.exists());
        workspace.write(FENCE[1], workspace.read(FENCE[1]).replace(": local.is_sandboxed", ": \"\""));
        workspace.run(&["show"]).fails();
        assert!(mark.exists());
    }

    fn a_provider_that_stays_native_does_so_under_the_other_cli(cli: Cli) {
        let mut workspace = applied(cli, |workspace| workspace.config(job("it", json!({}))));
        workspace.tfwasm(&["adopt", "--yes", "--native", "test/fixture"]).ok();
        switch_cli(&mut workspace);
        workspace.mirror_native("mirror", "test/fixture", "1.1.0", &built("native/go-framework"));
        workspace.init();
        workspace.apply().ok();
        workspace.init();
        workspace.tfwasm(&["check"]).exits(3).says("To accept that, run `tfwasm adopt`");
        workspace.tfwasm(&["adopt", "--yes"]).ok();
        workspace.tfwasm(&["check"]).ok().says("native");
        let address = format!("{}/test/fixture", workspace.cli.registry());
        workspace.tfwasm(&["grant", &address, "--native", &workspace.locked_hash(), "--in", "."]).ok().says(&address);
    }

    fn exec_installs_the_component_for_the_other_cli(cli: Cli) {
        let mut workspace = applied(cli, |workspace| workspace.config("locals {}"));
        adopt(&workspace, &[]).ok();
        switch_cli(&mut workspace);
        workspace.config(probe(&[]));
        workspace.shell("module", "rm -r .terraform");
        for command in ["init", "plan"] {
            workspace.tfwasm(&["exec", "--", workspace.cli.program(), command]).ok();
        }
        workspace.tfwasm(&["check"]).ok();
    }

    fn git_keeps_to_the_protocols_that_the_user_allows(cli: Cli) {
        let workspace = applied(cli, |workspace| workspace.config("locals {}"));
        workspace.tfwasm(&["adopt", "--yes", "--from=test/fixture=https://127.0.0.1:1/a.git"]).fails().says("'https' not allowed");
    }

    fn a_host_that_the_configuration_spells_out_is_kept(cli: Cli) {
        let address = format!("{}/test/fixture", cli.registry());
        let mut workspace = applied(cli, |workspace| {
            workspace.write("versions.tf", workspace.read("versions.tf").replace("test/fixture", &address));
            workspace.config(probe(&[]));
        });
        adopt(&workspace, &[]).ok();
        workspace.write("later.tf", "module \"later\" { source = \"./absent\" }");
        workspace.tfwasm(&["sync"]).ok().lacks("commit");
        workspace.write("later.tf", "");
        switch_cli(&mut workspace);
        workspace.init();
        workspace.assert_empty_plan();
        workspace.tfwasm(&["check"]).ok();
        assert_eq!(workspace.read(LOCK_FILE).matches("provider \"").count(), 1);
    }

    fn a_newer_native_release_is_never_installed(cli: Cli) {
        let workspace = adopted(cli);
        let lock = workspace.read(LOCK_FILE);
        workspace.mirror_native("mirror", "test/fixture", "1.1.0", &built("native/go-framework"));
        let second = teammate(&workspace);
        second.run(&["init", "-upgrade"]).fails().says("checksums");

        let upgrade = || Run::of(workspace.cli_command(&["-chdir=module", "init", "-upgrade"]).current_dir(workspace.path(".")));
        upgrade().ok();
        workspace.assert_empty_plan();
        workspace.write("versions.tf", workspace.read("versions.tf").replace("source =", "version = \"1.1.0\"\nsource ="));
        upgrade().fails().says("1.0.0, 1.1.0");
        assert!(!has_native_code(&workspace) && workspace.read(LOCK_FILE) == lock);
    }

    fn a_lock_file_that_allows_native_code_stops_the_plan_until_sync(cli: Cli) {
        let mut workspace = adopted(cli);
        let mend = |workspace: &Workspace| {
            workspace.plan().fails().says(STOPPED).says("test/fixture").says("tfwasm sync");
            workspace.tfwasm(&["check"]).exits(3);
            workspace.tfwasm(&["sync"]).ok();
            workspace.plan().ok();
            workspace.tfwasm(&["check"]).ok();
            assert!(!has_native_code(workspace));
        };
        workspace.run(&["providers", "lock", "-fs-mirror=../mirror"]).ok();
        mend(&workspace);

        workspace.shell("module", "rm -r .terraform .terraform.lock.hcl");
        workspace.init();
        mend(&workspace);

        switch_cli(&mut workspace);
        workspace.shell("module", "rm terraform.tfstate");
        workspace.mirror_native("mirror", "test/fixture", "1.0.0", &built("native/go-framework"));
        workspace.init();
        mend(&workspace);

        workspace.tfwasm(&["adopt", "--undo"]).ok();
        workspace.init();
        workspace.plan().ok();
        assert!(has_native_code(&workspace));
    }

    fn in_the_projects_folder_either_cli_finds_only_the_component(cli: Cli) {
        let mut workspace = adopted(cli);
        workspace.write("../cli.tfrc", "");
        workspace.run(&["init", "-upgrade"]).ok();
        let lock = workspace.read(LOCK_FILE);
        switch_cli(&mut workspace);
        workspace.shell("module", "rm terraform.tfstate");
        workspace.init();
        workspace.plan().ok();
        assert!(!has_native_code(&workspace));

        workspace.cli = cli;
        workspace.write(LOCK_FILE, lock);
        workspace.mirror_native("cache", "test/fixture", "1.0.0", &built("native/go-framework"));
        workspace.set_env("TF_PLUGIN_CACHE_DIR", workspace.path("cache"));
        let cached = tree(workspace.path("cache"));
        workspace.tfwasm(&["sync"]).ok();
        workspace.run(&["init", "-upgrade"]).ok();
        workspace.plan().ok();
        workspace.shell("module", "rm -r .terraform");
        workspace.run(&["init"]).fails();
        assert_eq!(tree(workspace.path("cache")), cached);
    }

    fn sync_keeps_its_files_current_and_takes_none_of_the_users(cli: Cli) {
        let workspace = applied(cli, |workspace| workspace.config(probe(&[])));
        workspace.write(FENCE[1], "locals {}");
        adopt(&workspace, &[]).fails().says("rename yours");
        workspace.shell("module", "mv .tfwasm mine");
        adopt(&workspace, &[]).ok().says("Commit tfwasm.tf, .tfwasm/,");
        let written = FENCE.map(|name| workspace.read(name));
        workspace.run(&["fmt", "-check", FENCE[0], FENCE[1], FENCE[2]]).ok();

        for name in [FENCE[0], FENCE[1], FENCE[2], LOCK_FILE] {
            workspace.write(name, format!("\u{feff}{}", workspace.read(name).replace('\n', "\r\n")));
        }
        let saved = snapshot(&workspace);
        workspace.tfwasm(&["sync"]).ok().lacks("commit");
        assert_eq!(snapshot(&workspace), saved);
        workspace.assert_empty_plan();

        workspace.shell("module", "rm -r .tfwasm");
        workspace.write(FENCE[0], "");
        workspace.tfwasm(&["check"]).exits(3).says(FENCE[0]);
        workspace.tfwasm(&["sync"]).ok().says("commit that change");
        assert_eq!(FENCE.map(|name| workspace.read(name)), written);

        let own = "# Mine.\nlocals { mine = 1 }\n";
        append(&workspace, FENCE[0], own);
        workspace.tfwasm(&["check"]).ok();
        for (name, from, to) in [(FENCE[0], "  source ", "  count = 0\n  source "), (FENCE[1], "1.0.0", ">= 1.0.0"), (FENCE[2], "\n", "\nlocals {}\n")] {
            workspace.write(name, workspace.read(name).replace(from, to));
            workspace.tfwasm(&["check"]).exits(3).says(name);
            workspace.tfwasm(&["sync"]).ok();
            assert_eq!(FENCE.map(|name| workspace.read(name)), [written[0].clone() + own, written[1].clone(), written[2].clone()]);
        }
        workspace.tfwasm(&["adopt", "--undo"]).ok();
        assert_eq!((workspace.read(FENCE[0]), workspace.dir().join(".tfwasm").exists()), (own.into(), false));
        workspace.assert_empty_plan();
    }

    fn what_would_take_the_modules_place_is_refused(cli: Cli) {
        let workspace = adopted(cli);
        let call = "module \"tfwasm\" { count = 0 }\n";
        for (name, text) in [("tfwasm.tofu", ""), (".tfwasm/versions.tofu", ""), (".tfwasm/a.tf.json", "{}"), (".tfwasm/gate/a.tf", ""), ("override.tf", call)] {
            workspace.write(name, text);
            workspace.tfwasm(&["check"]).exits(3).says(name);
            workspace.tfwasm(&["sync"]).fails().says(name).says("rename");
            fs::remove_file(workspace.dir().join(name)).unwrap();
        }
        let main = workspace.read("main.tf");
        workspace.shell("module", "cat tfwasm.tf >>main.tf && rm tfwasm.tf");
        for command in [&["sync"][..], &["adopt", "--undo"]] {
            workspace.tfwasm(command).fails().says("delete the one in").says("main.tf");
        }
        workspace.config(main);
        workspace.shell("module", "mv .tfwasm ../shared && ln -s ../shared .tfwasm");
        workspace.tfwasm(&["sync"]).fails().says("rename yours");
    }

    fn undo_needs_no_more_than_the_module(cli: Cli) {
        let workspace = teammate(&adopted(cli));
        workspace.shell("module", "rm .tfwasm.toml && sed -i.old /^#/d tfwasm.tf .tfwasm/versions.tf && rm .tfwasm/*.old");
        workspace.tfwasm(&["adopt", "--undo"]).ok().says("test/fixture is native again");
        assert!(FENCE.iter().all(|name| !workspace.dir().join(name).exists()));
    }

    fn a_provider_that_is_dropped_leaves_with_sync_and_init(cli: Cli) {
        let workspace = adopted(cli);
        workspace.shell("module", "rm versions.tf terraform.tfstate && echo 'locals {}' >main.tf");
        workspace.write(FILE, "version = 1\n");
        workspace.tfwasm(&["sync", "--yes"]).ok().says("If nothing uses it, run `init`");
        workspace.init();
        workspace.plan().ok();
        assert!(FENCE.iter().all(|name| !workspace.dir().join(name).exists()));
    }

    fn a_caller_of_the_folder_needs_no_lock_file_there(cli: Cli) {
        let workspace = applied(cli, |workspace| workspace.config("locals {}"));
        adopt(&workspace, &[]).ok();
        workspace.shell("module", "mkdir inner && mv *.tf .tfwasm inner");
        workspace.config("module \"inner\" { source = \"./inner\" }");
        workspace.init();
        workspace.plan().ok();
    }
}
