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
pub fn develop(workspace: &Workspace, project: &Path, program: impl AsRef<std::ffi::OsStr>) -> Command {
    let isolated = workspace.command("unused");
    let mut command = Command::new(program);
    command.envs(isolated.get_envs().filter(|(name, _)| *name != "HOME").map(|(name, value)| (name, value.unwrap())));
    // The SDK's dependencies are already compiled there, with this profile.
    command.env("CARGO_TARGET_DIR", repository().join("target")).env("CARGO_NET_OFFLINE", "true");
    command.env("CARGO_PROFILE_DEV_BUILD_OVERRIDE_DEBUG", "false").current_dir(project);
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
    let workflow = ".github/workflows/release.yml";
    Run::of(develop(&author, &project, "actionlint").arg(workflow)).ok();
    let steps = fs::read_to_string(project.join(workflow)).unwrap();
    let packing = &steps[steps.find("licences=()").unwrap()..steps.find("- name: Publish").unwrap()];
    fs::write(project.join("LICENSE.txt"), "the terms").unwrap();
    let tag = [("GITHUB_REPOSITORY_OWNER", "Acme"), ("GITHUB_REF_NAME", "v1.2.3")];
    Run::of(develop(&author, &project, "bash").args(["-ec", packing]).envs(tag)).ok();
    for cli in [Cli::Terraform, Cli::Tofu] {
        let user = install(cli);
        user.apply().ok().says("message = \"Hello, world!\"");
        let mut test = develop(&user, &project, "cargo");
        Run::of(test.args(["test", "--", "--include-ignored"]).env("TFWASM_TEST_CLI", cli.program()))
            .ok()
            .says("2 passed");
    }

    for cli in [Cli::Terraform, Cli::Tofu] {
        let user = Workspace::new(cli);
        user.config(
            "terraform {\nrequired_providers {\nhello = { source = \"acme/hello\" }\n}\n}\nprovider \"hello\" {}",
        );
        user.run(&["init", "-plugin-dir", project.join("dist").to_str().unwrap()]).ok();
        user.plan().ok();
        assert_eq!(
            user.read(Path::new(".terraform/providers").join(user.package("acme/hello", "1.2.3")).join("LICENSE.txt")),
            "the terms"
        );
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
fn the_manuals_other_rust_is_taken_from_code_that_is_tested() {
    let squeezed = |text: &str| text.split_whitespace().collect::<String>();
    let folders = "guests/examples tests/guests/rust host/src/commands/new";
    let list = format!("find {folders} -name '*.rs' -o -name '*.rs.in' | xargs cat");
    let code = squeezed(&Run::of(Command::new("sh").args(["-c", &list]).current_dir(repository())).ok().stdout);
    for (page, own) in [("writing-a-provider", 1), ("upgrade-config", 0)] {
        let manual = fs::read_to_string(repository().join(format!("docs/{page}.md"))).unwrap();
        for block in manual.split("```rust\n").skip(1 + own).map(|rest| rest.split("```").next().unwrap()) {
            block.split("// ...").for_each(|part| assert!(code.contains(&squeezed(part)), "in {page}:\n{part}"));
        }
    }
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
