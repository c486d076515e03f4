//! Inside a grant, files behave as they do natively.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::{MetadataExt, symlink};
use std::path::PathBuf;

use support::{Cli, Run, Workspace, under_each_cli};

use super::steps::{DENIED, REFUSED, attempt};
use super::{component, native};

/// Each path below `out`, with its mode, its count of links, and its contents or target.
fn tree(workspace: &Workspace) -> BTreeMap<PathBuf, String> {
    let (mut tree, mut paths) = (BTreeMap::new(), vec![workspace.dir().join("out")]);
    while let Some(path) = paths.pop() {
        let Ok(status) = path.symlink_metadata() else { continue };
        if status.is_dir() {
            paths.extend(fs::read_dir(&path).unwrap().map(|entry| entry.unwrap().path()));
        }
        let target = fs::read_link(&path).map(|to| to.strip_prefix(workspace.dir()).unwrap_or(&to).to_owned());
        let contents = status.is_file().then(|| fs::read(&path).unwrap());
        let facts = format!("{:o} {} {:?} {contents:?}", status.mode(), status.nlink(), target.ok());
        tree.insert(path.strip_prefix(workspace.dir()).unwrap().into(), facts);
    }
    tree
}

/// Gives the component's workspace and results.
#[track_caller]
fn assert_as_native(
    cli: Cli,
    flags: &[&str],
    prepare: impl Fn(&Workspace),
    steps: &[&str],
) -> (Workspace, Vec<String>) {
    let (sandboxed, native) = (component(cli, "framework"), native(cli, "framework"));
    [&sandboxed, &native].into_iter().for_each(prepare);
    sandboxed.grant("fixture", flags);
    let (run, results) = attempt(&sandboxed, steps);
    assert_eq!(results, attempt(&native, steps).1);
    assert_eq!(tree(&sandboxed), tree(&native));
    run.lacks(DENIED);
    (sandboxed, results)
}

fn shuffle(cli: Cli, seeds: std::ops::Range<u32>) {
    let (sandboxed, native) = (component(cli, "framework"), native(cli, "framework"));
    sandboxed.grant("fixture", &["--write", "out"]);
    // Deep enough that `..` and links stay inside.
    let folder = |seed| format!("out/{seed}{}", "/in".repeat(16));
    for workspace in [&sandboxed, &native] {
        seeds.clone().for_each(|seed| fs::create_dir_all(workspace.dir().join(folder(seed))).unwrap());
        let probe = |seed| {
            format!("data \"fixture_probe\" \"s{seed}\" {{ run = [\"shuffle\", {:?}, {seed}, 300] }}\n", folder(seed))
        };
        workspace.config(seeds.clone().map(probe).collect::<String>());
        workspace.apply().ok().lacks(DENIED);
    }
    let (mut worked, mut failed) = (0, 0);
    for seed in seeds {
        let [ours, theirs] = [&sandboxed, &native].map(|it| it.attributes(&format!("data.fixture_probe.s{seed}")));
        let [ours, theirs] = [&ours, &theirs].map(|it| it["result"].as_str().unwrap());
        for (ours, theirs) in ours.lines().zip(theirs.lines()) {
            assert_eq!(ours, theirs, "with the seed {seed}");
            *(if ours.ends_with("\"<nil>\"") { &mut worked } else { &mut failed }) += 1;
        }
    }
    assert!(worked > failed / 4 && failed > worked / 4, "{worked} steps worked, and {failed} failed");
    assert!(tree(&sandboxed) == tree(&native));
}

#[test]
#[ignore = "a repeat"]
fn many_more_random_steps_agree_with_native() {
    shuffle(Cli::Terraform, 100..500);
}

