use std::fs;
use std::os::unix::fs::{MetadataExt, symlink};

use support::{Workspace, guest, under_each_cli};

use super::{DENIED, Steps, assert_all_contain, assert_all_refused, hcl_list, in_both, workspace};

under_each_cli! {
    fn paths_mean_what_they_mean_to_terraform(cli: Cli) {
        let workspace = workspace(cli);
        let odd = "it's $(touch pwned); é";
        workspace.write(format!("{odd}/a"), "one");
        workspace.write("../shared/b", "one");
        let absolute = format!("read {}", workspace.path("shared/b").display());
        let steps = in_both(&[format!("read \"{odd}/a\""), "read ../shared/b".into(), absolute]);

        let (denied, results) = workspace.attempt(&steps);
        assert_all_refused(&results);
        assert_eq!(denied.count(DENIED), 2);
        workspace.obey(&denied);
        assert!(!workspace.dir().join("pwned").exists());

        workspace.attempt(&steps).0.lacks(DENIED);
        workspace.grant("access", &["--read", odd, "--read", "../shared"]);
        let (_, results) = workspace.attempt(&[steps, vec!["p3 preopens".into()]].concat());
        assert_eq!(results[..6], ["one"; 6]);
        assert_eq!(
            results[6],
            format!("{} {} /", workspace.dir().join(odd).display(), workspace.path("shared").display())
        );
    }

    fn nothing_leads_out_of_a_granted_folder(cli: Cli) {
        let workspace = workspace(cli);
        workspace.write("data/inside", "inside");
        workspace.write("../outside/secret", "secret");
        symlink("inside", workspace.dir().join("data/near")).unwrap();
        symlink("../../outside", workspace.dir().join("data/relative")).unwrap();
        symlink(workspace.path("outside"), workspace.dir().join("data/absolute")).unwrap();
        workspace.grant("access", &["--write", "data"]);

        let escapes = in_both(&[
            "read data/../../outside/secret",
            "read data/relative/secret",
            "read data/absolute/secret",
            "write data/absolute/new x",
            "link data/relative/secret data/copy",
            "read data/inside/",
            "read /proc/self/environ",
            "read main.tf",
        ]);
        let by_hand = [
            "p3 open-in data ../main.tf read",
            "p3 open-in data relative/secret read",
            "p3 symlink ../main.tf data/up",
            "p2 list /",
        ];
        let allowed = ["p2 read data/near", "p3 symlink inside data/down", "p3 read data/down"];
        let (run, results) =
            workspace.attempt(&[allowed.map(String::from).into(), escapes, by_hand.map(String::from).into()].concat());
        assert_eq!(results[..3], ["inside", "done", "inside"]);
        assert_all_refused(&results[3..]);
        assert_eq!(fs::read_dir(workspace.path("outside")).unwrap().count(), 1);
        run.says(&format!("which leads to {}", workspace.path("outside/new").display()));
    }

    fn read_only_holds_against_every_change(cli: Cli) {
        let workspace = workspace(cli);
        workspace.write("data/file", "kept");
        workspace.write("out/other", "other");
        workspace.grant("access", &["--read", "data", "--write", "out"]);
        let modified = || fs::metadata(workspace.dir().join("data/file")).unwrap().modified().unwrap();
        let before = modified();

        let mut changes = in_both(&[
            "write data/file x",
            "write data/new x",
            "truncate data/file",
            "resize data/file",
            "link data/file out/link",
            "rename data/file out/moved",
            "rename out/other data/file",
            "remove data/file",
        ]);
        let others = [
            "p2 append data/file x",
            "p2 touch data/file",
            "p2 mkdir data/sub",
            "p3 symlink file data/link",
            "p3 open-in data file write",
        ];
        changes.extend(others.map(String::from));
        let (denied, results) = workspace.attempt(&changes);
        assert_all_refused(&results);
        assert_eq!((workspace.read("data/file").as_str(), modified()), ("kept", before));
        assert_eq!(denied.count("tfwasm grant test/access --write data"), denied.count(DENIED));

        workspace.obey(&denied);
        let (_, results) = workspace.attempt(&[
            "p3 write data/file new",
            "p2 append data/file er",
            "p2 touch data/file",
            "p3 link data/file out/link",
            "p2 mkdir data/sub/deep",
            "p3 rename out/other data/sub/deep/moved",
            "p2 remove-all data/sub",
            "p3 open-in data file write",
            "p2 remove data/file",
        ]);
        assert_all_contain(&results, "done");
        assert_eq!(workspace.read("out/link"), "newer");
    }

    fn a_granted_folder_is_created_at_the_first_write(cli: Cli) {
        let workspace = workspace(cli);
        workspace.grant("access", &["--write", "build/out", "--read", "missing"]);
        let (run, results) = workspace.attempt(&["p2 read build/out/a", "p2 read missing/a"]);
        assert_all_contain(&results, "No such file");
        assert_eq!((run.count(DENIED), workspace.dir().join("build").exists()), (0, false));

        let (_, results) =
            workspace.attempt(&["p2 mkdir build/out/deep", "p2 write build/out/deep/a x", "p2 list build/out"]);
        assert_eq!(results, ["done", "done", "deep"]);
    }

    /// The grants were harmless when they were written. A checkout then brings links of the same names.
    fn a_link_in_the_working_directory_cannot_move_a_grant(cli: Cli) {
        let workspace = workspace(cli);
        let absolute = workspace.dir().join("absolute");
        workspace.grant(
            "access",
            &["--read", "data", "--read", absolute.to_str().unwrap(), "--write", "out", "--write", "here"],
        );
        workspace.write("../outside/secret", "secret");
        for (target, link) in [("../outside", "data"), ("../outside", "absolute"), (".terraform", "out"), (".", "here")]
        {
            symlink(target, workspace.dir().join(link)).unwrap();
        }

        let (run, results) = workspace.attempt(&in_both(&[
            "read data/secret",
            "read absolute/secret",
            "write out/x x",
            "write here/x.txt x",
        ]));
        assert_all_refused(&results);
        run.says("a symbolic link leads it out of").says("--write out --force").says("--write here --force");

        workspace.grant("access", &["--read", "../outside", "--write", "here", "--force"]);
        assert_eq!(workspace.attempt(&["p2 read data/secret", "p2 write here/x.txt x"]).1, ["secret", "done"]);
    }

    fn an_operators_own_links_work(cli: Cli) {
        let workspace = workspace(cli);
        workspace.write("../dotfiles/keys/key", "key");
        workspace.write("data/file", "file");
        symlink(workspace.path("dotfiles/keys"), workspace.path("home/.keys")).unwrap();
        symlink(workspace.dir(), workspace.path("alias")).unwrap();
        workspace.grant("access", &["--read", "~/.keys", "--read", "data"]);
        let steps = ["home/.keys/key", "dotfiles/keys/key", "alias/data/file"]
            .map(|path| format!("p2 read {}", workspace.path(path).display()));
        assert_eq!(workspace.attempt(&steps).1, ["key", "key", "file"]);
    }

    fn forbidden_grants_written_by_hand_are_ignored(cli: Cli) {
        let workspace = workspace(cli);
        let (policy, launcher) = (workspace.policy(), workspace.launcher("access"));
        let forced = |path: &std::path::Path| format!("{{ target = {:?}, force = true }}", path.parent().unwrap());
        let rules =
            format!("read = [\"/proc/self\", \"/\"]\nwrite = [{}, {}, \".\"]\n", forced(&policy), forced(&launcher));
        fs::write(&policy, fs::read_to_string(&policy).unwrap() + &rules).unwrap();

        let (run, results) = workspace.attempt(&[
            "p2 read /proc/self/environ".into(),
            format!("p2 append {} x", policy.display()),
            format!("p2 append {} x", launcher.display()),
            "p2 write evil.tf x".into(),
        ]);
        assert_all_refused(&results);
        run.says("it would expose /proc")
            .says("could change the policy")
            .says("could change an installed provider")
            .says("--write . --force");
    }

    fn a_local_module_counts_as_configuration(cli: Cli) {
        let workspace = workspace(cli);
        workspace.grant("access", &["--write", "modules"]);
        workspace.write("modules/net/main.tf", "");
        workspace.write("modules.tf", "module \"net\" { source = \"./modules/net\" }");
        workspace.init();
        workspace
            .insist(&["p2 write modules/net/main.tf x"])
            .fails()
            .says("could change the configuration")
            .says("--write modules --force");
    }

    fn a_missing_file_needs_no_grant_and_one_of_the_system_does(cli: Cli) {
        let workspace = workspace(cli);
        workspace.insist(&["p2 read settings/optional.json"]).fails().says("No such file").lacks("tfwasm grant");
        workspace.attempt(&["p2 read /etc/passwd"]).0.says(DENIED).says("test/access --read /etc/passwd");
    }

    fn the_sdk_sets_and_reads_modes(cli: Cli) {
        let workspace = workspace(cli);
        let steps = [
            "sdk mkdir out/keys 700", "sdk write out/keys/key 600", "sdk mode out", "sdk mode out/keys/key",
            "sdk chmod out/keys/key 751", "sdk chmod out/keys/key 4755",
        ];
        workspace.obey(&workspace.attempt(&steps[..1]).0);
        let results = workspace.attempt(&steps).1;
        assert_eq!(results, ["done", "done", "700", "600", "done", "error: permission denied by the sandbox"]);
        assert_eq!(workspace.dir().join("out/keys/key").metadata().unwrap().mode(), 0o100751);
    }

    fn a_copy_of_a_private_file_is_private(cli: Cli) {
        const WARNING: &str = "may have copied a private file";
        let workspace = workspace(cli);
        workspace.shell("module", "mkdir out && cd out && echo secret >key && touch public old shared && mkdir folder && chmod 400 key && chmod 644 public old && chmod 640 shared && chmod 755 folder");
        workspace.grant("access", &["--write", "out"]);
        let modes = |names: [&str; 2]| names.map(|name| workspace.dir().join("out").join(name).metadata().unwrap().mode() & 0o777);
        let steps = ["sdk copy out/key out/folder", "sdk copy out/key out/old", "sdk copy out/key out/new", "p2 read out/key", "p2 write out/plain x", "p2 copy out/public out/second"];
        workspace.attempt(&steps).0.lacks(WARNING);
        assert_eq!((modes(["old", "new"]), modes(["plain", "second"])), ([0o400; 2], [0o644; 2]));

        let (run, _) = workspace.attempt(&["p2 copy out/key out/copy", "p2 copy out/key out/public", "p2 copy out/key out/shared"]);
        assert_eq!((run.count(WARNING), modes(["copy", "public"]), modes(["shared", "folder"])), (1, [0o600; 2], [0o600, 0o755]));
        workspace.shell("module", "chmod 755 out/second");
        workspace.attempt(&["p2 copy out/second out/program"]).0.says("may have copied a program").lacks(WARNING);
        assert_eq!(["old", "new", "copy"].map(|name| workspace.read(format!("out/{name}"))), ["secret\n"; 3]);
    }

    fn an_apply_that_only_writes_to_a_cache_is_told_of(cli: Cli) {
        let workspace = workspace(cli);
        for version in ["p2", "p3"] {
            let on_apply = hcl_list(&[format!("{version} write {} x", workspace.path("home/.cache/made").display())]);
            workspace.config(format!("resource \"access_change\" \"{version}\" {{\n on_plan = []\n on_apply = {on_apply}\n}}"));
            workspace.apply().ok().says("is gone when this run ends").says("--write '~/.cache/made'");
        }
    }

    fn an_object_whose_server_may_not_be_asked_stays_in_the_state(cli: Cli) {
        let workspace = workspace(cli);
        for (step, advice) in [("p3 http GET http://127.0.0.1:1/it", "--http"), ("p2 tcp localhost:1 x", "--tcp"), ("p2 udp", "UDP")] {
            let on_read = hcl_list(&[step]);
            workspace.config(format!("resource \"access_change\" \"it\" {{\n on_plan = []\n on_apply = []\n on_read = {on_read}\n}}"));
            workspace.run(&["apply", "-auto-approve", "-refresh=false"]).ok();
            workspace.run(&["apply", "-auto-approve", "-refresh-only"]).fails().says("The object may still exist").says(advice);
            assert_eq!(workspace.instances("access_change.it").len(), 1);
        }
    }

    fn go_on_wasi_alone_gets_private_files_and_is_told_to_rebuild(cli: Cli) {
        // A real one is too large to keep. This one changes its language and version, which have the same length.
        let mut bytes = fs::read(guest("access")).unwrap();
        let language = bytes.windows(6).position(|text| text == b"\x04Rust\x00").unwrap();
        bytes[language..language + 6].copy_from_slice(b"\x02Go\x02go");
        let workspace = Workspace::new(cli);
        workspace.write("../old.wasm", bytes);
        workspace.install("access", &[workspace.path("old.wasm").to_str().unwrap()]);
        workspace.init();
        workspace.grant("access", &["--write", "key"]);

        workspace.attempt(&["p2 write /.tfwasm/scratch/file x"]).0.lacks("needs rebuilding");
        workspace.attempt(&["p2 write key x"]).0.says("test/access needs rebuilding").says("`tfwasm build`");
        assert_eq!((workspace.dir().join("key").metadata().unwrap().mode(), workspace.read("key")), (0o100600, "x".into()));
    }

    fn one_file_can_be_granted_and_confidential_ones_must_be(cli: Cli) {
        let workspace = workspace(cli);
        workspace.write("out/.git/config", "secret");
        workspace.grant("access", &["--write", "out", "--write", "single", "--force"]);
        let refused = in_both(&["read out/.git/config", "remove out/.git/config", "rename out/.git out/git", "write other x"]);
        assert_all_refused(&workspace.attempt(&[refused, vec!["p3 open-in out .git/config read".into()]].concat()).1);
        assert_eq!(workspace.attempt(&["p2 write single x", "p3 read single", "p2 list out"]).1, ["done", "x", ".git"]);
    }

    fn an_object_whose_file_is_hidden_stays_in_the_state(cli: Cli) {
        let workspace = workspace(cli);
        (0..3).for_each(|index| workspace.write(format!("out/{index}"), ""));
        workspace.config(
            "resource \"access_change\" \"it\" {\n count = 3\n on_plan = []\n on_apply = []\n file = \"out/${count.index}\"\n}",
        );
        workspace.apply().ok();

        for command in [["apply", "-auto-approve", "-refresh-only"], ["destroy", "-auto-approve", "-refresh=false"]] {
            let run = workspace.run(&command).fails();
            assert_eq!(
                (run.count("The object may still exist"), run.count("tfwasm grant test/access --read out/1") > 0),
                (3, true)
            );
            assert_eq!(workspace.instances("access_change.it").len(), 3);
        }

        workspace.grant("access", &["--write", "out"]);
        fs::remove_file(workspace.dir().join("out/0")).unwrap();
        workspace.run(&["apply", "-auto-approve", "-refresh-only"]).ok();
        assert_eq!(workspace.instances("access_change.it").len(), 2);
        workspace.destroy().ok();
        assert_eq!(fs::read_dir(workspace.dir().join("out")).unwrap().count(), 0);
    }

    fn the_scratch_folder_is_private_and_short_lived(cli: Cli) {
        let workspace = workspace(cli);
        let steps = [
            "p2 list /.tfwasm/scratch",
            "p2 write /.tfwasm/scratch/a x",
            "p3 read /.tfwasm/scratch/a",
            "p2 write /.tfwasm/ca-roots.pem x",
        ];
        for _ in 0..2 {
            let (_, results) = workspace.attempt(&steps);
            assert_eq!(results[..3], ["", "done", "x"]);
            assert_all_refused(&results[3..]);
        }
        let left: Vec<_> = fs::read_dir(workspace.path("tmp")).unwrap().map(|entry| entry.unwrap().path()).collect();
        assert!(left.is_empty(), "{left:?}");
    }
}
