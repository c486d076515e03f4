//! `tfwasm test`, on the suite of the `framework` fixture.

use support::{Cli, Run, Workspace, repository, tfwasm_binary, under_each_cli};

fn test(cli: Cli, flags: &[&str], run: &str) -> Run {
    let mut workspace = Workspace::new(cli);
    workspace.use_go();
    workspace.set_env("GOFLAGS", "-trimpath");
    let mut command = workspace.command(tfwasm_binary());
    command.arg("test").arg(repository().join("tests/guests/go/framework")).args(["--cli", cli.program()]);
    let run = Run::of(command.args(["--package", "./framework"]).args(flags).args(["--", "-run", run]));
    assert_eq!(std::fs::read_dir(workspace.path("tmp")).unwrap().count(), 0, "it left its folder behind");
    run
}

under_each_cli! {
    #[ignore_under_tofu = "a repeat"]
    fn it_tells_the_sandboxs_failures_from_the_others(cli: Cli) {
        let run = test(cli, &[], "Test").exits(1).says("4 passed, 0 skipped, 1 failed only in the sandbox, 1 with the native build too");
        let run = run.says("TestNeedsAGrant/odd_(name) fails only in the sandbox").says("The sandbox said").says("--env FIXTURE_COLOUR");
        run.says("TestOnlyInProcess fails with the native build too");
    }
}

#[test]
fn grant_flags_apply() {
    test(Cli::Tofu, &["--env", "FIXTURE_COLOUR"], "NeedsAGrant").ok().says("1 passed");
}

#[test]
fn it_fails_if_no_call_reached_the_component() {
    test(Cli::Terraform, &[], "WithoutTheProvider").fails().says("no call reached the component");
}
