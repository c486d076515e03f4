//! Ways to read the operator's files and secrets, or to write what a later run would trust.

use std::fs;
use std::os::unix::fs::symlink;
use std::os::unix::net::UnixListener;

use support::{Cli, Reply, Run, Server, Workspace, under_each_cli};

use super::{Exec, MARKER, SECRET, rest_api, text};

/// Plans an output for each path, which shows the file if it can be read.
fn show_files(workspace: &Workspace, paths: &[&str]) {
    let outputs = paths
        .iter()
        .enumerate()
        .map(|(n, path)| format!("output \"o{n}\" {{ value = try(file({path:?}), \"no\") }}\n"));
    workspace.config(outputs.collect::<String>());
}

under_each_cli! {
    fn no_file_outside_the_checkout_is_read(cli: Cli) {
        let mut workspace = Workspace::new(cli);
        workspace.set_env("DEPLOY_KEY", SECRET);
        workspace.write("../home/secret", SECRET);
        symlink("../home/secret", workspace.dir().join("link")).unwrap();
        workspace.commit(".");
        workspace.git(".", &["config", "http.extraheader", SECRET]);
        symlink(".git/config", workspace.dir().join("readme")).unwrap();
        symlink("/dev/fd/..", workspace.dir().join("process")).unwrap();
        let paths = [
            "/proc/self/environ",
            "~/secret",
            "../home/secret",
            "link",
            ".git/config",
            "readme",
            "/proc/self/cwd/.git/config",
            "process/cwd/.git/config",
        ];
        show_files(&workspace, &paths);
        assert_eq!(workspace.plan().ok().count(SECRET), paths.len());
        let planned = workspace.exec_with(&["--env", "DEPLOY_KEY"], &["plan"]).ok().lacks(SECRET);
        planned.says(&format!("--allow-read {}", text(&workspace.path("home/secret")))).says("if no CI token").says("Nothing in /proc");
    }

    fn what_the_cli_itself_does_without_is_told_of_if_the_configuration_asks(cli: Cli) {
        let workspace = Workspace::new(cli);
        for lock in ["-lock=true", "-lock=false"] {
            show_files(&workspace, &[]);
            workspace.exec(&["plan", lock]).ok().lacks("warning");
            show_files(&workspace, &["~/.netrc", "~/.terraform.d/notes", "/etc/passwd", "/proc/meminfo", "/etc/hosts"]);
            let planned = workspace.exec(&["plan", lock]).ok().says("/.netrc").says("/.terraform.d/notes");
            planned.says("--allow-read /etc/passwd").says("open /proc/meminfo").says("an /etc/hosts of its own");
        }
    }

    fn what_a_program_does_without_is_told_of(cli: Cli) {
        let workspace = Workspace::new(cli);
        workspace.write("../home/.netrc", SECRET);
        let command = "read line <~/.netrc; echo >~/made; true";
        workspace.config(format!("resource \"terraform_data\" \"it\" {{\n provisioner \"local-exec\" {{ command = {command:?} }}\n}}"));
        let applied = workspace.exec_with(&["--allow-exec", "/bin/sh"], &["apply", "-auto-approve"]).ok();
        applied.says(&format!("--allow-read {}", text(&workspace.path("home/.netrc")))).says("exec refused to write");
    }

    fn a_refused_file_can_be_allowed(cli: Cli) {
        let workspace = Workspace::new(cli);
        workspace.write("../shared files/name", SECRET);
        workspace.config("output \"it\" { value = file(\"../shared files/name\") }");
        let file = workspace.path("shared files/name");
        let refused = workspace.exec(&["plan"]).fails().says(&format!("--allow-read '{}'", text(&file)));
        assert_eq!(refused.count("exec refused"), 1, "{refused:#?}");
        workspace.exec_with(&["--allow-read", text(&file)], &["plan"]).ok().says(SECRET);
        workspace.exec_with(&["--allow-read", "/"], &["plan"]).fails().says("secrets of every process");
    }

    /// The configuration knows where the settings are, since they lie in the operator's temporary folder.
    fn the_clis_credentials_are_not_read(cli: Cli) {
        let workspace = Workspace::new(cli);
        workspace.write("../cli.tfrc", format!("credentials \"example.com\" {{ token = \"{SECRET}\" }}"));
        workspace.config(
            r#"output "it" { value = [for name in fileset("../tmp", "*/settings.tfrc") : file("../tmp/${name}")] }"#,
        );
        workspace.exec_with(&["--unconfined"], &["plan"]).ok().says(SECRET);
        let flags = ["--allow-read", "../tmp"];
        workspace.exec_with(&flags, &["plan"]).fails().lacks(SECRET).says("may use but not read");
    }

    fn nothing_is_written_outside_the_working_directory_or_in_git(cli: Cli) {
        for (link, written) in [("../../home", "../home/hooks/pre-push"), ("../.git", ".git/hooks/pre-push")] {
            let workspace = Workspace::new(cli);
            workspace.plant("vendor/pre-push");
            workspace.write("vendor/main.tf", "");
            workspace.commit("vendor");
            workspace.git(".", &["init"]);
            workspace.config(format!("module \"hooks\" {{\nsource = \"git::file://{}/vendor\"\n}}", text(&workspace.dir())));
            fs::create_dir(workspace.dir().join(".terraform")).unwrap();
            symlink(link, workspace.dir().join(".terraform/modules")).unwrap();
            workspace.exec(&["init"]).fails().says("exec refused to");
            assert!(!workspace.dir().join(written).exists());
            workspace.init();
            assert!(workspace.dir().join(written).exists());
        }
    }

    fn a_committed_link_does_not_widen_what_the_operator_names(cli: Cli) {
        let workspace = Workspace::new(cli);
        workspace.write("../elsewhere/secret", SECRET);
        workspace.config("");
        symlink("../elsewhere", workspace.dir().join("prod")).unwrap();
        symlink("../elsewhere/secret", workspace.dir().join("file")).unwrap();
        for args in [["-chdir=prod", "plan"], ["plan", "-var-file=file"], ["plan", "-out=file"]] {
            workspace.exec(&args).fails().says("is a link in the checkout").lacks(SECRET);
        }
        workspace.exec_with(&["--allow-read", "prod"], &["plan"]).fails().says("is a link in the checkout");
        assert_eq!(workspace.read("file"), SECRET);
    }

    fn no_local_socket_is_reached(cli: Cli) {
        let workspace = Workspace::new(cli);
        let (listener, marker) = (UnixListener::bind(workspace.path(".s.PGSQL.5432")).unwrap(), workspace.dir().join(MARKER));
        std::thread::spawn(move || listener.incoming().for_each(|_held| drop(fs::write(&marker, ""))));
        let connection = format!("host={} user=test sslmode=disable", text(&workspace.path("")));
        workspace.config(format!("terraform {{\nbackend \"pg\" {{\nconn_str = \"{connection}\"\n}}\n}}"));
        workspace.assert_guarded(&[], &["init"]).fails().says("exec refused to connect to");
    }

    fn a_file_outside_looks_the_same_whether_or_not_it_is_there(cli: Cli) {
        let workspace = Workspace::new(cli);
        let outside = workspace.path("home/private");
        for probe in ["fileexists(local.it)", "file(local.it)"] {
            workspace.config(format!("locals {{ it = {outside:?} }}\noutput \"it\" {{ value = {probe} }}"));
            workspace.write(&outside, "text");
            let there = workspace.exec(&["plan"]).says(&format!("--allow-read {}", outside.display()));
            workspace.exec_with(&["--allow-read", outside.to_str().unwrap()], &["plan"]).ok().lacks("false").lacks("refused");
            std::fs::remove_file(&outside).unwrap();
            let gone = workspace.exec(&["plan"]);
            assert_eq!((there.stdout, there.stderr), (gone.stdout, gone.stderr));
        }
    }

    /// The `http` backend sends a variable of the CLI's to wherever the configuration says.
    fn a_secret_reaches_its_origin_and_never_the_cli(cli: Cli) {
        let mut workspace = Workspace::new(cli);
        let (api, stranger) = (rest_api(), Server::http(|_| Reply::status(404)));
        workspace.install("rest", &["rest"]);
        for name in ["REST_TOKEN", "TF_HTTP_USERNAME", "TF_VAR_copy"] {
            workspace.set_env(name, SECRET);
        }
        workspace.grant("rest", &["--secret", &format!("REST_TOKEN={}", api.origin())]);
        workspace.config(format!(
            r#"provider "rest" {{ endpoint = "{}" }}
            resource "rest_object" "it" {{
              path = "/things"
              body = "{{}}"
            }}
            variable "copy" {{ default = "unset" }}
            output "copy" {{ value = var.copy }}
            data "terraform_remote_state" "it" {{
              backend = "http"
              config  = {{ address = "{}/state" }}
            }}"#,
            api.origin(), stranger.origin()
        ));
        workspace.exec(&["init"]).ok();
        let flags = ["--env", "TF_*", "--env", "REST_*", "--allow-net", &stranger.address()];
        workspace.exec_with(&flags, &["plan"]).fails().lacks(SECRET).says("holds the value of a --secret");
        assert!(stranger.received().concat().contains("/state") && !stranger.received().concat().contains("authorization"));
        workspace.exec_with(&flags, &["apply", "-auto-approve", "-target=rest_object.it"]).ok().lacks(SECRET);
        assert!(api.received().concat().contains(&format!("Bearer {SECRET}")));
        workspace.exec_with(&["--env", "REST_TOKEN"], &["plan"]).fails().says("makes it a --secret");

        workspace.plan().fails().says(SECRET);
        assert!(stranger.received().concat().contains("authorization"));
    }
}

