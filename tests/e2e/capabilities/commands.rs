//! `grant` and `revoke` themselves, which involve neither CLI.

use std::fs;

use support::{Cli, Workspace, repository, tfwasm_binary};

fn refused(workspace: &Workspace, flags: &[&str], why: &str) {
    workspace.tfwasm(&[&["grant", "test/access"], flags].concat()).fails().says(why);
}

#[test]
fn grants_are_listed_in_their_normal_spelling_and_revoked_in_any() {
    let workspace = Workspace::new(Cli::Terraform);
    workspace.install("access", &["access"]);
    workspace.grant(
        "access",
        &["--http", "HTTPS://API.Example.com:443/", "--read", "~/x/", "--memory", "2gb", "--compute", "10M"],
    );
    let normal = ["--http https://api.example.com", "--read '~/x'", "--memory 2GB", "--compute 10m"];
    assert_eq!(workspace.granted(), normal.map(String::from).into());

    workspace.tfwasm(&["revoke", "test/access", "--read", "~/x", "--env", "NEVER"]).fails().says("nothing was revoked");
    workspace.tfwasm(&["revoke", "registry.terraform.io/Test/Access", "--http", "api.example.com"]).ok();
    assert_eq!(workspace.granted(), normal[1..].iter().map(|rule| rule.to_string()).collect());
    workspace.tfwasm(&["revoke", "test/access"]).ok();
    assert_eq!(workspace.granted(), [].into());
}

#[test]
fn folders_that_would_undo_the_sandbox_are_refused() {
    let mut workspace = Workspace::new(Cli::Terraform);
    workspace.install("access", &["access"]);
    workspace.set_env("TFWASM_CACHE_DIR", workspace.path("caches/tfwasm"));
    workspace.write("../other/deep/main.tf", "");
    std::os::unix::fs::symlink("/proc/self", workspace.path("innocent")).unwrap();
    let before = fs::read(workspace.policy()).unwrap();
    let path = |name: &str| workspace.path(name).to_str().unwrap().to_owned();

    for folder in ["/", "/proc", "/proc/1", &path("innocent")] {
        refused(&workspace, &["--env", "FINE", "--read", folder, "--force"], "it would expose /proc");
    }
    for (folder, what) in [
        ("~/.config", "the policy"),
        (&path("caches"), "the compile cache"),
        (&path("caches/tfwasm/inner"), "the compile cache"),
        ("~/.terraform.d", "the installed providers"),
        ("../mirror", "an installed provider"),
        (tfwasm_binary().parent().unwrap().to_str().unwrap(), "tfwasm itself"),
    ] {
        refused(&workspace, &["--write", folder, "--force"], &format!("could change {what}"));
    }
    let tools = repository().join(".tools/bin");
    workspace.write("../site/.git/config", "");
    let needs_force = [".", "../site", "./.terraform/providers", "../other", ".git/hooks", tools.to_str().unwrap()];
    for folder in needs_force {
        refused(&workspace, &["--write", folder], "add --force");
    }
    refused(&workspace, &["--write", "versions.tf"], "could change the configuration");
    assert_eq!(fs::read(workspace.policy()).unwrap(), before);

    workspace.grant("access", &["--write", ".", "--write", "../other", "--force"]).says("--write . --force");
}

#[test]
fn a_secret_brings_its_origin_but_never_widens_it() {
    let workspace = Workspace::new(Cli::Terraform);
    workspace
        .grant("access", &["--secret", "A=https://a.example"])
        .says("Granted test/access --http https://a.example");
    workspace.grant("access", &["--http", "https://b.example", "--apply-only"]);
    workspace.grant("access", &["--secret", "B=https://b.example"]).lacks("--http");
    refused(&workspace, &["--secret", "C=http://c.example"], "only over https");
    refused(&workspace, &["--env", "D", "--apply-only"], "there are none");
}

#[test]
fn a_mark_that_does_not_hold_or_is_lifted_is_told_of() {
    const IDLE: &str = "changes nothing where --http https://a.example holds";
    let workspace = Workspace::new(Cli::Terraform);
    workspace.grant("access", &["--http", "https://a.example", "--http", "https://*.b.example", "--write", "out"]);
    workspace.grant("access", &["--secret", "A=https://a.example", "--apply-only"]).says(IDLE);
    workspace.grant("access", &["--plan-post", "https://a.example/login"]).says(IDLE);
    workspace.grant("access", &["--http", "https://a.example", "--apply-only", "--in", "."]).says(IDLE);
    workspace.grant("access", &["--http", "https://*.example", "--apply-only"]).says(IDLE);
    workspace.grant("access", &["--write", "out/part", "--apply-only"]).says("where --write out holds");
    for origin in ["https://a.example", "https://x.b.example"] {
        workspace.grant("access", &["--http", origin, "--apply-only"]).lacks("changes nothing");
    }
    workspace.grant("access", &["--http", "https://x.b.example"]).says("a plan may now make changes");
    workspace.grant("access", &["--tcp", "db.example:443-600", "--apply-only"]).lacks("changes nothing");
    workspace.grant("access", &["--tcp", "db.example:400-442"]).lacks("changes nothing");
    workspace.grant("access", &["--tcp", "db.example:400-500"]).says("443-600 --apply-only changes nothing");
}

#[test]
fn simultaneous_grants_are_all_kept() {
    let workspace = Workspace::new(Cli::Terraform);
    std::thread::scope(|scope| {
        for number in 0..12 {
            let workspace = &workspace;
            scope.spawn(move || workspace.grant("access", &["--env", &format!("NAME_{number}")]));
        }
    });
    assert_eq!(fs::read_to_string(workspace.policy()).unwrap().matches("NAME_").count(), 12);
}