under_each_cli! {
    #[ignore_under_tofu = "a repeat"]
    fn system_calls_are_carried_out_or_refused_by_name(cli: Cli) {
        let prepare = |workspace: &Workspace| workspace.write("out/other", "");
        let (workspace, results) = assert_as_native(cli, &["--write", "out"], prepare, &["system-calls|out/file"]);
        assert!(results[0].contains("[mApped!]"), "{results:?}");

        let held = fs::File::open(workspace.dir().join("out/other")).unwrap();
        held.lock().unwrap();
        let (_, results) = attempt(&workspace, &["impossible|out/file", "lock|out/other", "lock|.", "system-calls|new"]);
        assert_eq!(results[0], ["not possible in the sandbox"; 8].join(","));
        assert_eq!(results[1], "error: resource temporarily unavailable");
        assert!(results[2..].iter().all(|result| result.ends_with(REFUSED)), "{results:?}");

        workspace.write("out/shared", "mine");
        std::thread::scope(|scope| {
            scope.spawn(|| {
                support::eventually("it is mapped", || workspace.dir().join("out/shared.mapped").exists());
                let file = fs::File::options().write(true).open(workspace.dir().join("out/shared")).unwrap();
                std::os::unix::fs::FileExt::write_all_at(&file, b"ours", 0).unwrap();
            });
            assert_eq!(attempt(&workspace, &["follow-mapping|out/shared"]).1, ["mine ours"]);
        });
    }

    fn the_quota_counts_what_stays_on_the_disk(cli: Cli) {
        let workspace = super::component(cli, "framework");
        workspace.grant("fixture", &["--write", "out", "--disk", "5MiB"]);
        assert_eq!(attempt(&workspace, &["churn|out/in|2|1000000"; 10]).1, [""; 10]);
        workspace.config(super::steps::job("it", serde_json::json!({"create": ["open-and-fill|out/vast"]})));
        workspace.apply().fails().says("test/fixture --disk 10MiB");
    }

    fn a_scratch_folder_is_no_other_providers_and_is_removed_after_a_kill(cli: Cli) {
        let workspace = super::component(cli, "framework");
        let folders = || fs::read_dir(workspace.path("tmp")).unwrap().map(|it| it.unwrap().path().join("scratch/mark"));
        let marks = || folders().filter(|it| it.exists()).count();
        let mut plugins = [(); 2].map(|()| {
            let (before, (plugin, client)) = (marks(), support::Plugin::start(&workspace, "fixture"));
            super::steps::call_probe(&client, &["write|$TMP/mark|600|text"]);
            assert_eq!(marks(), before + 1);
            (plugin, client)
        });
        workspace.grant("fixture", &["--write", "../tmp"]);
        let mark = folders().find(|it| it.exists()).unwrap();
        attempt(&workspace, &[&format!("remove|{}", mark.display())]).0.says("tfwasm's own files");
        assert_eq!(marks(), 2);
        plugins[0].0.process.signal(rustix::process::Signal::KILL);
        plugins[0].0.process.finish();
        attempt(&workspace, &["write|$TMP/other|600|text"]);
        assert_eq!(marks(), 1);
    }

    #[ignore_under_tofu = "a repeat"]
    fn random_steps_agree_with_native(cli: Cli) {
        shuffle(cli, if cli == Cli::Terraform { 0..30 } else { 30..60 });
    }

    fn modes_are_as_native(cli: Cli) {
        let steps = [
            "mkdir-all|out/keys|700", "write|out/keys/key|600|secret", "stat|out/keys", "stat|out/keys/key",
            "write|out/script|755|#!/bin/sh\necho ran", "write|out/wide|777|x", "chmod|out/wide|604", "stat|out/wide",
            "umask|0", "write|out/all|666|x", "mkdir|out/open|777", "umask|77", "write|out/own|666|x", "stat|out/all",
        ];
        let (workspace, results) = assert_as_native(cli, &["--write", "out"], |_| {}, &steps);
        assert_eq!(results[2..4], ["drwx------", "-rw------- 6"]);
        Run::of(&mut workspace.command(workspace.dir().join("out/script"))).ok().says("ran");
    }

    fn what_cannot_be_done_is_an_error(cli: Cli) {
        let workspace = component(cli, "framework");
        workspace.write("out/file", "kept");
        workspace.grant("fixture", &["--write", "out"]);
        let before = tree(&workspace);
        let steps = [
            "give-away|out/file", "chmod|out/file|4755", "chmod|out/file|2755", "write|out/new|4755|x", "chmod|out|2755",
            "symlink|a/../b|out/link", "symlink|../main.tf|out/link", "symlink|/etc/passwd|out/link",
        ];
        let (run, results) = attempt(&workspace, &steps);
        assert_eq!(results[0], "error: chown out/file: not possible in the sandbox");
        assert!(results[1..].iter().all(|result| result.ends_with(REFUSED)), "{results:#?}");
        run.says("never makes a set-uid or set-gid file").says("may have .. only at its start").says("tried to call chown");
        let (run, results) = attempt(&workspace, &["chown|out/file"]);
        assert_eq!((run.count("chown:") + run.count("call chown"), &*results[0]), (0, ""));
        assert_eq!(tree(&workspace), before);
    }

    #[ignore_under_tofu = "a repeat"]
    fn dots_after_a_link_start_from_where_it_leads(cli: Cli) {
        let prepare = |workspace: &Workspace| {
            workspace.write("data/v", "beside the link");
            workspace.write("modules/data/v", "beside its target");
            workspace.write("modules/real/file", "");
            symlink("modules/real", workspace.dir().join("mod")).unwrap();
        };
        let steps = ["read|mod/../data/v", "read|modules/real/../../data/v", "read|data/absent/../v", "read|data/v/../v"];
        let (_, results) = assert_as_native(cli, &["--read", "data", "--read", "modules/data"], prepare, &steps);
        assert_eq!(results[..2], ["beside its target", "beside the link"]);
    }

    #[ignore_under_tofu = "a repeat"]
    fn a_granted_folder_can_be_removed_made_again_and_entered(cli: Cli) {
        let steps = [
            "remove-all|out", "stat|out", "remove-all|out", "write|out/a|600|x", "mkdir|out|750", "chdir|out",
            "write|a|600|x", "replace|b", "list|.", "list|../out", "write|/dev/null|600|x", "read|",
        ];
        let (_, results) = assert_as_native(cli, &["--write", "out"], |it| it.write("out/deep/file", ""), &steps);
        assert_eq!(results[1], "error: stat out: no such file or directory");
    }

    #[ignore_under_tofu = "a repeat"]
    fn the_systems_tables_need_no_grant_whether_or_not_they_exist(cli: Cli) {
        let tables = ["/etc/localtime", "/etc/mime.types", "/etc/httpd/conf/mime.types", "/usr/local/share/mime/globs2"];
        let steps = tables.map(|path| format!("stat|{path}"));
        assert_as_native(cli, &["--write", "out"], |_| {}, &steps.each_ref().map(String::as_str));
    }

    #[ignore_under_tofu = "a repeat"]
    fn an_absent_granted_path_becomes_a_file_or_a_folder(cli: Cli) {
        let steps = ["mkdir-all|out/new|700", "write|out/new/file|600|x", "mkdir|out/new/folder|700", "save|out/new/folder/a"];
        let (_, results) = assert_as_native(cli, &["--write", "out/new/file", "--write", "out/new/folder"], |_| {}, &steps);
        assert_eq!(results, [""; 4]);
    }
}
