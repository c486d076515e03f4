//! What keeps `init` from bringing native code back.

use support::under_each_cli;

use super::*;

const FENCE: [&str; 2] = ["tfwasm.tf", ".tfwasm/versions.tf"];
const STOPPED: &str = "The lock file allows native code";

fn switch_cli(workspace: &mut Workspace) {
    workspace.cli = if workspace.cli == Cli::Terraform { Cli::Tofu } else { Cli::Terraform };
}

under_each_cli! {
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
        workspace.write(FENCE[0], "locals {}");
        adopt(&workspace, &[]).fails().says("rename yours");
        workspace.shell("module", "mv tfwasm.tf mine.tf");
        adopt(&workspace, &[]).ok().says("Commit tfwasm.tf, .tfwasm/versions.tf");
        let written = FENCE.map(|name| workspace.read(name));
        workspace.run(&["fmt", "-check", FENCE[0], FENCE[1]]).ok();

        for name in [FENCE[0], FENCE[1], LOCK_FILE] {
            workspace.write(name, format!("\u{feff}{}", workspace.read(name).replace('\n', "\r\n")));
        }
        let saved = snapshot(&workspace);
        workspace.tfwasm(&["sync"]).ok().lacks("commit");
        assert_eq!(snapshot(&workspace), saved);
        workspace.assert_empty_plan();

        workspace.shell("module", "rm -r .tfwasm");
        workspace.write(FENCE[0], "");
        workspace.tfwasm(&["sync"]).ok().says("commit that change");
        assert_eq!(FENCE.map(|name| workspace.read(name)), written);
    }
}
