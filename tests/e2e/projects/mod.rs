//! `adopt`, `sync` and `check`, on projects that were applied with native providers.

mod adopt;
mod approval;
mod check;
mod fence;
mod pins;
mod watch;

use std::collections::BTreeMap;
use std::fs;
use std::path::PathBuf;

use support::{Cli, Run, Workspace, built, guest, native_null};

use crate::go::steps::{DENIED, job, probe};
use crate::shipping::{digest, rebuilt_null, text, tree};

const FILE: &str = ".tfwasm.toml";
const LOCK_FILE: &str = ".terraform.lock.hcl";
const FENCE: [&str; 3] = ["tfwasm.tf", ".tfwasm/versions.tf", ".tfwasm/gate/empty.tf"];
const STOPPED: &str = "The lock file allows native code";
const BARRED: &str = "replace local.bars_older_clis on this line with true";
const LETS_IN: &str = "lets in Terraform before 1.15";

/// A project that is applied with the native `framework` fixture.
fn applied(cli: Cli, prepare: impl FnOnce(&mut Workspace)) -> Workspace {
    let mut workspace = Workspace::new(cli);
    // By default `adopt` would ask GitHub for a source.
    workspace.set_env("GIT_ALLOW_PROTOCOL", "file");
    workspace.install_native("fixture", &built("native/go-framework"));
    prepare(&mut workspace);
    workspace.init();
    workspace.apply().ok();
    workspace
}

fn from_file() -> String {
    format!("--from=test/fixture={}", text(guest("go-framework")))
}

fn adopt(workspace: &Workspace, flags: &[&str]) -> Run {
    workspace.tfwasm(&[&["adopt", "--yes", &from_file()], flags].concat())
}

/// Such a project, moved, and with nothing granted.
fn adopted(cli: Cli) -> Workspace {
    let workspace = applied(cli, |workspace| workspace.config(probe(&[])));
    adopt(&workspace, &[]).ok();
    workspace
}

/// Another machine, with a copy of the project's plain files and the same native mirror.
fn teammate(first: &Workspace) -> Workspace {
    let second = Workspace::new(first.cli);
    second.write("../cli.tfrc", first.read("../cli.tfrc"));
    let is_shared = |file: &PathBuf| !file.starts_with(".terraform") && !file.starts_with("terraform.d");
    for file in tree(first.dir()).into_keys().filter(is_shared) {
        second.write(&file, fs::read(first.dir().join(&file)).unwrap());
    }
    second
}

fn switch_cli(workspace: &mut Workspace) {
    workspace.cli = if workspace.cli == Cli::Terraform { Cli::Tofu } else { Cli::Terraform };
}

/// All that a command could leave in the project, and the policy.
fn snapshot(workspace: &Workspace) -> (BTreeMap<PathBuf, String>, usize, bool) {
    (tree(workspace.dir()), fs::read_dir(workspace.dir()).unwrap().count(), workspace.policy().exists())
}

/// The grants in the project's approval.
fn approved(workspace: &Workspace) -> Vec<String> {
    let listed = workspace.tfwasm(&["list"]).ok().stdout;
    let rules =
        listed.lines().filter_map(|line| line.trim().strip_prefix("approved  ")).filter(|it| it.starts_with("--"));
    let mut rules: Vec<_> = rules.map(String::from).collect();
    rules.sort();
    rules
}

fn has_native_code(workspace: &Workspace) -> bool {
    tree(workspace.dir()).keys().any(|file| fs::read(workspace.dir().join(file)).unwrap().starts_with(b"\x7fELF"))
}

fn append(workspace: &Workspace, file: &str, more: &str) {
    workspace.write(file, workspace.read(file) + more);
}
