//! The CLIs' own settings, in every form and place that they read, and tfwasm's effect on those.

use std::os::unix::fs::PermissionsExt;

use support::under_each_cli;

use super::*;

under_each_cli! {
    fn every_form_that_the_cli_takes_is_read_alike(cli: Cli) {
        let workspace = Workspace::new(cli);
        workspace.require("null");
        workspace.write("../cli.tfrc", "");
        for (form, is_found) in [
            ("provider_installation { filesystem_mirror { path = MIRROR, include = [\"test/*\",] } }", true),
            ("disable_checkpoint = true,\r\n\"provider_installation\"\r\n{\r\nfilesystem_mirror\r\n{ /* } */ PATH = MIRROR }, }", true),
            (r#"{"provider_installation": [{"filesystem_mirror": [{"path": MIRROR, "include": ["test/null"]}]}]}"#, true),
            (r#"{"provider_installation": [{"filesystem_mirror": [{"path": MIRROR, "exclude": ["a/b"]}, {"path": MIRROR, "include": ["c/d"]}]}]}"#, true),
            (r#"{"provider_installation": [{"filesystem_mirror": [{"path": MIRROR, "exclude": ["test/*"]}]}]}"#, false),
            ("provider_installation { filesystem_mirror { path = MIRROR include = [\"a/b\"] } }", false),
        ] {
            workspace.write("../cli.tfrc", form.replace("MIRROR", &format!("{:?}", workspace.mirror())));
            let advised = workspace.install("null", &["null"]).count("warning: ") == 0;
            let works = |command: &[&str]| {
                workspace.shell("module", "rm -rf .terraform*");
                Run::of(workspace.command(command[0]).args(&command[1..])).count("successfully initialized") == 1
            };
            let outcomes = [works(&[cli.program(), "init"]), advised, works(&["tfwasm", "exec", "--", cli.program(), "init"])];
            assert_eq!(outcomes, [is_found; 3], "{form}");
        }
    }

    fn install_leaves_opentofu_its_xdg_folder(cli: Cli) {
        let mut workspace = Workspace::new(cli);
        workspace.unset_env("TF_CLI_CONFIG_FILE");
        workspace.set_env("XDG_CONFIG_HOME", workspace.path("home/xdg"));
        workspace.write("../home/xdg/opentofu/credentials.tfrc.json", "");
        workspace.tfwasm(&["install", "test/null", "--version", "1.0.0", &text(guest("null"))]).ok().lacks("warning");
        assert!(!workspace.path("home/.terraform.d").exists());
        assert_null_applies(&workspace);
        workspace.tfwasm(&["exec", "--", cli.program(), "plan"]).ok();
        // Another program makes the folder.
        workspace.shell("home", "mkdir -p .terraform.d");
        workspace.tfwasm(&["uninstall", "test/null"]).ok();
    }

    fn without_tfwasm_the_cli_names_what_to_install(cli: Cli) {
        let mut workspace = Workspace::new(cli);
        package(&workspace, "mirror", &[]).ok();
        assert_null_applies(&workspace);
        workspace.shell(".", &format!("mkdir bin; ln -s \"$(command -v {})\" bin", cli.program()));
        workspace.set_env("PATH", workspace.path("bin"));
        workspace.plan().fails().says("install-tfwasm-on-PATH-to-run-this");
    }
}

#[test]
fn the_files_in_opentofus_xdg_folder_are_read() {
    let mut workspace = Workspace::new(Cli::Tofu);
    workspace.unset_env("TF_CLI_CONFIG_FILE");
    workspace.set_env("XDG_CONFIG_HOME", workspace.path("home/xdg"));
    workspace.write("../home/xdg/opentofu/mine.tfrc", workspace.read("../cli.tfrc"));
    workspace.install("null", &["null"]).says("warning: terraform will not search").lacks("tofu will not");
    workspace.tfwasm(&["exec", "--", "tofu", "init"]).ok();
    workspace.init();
}

#[test]
fn a_policy_that_needs_no_change_is_not_written_and_gets_no_neighbour() {
    let workspace = workspace();
    workspace.install("null", &["null"]);
    let folder = workspace.policy().parent().unwrap().to_owned();
    let stamp = || [&folder, &workspace.policy()].map(|path| path.metadata().unwrap().modified().unwrap());
    let before = stamp();
    fs::set_permissions(&folder, fs::Permissions::from_mode(0o555)).unwrap();
    workspace.try_install("null", "2.0.0", &["null"]).ok();
    fs::set_permissions(&folder, fs::Permissions::from_mode(0o755)).unwrap();
    assert_eq!((stamp(), tree(&folder).len()), (before, 1));
}
