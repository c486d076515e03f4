//! `tfwasm build` on Go source trees.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use support::{Cli, Run, Workspace, guest, tfwasm_binary};

use super::tree::Tree;

#[test]
fn a_build_is_reproducible_vendored_or_not_and_changes_nothing() {
    let tree = Tree::new();
    let source = || ["go.mod", "go.sum", "raw/main.go"].map(|name| tree.read(name));
    let (before, expected) = (source(), fs::read(guest("go-raw")).unwrap());
    tree.build(&[]).ok().says("Compiling example.com/terraform-provider-fixture/raw");
    // The fixture was built in a checkout, and names its commit in its last section.
    let code =
        |bytes: &[u8]| bytes[..bytes.windows(17).rposition(|name| name == b"tfwasm:provenance").unwrap() - 4].to_vec();
    assert!(code(&tree.read("out.wasm")) == code(&expected), "another folder gave other bytes");
    assert_eq!((source(), fs::read_dir(tree.path("raw")).unwrap().count()), (before, 1));

    tree.go(&["mod", "vendor"]);
    let mut offline = tree.command(tfwasm_binary(), &["build", "raw", "-o", "vendored.wasm"]);
    Run::of(offline.env("GOMODCACHE", tree.path("empty"))).ok();
    assert!(tree.read("vendored.wasm") == tree.read("out.wasm"), "vendoring gave other bytes");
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
fn a_package_for_unix_takes_the_files_that_it_has_natively() {
    let tree = Tree::new();
    let says =
        |constraint: &str, text: &str| format!("{constraint}\n\npackage dep\n\nfunc init() {{ println({text:?}) }}");
    let main = "package dep\n\nimport (\n\"example.com/dep/aware\"\n\"example.com/dep/smaller\"\n)\n\n\
                func init() { println(aware.Text, smaller.Text) }";
    tree.depend_on(&[
        ("dep.go", main),
        ("dep_linux.go", &says("", "it acts")),
        ("other.go", &says("//go:build !unix", "it does nothing")),
        ("aware/aware_linux.go", "package aware\n\nconst Text = \"meant for Linux\""),
        ("aware/aware_wasip1.go", "package aware\n\nconst Text = \"meant for wasip1\""),
        ("asks.go", "package dep\n\nimport \"runtime\"\n\nconst IsLinux = runtime.GOOS == \"linux\""),
        ("smaller/smaller_wasip1.go", "package smaller"),
        ("smaller/smaller_linux_amd64.go", "package smaller\n\nconst Text = \"only on Linux\""),
    ]);
    tree.require_dep();
    let run = tree.build(&[]).ok().says("files for Linux:\n  example.com/dep\n  example.com/dep/smaller\n");
    let run = run.says("will find \"wasip1\":\n  example.com/dep\n");
    assert_eq!(run.says("may do less than those for Linux:\n  example.com/dep/aware\n").count("dep/aware"), 1);
    let built = String::from_utf8_lossy(&tree.read("out.wasm")).into_owned();
    let held = ["it acts", "meant for wasip1", "only on Linux", "it does nothing", "meant for Linux"];
    assert_eq!(held.map(|text| built.contains(text)), [true, true, true, false, false]);
}

#[test]
fn every_package_at_fault_is_named_and_can_be_mended() {
    let tree = Tree::new();
    let imports = ["c", "assembly", "broken"].map(|name| format!("import _ \"example.com/dep/{name}\"\n")).concat();
    tree.depend_on(&[
        ("dep.go", &format!("package dep\n\n{imports}")),
        ("c/c.go", "package c\n\nimport \"C\"\n"),
        ("assembly/add.go", "package assembly\n\nfunc Add()\n"),
        ("assembly/add_amd64.s", ""),
        ("broken/broken.go", "package broken\n\nvar _ = missing\n"),
    ]);
    tree.require_dep();
    let refused = tree.build(&[]).fails().says("example.com/dep/c needs cgo").says("dep/assembly needs a processor's");
    let refused = refused.says("example.com/dep/broken compiles neither").says("undefined: missing").says("--patches");
    refused.says("fixture/raw -> example.com/dep -> example.com/dep/c").says("go get example.com/dep@latest");

    tree.write("my patches/example.com/dep/c/c.go", "package c\n");
    tree.write("my patches/example.com/dep/assembly/add.go", "\u{feff}package assembly\r\n\r\nfunc Add() {}\r\n");
    tree.write("my patches/example.com/dep/broken/more_linux.go", "package broken\n\nconst missing = 1\n");
    tree.build(&["--patches", "my patches"]).ok().says("your patches:\n  example.com/dep/assembly\n");
    tree.write("my patches/dep/c.go", "package c\n");
    tree.build(&["--patches", "my patches"]).fails().says("which the provider does not import");
}

#[test]
fn grants_are_requested_by_a_file_or_a_flag() {
    let (tree, workspace) = (Tree::new(), Workspace::new(Cli::Terraform));
    tree.write("raw/tfwasm.toml", "\u{feff}[[request]]\r\nunix = '/run/db'\r\nreason = 'its database'\r\n");
    tree.build(&["--request", "component=sha256:00"]).fails().says("cannot be requested");
    tree.build(&["--request", "env=A=B"]).fails().says("not a valid env rule");
    tree.build(&["--request", "env=REGION"]).ok().lacks("start programs");
    let built = tfwasm_contract::Source::read(&tree.path("out.wasm")).unwrap().requests().unwrap();
    let built: Vec<_> = built.iter().map(|it| format!("{} {}{}", it.kind, it.target, it.aside())).collect();
    assert_eq!(built, ["unix /run/db  (its database)", "env REGION"]);
    tree.write("raw/tfwasm.toml", "[[request]]\nreason = 'nothing'");
    tree.build(&[]).fails().says("tfwasm.toml").says("takes one grant");

    let component = guest("go-own-plugin");
    let component = component.to_str().unwrap();
    workspace.tfwasm(&["inspect", component]).ok().says("--http https://api.example.com  (its API)");
    let mirror = workspace.mirror();
    let install = ["install", "test/fixture", "--version=1.0.0", component, "--mirror", mirror.to_str().unwrap()];
    workspace.tfwasm(&install).ok().says("not granted  --run 'git status'");
    assert!(workspace.granted().is_empty());
    workspace.tfwasm(&[&install[..], &["--grant-requested"]].concat()).ok();
    assert_eq!(Vec::from_iter(workspace.granted()), ["--http https://api.example.com", "--run 'git status'"]);
}

#[test]
fn a_provider_that_can_start_programs_says_so() {
    let tree = Tree::new();
    tree.write("raw/more.go", "package main\n\nimport \"os/exec\"\n\nfunc init() { go exec.Command(\"a\").Run() }");
    tree.build(&[]).ok().says("start programs, which needs --run");
    let inspected =
        Workspace::new(Cli::Terraform).tfwasm(&["inspect", "--json", guest("go-framework").to_str().unwrap()]);
    let access = inspected.ok().json()["components"][0]["access"].clone();
    assert_eq!(access, serde_json::json!(["env", "files", "http", "tcp", "unix", "programs"]));
}

#[test]
fn what_is_too_old_or_no_provider_is_told_what_to_do() {
    let tree = Tree::new();
    tree.write("raw/main.go", "package raw\n");
    tree.build(&[]).fails().says("name the folder of the provider's main package");
    tree.write("raw/main.go", "package main\n\nfunc main() {}\n");
    tree.build(&[]).fails().says("does not serve a provider");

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
    let mux = "github.com/hashicorp/terraform-plugin-mux";
    tree.write("mux/go.mod", &format!("module {mux}\n\ngo 1.21\n"));
    tree.write("mux/tf6muxserver/other.go", "package tf6muxserver\n\n// \"google.golang.org/grpc/status\"\n");
    tree.write("raw/dep.go", &format!("package main\n\nimport _ \"{mux}/tf6muxserver\"\n"));
    tree.go(&["mod", "edit", &format!("-replace={mux}=./mux")]);

    // The real toolchain, under a later name.
    let root = tree.command("go", &["env", "GOROOT"]).output().unwrap().stdout;
    let root = String::from_utf8(root).unwrap();
    let facts = serde_json::json!({ "GOROOT": root.trim(), "GOVERSION": "go1.99.0", "GOFLAGS": "" });
    tree.write("bin/go", &format!("#!/bin/sh\necho '{facts}'\n"));
    fs::set_permissions(tree.path("bin/go"), fs::Permissions::from_mode(0o755)).unwrap();
    let mut build = tree.command(tfwasm_binary(), &["build", "raw", "-o", "out.wasm"]);
    let built = Run::of(build.env("PATH", tree.path("bin"))).ok().says("go1.99.0 is newer than Go 1.26");
    built.says("tf6muxserver of v0.23.1 (mux_server.go is not compiled), so a patch is skipped");
}

#[test]
fn a_small_component_has_no_network_code() {
    let inspected = Workspace::new(Cli::Terraform).tfwasm(&["inspect", "--json", guest("go-small").to_str().unwrap()]);
    inspected.ok().says("wasi:clocks").lacks("tfwasm:host/network").lacks("tfwasm:host/programs");
    assert!(guest("go-small").metadata().unwrap().len() <= 12_000_000);
}

#[test]
fn a_long_compile_counts_its_functions() {
    let mut workspace = Workspace::new(Cli::Terraform);
    workspace.set_env("TFWASM_CACHE_DIR", workspace.path("empty"));
    workspace.install("fixture", &["go-framework"]).says("Compiled 10000 of ");
}
