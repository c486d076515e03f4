//! Projects that `install` has switched, with no `.tfwasm.toml`.

use support::under_each_cli;

use super::*;

const NULL: &str = "resource \"null_resource\" \"it\" {}";

/// Into a mirror that the CLI does not search, so that `init` is offered only native packages.
fn install(workspace: &Workspace, version: &str, file: &str, flags: &[&str]) -> Run {
    workspace.tfwasm(&[&["install", "test/null", "--version", version, file, "--mirror", "../own"], flags].concat())
}

fn native(cli: Cli) -> Workspace {
    applied_natively(Workspace::new(cli))
}

fn applied_natively(workspace: Workspace) -> Workspace {
    workspace.install_native("null", &native_null());
    workspace.config(NULL);
    workspace.init();
    workspace.apply().ok();
    workspace
}

fn pinned(cli: Cli) -> Workspace {
    let workspace = native(cli);
    install(&workspace, "1.0.0", &text(guest("null")), &[]).ok().says("commit tfwasm.tf");
    workspace
}

fn is_fenced(workspace: &Workspace) -> bool {
    FENCE.iter().any(|name| workspace.dir().join(name).exists())
}

#[test]
fn a_pin_lets_in_an_older_terraform_only_if_that_is_the_operators() {
    let mut current = pinned(Cli::Terraform);
    current.use_terraform("1.5.7");
    current.plan().fails().says(BARRED);

    let mut older = Workspace::new(Cli::Terraform);
    older.use_terraform("1.5.7");
    let older = applied_natively(older);
    install(&older, "1.0.0", &text(guest("null")), &[]).ok().says(LETS_IN);
    older.assert_empty_plan();
    assert!(!has_native_code(&older));
}

