//! `package`, and every way in which the CLIs take a package.

use std::time::SystemTime;

use serde_json::{Value, json};
use support::{Authority, Reply, Server, repository, tfwasm_binary, under_each_cli};
use tfwasm_contract::Platform;

use super::*;

const RELEASE: &str = "dist/registry.terraform.io/test/null";

fn read_json(workspace: &Workspace, name: &str) -> Value {
    serde_json::from_str(&workspace.read(workspace.path(RELEASE).join(name))).unwrap()
}

under_each_cli! {
    fn the_packed_mirror_applies(cli: Cli) {
        let workspace = Workspace::new(cli);
        package(&workspace, "mirror", &[]).ok();
        assert_null_applies(&workspace);
    }

    fn the_network_mirror_applies_and_its_hashes_are_checked(cli: Cli) {
        let mut workspace = Workspace::new(cli);
        package(&workspace, "dist", &[]).ok();
        let (authority, dist) = (Authority::generate(), workspace.path("dist"));
        let https = Server::https(authority.tls("localhost"), move |request| Reply::file(&dist.join(&request.path()[1..])));
        workspace.trust(&authority);
        install_from(&workspace, &format!(r#"network_mirror {{ url = "https://localhost:{}/" }}"#, https.port));
        assert_null_applies(&workspace);

        let (rebuilt, other) = (rebuilt_null(&workspace), text(workspace.path("other")));
        workspace.tfwasm(&["package", "test/null", "--version", "1.0.0", &rebuilt, "-o", &other]).ok();
        let zip = format!("{}/test/null/terraform-provider-null_1.0.0_{}.zip", cli.registry(), Platform::current());
        fs::copy(workspace.path("other").join(&zip), workspace.path("dist").join(&zip)).unwrap();
        fs::remove_dir_all(workspace.dir().join(".terraform")).unwrap();
        fs::remove_file(workspace.dir().join(".terraform.lock.hcl")).unwrap();
        workspace.run(&["init"]).fails().says("checksum");
    }

    fn a_package_from_elsewhere_has_no_grants_until_its_digest_is_listed(cli: Cli) {
        let mut workspace = Workspace::new(cli);
        workspace.set_env("WISHES_COLOUR", "green");
        workspace.tfwasm(&["package", "test/wishes", "--version", "1.0.0", &text(guest("wishes")), "-o", "../mirror"]).ok();
        workspace.require("wishes");
        workspace.config(r#"data "wishes_variable" "it" {}"#);
        workspace.init();
        workspace.grant("wishes", &["--env", "WISHES_*"]);
        workspace.obey(&workspace.apply().fails().says(&digest(guest("wishes"))).lacks("green").lacks("--hide-env"));
        workspace.apply().ok();
        assert_eq!(workspace.attributes("data.wishes_variable.it")["value"], "green");
    }

    fn dev_overrides_apply_without_init(cli: Cli) {
        let workspace = Workspace::new(cli);
        workspace.install("null", &["null"]);
        let folder = workspace.launcher("null").parent().unwrap().to_owned();
        install_from(&workspace, &format!("dev_overrides {{\n\"test/null\" = {folder:?}\n}}"));
        workspace.config(NULL_RESOURCE);
        workspace.apply().ok().says("development overrides").says("1 added");
    }

    fn a_plugin_cache_is_filled_and_reused(cli: Cli) {
        let mut workspace = Workspace::new(cli);
        fs::create_dir(workspace.path("plugin cache")).unwrap();
        workspace.set_env("TF_PLUGIN_CACHE_DIR", workspace.path("plugin cache"));
        package(&workspace, "mirror", &[]).ok();
        assert_null_applies(&workspace);
        fs::remove_dir_all(workspace.dir().join(".terraform")).unwrap();
        workspace.init().says("from the shared cache directory");
        workspace.destroy().ok().says("1 destroyed");
    }

    fn a_standalone_package_needs_no_tfwasm(cli: Cli) {
        let mut workspace = Workspace::new(cli);
        package(&workspace, "mirror", &["--standalone"]).ok().says("standalone");
        let found = Run::of(workspace.command("sh").args(["-c", "command -v \"$0\"", cli.program()])).ok().stdout;
        fs::create_dir(workspace.path("bin")).unwrap();
        std::os::unix::fs::symlink(repository().join(found.trim()), workspace.path("bin").join(cli.program())).unwrap();
        workspace.set_env("PATH", workspace.path("bin"));
        assert_null_applies(&workspace);
    }
}

#[test]
fn a_release_is_reproducible_and_complete() {
    let workspace = workspace();
    package(&workspace, "dist", &[]).ok();
    workspace.write("null.wasm", fs::read(guest("null")).unwrap());
    fs::File::open(workspace.dir().join("null.wasm")).unwrap().set_modified(SystemTime::UNIX_EPOCH).unwrap();
    let elsewhere = "umask 077; TZ=Asia/Tokyo tfwasm package test/null --version 1.0.0 null.wasm -o again";
    Run::of(workspace.command("sh").args(["-c", elsewhere])).ok();
    assert_eq!(tree(workspace.path("dist")), tree(workspace.dir().join("again")));

    let zip = fs::File::open(workspace.path(RELEASE).join("terraform-provider-null_1.0.0_darwin_arm64.zip")).unwrap();
    let mut zip = zip::ZipArchive::new(zip).unwrap();
    let launcher = zip.by_name("terraform-provider-null_v1.0.0").unwrap();
    assert_eq!((launcher.unix_mode(), launcher.last_modified().unwrap().year()), (Some(0o100755), 1980));

    let mut check = workspace.command("sha256sum");
    check.current_dir(workspace.path(RELEASE)).args(["--check", "terraform-provider-null_1.0.0_SHA256SUMS"]);
    assert_eq!(Run::of(&mut check).ok().says("manifest.json: OK").count(".zip: OK"), 4);
    let manifest = read_json(&workspace, "terraform-provider-null_1.0.0_manifest.json");
    assert_eq!(manifest, json!({ "version": 1, "metadata": { "protocol_versions": ["5.0", "6.0"] } }));
}

#[test]
fn a_mirror_gains_versions_and_changes_one_only_by_force() {
    let workspace = workspace();
    workspace.write("host.exe", "MZ");
    package(&workspace, "dist", &[]).ok();
    package(&workspace, "dist", &["--standalone", "windows_amd64=host.exe"]).ok();
    let windows = workspace.path(RELEASE).join("terraform-provider-null_1.0.0_windows_amd64.zip");
    let mut zip = zip::ZipArchive::new(fs::File::open(&windows).unwrap()).unwrap();
    assert!(zip.by_name("terraform-provider-null_v1.0.0.exe").is_ok() && zip.by_name("tfwasm.toml").is_ok());

    let (rebuilt, dist) = (rebuilt_null(&workspace), text(workspace.path("dist")));
    let release = |more: &[&str]| workspace.tfwasm(&[&["package", "test/null", &rebuilt, "-o", &dist], more].concat());
    let before = tree(&dist);
    release(&["--version", "1.0.0"]).fails().says("--force");
    assert_eq!(tree(&dist), before);
    release(&["--version", "1.1.0"]).ok();
    assert_eq!(read_json(&workspace, "index.json"), json!({ "versions": { "1.0.0": {}, "1.1.0": {} } }));
    release(&["--version", "1.0.0", "--force"]).ok();
    assert!(!windows.exists());
}

#[test]
fn a_host_for_another_platform_is_refused() {
    let workspace = workspace();
    let mixed_up = format!("darwin_arm64={}", text(tfwasm_binary()));
    package(&workspace, "dist", &["--standalone", &mixed_up]).fails().says("is not a program for darwin_arm64");
    package(&workspace, "dist", &["--standalone", "darwin_arm64"]).exits(2).says("darwin_arm64=path/to/tfwasm");
    package(&workspace, "dist", &["--standalone", "linux_x86_64=x"]).exits(2).says("use Go's names");
    assert!(!workspace.path("dist").exists());
}
