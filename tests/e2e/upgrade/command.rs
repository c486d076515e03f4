//! What the command does with files, mirrors and its flags.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};

use support::{Cli, Workspace, guest, under_each_cli};

use super::with_second_version;

const OLD: &str = "resource \"shop_shelf\" \"a\" {\n  slots = 1\n}\n";
const NEW: &str = "resource \"shop_shelf\" \"a\" {\n  capacity = 1\n}\n";

fn outdated() -> Workspace {
    let workspace = with_second_version(Cli::Terraform, &["shop-v2"]);
    workspace.config(OLD);
    workspace
}

#[test]
fn only_write_writes_and_check_exits_with_3() {
    let mut workspace = outdated();
    let diff = "--- main.tf\n+++ main.tf\n@@ -1,3 +1,3 @@\n resource \"shop_shelf\" \"a\" {\n-  slots = 1\n+  capacity = 1\n }\n";
    assert!(workspace.tfwasm(&["upgrade-config"]).ok().stdout.starts_with(diff));
    workspace.tfwasm(&["upgrade-config", "--check"]).exits(3).says("1 file would change");
    workspace.tfwasm(&["upgrade-config", "--check", "--write"]).exits(2).says("cannot be used with");
    workspace.set_env("CLICOLOR_FORCE", "1");
    workspace.tfwasm(&["upgrade-config"]).ok().says("\u{1b}[32m+");
    workspace.init();
    workspace.plan().ok();
    assert_eq!(workspace.read("main.tf"), OLD);

    workspace.tfwasm(&["upgrade-config", "--write"]).ok();
    assert_eq!(workspace.read("main.tf"), NEW);
    workspace.tfwasm(&["upgrade-config", "--check"]).ok();
}

#[test]
fn a_file_that_cannot_be_read_or_written_stops_the_run() {
    let workspace = outdated();
    let stops = |reason: &str| {
        workspace.tfwasm(&["upgrade-config", "--write"]).exits(1).says(reason);
        assert_eq!(workspace.read("main.tf"), OLD);
    };
    workspace.write("z.tf", "module \"m\" {\n  source = \"./my module\"\n}\n");
    stops("cannot find the module \"m\"");
    workspace.write("my module/a.tf", "locals {\n  a = = 1\n}\n");
    stops("my module/a.tf:2:7: ");
    workspace.write("my module/a.tf", b"\xff\xfel\0o\0");
    stops("my module/a.tf: it is not UTF-8");
    workspace.write("my module/a.tf", "#".repeat(17 << 20));
    stops("over 16 MiB");

    workspace.write("z.tf", OLD.replace("\"a\"", "\"z\""));
    fs::set_permissions(workspace.dir().join("z.tf"), fs::Permissions::from_mode(0o444)).unwrap();
    stops("cannot write z.tf, so no file was changed: it is read-only");
    assert!(
        fs::read_dir(workspace.dir()).unwrap().all(|file| !file
            .unwrap()
            .file_name()
            .to_str()
            .unwrap()
            .starts_with('.'))
    );
}

#[test]
fn tofu_files_links_and_modes_are_kept_and_json_is_reported() {
    let workspace = outdated();
    workspace.write("main.tofu", OLD);
    fs::set_permissions(workspace.dir().join("main.tofu"), fs::Permissions::from_mode(0o640)).unwrap();
    workspace.write("../shared.txt", OLD.replace("\"a\"", "\"linked\""));
    symlink("../shared.txt", workspace.dir().join("linked.tf")).unwrap();
    let json = "{\"resource\": {\n\"shop_item\": {\"j\": {\"name\": \"j\"}}}}";
    workspace.write("more.tf.json", json);
    workspace.write(".hidden.tf", "not HCL");

    workspace.tfwasm(&["upgrade-config", "--write"]).ok().says("more.tf.json:2: resource `shop_item` has upgrades");
    assert_eq!([workspace.read("main.tofu"), workspace.read("more.tf.json")], [NEW, json]);
    assert_eq!(fs::metadata(workspace.dir().join("main.tofu")).unwrap().permissions().mode() & 0o777, 0o640);
    assert!(workspace.dir().join("linked.tf").is_symlink() && workspace.read("../shared.txt").contains("capacity"));
}

#[test]
fn notes_point_at_the_file_as_it_is_afterwards() {
    let workspace = outdated();
    workspace.config(
        "resource \"shop_item\" \"a\" {\n  name = \"a\"\n}\n\noutput \"o\" {\n  value = shop_item.a.legacy\n}\n",
    );
    workspace.tfwasm(&["upgrade-config"]).ok().says("main.tf:6: `legacy` was removed");
    workspace.tfwasm(&["upgrade-config", "--write"]).ok().says("main.tf:11: `legacy` was removed");
    assert_eq!(workspace.read("main.tf").lines().nth(10), Some("  value = shop_product.a.legacy"));
}

#[test]
fn the_newest_version_that_the_module_allows_is_used() {
    let workspace = outdated();
    workspace.try_install("shop", "1.0.0", &["shop-v1"]).ok();
    let require = |version: &str| {
        let entry = format!("shop = {{ source = \"Test/Shop\", version = \"{version}\" }}");
        workspace.write("versions.tf", format!("terraform {{\n  required_providers {{\n    {entry}\n  }}\n}}\n"));
        workspace.tfwasm(&["upgrade-config", "--check"])
    };
    require("~> 1.0").ok().says("test/shop 2.0.0 is installed, but `version`").says("have no upgrades");
    require(">= 1.0").exits(3).says("test/shop 2.0.0");
    workspace.write("override.tf", workspace.read("versions.tf"));
    require("~> 1.0").exits(3).says("test/shop 2.0.0");
}

#[test]
fn providers_are_found_in_a_named_mirror_or_where_init_put_them() {
    let mut workspace = outdated();
    workspace.write("../empty.tfrc", "");
    workspace.set_env("TF_CLI_CONFIG_FILE", workspace.path("empty.tfrc"));
    workspace.tfwasm(&["upgrade-config", "--check"]).ok().says("no provider of this module is installed");
    workspace.tfwasm(&["upgrade-config", "../module", "--check", "--mirror", "../mirror"]).exits(3);
    workspace.run(&["init", "-plugin-dir=../mirror"]).ok();
    workspace.tfwasm(&["upgrade-config", "--check"]).exits(3);
    workspace.tfwasm(&["upgrade-config", "../tmp"]).exits(1).says("has no .tf or .tofu files");
}

under_each_cli! {
    fn an_adopted_project_is_told_the_command_that_moves_it_on(cli: Cli) {
        let workspace = Workspace::new(cli);
        let from = |name| format!("--from=test/shop={}", guest(name).display());
        workspace.install("shop", &["shop-v1"]);
        workspace.config(OLD);
        workspace.init();
        workspace.tfwasm(&["adopt", "--yes", &from("shop-v1")]).ok();
        workspace.try_install("shop", "2.0.0", &["shop-v2"]).ok();
        workspace.tfwasm(&["upgrade-config", "--write"]).ok().says("Run `tfwasm adopt . --upgrade test/shop=2.0.0`");
        workspace.tfwasm(&["adopt", ".", "--upgrade", "test/shop=2.0.0", "--yes", &from("shop-v2")]).ok();
        workspace.plan().ok().says("capacity");
    }
}
