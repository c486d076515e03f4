//! `install` says what would keep the CLI from using the package, and its fixes work.

use support::under_each_cli;

use super::*;

/// The indented block of a warning that starts with `opening`.
fn block(run: &Run, opening: &str) -> String {
    let lines = run.stderr.lines().skip_while(|line| !line.trim_start().starts_with(opening));
    lines.take_while(|line| line.starts_with(' ')).collect::<Vec<_>>().join("\n")
}

under_each_cli! {
    fn the_lines_for_an_empty_configuration_work(cli: Cli) {
        let workspace = Workspace::new(cli);
        workspace.write("../cli.tfrc", "");
        let mirror = text(workspace.path(r#"my "own" mirror"#));
        let install = || workspace.tfwasm(&["install", "test/null", "--version", "1.0.0", &text(guest("null")), "--mirror", &mirror]);
        let warned = install().ok().says("terraform and tofu will not search this mirror").says("cli.tfrc");
        workspace.write("../cli.tfrc", block(&warned, "provider_installation {"));
        install().ok().lacks("warning");
        assert_null_applies(&workspace);
    }

    fn the_lines_for_an_existing_block_work(cli: Cli) {
        let workspace = Workspace::new(cli);
        let elsewhere = filesystem_mirror(workspace.path("tmp"));
        install_from(&workspace, &elsewhere);
        let warned = workspace.install("null", &["null"]).says("will not search this mirror for test/null");
        workspace.run(&["init"]).fails().says("was not found in any of the search locations");
        install_from(&workspace, &format!("{elsewhere}\n{}", block(&warned, "filesystem_mirror {")));
        assert_null_applies(&workspace);
    }
}

#[test]
fn each_cli_is_judged_by_its_own_file() {
    let mut workspace = workspace();
    workspace.unset_env("TF_CLI_CONFIG_FILE");
    let methods = |more| format!("provider_installation {{\n{more}\n{}\n}}\n", filesystem_mirror(workspace.mirror()));
    workspace.write("../home/.terraformrc", methods("direct {}"));
    workspace.write("../home/.tofurc", methods("dev_overrides {\n\"test/null\" = \"/src\"\n}"));
    let installed = workspace.install("null", &["null"]);
    installed.says("warning: terraform will also ask the registry").says("warning: tofu will not run this package");
}

#[test]
fn a_file_that_cannot_be_read_is_not_quoted() {
    let workspace = workspace();
    workspace.write("../cli.tfrc", "provider_installation {}\ncredentials \"x\" { token = \"hunter2\" ! }\n");
    workspace.install("null", &["null"]).says("does not understand line 2").lacks("hunter2");
}

#[test]
fn a_tfwasm_that_is_not_on_path_is_pointed_out() {
    let mut workspace = workspace();
    workspace.set_env("PATH", "/usr/bin:/bin");
    workspace.install("null", &["null"]).says("tfwasm is not on PATH").says("export PATH=");
}
