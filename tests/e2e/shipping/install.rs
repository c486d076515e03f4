//! `install`, `list` and `uninstall`, and the launcher that they manage.

use std::fs;
use std::time::Duration;

use support::{Background, tfwasm_binary, under_each_cli};

use super::*;

under_each_cli! {
    fn the_printed_block_works_with_the_default_mirror(cli: Cli) {
        let workspace = Workspace::new(cli);
        workspace.write("../cli.tfrc", "");
        let installed = workspace.tfwasm(&["install", "Test/Null", "--version", "v1.2.0-rc.1", &text(guest("null"))]).ok();
        let installed = installed.lacks("warning").says("will not see any registry release of test/null");
        workspace.config(format!("{}\n{NULL_RESOURCE}", installed.stdout.split_once("Use it with:").unwrap().1));
        workspace.init().says("v1.2.0-rc.1");
        workspace.apply().ok().says("1 added");

        workspace.tfwasm(&["list"]).ok().says("test/null 1.2.0-rc.1");
        workspace.tfwasm(&["uninstall", "test/null"]).ok();
        assert!(!workspace.path("home/.terraform.d/plugins").join(cli.registry()).exists());
    }

    fn a_component_named_like_the_executable_is_not_run_as_it(cli: Cli) {
        let workspace = Workspace::new(cli);
        let file = workspace.path("terraform-provider-null.wasm");
        fs::copy(guest("null"), &file).unwrap();
        workspace.install("null", &[&text(file)]);
        assert_null_applies(&workspace);
    }

    fn a_changed_or_escaping_component_is_never_compiled(cli: Cli) {
        let mut workspace = Workspace::new(cli);
        workspace.install("null", &["null"]);
        workspace.set_env("TFWASM_CACHE_DIR", workspace.path("cold"));
        workspace.config(NULL_RESOURCE);
        let component = workspace.launcher("null").with_file_name("components/null.wasm");
        fs::copy(rebuilt_null(&workspace), &component).unwrap();
        workspace.init();
        workspace.plan().fails().says("It was changed after it was installed");

        fs::remove_file(&component).unwrap();
        fs::remove_file(workspace.dir().join(".terraform.lock.hcl")).unwrap();
        std::os::unix::fs::symlink(guest("null"), &component).unwrap();
        workspace.init();
        workspace.plan().fails().says("cannot use components/null.wasm");
    }
}

#[test]
fn each_unix_platform_gets_the_same_files_and_the_code_is_compiled() {
    let mut workspace = workspace();
    workspace.set_env("TFWASM_CACHE_DIR", workspace.path("cold"));
    workspace.install("null", &["null"]).says("Compiling null").says(&digest(guest("null")));
    let expected = tree(workspace.launcher("null").parent().unwrap());
    assert_eq!(expected.len(), 3);
    for host in ["registry.terraform.io", "registry.opentofu.org"] {
        for platform in ["linux_amd64", "linux_arm64", "darwin_amd64", "darwin_arm64"] {
            assert_eq!(tree(workspace.mirror().join(host).join("test/null/1.0.0").join(platform)), expected);
        }
    }
    let sizes =
        tree(workspace.path("cold")).into_keys().map(|file| workspace.path("cold").join(file).metadata().unwrap());
    assert!(sizes.map(|file| file.len()).max().unwrap() > 100_000, "no native code in the cache");
}

#[test]
fn other_bytes_under_an_installed_version_need_force() {
    let workspace = workspace();
    let rebuilt = rebuilt_null(&workspace);
    workspace.install("null", &["null"]);
    workspace.grant("null", &["--env", "HOME"]);
    let before = (tree(workspace.mirror()), workspace.read(workspace.policy()));
    workspace.install("null", &["null"]).lacks("inherit");
    workspace.try_install("null", "1.0.0", &[&rebuilt]).fails().says("Lock files record").says("--force");
    let forced = |more: &[&str]| {
        on_mirror(&workspace, &[&["install", "test/null", "--version", "1.0.0", &rebuilt, "--force"], more].concat())
    };
    forced(&[]).fails().says("these new bytes would inherit the grants of test/null: --env HOME");
    workspace.try_install("null", "2.0.0", &[&rebuilt]).fails().says("--yes").says(&digest(&rebuilt));
    assert_eq!((tree(workspace.mirror()), workspace.read(workspace.policy())), before);

    forced(&["--yes"]).ok();
    assert_eq!(tree(workspace.mirror()).len(), before.0.len());
    let policy = workspace.read(workspace.policy());
    assert!(policy.contains(&digest(&rebuilt)) && !policy.contains(&digest(guest("null"))), "{policy}");
}

#[test]
fn a_native_package_is_neither_listed_nor_removed_nor_silently_replaced() {
    let workspace = workspace();
    workspace.write(workspace.launcher("null"), "\x7fELF");
    let before = tree(workspace.mirror().join("registry.terraform.io"));
    on_mirror(&workspace, &["list"]).ok().says("No provider is installed");
    on_mirror(&workspace, &["uninstall", "test/null"]).fails().says("test/null is not installed");
    workspace.try_install("null", "1.0.0", &["null"]).fails().says("--force");
    assert_eq!(tree(workspace.mirror().join("registry.terraform.io")), before);
}

