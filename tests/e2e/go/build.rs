//! `tfwasm build` on Go source trees.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use support::{Cli, Run, Workspace, guest, repository, tfwasm_binary, under_each_cli};
use tempfile::TempDir;

use super::component;

/// A module that holds the `raw` fixture, in a folder whose name has a space.
struct Tree(TempDir);

impl Tree {
    fn new() -> Tree {
        let tree = Tree(tempfile::Builder::new().prefix("go tree").tempdir().unwrap());
        for name in ["go.mod", "go.sum", "raw/main.go"] {
            tree.write(name, &fs::read_to_string(repository().join("tests/guests/go").join(name)).unwrap());
        }
        tree
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.path(name)).unwrap()
    }

    fn write(&self, name: &str, text: &str) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), text).unwrap();
    }

    /// It keeps this user's Go caches, which `make` has filled, and may not download.
    fn command(&self, program: impl AsRef<Path>, args: &[&str]) -> Command {
        let mut command = Command::new(program.as_ref());
        command.current_dir(self.0.path()).args(args).env("GOPROXY", "off");
        command.env("TFWASM_CACHE_DIR", repository().join("target/test-cache"));
        command
    }

    fn go(&self, args: &[&str]) {
        Run::of(&mut self.command("go", args)).ok();
    }

    fn build(&self, flags: &[&str]) -> Run {
        Run::of(self.command(tfwasm_binary(), &["build", "raw", "-o", "out.wasm"]).args(flags))
    }

    /// Makes `example.com/dep` a module beside the provider, and has the provider import it.
    fn depend_on(&self, files: &[(&str, &str)]) {
        self.write("dep/go.mod", "module example.com/dep\n\ngo 1.21\n");
        files.iter().for_each(|(name, text)| self.write(&format!("dep/{name}"), text));
        self.write("raw/dep.go", "package main\n\nimport _ \"example.com/dep\"\n");
    }
}

#[test]
fn a_build_is_reproducible_vendored_or_not_and_changes_nothing() {
    let tree = Tree::new();
    let source = || ["go.mod", "go.sum", "raw/main.go"].map(|name| tree.read(name));
    let (before, expected) = (source(), fs::read(guest("go-raw")).unwrap());
    tree.build(&[]).ok().says("Compiling example.com/terraform-provider-fixture/raw");
    assert!(tree.read("out.wasm") == expected, "another folder gave other bytes");
    assert_eq!((source(), fs::read_dir(tree.path("raw")).unwrap().count()), (before, 1));

    tree.go(&["mod", "vendor"]);
    let mut offline = tree.command(tfwasm_binary(), &["build", "raw", "-o", "vendored.wasm"]);
    Run::of(offline.env("GOMODCACHE", tree.path("empty"))).ok();
    assert!(tree.read("vendored.wasm") == expected, "vendoring gave other bytes");
}

#[test]
fn linker_flags_tags_embedded_files_and_workspaces_are_honoured() {
    let tree = Tree::new();
    let embeds = "//go:build extra\n\npackage dep\n\nimport _ \"embed\"\n\n//go:embed data/text\nvar text string\n\nfunc init() { println(text) }";
    tree.depend_on(&[("dep.go", embeds), ("data/text", "an embedded text")]);
    tree.go(&["work", "init", ".", "dep"]);
    tree.build(&["--tags", "extra", "--ldflags", "-X 'main.version=from the linker'"]).ok();
    let built = String::from_utf8_lossy(&tree.read("out.wasm")).into_owned();
    assert!(built.contains("from the linker") && built.contains("an embedded text"));
}

#[test]
fn a_dependency_that_cannot_be_built_is_named() {
    let unix_only = "package dep\n\nimport \"syscall\"\n\nvar Lock = syscall.Flock\n";
    let cgo = "package dep\n\nimport \"C\"\n";
    for (source, problem) in [(unix_only, "does not compile for wasip1"), (cgo, "needs cgo")] {
        let tree = Tree::new();
        tree.depend_on(&[("dep.go", source)]);
        tree.go(&["mod", "edit", "-require=example.com/dep@v1.0.0", "-replace=example.com/dep=./dep"]);
        let refused = tree.build(&[]).fails().says(&format!("The dependency example.com/dep {problem}"));
        refused.says("fixture/raw -> example.com/dep").says("go get example.com/dep@latest");
    }
}

