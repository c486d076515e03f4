//! `tfwasm check`.

use support::under_each_cli;

use super::*;

under_each_cli! {
    fn each_way_to_native_code_is_found(cli: Cli) {
        let mut workspace = applied(cli, |workspace| workspace.config(probe(&[])));
        let (native_lock, native_hash) = (workspace.read(LOCK_FILE), workspace.locked_hash());
        workspace.tfwasm(&["check"]).exits(3).says("would run natively");
        adopt(&workspace, &[]).ok();
        teammate(&workspace).tfwasm(&["check"]).ok().says("sandboxed");

        let [lock, file, settings] = [LOCK_FILE, FILE, "../cli.tfrc"].map(|name| workspace.read(name));
        let native = workspace.mirror().join(workspace.package("test/fixture", "1.0.0"));
        let overrides = format!("provider_installation {{ dev_overrides {{ \"test/fixture\" = {native:?} }}");
        for (name, text, expected) in [
            (LOCK_FILE, native_lock, "has hashes in"),
            (LOCK_FILE, lock.replace("hashes = [", &format!("hashes = [{native_hash:?},")), "has hashes in"),
            (LOCK_FILE, lock.replace(&format!("{:?},", workspace.locked_hash()), ""), "has no hash"),
            (LOCK_FILE, lock.replace("1.0.0", "1.0.1"), "is 1.0.1 in"),
            (LOCK_FILE, String::new(), "but not in .terraform.lock.hcl"),
            (FILE, "version = 1".into(), "is not in .tfwasm.toml"),
            (FILE, file.replace(&digest(guest("go-framework")), &digest(guest("null"))), "has hashes in"),
            ("more.tf", r#"resource "random_id" "it" {}"#.into(), "hashicorp/random is used"),
            ("more.tf.json", r#"{"data": {"http": {"it": {}}}}"#.into(), "hashicorp/http is used"),
            ("../cli.tfrc", settings.replace("provider_installation {", &overrides), "dev_overrides"),
        ] {
            let before = fs::read(workspace.dir().join(name));
            workspace.write(name, text);
            workspace.tfwasm(&["check"]).exits(3).says(expected);
            before.map_or_else(|_| fs::remove_file(workspace.dir().join(name)).unwrap(), |text| workspace.write(name, text));
        }

        workspace.write("tests/setup/main.tf", r#"resource "random_id" "it" {}"#);
        workspace.write("tests/it.tftest.hcl", "run \"it\" {\n module { source = \"./tests/setup\" }\n}");
        workspace.tfwasm(&["check"]).exits(3).says("hashicorp/random is used");
        workspace.shell("module", "rm -r tests");

        workspace.write(LOCK_FILE, lock.replace("hashes = [", &format!("hashes = [({native_hash:?}),")));
        workspace.tfwasm(&["check"]).fails().says("plain strings");

        let installed = workspace.dir().join(".terraform/providers").join(workspace.package("test/fixture", "1.0.0"));
        workspace.shell(".", &format!("rm '{0}'; cp -R '{1}' '{0}'", text(&installed), text(&native)));
        workspace.write(LOCK_FILE, lock.replace("hashes = [", &format!("hashes = [{native_hash:?},")));
        workspace.tfwasm(&["sync"]).ok();
        assert!(!has_native_code(&workspace) && workspace.read(LOCK_FILE) == lock);
        workspace.tfwasm(&["check"]).ok();
        workspace.set_env("TF_REATTACH_PROVIDERS", r#"{"test/fixture": {}}"#);
        workspace.tfwasm(&["check"]).exits(3).says("TF_REATTACH_PROVIDERS");
    }

    fn a_project_with_no_file_is_judged_by_its_packages(cli: Cli) {
        let workspace = Workspace::new(cli);
        workspace.install("null", &["null"]);
        workspace.config(r#"resource "terraform_data" "it" {}"#);
        workspace.tfwasm(&["check"]).exits(3).says("test/null is used");
        workspace.init();
        workspace.tfwasm(&["check"]).ok();
        workspace.shell("module", "rm -r .terraform");
        workspace.tfwasm(&["check"]).ok();
        workspace.tfwasm(&["check", "--mirror", "../tmp"]).exits(3);

        // A launcher that the CLI would pass over, for the native program beside it.
        let launcher = workspace.launcher("null");
        fs::copy(&launcher, launcher.with_file_name("terraform-provider-a")).unwrap();
        fs::copy(native_null(), launcher.with_file_name("terraform-provider-null")).unwrap();
        workspace.shell("module", "rm .terraform.lock.hcl");
        workspace.init();
        workspace.tfwasm(&["check"]).exits(3).says("would run natively");
    }
}
