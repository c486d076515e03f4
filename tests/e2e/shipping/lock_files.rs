//! One hash for every platform, and moving a locked project between a native provider and ours.

use super::*;
use crate::harness::{repository, under_each_cli};

fn locked_hashes(workspace: &Workspace) -> Vec<String> {
    let lock = workspace.read(".terraform.lock.hcl");
    lock.split('"').filter(|piece| piece.starts_with("h1:")).map(String::from).collect()
}

/// Copies HashiCorp's null provider to a mirror for this CLI's registry, and returns its version.
fn mirror_native_null(workspace: &Workspace, mirror: &str) -> String {
    let native = repository().join(".tools/native-null/plugins/registry.terraform.io/hashicorp/null");
    let mut versions = fs::read_dir(&native).expect("the native null provider is missing; `make test` installs it");
    let namespace = workspace.path(mirror).join(workspace.cli.registry()).join("hashicorp");
    fs::create_dir_all(&namespace).unwrap();
    Run::of(workspace.command("cp").arg("-r").arg(&native).arg(namespace)).ok();
    text(versions.next().unwrap().unwrap().file_name())
}

fn run_advised_lock_command(workspace: &Workspace, installed: &Run) {
    let mut lines = installed.stderr.lines();
    let arguments = lines.find_map(|line| line.trim().strip_prefix("terraform providers lock")).unwrap();
    let command = format!("{} providers lock {arguments}", workspace.cli.program());
    Run::of(workspace.command("sh").args(["-c", &command])).ok();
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
            let hashes = locked_hashes(&workspace);
            assert_eq!(hashes.len(), 1, "{hashes:?}");
            assert_eq!(packaged.count(&hashes[0]), 4);
        }
    }

    fn the_advice_after_force_mends_a_locked_project(cli: Cli) {
        let workspace = Workspace::new(cli);
        workspace.install("null", &["null"]);
        assert_null_applies(&workspace);
        let rebuilt = rebuilt_null(&workspace);
        let forced = on_mirror(&workspace, &["install", "test/null", "--version", "1.0.0", &rebuilt, "--force"]).ok();
        workspace.plan().fails().says("checksums");
        run_advised_lock_command(&workspace, &forced);
        workspace.assert_empty_plan();
    }

    fn a_locked_project_moves_from_the_native_provider_and_back(cli: Cli) {
        let workspace = Workspace::new(cli);
        let version = mirror_native_null(&workspace, "native");
        let native = filesystem_mirror(workspace.path("native"));
        install_from(&workspace, &native);
        workspace.write("child/main.tf", "variable \"id\" {}\nresource \"null_resource\" \"it\" {\n  triggers = { parent = var.id }\n}");
        workspace.config(format!("{NULL_RESOURCE}\nmodule \"child\" {{\n  source = \"./child\"\n  id = null_resource.it.id\n}}"));
        workspace.init();
        workspace.apply().ok().says("2 added");
        let sandboxed = || tree(workspace.dir().join(".terraform/providers")).keys().any(|file| file.ends_with("null.wasm"));

        // With no configuration the default mirror is searched, and takes the registry's place.
        workspace.write("../cli.tfrc", "");
        let installed = workspace.tfwasm(&["install", "hashicorp/null", "--version", &version, &text(guest("null"))]).ok();
        fs::remove_dir_all(workspace.dir().join(".terraform/providers")).unwrap();
        workspace.run(&["init"]).fails().says("checksums");
        run_advised_lock_command(&workspace, &installed);
        workspace.run(&["init", "-upgrade"]).ok();
        assert!(sandboxed());
        workspace.assert_empty_plan();
        workspace.run(&["apply", "-auto-approve", "-replace=null_resource.it"]).ok().says("2 added");

        workspace.tfwasm(&["uninstall", "hashicorp/null"]).ok();
        install_from(&workspace, &native);
        workspace.init();
        assert!(!sandboxed());
        workspace.assert_empty_plan();
    }
}
