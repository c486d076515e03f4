//! An author's first hour: `new`, `build`, the manual's quick start, and the acceptance test helper.

use std::fs;
use std::path::Path;
use std::process::Command;

use support::{Cli, Run, Workspace, repository, tfwasm_binary};

/// The Rust source that the manual gives as a complete resource.
fn manuals_resource() -> String {
    let manual = fs::read_to_string(repository().join("docs/writing-a-provider.md")).unwrap();
    manual.split("```rust\n").nth(1).unwrap().split("```").next().unwrap().to_owned()
}

/// Runs a program with the toolchain and the downloaded crates of whoever runs the tests.
fn develop(workspace: &Workspace, project: &Path, program: impl AsRef<std::ffi::OsStr>) -> Command {
    let isolated = workspace.command("unused");
    let mut command = Command::new(program);
    command.envs(isolated.get_envs().filter(|(name, _)| *name != "HOME").map(|(name, value)| (name, value.unwrap())));
    // The SDK's dependencies are already compiled there.
    command.env("CARGO_TARGET_DIR", repository().join("target")).env("CARGO_NET_OFFLINE", "true");
    command.current_dir(project);
    command
}

#[test]
fn a_new_project_passes_its_tests_and_runs_under_both_clis() {
    let author = Workspace::new(Cli::Terraform);
    author.tfwasm(&["new", "my projects/hello"]).ok().says("cd 'my projects/hello'");
    let project = author.dir().join("my projects/hello");
    author.tfwasm(&["new", "my projects/hello"]).fails().says("already exists");
    // The repository's versions are the ones that are downloaded.
    fs::copy(repository().join("Cargo.lock"), project.join("Cargo.lock")).unwrap();
    let build = |flags: &[&str]| {
        Run::of(develop(&author, &project, tfwasm_binary()).args(["build", "-o", "hello.wasm"]).args(flags))
    };
    let install = |cli| {
        let user = Workspace::new(cli);
        let (file, mirror) = (project.join("hello.wasm"), user.mirror());
        let (file, mirror) = (file.to_str().unwrap(), mirror.to_str().unwrap());
        user.tfwasm(&["install", "local/hello", "--version", "0.1.0", file, "--mirror", mirror]).ok();
        user.config(fs::read_to_string(project.join("main.tf")).unwrap());
        user.init();
        user
    };

    build(&[]).ok().lacks("warning");
    for cli in [Cli::Terraform, Cli::Tofu] {
        let user = install(cli);
        user.apply().ok().says("message = \"Hello, world!\"");
        let mut test = develop(&user, &project, "cargo");
        Run::of(test.args(["test", "--", "--include-ignored"]).env("TFWASM_TEST_CLI", cli.program()))
            .ok()
            .says("2 passed");
    }

    let source = manuals_resource();
    assert!(source.lines().count() <= 60, "the manual's resource has {} lines", source.lines().count());
    fs::write(project.join("src/lib.rs"), source.replace("#[tf(computed)]", "#[tf(block)]")).unwrap();
    build(&["--debug"]).fails().says("a `block` is a struct that derives `Model`").says("bytes: usize");
    fs::write(project.join("src/lib.rs"), source).unwrap();
    build(&["--debug"]).ok().lacks("warning");
    let component = fs::read(project.join("hello.wasm")).unwrap();
    assert!(component.windows(11).any(|window| window == b".debug_line"), "a debug build has DWARF");
    for cli in [Cli::Terraform, Cli::Tofu] {
        manuals_resource_works(&install(cli));
    }
}

fn manuals_resource_works(user: &Workspace) {
    let terraform = user.read("main.tf").split("resource").next().unwrap().to_owned();
    let config = |text| {
        user.config(format!("{terraform}resource \"hello_note\" \"a\" {{\nname = \"todo\"\ntext = {text:?}\n}}"))
    };
    config("milk");
    user.apply().fails().says("tfwasm grant");
    fs::create_dir(user.dir().join("notes")).unwrap();
    user.tfwasm(&["grant", "local/hello", "--write", "notes"]).ok();
    user.apply().ok();
    config("bread");
    user.apply().ok().says("1 changed");
    assert_eq!(user.read("notes/todo.txt"), "bread");
    user.run(&["state", "rm", "hello_note.a"]).ok();
    user.run(&["import", "hello_note.a", "todo"]).ok();
    user.assert_empty_plan();
    user.destroy().ok();
    assert!(!user.dir().join("notes/todo.txt").exists());
}

#[test]
fn build_says_what_is_wrong_with_its_folder() {
    let workspace = Workspace::new(Cli::Terraform);
    let build = |args: &[&str]| workspace.tfwasm(&[&["build", "-o", "out.wasm"], args].concat()).fails();
    build(&[]).says("tfwasm new");
    build(&["missing"]).says("cannot open missing");
    workspace.write("Cargo.toml", "");
    build(&["Cargo.toml"]).says("is a file");
    build(&["--tags", "a"]).says("are for Go");
    assert!(!workspace.dir().join("out.wasm").exists());
}
