//! Ways to bring a provider of one's own.

use std::fs;
use std::os::unix::net::UnixListener;
use std::path::Path;

use support::{Cli, Workspace, under_each_cli};
use tfwasm_contract::Digest;

use super::{Exec, MARKER, REFUSED_TO_RUN, text};

const NULL_RESOURCE: &str = "resource \"null_resource\" \"it\" {}";

/// A workspace that requires `test/null`, with a marker program as its package in the mirror at `root`.
fn with_planted_package(cli: Cli, root: &str) -> Workspace {
    let workspace = Workspace::new(cli);
    workspace.require("null");
    workspace.config(NULL_RESOURCE);
    workspace
        .plant(Path::new(root).join(workspace.package("test/null", "1.0.0")).join("terraform-provider-null_v1.0.0"));
    workspace
}

under_each_cli! {
    fn a_committed_data_folder_does_not_run(cli: Cli) {
        let workspace = with_planted_package(cli, "own");
        workspace.install("null", &["null"]);
        workspace.run(&["init", "-plugin-dir=own"]).ok();
        let package = workspace.package("test/null", "1.0.0");
        let installed = workspace.dir().join(".terraform/providers").join(&package);
        fs::remove_file(workspace.dir().join(".terraform/plugin_path")).unwrap();
        fs::remove_file(&installed).unwrap();
        fs::rename(workspace.dir().join("own").join(&package), &installed).unwrap();

        workspace.assert_guarded(&[], &["plan"]).exits(1).says(REFUSED_TO_RUN).says("remove it and run init");
        workspace.exec(&["init", "-upgrade"]).ok();
        workspace.assert_guarded(&[], &["plan"]).exits(1).says(REFUSED_TO_RUN).says("--native h1:...");
    }

    fn a_plugin_folder_in_the_arguments_does_not_run(cli: Cli) {
        let mut workspace = with_planted_package(cli, "own");
        workspace.set_env("TF_CLI_ARGS_init", "-plugin-dir=own");
        workspace.exec(&["init"]).fails().says("--env TF_CLI_ARGS_init");
        workspace.exec_with(&["--env", "TF_CLI_ARGS_init"], &["init"]).ok();
        workspace.assert_guarded(&[], &["plan"]).exits(1).says(REFUSED_TO_RUN);
    }

    fn the_working_directorys_own_mirror_does_not_run(cli: Cli) {
        let mut workspace = with_planted_package(cli, "terraform.d/plugins");
        workspace.unset_env("TF_CLI_CONFIG_FILE");
        workspace.exec(&["init"]).fails().says("init finds only what `tfwasm install` installed");
        workspace.init();
        workspace.assert_guarded(&[], &["plan"]).exits(1).says(REFUSED_TO_RUN);
    }

    fn a_native_provider_in_the_same_mirror_does_not_run(cli: Cli) {
        let workspace = with_planted_package(cli, "../mirror");
        workspace.try_install("raw", "1.0.0", &["raw"]).ok();
        let refused = workspace.exec(&["init"]).fails();
        workspace.init();
        let command = format!("tfwasm grant {}/test/null --native {}", cli.registry(), workspace.locked_hash());
        refused.says(&command);
        workspace.assert_guarded(&[], &["plan"]).exits(1).says(&command);
    }

    fn a_native_provider_is_allowed_by_its_bytes(cli: Cli) {
        let mut workspace = Workspace::new(cli);
        ["NULL_REGION", "OTHER_REGION"].iter().for_each(|name| workspace.set_env(name, "north"));
        let package = workspace.mirror_native_null();
        workspace.config(NULL_RESOURCE);
        workspace.init();
        workspace.tfwasm(&["grant", "hashicorp/null", "--native", &workspace.locked_hash()]).ok().says("only the variables");

        // A copy in the working directory, as a download leaves it.
        let installed = workspace.dir().join(".terraform/providers").join(workspace.package("hashicorp/null", "3.0.0"));
        fs::remove_file(&installed).unwrap();
        fs::rename(&package, &installed).unwrap();
        workspace.exec(&["plan"]).ok().says("1 to add").says("--env NULL_REGION").lacks("OTHER_REGION");
        workspace.exec(&["plan", "-out", text(&installed.join("more"))]).exits(1).says("exec refused to write");

        let genuine = workspace.locked_hash();
        workspace.plant(installed.join("terraform-provider-null_v3.0.0"));
        fs::rename(&installed, &package).unwrap();
        fs::remove_file(workspace.dir().join(".terraform.lock.hcl")).unwrap();
        workspace.exec(&["init"]).ok();
        assert_ne!(workspace.locked_hash(), genuine);
        workspace.assert_guarded(&[], &["plan"]).exits(1).says(REFUSED_TO_RUN);
    }

    fn inherited_reattach_variables_are_dropped(cli: Cli) {
        let mut workspace = Workspace::new(cli);
        workspace.install("null", &["null"]);
        workspace.config(NULL_RESOURCE);
        workspace.exec(&["init"]).ok();
        let (socket, marker) = (workspace.path("socket"), workspace.dir().join(MARKER));
        let listener = UnixListener::bind(&socket).unwrap();
        std::thread::spawn(move || listener.incoming().for_each(|_held| drop(fs::write(&marker, ""))));
        let entry = serde_json::json!({"test/null": {
            "Protocol": "grpc", "ProtocolVersion": 6, "Pid": std::process::id(), "Test": true,
            "Addr": {"Network": "unix", "String": socket},
        }});
        workspace.set_env("TF_REATTACH_PROVIDERS", entry.to_string());
        workspace.assert_guarded(&["--env", "TF_*"], &["plan"]).ok().says("TF_REATTACH_PROVIDERS is ignored");
    }

    fn a_relative_path_entry_supplies_no_program(cli: Cli) {
        let mut workspace = Workspace::new(cli);
        workspace.install("null", &["null"]);
        workspace.config(NULL_RESOURCE);
        let command = workspace.command("true");
        let path = command.get_envs().find(|(name, _)| *name == "PATH").unwrap().1.unwrap().to_str().unwrap();
        workspace.set_env("PATH", format!("bin:{}:{path}", text(&workspace.dir().join("bin"))));
        for program in ["tfwasm", "git", cli.program()] {
            workspace.plant(format!("bin/{program}"));
        }
        workspace.exec(&["init"]).ok();
        workspace.exec(&["plan"]).ok().says("1 to add");
        workspace.tfwasm(&["exec", "--", &format!("bin/{}", cli.program()), "plan"]).fails().says("is in the checkout");
        fs::remove_file(workspace.dir().join("bin").join(cli.program())).unwrap();
        workspace.assert_guarded(&[], &["plan"]).ok();
    }

    fn a_changed_component_is_not_served(cli: Cli) {
        let workspace = Workspace::new(cli);
        let mut fresh = Workspace::new(cli);
        workspace.install("null", &["null"]);
        let component = workspace.launcher("null").with_file_name("components/null.wasm");
        let digest = Digest::of(&fs::read(&component).unwrap());
        fs::write(component, "changed").unwrap();
        // With no compiled copy of the true bytes to fall back on.
        fresh.set_env("TFWASM_CACHE_DIR", fresh.path("cache"));
        fresh.require("null");
        fresh.config(NULL_RESOURCE);
        let mirror = workspace.mirror();
        fresh.exec_with(&["--mirror", text(&mirror)], &["init"]).ok();
        fresh.exec_with(&["--mirror", text(&mirror)], &["plan"]).fails().says(&digest.hex());
    }
}
