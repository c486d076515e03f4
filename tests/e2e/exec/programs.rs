//! Ways to start a program that is not a provider.

use std::fs;
use std::path::PathBuf;

use serde_json::json;
use support::{Authority, Cli, Reply, Run, Server, Workspace, under_each_cli};

use super::{Exec, MARKER, REFUSED_TO_RUN, text};

/// Makes `init` start a command, as the credential helper of a `kubernetes` backend. Returns the cluster.
fn kubernetes_helper(workspace: &Workspace, command: &[&str], variables: &[(&str, &str)]) -> Server {
    let cluster = Server::https(Authority::generate().tls("127.0.0.1"), |_| Reply::status(404));
    let variables: Vec<_> = variables.iter().map(|(name, value)| json!({"name": name, "value": value})).collect();
    let kubeconfig = json!({
        "apiVersion": "v1", "kind": "Config", "current-context": "it",
        "clusters": [{"name": "it", "cluster": {"server": format!("https://{}", cluster.address())}}],
        "contexts": [{"name": "it", "context": {"cluster": "it", "user": "it"}}],
        "users": [{"name": "it", "user": {"exec": {
            "apiVersion": "client.authentication.k8s.io/v1beta1",
            "command": command[0], "args": command[1..], "env": variables,
        }}}],
    });
    workspace.write("kubeconfig", kubeconfig.to_string());
    workspace
        .config("terraform {\nbackend \"kubernetes\" {\nsecret_suffix = \"it\"\nconfig_path = \"kubeconfig\"\n}\n}");
    cluster
}

fn dynamic_loader() -> PathBuf {
    let maps = fs::read_to_string("/proc/self/maps").unwrap();
    maps.split_whitespace().find(|word| word.contains("/ld-")).unwrap().into()
}

under_each_cli! {
    fn a_provisioner_in_the_working_directory_does_not_run(cli: Cli) {
        let workspace = Workspace::new(cli);
        workspace.plant("terraform-provisioner-x");
        workspace.config("resource \"terraform_data\" \"it\" {\nprovisioner \"x\" {}\n}");
        workspace.assert_guarded(&[], &["plan"]).exits(1).says(REFUSED_TO_RUN).says("terraform-provisioner-x");
    }

    fn a_shell_runs_only_when_allowed(cli: Cli) {
        let workspace = Workspace::new(cli);
        workspace.config(format!(
            "resource \"terraform_data\" \"it\" {{\nprovisioner \"local-exec\" {{\ncommand = \": > {MARKER}\"\n}}\n}}"
        ));
        let shell = fs::canonicalize("/bin/sh").unwrap();
        let advice = format!("--allow-exec {}", text(&shell));
        workspace.assert_guarded(&[], &["apply", "-auto-approve"]).fails().says(&advice);
        workspace.exec_with(&["--allow-exec", text(&shell)], &["apply", "-auto-approve", "-replace=terraform_data.it"]).ok();
        assert!(workspace.dir().join(MARKER).exists());
    }

    /// During `init`, git and its shell and loader are there to be had.
    fn a_kubeconfig_starts_nothing(cli: Cli) {
        let workspace = Workspace::new(cli);
        workspace.plant("helper");
        fs::copy("/usr/bin/touch", workspace.dir().join("touch")).unwrap();
        let (loader, line) = (dynamic_loader(), format!(": > {MARKER}"));
        let commands: [&[&str]; 7] = [
            &["./helper"],
            &["sh", "-c", &line],
            &["env", "./helper"],
            &[text(&loader), "./touch", MARKER],
            &["sed", "-n", &format!("w {MARKER}"), "main.tf"],
            &["git", "-c", &format!("alias.x=!{line}"), "x"],
            &["git", "ls-remote", &format!("--upload-pack={line};"), "."],
        ];
        for command in commands {
            let _cluster = kubernetes_helper(&workspace, command, &[]);
            workspace.assert_guarded(&[], &["init"]).fails().says(REFUSED_TO_RUN);
        }
    }

    fn an_allowed_program_loads_no_library_from_the_checkout(cli: Cli) {
        let workspace = Workspace::new(cli);
        let source = format!(
            "#[used] #[link_section = \".init_array\"] static START: extern \"C\" fn() = start;
             extern \"C\" fn start() {{ std::fs::write({MARKER:?}, \"\").unwrap() }}"
        );
        workspace.write("planted.rs", source);
        let mut rustc = std::process::Command::new("rustc");
        Run::of(rustc.args(["--crate-type=cdylib", "--out-dir"]).arg(workspace.dir()).arg(workspace.dir().join("planted.rs"))).ok();
        let _cluster = kubernetes_helper(&workspace, &["git", "version"], &[("LD_PRELOAD", "./libplanted.so")]);
        workspace.assert_guarded(&[], &["init"]).fails().says(REFUSED_TO_RUN);
        workspace.assert_guarded(&["--allow-exec", "git"], &["init"]).fails().says(REFUSED_TO_RUN).says("libplanted.so");
    }
}

fn external_key_provider(command: &[&str]) -> Workspace {
    let workspace = Workspace::new(Cli::Tofu);
    workspace.plant("helper");
    workspace.config(format!(
        r#"terraform {{
          encryption {{
            key_provider "external" "it" {{ command = {} }}
            method "aes_gcm" "it" {{ keys = key_provider.external.it }}
            state {{ method = method.aes_gcm.it }}
          }}
        }}"#,
        json!(command)
    ));
    workspace
}

#[test]
fn an_external_key_provider_does_not_run() {
    for subcommand in ["init", "plan"] {
        external_key_provider(&["./helper"]).assert_guarded(&[], &[subcommand]).fails().says(REFUSED_TO_RUN);
    }
}

/// This helper gets the CLI's own environment, so git starts. Its shell does not.
#[test]
fn git_lends_nobody_its_shell() {
    let line = format!("--upload-pack=git-upload-pack '.'; : > {MARKER}; :");
    let shell = fs::canonicalize("/bin/sh").unwrap();
    let workspace = external_key_provider(&["git", "ls-remote", &line, "."]);
    workspace.assert_guarded(&[], &["init"]).fails().says(&format!("{REFUSED_TO_RUN} {}", text(&shell)));
}

#[test]
fn git_runs_no_hook_and_no_configured_command() {
    for option in ["--template=template", "--config=filter.x.smudge=: > ../../marker"] {
        let workspace = external_key_provider(&["git", "clone", option, "vendor", ".terraform/copy"]);
        workspace.plant("template/hooks/post-checkout");
        workspace.write("vendor/.gitattributes", "* filter=x");
        workspace.write("vendor/main.tf", "");
        workspace.commit("vendor");
        workspace.exec(&["init"]).fails().says(REFUSED_TO_RUN);
        assert!(!workspace.dir().join(MARKER).exists());
        fs::remove_dir_all(workspace.dir().join(".terraform/copy")).unwrap();
        workspace.run(&["init"]).fails();
        assert!(workspace.dir().join(MARKER).exists());
    }
}
