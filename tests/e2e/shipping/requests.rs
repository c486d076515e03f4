//! What a component requests is shown, and granted only when the operator says so.

use support::under_each_cli;

use super::*;

fn install_granting(workspace: &Workspace, name: &str) -> Run {
    let (address, file) = (format!("test/{name}"), text(guest(name)));
    on_mirror(workspace, &["install", &address, "--version", "1.0.0", &file, "--grant-requested"])
}

under_each_cli! {
    fn a_request_grants_nothing_until_it_is_accepted(cli: Cli) {
        let mut workspace = Workspace::new(cli);
        workspace.set_env("WISHES_COLOUR", "green");
        workspace.config(r#"data "wishes_variable" "it" {}"#);
        workspace.install("wishes", &["wishes"]).says("not granted --http https://api.example.com (The API)");
        workspace.init();
        workspace.apply().fails().says("--env WISHES_COLOUR").lacks("green");
        install_granting(&workspace, "wishes").ok().lacks("not granted");
        workspace.apply().ok();
        assert_eq!(workspace.attributes("data.wishes_variable.it")["value"], "green");
    }
}

#[test]
fn the_printed_command_grants_what_the_flag_does() {
    let (pasted, flagged) = (workspace(), workspace());
    let shown = pasted.install("wishes", &["wishes"]).lacks("\x1b").lacks("\u{202e}").stdout;
    assert!(!shown.contains("\n  granted"), "{shown}");
    let command = shown.lines().find(|line| line.trim_start().starts_with("tfwasm grant")).unwrap();
    Run::of(pasted.command("sh").args(["-c", command])).ok();
    install_granting(&flagged, "wishes").ok();

    let grants = |workspace| {
        let listed = on_mirror(workspace, &["list"]).ok().says("it's; ").says("--http https://login.example.com");
        listed.stdout.lines().map(String::from).collect::<std::collections::BTreeSet<_>>()
    };
    assert_eq!(grants(&pasted), grants(&flagged));
}

#[test]
fn a_request_does_not_lift_apply_only() {
    let workspace = workspace();
    workspace.grant("wishes", &["--http", "https://api.example.com", "--http", "*.eu.example.org", "--apply-only"]);
    install_granting(&workspace, "wishes").ok();
    let listed = on_mirror(&workspace, &["list"]).ok().says("--http https://api.example.com --apply-only");
    listed.says("--http 'https://*.example.org' --apply-only");
}

#[test]
fn a_request_that_grant_would_refuse_stops_the_install() {
    let workspace = workspace();
    workspace.write("out/main.tf", NULL_RESOURCE);
    install_granting(&workspace, "files").fails().says("could change").says("without --grant-requested");
    assert!(tree(workspace.mirror()).is_empty() && !workspace.policy().exists());
}
