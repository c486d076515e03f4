//! One hash for every platform, and moving a locked project between a native provider and ours.

use support::{native_null, under_each_cli};

use super::*;

fn run_advised_command(workspace: &Workspace, folder: &str, installed: &Run) {
    workspace.shell(folder, installed.stderr.lines().find(|line| line.ends_with("--relock")).unwrap());
}

under_each_cli! {
    fn one_hash_serves_every_platform_and_mirror(cli: Cli) {
        let workspace = Workspace::new(cli);
        workspace.install("null", &["null"]);
        let packaged = package(&workspace, "dist", &[]).ok();
        for mirror in ["mirror", "dist"] {
            let source = format!("-fs-mirror={}", text(workspace.path(mirror)));
            let platforms = ["-platform=linux_amd64", "-platform=linux_arm64", "-platform=darwin_arm64"];
            workspace.run(&[&["providers", "lock", &source][..], &platforms].concat()).ok();
            assert_eq!(packaged.count(&workspace.locked_hash()), 4);
        }
    }

    fn the_advice_after_force_mends_a_locked_project(cli: Cli) {
        let workspace = Workspace::new(cli);
        workspace.install("null", &["null"]);
        assert_null_applies(&workspace);
        let rebuilt = rebuilt_null(&workspace);
        let forced = on_mirror(&workspace, &["install", "test/null", "--version", "1.0.0", &rebuilt, "--force"]).ok();
        workspace.plan().fails().says("checksums");
        run_advised_command(&workspace, "module", &forced);
        workspace.assert_empty_plan();
    }

    fn a_locked_project_moves_from_the_native_provider_and_back(cli: Cli) {
        let workspace = Workspace::new(cli);
        let version = "3.0.0";
        workspace.mirror_native("native", "hashicorp/null", version, &native_null());
        let native = filesystem_mirror(workspace.path("native"));
        install_from(&workspace, &native);
        workspace.write("child/main.tf", "variable \"id\" {}\nresource \"null_resource\" \"it\" {\n  triggers = { parent = var.id }\n}");
        workspace.config(format!("{NULL_RESOURCE}\nmodule \"child\" {{\n  source = \"./child\"\n  id = null_resource.it.id\n}}"));
        workspace.init();
        workspace.apply().ok().says("2 added");
        let sandboxed = || tree(workspace.dir().join(".terraform/providers")).keys().any(|file| file.ends_with("null.wasm"));
        let native_hash = workspace.locked_hash();
        workspace.shell(".", "cp -a module other");

        // With no configuration the default mirror is searched, and takes the registry's place.
        workspace.write("../cli.tfrc", "");
        let installed = workspace.tfwasm(&["install", "hashicorp/null", "--version", version, &text(guest("null"))]).ok();
        assert!(sandboxed() && workspace.locked_hash() != native_hash);
        let check_other = || workspace.tfwasm(&["check", "../other"]);
        check_other().exits(3);
        run_advised_command(&workspace, "other", &installed);
        check_other().ok();
        // The rest of the first release's recipe changes nothing.
        workspace.shell("module", &format!("{} providers lock -fs-mirror=\"$HOME/.terraform.d/plugins\" hashicorp/null", cli.program()));
        workspace.run(&["init", "-upgrade"]).ok();
        assert!(sandboxed() && workspace.locked_hash() != native_hash);
        workspace.assert_empty_plan();
        workspace.run(&["apply", "-auto-approve", "-replace=null_resource.it"]).ok().says("2 added");

        workspace.tfwasm(&["uninstall", "hashicorp/null"]).ok();
        install_from(&workspace, &native);
        workspace.init();
        assert!(!sandboxed() && workspace.locked_hash() == native_hash);
        workspace.assert_empty_plan();
    }
}