#[test]
fn what_cannot_be_installed_leaves_nothing_behind() {
    let workspace = workspace();
    let null = text(guest("null"));
    on_mirror(&workspace, &["install", "../../null", "--version", "1.0.0", &null])
        .exits(2)
        .says("not a provider address");
    on_mirror(&workspace, &["install", "a/null", "--version", "1.0.0/../..", &null])
        .exits(2)
        .says("not a provider version");
    let other_wit = r#"(component (instance $i) (export "tfwasm:provider/provider@9.0.0" (instance $i)))"#;
    for (bytes, message) in [
        (b"hello".to_vec(), "is not a WebAssembly component"),
        (wat::parse_str("(module)").unwrap(), "is a core WebAssembly module"),
        (wat::parse_str(other_wit).unwrap(), "was built for version 9.0.0"),
        (fs::read(&null).unwrap()[..50_000].to_vec(), "cut-off"),
        (fs::read(&null).unwrap(), r#"components "null" and "other" both define the resource null_resource"#),
    ] {
        workspace.write("../other.wasm", bytes);
        workspace.try_install("null", "1.0.0", &["null", &text(workspace.path("other.wasm"))]).fails().says(message);
    }
    assert!(tree(workspace.mirror()).is_empty() && !workspace.policy().exists());
}

#[test]
fn a_kill_leaves_the_old_package_or_the_new_one() {
    let workspace = workspace();
    let files = [text(guest("null")), rebuilt_null(&workspace)];
    let install = |file: &str| {
        let mut command = workspace.command(tfwasm_binary());
        command
            .args(["install", "test/null", "--version", "1.0.0", "--force", file, "--mirror"])
            .arg(workspace.mirror());
        command
    };
    let folders =
        ["registry.terraform.io", "registry.opentofu.org"].map(|host| workspace.mirror().join(host).join("test/null"));
    let whole = files.each_ref().map(|file| {
        Run::of(&mut install(file)).ok();
        tree(folders[0].join("1.0.0"))
    });

    let (mut random, mut cut_short) = (fastrand::Rng::with_seed(3), 0);
    let scratch = folders[0].join(".tfwasm-scratch");
    for round in 0..30 {
        let mut running = Background::start(&mut install(&files[0]));
        while !scratch.exists() && running.is_running() {
            std::thread::sleep(Duration::from_micros(200));
        }
        std::thread::sleep(Duration::from_micros(random.u64(..=round * 500)));
        drop(running);
        cut_short += usize::from(scratch.exists());
        for folder in &folders {
            let left = tree(folder.join("1.0.0"));
            let kept = whole.iter().position(|package| *package == left).expect("a mixed or partial package");
            assert!(workspace.read(workspace.policy()).contains(&digest(&files[kept])), "it lost its grants");
        }
        Run::of(&mut install(&files[1])).ok();
        assert!(!scratch.exists());
    }
    assert!(cut_short > 0, "no kill came in the middle of an install");
}

#[test]
fn installs_at_the_same_time_all_arrive() {
    let workspace = workspace();
    std::thread::scope(|scope| {
        for version in ["1.0.0", "1.0.0", "1.1.0", "1.10.0", "1.2.0"] {
            scope.spawn(|| workspace.try_install("null", version, &["null"]).ok());
        }
    });
    let listed = on_mirror(&workspace, &["list"]).ok().stdout;
    let versions: Vec<_> = listed.lines().filter_map(|line| line.strip_prefix("test/null ")).collect();
    assert_eq!(versions, ["1.0.0", "1.1.0", "1.2.0", "1.10.0"]);
}

#[test]
fn list_shows_grants_and_uninstall_ends_them_for_those_bytes() {
    let workspace = workspace();
    let (old, new) = (digest(guest("null")), rebuilt_null(&workspace));
    let list = || on_mirror(&workspace, &["list"]).ok();
    workspace.install("null", &["null"]);
    list().says(&format!("test/null 1.0.0 {old} null nothing granted"));
    workspace.grant("null", &["--http", "https://api.example.com", "--apply-only"]);
    list().says("granted --http https://api.example.com --apply-only");
    workspace.tfwasm(&["revoke", "test/null", "--component", &old]).ok();
    list().says("withheld --http").says(&format!("tfwasm grant test/null --component {old}"));

    workspace.grant("null", &["--component", &old, "--component", &digest(&new)]);
    workspace.install("null", &["null"]);
    workspace.try_install("null", "2.0.0", &[&new]).ok();
    workspace.try_install("null", "3.0.0", &[&new]).ok();
    for version in ["1.0.0", "2.0.0"] {
        on_mirror(&workspace, &["uninstall", "test/null", "--version", version]).ok();
    }
    list().lacks("1.0.0").lacks("2.0.0").says("3.0.0").lacks("withheld");
    assert!(!workspace.read(workspace.policy()).contains(&old));
    on_mirror(&workspace, &["uninstall", "test/null"]).ok().says("keeps its grants");
    list().says("No provider is installed").says("test/null (not in this mirror) granted --http");
    workspace.try_install("null", "4.0.0", &["null"]).fails().says("would inherit");
}

#[test]
fn a_damaged_package_is_reported_and_can_be_removed() {
    let workspace = workspace();
    workspace.install("null", &["null"]);
    Run::of(&mut workspace.command(workspace.launcher("null"))).fails().says("this is a provider plugin");
    workspace.write(workspace.launcher("null"), "#!/usr/bin/env tfwasm\nformat = 2\n");
    on_mirror(&workspace, &["list"]).ok().says("upgrade tfwasm");
    on_mirror(&workspace, &["uninstall", "test/null"]).ok();
    assert!(!workspace.launcher("null").exists());
}

#[test]
fn uninstall_spares_a_native_package_for_another_platform() {
    let workspace = Workspace::new(Cli::Terraform);
    workspace.install("null", &["null"]);
    let native =
        workspace.launcher("null").parent().unwrap().with_file_name("windows_amd64/terraform-provider-null.exe");
    workspace.write(&native, "MZ");
    on_mirror(&workspace, &["uninstall", "test/null"]).fails().says("holds a native package");
    assert!(native.exists());
}