under_each_cli! {
    fn a_teammate_gets_no_native_code_from_a_rewritten_lock_file(cli: Cli) {
        let first = pinned(cli);
        first.assert_empty_plan();
        first.run(&["fmt", "-check", FENCE[0], FENCE[1]]).ok();
        first.mirror_native("mirror", "test/null", "1.1.0", &native_null());
        first.run(&["init", "-upgrade"]).ok();
        assert!(!has_native_code(&first));
        let fresh = teammate(&first);
        fresh.run(&["init", "-upgrade"]).fails().says("checksums");
        fresh.tfwasm(&["check"]).exits(3).says("not installed here").lacks("natively");

        first.run(&["providers", "lock", "-fs-mirror=../mirror"]).ok();
        let mut second = teammate(&first);
        second.tfwasm(&["check"]).exits(3).says("tfwasm install test/null --version 1.0.0");
        let mend = |second: &Workspace| {
            second.run(&["init"]).fails().says(STOPPED).says("--only-here");
            second.plan().fails();
            second.tfwasm(&["check"]).exits(3);
            install(second, "1.0.0", &text(guest("null")), &[]).ok().lacks("commit");
            second.plan().ok();
            second.tfwasm(&["check"]).ok();
            assert!(!has_native_code(second));
            assert_eq!(FENCE.map(|name| second.read(name)), FENCE.map(|name| first.read(name)));
        };
        mend(&second);
        second.shell("module", "rm -r .terraform .terraform.lock.hcl");
        second.tfwasm(&["check"]).exits(3).says("pinned but not in").lacks("adopt");
        install(&second, "1.0.0", &text(guest("null")), &[]).ok();
        second.init();
        second.assert_empty_plan();
        assert_eq!(second.locked_hash(), fresh.locked_hash());
        switch_cli(&mut second);
        second.shell("module", "rm terraform.tfstate");
        second.mirror_native(&text(first.mirror()), "test/null", "1.0.0", &native_null());
        second.init();
        second.plan().fails().says(STOPPED);
        mend(&second);
    }

    fn only_relock_moves_a_pin_to_other_bytes(cli: Cli) {
        let workspace = native(cli);
        let second = teammate(&workspace);
        second.init();
        install(&workspace, "1.0.0", &text(guest("null")), &[]).ok();
        let shared = [FENCE[0], FENCE[1], LOCK_FILE];
        for name in shared {
            second.write(name, format!("\u{feff}{}", workspace.read(name).replace('\n', "\r\n")));
        }
        let (pulled, rebuilt) = (tree(second.dir()), rebuilt_null(&second));
        install(&second, "1.0.0", &rebuilt, &[]).ok().says("stays pinned");
        let fresh = teammate(&workspace);
        install(&fresh, "1.0.0", &rebuilt, &[]).ok();
        fresh.tfwasm(&["check", "--mirror", "../own"]).exits(3).says("not installed here").lacks("--relock");
        second.tfwasm(&["uninstall", "test/null", "--mirror", "../own"]).ok().says("stays pinned");
        let versions = second.read("versions.tf");
        second.write("versions.tf", versions.replace("source =", "version = \"~> 1.0.0\"\nsource ="));
        install(&second, "1.1.0", &rebuilt, &["--relock"]).fails().says("rules out 1.1.0");
        second.write("versions.tf", versions);
        assert_eq!(tree(second.dir()), pulled);

        install(&second, "1.1.0", &rebuilt, &["--relock"]).ok().says("commit");
        second.assert_empty_plan();
        second.tfwasm(&["check"]).ok().says("test/null 1.1.0");
        workspace.write(FENCE[1], second.read(FENCE[1]));
        workspace.tfwasm(&["check"]).exits(3).says("pinned to one package of 1.1.0");
        workspace.tfwasm(&["uninstall", "test/null", "--mirror", "../own"]).ok().says("stays pinned");
        assert_eq!(workspace.read(FENCE[1]), second.read(FENCE[1]));
        workspace.write(FENCE[1], workspace.read(FENCE[1]).replacen("h1:", "${h1}:", 1));
        workspace.tfwasm(&["check"]).fails().says(FENCE[1]).says("line 3 is damaged");
        install(&workspace, "1.1.0", &rebuilt, &[]).ok().says("line 3 is damaged");
    }

    fn a_pin_goes_with_or_without_its_package(cli: Cli) {
        let workspace = pinned(cli);
        let second = teammate(&workspace);
        second.tfwasm(&["uninstall", "test/null"]).fails().says("--only-here");
        second.tfwasm(&["adopt", "--undo"]).fails().says("--only-here");
        second.tfwasm(&["uninstall", "test/null", "--version", "2.0.0", "--only-here"]).fails().says("has not pinned");
        second.tfwasm(&["uninstall", "test/null", "--only-here"]).ok();
        workspace.shell(".", "cp -a own spare");
        workspace.tfwasm(&["uninstall", "test/null", "--mirror", "../spare"]).ok().says("stays pinned");
        workspace.tfwasm(&["uninstall", "test/null", "--mirror", "../own"]).ok().says("commit");
        for workspace in [&workspace, &second] {
            workspace.init();
            workspace.assert_empty_plan();
            assert!(has_native_code(workspace) && !is_fenced(workspace));
        }
    }

    fn pins_and_the_projects_file_share_the_module(cli: Cli) {
        let workspace = adopted(cli);
        let alone = workspace.read(FENCE[1]);
        workspace.install_native("null", &native_null());
        workspace.init();
        let pin = || install(&workspace, "1.0.0", &text(guest("null")), &[]).ok();
        pin();
        let both = workspace.read(FENCE[1]);
        workspace.tfwasm(&["sync"]).ok().lacks("commit").lacks("note");
        workspace.tfwasm(&["check"]).ok();
        workspace.tfwasm(&["adopt", "--yes", "--native", "test/null"]).fails().says("--only-here");
        workspace.tfwasm(&["uninstall", "test/null", "--only-here", "--mirror", "../own"]).ok().says("still finds");
        assert_eq!(workspace.read(FENCE[1]), alone);
        pin();
        assert_eq!(workspace.read(FENCE[1]), both);

        workspace.tfwasm(&["adopt", "--undo"]).ok().says("test/fixture is native again").lacks("test/null is native");
        workspace.plan().ok();
        workspace.run(&["providers", "lock", "-fs-mirror=../mirror"]).ok();
        workspace.plan().fails().says(STOPPED).says("test/null").lacks("test/fixture");

        pin();
        adopt(&workspace, &[&format!("--from=test/null={}", text(guest("null")))]).ok();
        assert!(!workspace.read(FENCE[1]).contains("Installed"));
        workspace.tfwasm(&["adopt", "--undo"]).ok();
        assert!(!is_fenced(&workspace));
    }

    fn a_pin_with_a_host_stops_the_other_cli_until_it_has_none(cli: Cli) {
        let (mut workspace, null) = (native(cli), text(guest("null")));
        let install_for = |workspace: &Workspace, cli: Cli, flags: &[&str]| {
            let address = format!("{}/test/null", cli.registry());
            workspace.tfwasm(&[&["install", &address, "--version", "1.0.0", &null, "--mirror", "../own"], flags].concat())
        };
        install_for(&workspace, cli, &[]).ok();
        switch_cli(&mut workspace);
        workspace.shell("module", "rm terraform.tfstate");
        workspace.mirror_native("mirror", "test/null", "1.0.0", &native_null());
        workspace.init();
        workspace.plan().fails().says(STOPPED);
        install_for(&workspace, cli, &[]).fails().says("install it as test/null");
        for move_pin in [&|| install_for(&workspace, workspace.cli, &["--relock"]), &|| install(&workspace, "1.0.0", &null, &["--relock", "--force"])] as [&dyn Fn() -> Run; 2] {
            move_pin().ok();
            workspace.plan().ok();
            workspace.tfwasm(&["check"]).ok();
            assert_eq!(workspace.read(FENCE[1]).matches("Installed").count(), 1);
        }
    }

    fn a_provider_that_is_locked_under_both_registries_needs_both_pinned(cli: Cli) {
        let (workspace, null) = (pinned(cli), text(guest("null")));
        let [own, other] = [true, false].map(|is_own| {
            format!("{}/test/null", [Cli::Terraform, Cli::Tofu].into_iter().find(|it| (*it == cli) == is_own).unwrap().registry())
        });
        let install_as = |address: &str| {
            workspace.tfwasm(&["install", address, "--version", "1.0.0", &null, "--mirror", "../own", "--relock", "--force"])
        };
        install_as(&own).ok();
        workspace.write("other.tf", "module \"other\" { source = \"./other\" }");
        workspace.write("other/main.tf", format!("terraform {{\n  required_providers {{\n    null = {{ source = \"{other}\" }}\n  }}\n}}"));
        install_as(&own).ok();
        workspace.tfwasm(&["check"]).exits(3).says(&format!("{other} is used but not in"));

        workspace.mirror_native("mirror", &other, "1.0.0", &native_null());
        workspace.init();
        install_as(&own).fails().says("install it as test/null");
        install_as(&other).ok();
        workspace.plan().ok();
        assert_eq!(workspace.read(FENCE[1]).matches("Installed").count(), 2);
        workspace.tfwasm(&["uninstall", &other, "--only-here"]).fails().says("`tfwasm uninstall test/null --only-here` frees both");
        workspace.tfwasm(&["uninstall", &other, "--mirror", "../own"]).ok().says("`tfwasm uninstall test/null --only-here` would");
        workspace.tfwasm(&["uninstall", "test/null", "--only-here"]).ok();
        assert!(!is_fenced(&workspace));
    }

    fn install_takes_none_of_the_users_names(cli: Cli) {
        let workspace = native(cli);
        workspace.write(FENCE[1], "locals {}");
        let before = tree(workspace.dir());
        install(&workspace, "1.0.0", &text(guest("null")), &[]).fails().says("still has its old package").says("rename yours");
        assert_eq!(tree(workspace.dir()), before);
    }
}
