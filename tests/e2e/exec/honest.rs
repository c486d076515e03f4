//! What must keep working.

use std::fs;

use serde_json::json;
use support::{Authority, Reply, Run, Server, Workspace, guest, repository, under_each_cli};

use super::{Exec, SECRET, rest_api, text};

fn requiring(version: &str) -> String {
    let null = format!("null = {{ source = \"test/null\", version = \"{version}\" }}");
    format!("terraform {{\nrequired_providers {{\n{null}\n}}\n}}\nresource \"null_resource\" \"it\" {{}}")
}

under_each_cli! {
    fn a_git_module_a_component_and_a_native_provider_plan_and_apply(cli: Cli) {
        let workspace = Workspace::new(cli);
        workspace.mirror_native_null();
        workspace.config("resource \"null_resource\" \"it\" {}");
        workspace.init();
        workspace.tfwasm(&["grant", "hashicorp/null", "--native", &workspace.locked_hash()]).ok();

        workspace.write("../it's mine/main.tf", "resource \"null_resource\" \"it\" {}\noutput \"path\" { value = path.module }");
        workspace.commit("../it's mine");
        workspace.install("demo", &["files"]);
        fs::create_dir_all(workspace.dir().join("envs/prod/out")).unwrap();
        workspace.grant("demo", &["--write", "out", "--in", "envs/prod"]);
        workspace.write("envs/prod/versions.tf", workspace.read("versions.tf"));
        workspace.write("shared/main.tf", "output \"greeting\" { value = \"hello\" }");
        let repository = workspace.path("it's mine");
        workspace.write("envs/prod/main.tf", format!(
            r#"module "fetched" {{ source = "git::file://{0}?ref=v1" }}
            module "shallow" {{ source = "git::file://{0}?depth=1" }}
            module "shared" {{ source = "../../shared" }}
            resource "demo_file" "it" {{
              path    = "out/file"
              content = "${{module.shared.greeting}} from ${{module.fetched.path}}"
            }}"#,
            text(&repository)
        ));

        workspace.exec(&["-chdir=envs/prod", "init"]).fails().says("--allow-read");
        workspace.exec_with(&["--allow-read", text(&repository)], &["-chdir=envs/prod", "init"]).ok().lacks("warning");
        let saved = workspace.path("saved");
        workspace.exec(&["-chdir=envs/prod", "plan", "-detailed-exitcode", "-out", text(&saved)]).exits(2).lacks("warning");
        workspace.exec(&["-chdir=envs/prod", "apply", text(&saved)]).ok().says("3 added");
        assert_eq!(workspace.read("envs/prod/out/file"), "hello from .terraform/modules/fetched");
        workspace.run(&["-chdir=envs/prod", "plan", "-detailed-exitcode"]).ok();
        workspace.exec(&["-chdir=envs/prod", "destroy", "-auto-approve"]).ok().says("3 destroyed");
        assert_eq!(fs::read_dir(workspace.path("tmp")).unwrap().count(), 0, "temporary files are removed");
    }

    fn version_constraints_and_the_lock_file_decide(cli: Cli) {
        let workspace = Workspace::new(cli);
        workspace.try_install("null", "1.0.0", &["null"]).ok();
        workspace.try_install("null", "2.0.0", &["random"]).ok();
        workspace.config(requiring("~> 1.0"));
        workspace.exec(&["init"]).ok().says("v1.0.0");
        workspace.exec(&["plan", "-out=saved"]).ok();
        workspace.config(requiring("~> 2.0"));
        workspace.exec(&["plan"]).fails().says("Inconsistent dependency lock file");
        workspace.exec(&["init", "-upgrade"]).ok().says("v2.0.0");
        workspace.exec(&["plan"]).fails().says("does not support resource type");
        workspace.exec(&["apply", "saved"]).fails().says("Inconsistent dependency lock file");
    }

    fn the_default_mirror_named_variables_and_a_data_folder_work(cli: Cli) {
        let mut workspace = Workspace::new(cli);
        workspace.unset_env("TF_CLI_CONFIG_FILE");
        workspace.tfwasm(&["install", "test/null", "--version", "1.0.0", text(&guest("null"))]).ok();
        workspace.set_env("TF_DATA_DIR", workspace.path("data"));
        workspace.set_env("TF_VAR_name", SECRET);
        workspace.config(requiring("1.0.0") + "\nvariable \"name\" { default = \"\" }\noutput \"it\" { value = var.name }");
        workspace.exec(&["init"]).ok();
        workspace.exec(&["plan"]).ok().lacks(SECRET).says("--env TF_VAR_name");
        workspace.exec_with(&["--env", "TF_VAR_*"], &["plan"]).ok().says(SECRET);
        assert!(workspace.path("data/providers").exists() && !workspace.dir().join(".terraform").exists());
    }

    fn settings_that_would_change_the_plan_are_not_dropped_in_silence(cli: Cli) {
        let mut workspace = Workspace::new(cli);
        workspace.config("locals {}");
        workspace.set_env("PG_SCHEMA_NAME", "staging");
        workspace.exec(&["validate"]).ok().lacks("PG_SCHEMA_NAME").lacks("dev_overrides");
        workspace.config("terraform {\n  backend \"pg\" { conn_str = \"postgres://127.0.0.1:1\" }\n}");
        workspace.exec(&["init"]).fails().says("--env PG_SCHEMA_NAME");
        workspace.write("ci_override.tf", "terraform {\n  backend \"local\" {}\n}");
        workspace.exec(&["init"]).ok().lacks("PG_SCHEMA_NAME");
        workspace.write("other.tf.json", r#"{"data": {"terraform_remote_state": {"it": {"backend": "pg"}}}}"#);
        workspace.write("../cli.tfrc", "provider_installation {\n  dev_overrides { \"test/null\" = \"/absent\" }\n}");
        workspace.exec(&["version"]).ok().says("--env PG_SCHEMA_NAME").says("the dev_overrides block of");
    }

    fn login_credentials_fetch_a_module_over_https(cli: Cli) {
        let mut workspace = Workspace::new(cli);
        workspace.write("../repository/main.tf", "");
        workspace.commit("../repository");
        workspace.git("../repository", &["update-server-info"]);
        let repository = workspace.path("repository/.git");
        let (authority, answer) = (Authority::generate(), |body| Reply::status(200).json(&body));
        let site = Server::https(authority.tls("127.0.0.1"), move |request| match request.path() {
            "/.well-known/terraform.json" => answer(json!({"modules.v1": "/modules/"})),
            "/modules/a/b/c/versions" => answer(json!({"modules": [{"versions": [{"version": "1.0.0"}]}]})),
            "/modules/a/b/c/1.0.0/download" => {
                let location = format!("git::https://{}/git?ref=v1", request.header("host").unwrap());
                // Terraform takes a module's address from this header alone.
                answer(json!({"location": location})).header("x-terraform-get", &location)
            }
            path => path.strip_prefix("/git/").map_or(Reply::status(404), |file| Reply::file(&repository.join(file))),
        });
        workspace.trust(&authority);
        workspace.unset_env("TF_CLI_CONFIG_FILE");
        let credentials = json!({"credentials": {site.address(): {"token": "${odd}\"token"}}});
        workspace.write("../home/.terraform.d/credentials.tfrc.json", credentials.to_string());
        workspace.write("../home/.terraformrc", "\u{feff}disable_checkpoint = true\r\nhost \"example.com\" {\r\nservices = {\r\n\"modules.v1\" = \"https://example.com/\"\r\n}\r\n}\r\n");
        workspace.config(format!("module \"it\" {{\nsource = \"{}/a/b/c\"\n}}", site.address()));
        workspace.exec(&["init"]).fails().says(&format!("--allow-net {}", site.address()));
        workspace.exec_with(&["--allow-net", &site.address()], &["init"]).ok().lacks("problems");
        assert!(site.received().concat().contains("authorization: Bearer ${odd}\"token"));
        assert!(workspace.dir().join(".terraform/modules/it/main.tf").exists());
    }

    fn the_first_releases_recipe_works(cli: Cli) {
        let mut workspace = Workspace::new(cli);
        let api = rest_api();
        fs::copy(repository().join("tests/released/0.1.0/plan.sh"), workspace.dir().join("plan.sh")).unwrap();
        fs::copy(guest("rest"), workspace.dir().join("rest.wasm")).unwrap();
        workspace.write("../change/main.tf", format!(
            r#"terraform {{
              required_providers {{
                rest = {{ source = "acme/rest" }}
              }}
            }}
            provider "rest" {{ endpoint = "{}" }}
            import {{
              to = rest_object.it
              id = "/things/1"
            }}
            resource "rest_object" "it" {{
              path = "/things"
              body = "{{}}"
            }}"#,
            api.origin()
        ));
        workspace.set_env("CLI", cli.program());
        workspace.set_env("API", api.origin());
        workspace.set_env("REST_TOKEN", SECRET);
        Run::of(workspace.command("sh").arg("plan.sh").arg(workspace.path("change"))).ok().says("1 to import").lacks(SECRET);
        assert!(api.received().concat().contains(&format!("Bearer {SECRET}")));
    }
}