#[test]
fn what_is_too_old_or_no_provider_is_told_what_to_do() {
    let tree = Tree::new();
    tree.write("raw/main.go", "package raw\n");
    tree.build(&[]).fails().says("name the folder of the provider's main package");
    tree.write("raw/main.go", "package main\n\nfunc main() {}\n");
    tree.build(&[]).fails().says("does not serve a provider");

    let (module, server) = ("github.com/hashicorp/terraform-plugin-go", "tfprotov5/tf5server");
    tree.write("go.mod", &format!("module old\n\ngo 1.21\n\nrequire {module} v0.14.0\n"));
    tree.write("vendor/modules.txt", &format!("# {module} v0.14.0\n## explicit\n{module}/{server}\n"));
    tree.write(&format!("vendor/{module}/{server}/server.go"), "package tf5server\n");
    tree.write("raw/main.go", &format!("package main\n\nimport _ \"{module}/{server}\"\n"));
    tree.build(&[]).fails().says("uses terraform-plugin-go 0.14.0").says(&format!("go get {module}@v0.22.0"));

    let with_path =
        || Run::of(tree.command(tfwasm_binary(), &["build", "-o", "out.wasm"]).env("PATH", tree.path("bin")));
    with_path().fails().says("install Go 1.25 or later");
    tree.write("bin/go", "#!/bin/sh\necho '{\"GOROOT\":\"\",\"GOVERSION\":\"go1.24.9\",\"GOFLAGS\":\"\"}'\n");
    fs::set_permissions(tree.path("bin/go"), fs::Permissions::from_mode(0o755)).unwrap();
    with_path().fails().says("go1.24.9 is too old");
}

#[test]
fn a_skipped_patch_and_a_newer_go_are_named() {
    let tree = Tree::new();
    tree.write("bbolt/go.mod", "module go.etcd.io/bbolt\n\ngo 1.21\n");
    tree.write("bbolt/other.go", "package bbolt\n");
    tree.write("raw/dep.go", "package main\n\nimport _ \"go.etcd.io/bbolt\"\n");
    tree.go(&["mod", "edit", "-require=go.etcd.io/bbolt@v1.99.0", "-replace=go.etcd.io/bbolt=./bbolt"]);

    // The real toolchain, under a later name.
    let root = tree.command("go", &["env", "GOROOT"]).output().unwrap().stdout;
    let root = String::from_utf8(root).unwrap();
    let facts = serde_json::json!({ "GOROOT": root.trim(), "GOVERSION": "go1.99.0", "GOFLAGS": "" });
    tree.write("bin/go", &format!("#!/bin/sh\necho '{facts}'\n"));
    fs::set_permissions(tree.path("bin/go"), fs::Permissions::from_mode(0o755)).unwrap();
    let mut build = tree.command(tfwasm_binary(), &["build", "raw", "-o", "out.wasm"]);
    let built = Run::of(build.env("PATH", tree.path("bin"))).ok().says("go1.99.0 is newer than Go 1.26");
    built
        .says("does not fit package go.etcd.io/bbolt of v1.99.0 (bolt_unix.go is not compiled), so a patch is skipped");
}

under_each_cli! {
    fn the_oldest_sdk_and_shimmed_dependencies_work(cli: Cli) {
        let workspace = component(cli, "oldest");
        workspace.config(r#"data "fixture_old" "a" {}"#);
        workspace.apply().ok();
        let report = &workspace.attributes("data.fixture_old.a")["report"];
        assert_eq!(report, "2 a sandboxed provider cannot lock or map a bbolt database");
    }
}

#[test]
fn a_small_component_has_no_network_code() {
    let inspected = Workspace::new(Cli::Terraform).tfwasm(&["inspect", "--json", guest("go-small").to_str().unwrap()]);
    inspected.ok().says("wasi:clocks").lacks("tfwasm:host/network");
    assert!(guest("go-small").metadata().unwrap().len() <= 12_000_000);
}