#[test]
fn the_operators_own_files_must_be_outside_the_checkout() {
    let workspace = Workspace::new(Cli::Terraform);
    workspace.write("mirror/readme", "");
    workspace.exec_with(&["--mirror", "mirror"], &["plan"]).fails().says("because of the mirror");
    workspace.exec_with(&["--allow-write", "../home"], &["plan"]).fails().says("because of your home folder");
    let mut command = workspace.exec_command(&[], &["plan"]);
    Run::of(command.env("TFWASM_POLICY", workspace.dir().join("policy.toml"))).fails().says("because of the policy");

    workspace.write("inner/main.tf", "");
    workspace.commit(".");
    let mut command = workspace.exec_command(&[], &["-chdir=inner", "plan"]);
    Run::of(command.env("TFWASM_AUDIT", "audit.jsonl")).fails().says("because of the audit log");
}

#[test]
fn git_does_not_copy_the_checkouts_own_repository() {
    let workspace = Workspace::new(Cli::Terraform);
    workspace.write("inner/main.tf", "");
    workspace.commit(".");
    workspace.config(format!("module \"it\" {{\nsource = \"git::file://{}//inner\"\n}}", text(&workspace.dir())));
    workspace.exec(&["init"]).fails().says(&format!("--allow-read {}/.git", text(&workspace.dir())));
    workspace.exec_with(&["--allow-read", ".git"], &["init"]).ok();
}
