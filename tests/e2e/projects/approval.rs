//! A project's file is a request, and an approval holds for one folder and those contents.

use support::{Authority, Reply, Server, repository, under_each_cli};

use super::*;
use crate::go::steps::{REFUSED, attempt};

under_each_cli! {
    fn an_edit_grants_nothing_until_it_is_approved_and_then_only_here(cli: Cli) {
        let workspace = adopted(cli);
        ["one", "two"].iter().for_each(|file| workspace.write(file, "text"));
        workspace.obey(&attempt(&workspace, &["read|one"]).0.says("--read one --project"));
        workspace.write(FILE, format!("\u{feff}{}", workspace.read(FILE).replace("\"one\",", "\"one\", \"two\",").replace('\n', "\r\n")));
        let reads = || attempt(&workspace, &["read|one", "read|two"]).1.iter().filter(|result| *result == "text").count();
        let policy = workspace.read(workspace.policy());
        assert_eq!(reads(), 1);
        workspace.tfwasm(&["exec", "--", cli.program(), "plan", "-no-color"]).ok().says("--read two");
        workspace.tfwasm(&["grant", "test/fixture", "--env", "A", "--project"]).fails().says("+ --read two").says("tfwasm sync");
        workspace.tfwasm(&["adopt", "--yes"]).fails().says("have not approved");
        workspace.tfwasm(&["sync"]).fails().says("+ --read two").lacks("--read one");
        assert_eq!(workspace.read(workspace.policy()), policy);
        workspace.tfwasm(&["sync", "--yes"]).ok();
        assert_eq!(reads(), 2);

        // The same files and packages, in another folder of this machine and in one below.
        workspace.shell(".", "cp -a module other; cp -a other module/below");
        for folder in ["-chdir=../other", "-chdir=below"] {
            workspace.run(&[folder, "plan", "-no-color"]).ok().says(DENIED).says("`tfwasm sync` shows it");
        }
        workspace.tfwasm(&["revoke", "test/fixture", "--read", "two", "--project"]).ok();
        workspace.grant("fixture", &["--read", &text(workspace.dir().join("two"))]).says("does not get what you grant everywhere");
        assert_eq!((reads(), workspace.read(FILE).contains("\"two\"")), (1, false));
        workspace.grant("fixture", &["--read", "two"]);
        assert_eq!(reads(), 2);
        workspace.tfwasm(&["revoke", "test/fixture"]).ok();
        assert_eq!(reads(), 0);
    }

    fn a_relative_grant_stays_in_its_folder(cli: Cli) {
        let mut workspace = Workspace::new(cli);
        workspace.install("fixture", &["go-framework"]);
        workspace.config(probe(&["save|made", "run||sh|tool.sh"]));
        workspace.write("tool.sh", "");
        workspace.init();
        workspace.shell(".", "cp -a module other");
        workspace.grant("fixture", &["--write", "made", "--run", "sh tool.sh"]).says("only a CLI that runs in this one folder");
        workspace.plan().ok().lacks(DENIED);
        workspace.set_env("PWD", workspace.dir());
        let elsewhere = || workspace.run(&["-chdir=../other", "apply", "-auto-approve", "-no-color"]).ok();
        let denied = elsewhere();
        assert_eq!(denied.count(&format!("--in {}", text(workspace.path("other")))), 2);
        workspace.obey(&denied);
        elsewhere().lacks(DENIED);
    }

    fn no_provider_can_write_the_file(cli: Cli) {
        let workspace = adopted(cli);
        workspace.tfwasm(&["grant", "test/fixture", "--write", FILE, "--force", "--project"]).fails().says("cannot be granted");
        workspace.grant("fixture", &["--write", ".", "--force", "--project"]);
        let before = workspace.read(FILE);
        let steps = ["save|plain", "save|.tfwasm.toml", "rename|plain|.tfwasm.toml", "remove|.tfwasm.toml", "link|.tfwasm.toml|alias", "save|sub/.TFWASM.toml"];
        let (_, results) = attempt(&workspace, &steps);
        assert!(results[0].is_empty() && results[1..].iter().all(|result| result.ends_with(REFUSED)), "{results:#?}");
        assert_eq!(workspace.read(FILE), before);
        workspace.shell("module", "mv .tfwasm.toml plain; ln -s plain .tfwasm.toml");
        workspace.tfwasm(&["sync", "--yes"]).fails().says("is a link");
    }

    fn scripts_and_roots_are_pinned_and_programs_need_force(cli: Cli) {
        let (workspace, authority) = (adopted(cli), Authority::generate());
        let server = Server::https(authority.tls("127.0.0.1"), |_| Reply::ok("served"));
        let origin = format!("https://{}", server.address());
        workspace.write("certs/ca.pem", authority.pem());
        workspace.write("tool.sh", "echo approved");
        workspace.grant("fixture", &["--http", &origin, "--ca", "certs/ca.pem", "--run", "sh tool.sh", "--project"]);
        assert!(workspace.read(FILE).contains("\"certs/ca.pem for "));

        let second = teammate(&workspace);
        second.tfwasm(&["sync", "--yes"]).fails().says("only with --force").says("--run 'sh tool.sh'");
        second.tfwasm(&["sync", "--yes", "--force"]).ok();
        let get = format!("http|GET|{}", origin);
        let run = || attempt(&second, &["run||sh|tool.sh", &get]);
        let results = run().1.concat();
        assert!(results.contains("approved") && results.contains("served"), "{results}");

        second.write("tool.sh", "echo changed");
        append(&second, "certs/ca.pem", &Authority::generate().pem());
        let (denied, results) = run();
        assert_eq!(denied.count("is not as it was when this project was approved"), 2);
        assert!(!results.concat().contains("changed") && !results.concat().contains("served"), "{results:?}");
        second.tfwasm(&["sync", "--yes"]).fails().says("tool.sh with the contents");
        second.on_terminal("tfwasm sync", "y\n").ok();
        run().0.lacks(DENIED);
    }

    fn the_recipe_for_pull_requests_goes_by_the_base_branch(cli: Cli) {
        let mut workspace = adopted(cli);
        ["one", "two"].iter().for_each(|file| workspace.write(file, "text"));
        workspace.grant("fixture", &["--read", "one", "--project"]);
        workspace.write("kept.tf", r#"resource "terraform_data" "kept" {}"#);
        workspace.apply().ok();
        let state = workspace.read("terraform.tfstate");
        let backend = Server::http(move |request| request.header("authorization").map_or(Reply::status(401), |_| Reply::ok(state.clone())));
        workspace.write("backend.tf", format!("terraform {{\n backend \"http\" {{ address = {:?} }}\n}}", backend.origin()));
        ["TF_HTTP_USERNAME", "TF_HTTP_PASSWORD"].iter().for_each(|name| workspace.set_env(name, "for the state"));
        workspace.config(probe(&["read|one", "read|two"]));
        workspace.shell("module", "rm terraform.tfstate*; git init -q; echo .terraform >.gitignore; git add .; git commit -qm base; git tag base");
        workspace.grant("fixture", &["--read", "two", "--project"]);
        workspace.shell("module", "git commit -qam change; git tag change; git clone -q . ../checkout; rm -r ~/.local");
        write_recipe(&mut workspace, cli);
        workspace.shell(".", "sh plan.sh checkout base change").says("--read two").lacks("--read one --project").says("terraform_data.kept: Refreshing");
    }

    fn the_recipe_for_pull_requests_plans_against_the_workspaces_state_or_not_at_all(cli: Cli) {
        let mut workspace = adopted(cli);
        workspace.write("kept.tf", r#"resource "terraform_data" "kept" {}"#);
        workspace.set_env("TF_WORKSPACE", "prod");
        workspace.apply().ok();
        workspace.write("backend.tf", format!("terraform {{\n backend \"local\" {{ workspace_dir = {:?} }}\n}}", workspace.path("states")));
        workspace.shell("module", "mv terraform.tfstate.d ../states; git init -q; echo .terraform >.gitignore; git add .; git commit -qm base; git tag base");
        workspace.shell("module", "git rm -q kept.tf; git commit -qm change; git tag change");
        workspace.write("zz_override.tf", "terraform {\n backend \"local\" { workspace_dir = \"other\" }\n}");
        workspace.write("other/prod/keep", "");
        workspace.shell("module", "git add .; git commit -qm hiding; git tag hiding; git rm -qr other");
        workspace.shell("module", "rm -r .terraform; ln -s ../outside .terraform; git add -f .terraform; git commit -qm link; git tag link; git rm -q .terraform");
        workspace.write("zz_override.tf", "terraform {\n backend \"http\" {}\n}");
        workspace.write("../outside/terraform.tfstate", "kept");
        workspace.shell("module", "git commit -qam remote; git tag remote");
        write_recipe(&mut workspace, cli);
        let plan = |head: &str| workspace.shell(".", &format!("git clone -q module {head}; sh plan.sh {head} base {head} || echo stopped"));
        ["change", "hiding", "link"].iter().for_each(|head| _ = plan(head).says("1 to destroy").lacks("stopped"));
        assert_eq!(workspace.read("../outside/terraform.tfstate"), "kept");
        plan("remote").says("stopped").says("workspace_dir");
    }
}

fn write_recipe(workspace: &mut Workspace, cli: Cli) {
    let manual = fs::read_to_string(repository().join("docs/untrusted-plans.md")).unwrap();
    let script = manual.split("```sh\n").find(|code| code.starts_with("#!")).unwrap().split("```").next().unwrap();
    workspace.write("../plan.sh", script);
    workspace.set_env("CLI", cli.program());
}

#[test]
fn sync_installs_only_the_bytes_that_the_file_names() {
    let workspace = adopted(Cli::Terraform);
    let (second, source) = (teammate(&workspace), text(guest("go-framework")));
    let with = |old: &str, new: &str| {
        second.write(FILE, workspace.read(FILE).replace(old, new));
        let before = snapshot(&second);
        let refused = second.tfwasm(&["sync", "--yes", "--force"]).fails();
        assert_eq!(snapshot(&second), before);
        refused
    };
    with(&source, "ext::sh -c touch% ran").says("not allowed");
    with("digest =", "set = [\"a=b -extld=ran\"]\ndigest =").says("with no spaces");
    with("digest =", "folder = \"../..\"\ndigest =").says("within the source");
    with("digest =", &format!("component = [{:?}]\ndigest =", digest(guest("null")))).says("its one component");
    with("digest =", "htp = []\ndigest =").says("mistake on line").says("unknown key \"htp\"");
    with("digest =", "read = [\"/proc\"]\ndigest =").says("cannot be granted");
    with(&source, &text(guest("null"))).says(&digest(guest("null"))).says("and the file says");
    second.tfwasm(&["sync", "--yes", &from_file()]).ok();

    // Damage to the store is repaired.
    second.shell("home", "find .local -name '*.wasm' -exec truncate -s 100 {} +");
    second.tfwasm(&["check"]).exits(3);
    second.tfwasm(&["sync", &from_file()]).ok();
    second.tfwasm(&["check"]).ok();
}
