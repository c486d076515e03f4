//! From an author's `.wasm` to a team's `init`: installing, inspecting, packaging and registries.

mod advice;
mod frame;
mod inspect;
mod install;
mod lock_files;
mod mirrors;
mod oci;
mod provenance;
mod registries;
mod requests;
mod self_contained;
mod settings;
mod signatures;

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use support::{Cli, Run, Workspace, guest};
use tfwasm_contract::Digest;

const NULL_RESOURCE: &str = r#"resource "null_resource" "it" {}"#;

/// For what no CLI takes part in.
fn workspace() -> Workspace {
    Workspace::new(Cli::Terraform)
}

pub fn text(path: impl AsRef<Path>) -> String {
    path.as_ref().to_str().unwrap().into()
}

pub fn digest(file: impl AsRef<Path>) -> String {
    Digest::of(&fs::read(file).unwrap()).to_string()
}

/// Runs a tfwasm command on the workspace's mirror.
fn on_mirror(workspace: &Workspace, args: &[&str]) -> Run {
    workspace.tfwasm(&[args, &["--mirror", &text(workspace.mirror())]].concat())
}

/// Packages the null example as version 1.0.0 of `test/null`, in `folder` beside the root module.
fn package(workspace: &Workspace, folder: &str, more: &[&str]) -> Run {
    let (file, output) = (text(guest("null")), text(workspace.path(folder)));
    workspace.tfwasm(&[&["package", "test/null", "--version", "1.0.0", &file, "-o", &output], more].concat())
}

/// The null example with other bytes, under the same file name.
pub fn rebuilt_null(workspace: &Workspace) -> String {
    const CUSTOM_SECTION: &[u8] = b"\0\x08\x07rebuilt";
    workspace.write("../rebuilt/null.wasm", [&fs::read(guest("null")).unwrap(), CUSTOM_SECTION].concat());
    text(workspace.path("rebuilt/null.wasm"))
}

fn install_from(workspace: &Workspace, methods: &str) {
    workspace.write("../cli.tfrc", format!("provider_installation {{\n{methods}\n}}\n"));
}

fn filesystem_mirror(path: impl AsRef<Path>) -> String {
    format!("filesystem_mirror {{ path = {:?} }}", path.as_ref())
}

#[track_caller]
fn assert_null_applies(workspace: &Workspace) {
    workspace.require("null");
    workspace.config(NULL_RESOURCE);
    workspace.init();
    workspace.apply().ok().says("1 added");
    workspace.assert_empty_plan();
}

/// The digest of every file below `root`, by relative path. A missing folder has none.
pub fn tree(root: impl AsRef<Path>) -> BTreeMap<PathBuf, String> {
    let mut files = BTreeMap::new();
    for entry in fs::read_dir(root).into_iter().flatten().map(Result::unwrap) {
        let name = PathBuf::from(entry.file_name());
        match entry.path().is_dir() {
            true => files.extend(tree(entry.path()).into_iter().map(|(path, digest)| (name.join(path), digest))),
            false => _ = files.insert(name, digest(entry.path())),
        }
    }
    files
}
