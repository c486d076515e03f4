//! What was released keeps working: the files that users have, and the programs that they wrote.
//!
//! A failure here is a break for users. Mend the product, and never the files in `tests/released`.

use std::collections::BTreeSet;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;

use serde_json::json;
use support::{Cli, Reply, Server, Workspace, repository, under_each_cli};
use tfwasm_contract::Digest;

const COMPONENTS: [&str; 2] = ["components/random.wasm", "components/files.wasm"];
const LOCK_FILE: &str = ".terraform.lock.hcl";

fn path(name: &str) -> PathBuf {
    repository().join("tests/released/0.1.0").join(name)
}

#[track_caller]
fn stored(name: &str) -> String {
    fs::read_to_string(path(name)).unwrap()
}

fn stored_lock_file(cli: Cli) -> String {
    stored(&format!("demo/{}.lock.hcl", cli.program()))
}

/// A workspace with a stored module, as this CLI left it after an apply.
fn applied(cli: Cli, module: &str) -> Workspace {
    let workspace = Workspace::new(cli);
    workspace.config(stored(&format!("{module}/main.tf")));
    workspace.write("terraform.tfstate", stored(&format!("{module}/{}.tfstate", cli.program())));
    workspace
}

fn applied_demo(cli: Cli) -> Workspace {
    let workspace = applied(cli, "demo");
    workspace.write("out/note.txt", workspace.attributes("demo_file.it")["content"].as_str().unwrap());
    workspace
}

/// Lays out `test/demo` and the policy as they were installed, with no help from tfwasm.
fn restore_package_and_policy(workspace: &Workspace) {
    let launcher = workspace.launcher("demo");
    workspace.write(&launcher, stored("package/terraform-provider-demo_v1.0.0"));
    fs::set_permissions(&launcher, fs::Permissions::from_mode(0o755)).unwrap();
    for name in COMPONENTS {
        workspace.write(launcher.with_file_name(name), fs::read(path("package").join(name)).unwrap());
    }
    workspace.write(workspace.policy(), stored("policy.toml"));
}

#[track_caller]
fn assert_demo_plans_nothing_and_can_change(workspace: &Workspace) {
    let id = workspace.attributes("demo_id.it")["id"].take();
    workspace.assert_empty_plan();
    workspace.run(&["apply", "-auto-approve", "-var=text=second"]).ok().says("0 added, 1 changed, 0 destroyed");
    assert_eq!(workspace.read("out/note.txt"), format!("second of {}", id.as_str().unwrap()));
    workspace.destroy().ok().says("3 destroyed");
}

fn set<const N: usize>(rules: [&str; N]) -> BTreeSet<String> {
    rules.map(String::from).into()
}

under_each_cli! {
    fn the_package_runs_under_its_lock_file_and_policy(cli: Cli) {
        let workspace = applied_demo(cli);
        restore_package_and_policy(&workspace);
        workspace.write(LOCK_FILE, stored_lock_file(cli));
        workspace.run(&["init", "-lockfile=readonly"]).ok();
        assert_demo_plans_nothing_and_can_change(&workspace);
    }

    fn the_components_install_to_the_same_hash(cli: Cli) {
        let workspace = applied_demo(cli);
        let files = COMPONENTS.map(|name| path("package").join(name));
        workspace.try_install("demo", "1.0.0", &files.each_ref().map(|file| file.to_str().unwrap())).ok();
        workspace.init();
        let (hash, lock_file) = (workspace.locked_hash(), stored_lock_file(cli));
        assert!(lock_file.contains(&format!("\"{hash}\"")), "{hash} is not in {lock_file}");
    }

    fn todays_random_and_files_take_over_the_state(cli: Cli) {
        let workspace = applied_demo(cli);
        workspace.try_install("demo", "1.0.0", &["random", "files"]).ok();
        workspace.grant("demo", &["--write", "out"]);
        workspace.init();
        assert_demo_plans_nothing_and_can_change(&workspace);
    }

    fn todays_null_and_rest_take_over_the_state(cli: Cli) {
        let mut workspace = applied(cli, "null-and-rest");
        let api = Server::http(|_| Reply::status(200).json(&json!({"colour": "red", "id": "1"})));
        workspace.set_env("TF_VAR_api", api.origin());
        for name in ["null", "rest"] {
            workspace.try_install(name, "1.0.0", &[name]).ok();
        }
        workspace.grant("rest", &["--http", &api.origin()]);
        workspace.init();
        workspace.assert_empty_plan();
        assert!(api.received()[0].starts_with("GET /widgets/1 "), "{:?}", api.received());
    }

    /// The guest's own package runs the project's simulator test.
    fn a_project_that_new_wrote_builds_with_todays_sdk_and_applies(cli: Cli) {
        let workspace = Workspace::new(cli);
        workspace.install("hello", &["released-hello"]);
        workspace.config(r#"resource "hello_greeting" "it" { name = "world" }"#);
        workspace.init();
        workspace.apply().ok();
        assert_eq!(workspace.attributes("hello_greeting.it")["message"], "Hello, world!");
    }
}

#[test]
fn every_rule_of_the_policy_is_read() {
    let workspace = Workspace::new(Cli::Terraform);
    restore_package_and_policy(&workspace);
    // They are in force only because the `component` rules were read too.
    let rules = set([
        "--http https://api.localhost",
        "--http 'https://*.example.test:8443' --apply-only",
        "--tcp db.localhost:5432",
        "--tcp 127.0.0.1:8000-8099 --apply-only",
        "--read '~/.demo'",
        "--write out --apply-only",
        "--write .git/info --force",
        "--env 'DEMO_*'",
        "--secret 'DEMO_TOKEN=https://api.localhost'",
        "--plan-post https://login.example.test:8443/token",
        "--memory 1GiB",
        "--compute 10m",
    ]);
    assert_eq!(workspace.granted(), rules);

    // `list` leaves this kind out, and `revoke` fails for a rule that it does not find.
    let policy = stored("policy.toml");
    let hash = policy.split('"').find(|piece| piece.starts_with("h1:")).unwrap();
    workspace.tfwasm(&["revoke", "hashicorp/null", "--native", hash]).ok();
    assert!(!workspace.read(workspace.policy()).contains(hash));
}

#[test]
fn the_audit_log_becomes_grants() {
    let workspace = Workspace::new(Cli::Terraform);
    workspace.grant("access", &["--from-audit", path("audit.jsonl").to_str().unwrap(), "--yes"]);
    let rules = set([
        "--http http://127.0.0.1:18080 --apply-only",
        "--plan-post http://127.0.0.1:18080/login",
        "--http http://denied.localhost:18080",
        "--http http://localhost:18080 --apply-only",
        "--tcp localhost:15432 --apply-only",
        "--write /srv/reports",
    ]);
    assert_eq!(workspace.granted(), rules);
}

/// Components are compiled against these, so an addition must be a new file.
#[test]
fn the_wit_is_never_edited() {
    let sums = stored("wit.sha256");
    assert_eq!(sums.lines().count(), 14);
    for (digest, name) in sums.lines().map(|line| line.split_once("  ").unwrap()) {
        let file = repository().join("wit/provider").join(name);
        let bytes = fs::read(&file).unwrap_or_else(|error| panic!("{file:?}: {error}"));
        assert_eq!(Digest::of(&bytes).hex(), digest, "{name} was edited");
    }
}
