//! The compile cache only ever saves time.

use std::collections::BTreeSet;
use std::fs::{self, Permissions};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::PathBuf;

use rustix::process::Signal;
use serde_json::{Value, json};
use support::{Cli, Client, Plugin, Workspace, under_each_cli};

use super::faults::create;
use super::{raw, thing, two_components};

const COMPILING: &str = "compiling component";

/// One installed component, and a cache of its own that is still empty.
fn cold(cli: Cli) -> Workspace {
    let mut workspace = Workspace::new(cli);
    workspace.install("raw", &[&raw(&workspace, "plain", "")]);
    workspace.set_env("TFWASM_CACHE_DIR", workspace.path("cache"));
    workspace.set_env("TF_LOG_PROVIDER", "info");
    workspace
}

fn entries(workspace: &Workspace) -> Vec<PathBuf> {
    fs::read_dir(workspace.path("cache/entries")).into_iter().flatten().map(|entry| entry.unwrap().path()).collect()
}

/// Makes a call that needs the guest, and returns the process's log.
fn exercise(mut plugin: Plugin) -> String {
    assert_eq!(create(&Client::connect(plugin.socket()), "raw_thing", "").diagnostics, []);
    plugin.process.output().stderr
}

fn start(workspace: &Workspace) -> Plugin {
    Plugin::spawn(&mut Plugin::command(workspace, "raw"))
}

#[test]
fn of_twenty_cold_processes_one_compiles_into_a_private_folder() {
    let workspace = cold(Cli::Terraform);
    let plugins: Vec<_> = (0..20).map(|_| start(&workspace)).collect();
    let logs: String = plugins.into_iter().map(exercise).collect();
    assert_eq!(logs.matches(COMPILING).count(), 1);
    assert_eq!(workspace.path("cache").metadata().unwrap().permissions().mode() & 0o777, 0o700);
}

#[test]
fn a_killed_compile_and_cut_off_entries_are_made_again() {
    let workspace = cold(Cli::Terraform);
    let mut killed = start(&workspace);
    killed.process.wait_for(COMPILING);
    killed.process.signal(Signal::KILL);
    // What a kill in mid-write leaves.
    fs::write(workspace.path("cache/entries/.tmp1a2b3c"), b"\x7fELF").unwrap();
    exercise(start(&workspace));
    assert!(!exercise(start(&workspace)).contains(COMPILING));

    for entry in entries(&workspace) {
        let file = fs::File::options().write(true).open(entry).unwrap();
        file.set_len(file.metadata().unwrap().len() / 2).unwrap();
    }
    assert!(exercise(start(&workspace)).contains(COMPILING));
    assert!(!exercise(start(&workspace)).contains(COMPILING));
}

#[test]
fn a_changed_byte_in_any_entry_is_noticed_and_mended() {
    let mut workspace = Workspace::new(Cli::Terraform);
    workspace.set_env("TFWASM_CACHE_DIR", workspace.path("cache"));
    let component = raw(&workspace, "plain", "");
    workspace.install("raw", &[&component]);
    workspace.set_env("TF_LOG_PROVIDER", "info");
    let damage = |kind: &str| {
        for entry in entries(&workspace).iter().filter(|it| it.extension().is_some_and(|it| it == kind)) {
            let (mut bytes, modified) = (fs::read(entry).unwrap(), entry.metadata().unwrap().modified().unwrap());
            let middle = bytes.len() / 2;
            bytes[middle] ^= 1;
            fs::write(entry, bytes).and_then(|()| fs::File::open(entry)?.set_modified(modified)).unwrap();
        }
    };
    for kind in ["cwasm", "schema", "variables"] {
        damage(kind);
        assert!(exercise(start(&workspace)).contains("was damaged"), "{kind}");
        assert!(!exercise(start(&workspace)).contains("was damaged"), "{kind}");
        damage(kind);
        workspace.install("raw", &[&component]).says("was damaged");
    }
    // A copy, as a CI job restores it, is read through and kept.
    workspace.shell(".", "cp -R cache copy; rm -r cache; mv copy cache");
    assert!(!exercise(start(&workspace)).contains(COMPILING));
}

#[test]
fn what_must_come_from_the_disk_is_checked_though_its_file_looks_untouched() {
    let workspace = cold(Cli::Terraform);
    exercise(start(&workspace));
    let code = entries(&workspace).into_iter().find(|it| it.extension().is_some_and(|it| it == "cwasm")).unwrap();
    // A hole is in no memory, on any file system.
    let (file, seal) = (fs::File::options().write(true).open(&code).unwrap(), code.with_added_extension("seal"));
    let size = file.metadata().unwrap().len();
    let now = file.set_len(0).and_then(|()| file.set_len(size)).and_then(|()| file.metadata()).unwrap();
    let mut sealed: Value = serde_json::from_slice(&fs::read(&seal).unwrap()).unwrap();
    let stamp = json!([now.ino(), size, now.ctime(), now.ctime_nsec()]);
    assert_eq!([&sealed["stamp"][0], &sealed["stamp"][1]], [&stamp[0], &stamp[1]]);
    sealed["stamp"] = stamp;
    fs::write(&seal, sealed.to_string()).unwrap();
    assert!(exercise(start(&workspace)).contains("was damaged"));
    assert!(!exercise(start(&workspace)).contains(COMPILING));
}

#[test]
fn install_says_when_the_cache_has_no_room() {
    let workspace = cold(Cli::Terraform);
    let line = "trap '' XFSZ; ulimit -f 900; tfwasm install test/null --version 1.0.0 --mirror mirror";
    workspace
        .shell(".", &format!("{line} '{}'", support::guest("null").display()))
        .says("warning: cannot write to the cache");
}

#[test]
fn a_cache_that_cannot_be_written_or_trusted_is_done_without() {
    let mut workspace = cold(Cli::Terraform);
    // Writes fail part of the way through, as on a full disk.
    let mut limited = Plugin::command_for(&workspace, "sh");
    limited.args(["-c", "trap '' XFSZ; ulimit -f 400; exec \"$0\""]).arg(workspace.launcher("raw"));
    assert!(exercise(Plugin::spawn(&mut limited)).contains("cannot write to the cache"));
    assert!(entries(&workspace).iter().all(|entry| entry.extension().is_some_and(|kind| kind != "cwasm")));

    fs::set_permissions(workspace.path("cache"), Permissions::from_mode(0o777)).unwrap();
    assert!(exercise(start(&workspace)).contains("other users can write to"));

    // Read-only even for root.
    workspace.set_env("TFWASM_CACHE_DIR", "/proc/self/cache");
    assert!(exercise(start(&workspace)).contains("without a cache"));
}

#[test]
fn the_oldest_entries_make_room() {
    let mut workspace = cold(Cli::Terraform);
    exercise(start(&workspace));
    let size =
        |workspace: &Workspace| entries(workspace).iter().map(|entry| entry.metadata().unwrap().len()).sum::<u64>();
    let (first, limit) = (entries(&workspace), size(&workspace) * 3 / 2);
    workspace.set_env("TFWASM_CACHE_SIZE", limit.to_string());
    workspace.install("other", &[&raw(&workspace, "other", "name=other")]);
    assert!(size(&workspace) <= limit);
    let code: Vec<_> =
        entries(&workspace).into_iter().filter(|entry| entry.extension().is_some_and(|kind| kind == "cwasm")).collect();
    assert!(code.len() == 1 && !first.contains(&code[0]));
}

#[test]
fn a_warm_cache_gives_the_schema_without_starting_a_guest() {
    let mut workspace = two_components(Cli::Terraform);
    workspace.audit();
    let (_plugin, client) = Plugin::start(&workspace, "raw");
    let schema: tfwasm_proto::get_provider_schema::Response = client.call("GetProviderSchema", ());
    assert_eq!(schema.resource_schemas.len(), 2);
    // Each instance records its grants as it starts.
    let instances = || fs::read_to_string(workspace.path("audit.jsonl")).unwrap_or_default().lines().count();
    assert_eq!(instances(), 0);
    create(&client, "raw_thing", "");
    assert_eq!(instances(), 1);
}

#[test]
fn a_variable_that_the_schema_did_not_read_leaves_it_cached() {
    let mut workspace = cold(Cli::Terraform);
    workspace.grant("raw", &["--env", "TOKEN"]);
    let contents = ["first", "rotated"].map(|token| {
        workspace.set_env("TOKEN", token);
        exercise(start(&workspace));
        entries(&workspace).into_iter().map(|entry| (fs::read(&entry).unwrap(), entry)).collect::<BTreeSet<_>>()
    });
    assert!(contents[0] == contents[1]);
}

under_each_cli! {
    fn a_schema_that_did_without_a_file_is_refused_once_the_file_exists(cli: Cli) {
        let workspace = Workspace::new(cli);
        let settings = format!("extra-from={}", workspace.dir().join("extra").display());
        workspace.install("raw", &[&raw(&workspace, "raw", &settings)]);
        workspace.config(r#"resource "raw_thing" "it" {}"#);
        workspace.init();
        let schema = || workspace.run(&["providers", "schema", "-json", "-no-color"]);
        schema().ok().lacks("colour");
        workspace.write("extra", "colour");
        workspace.obey(&schema().fails().says("The schema may be wrong").says("--read extra"));
        schema().ok().says("colour");
    }

    fn a_component_that_differs_from_its_manifest_is_never_compiled(cli: Cli) {
        let workspace = cold(cli);
        let replacement = raw(&workspace, "replacement", "plan-destroy");
        let mut folders = vec![workspace.launcher("raw").parent().unwrap().to_owned()];
        while let Some(folder) = folders.pop() {
            for path in fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
                if path.is_dir() {
                    folders.push(path);
                } else if path.extension().is_some_and(|kind| kind == "wasm") {
                    fs::remove_file(&path).unwrap();
                    fs::copy(&replacement, path).unwrap();
                }
            }
        }
        workspace.config(thing(""));
        workspace.init();
        workspace.plan().fails().says("It was changed after it was installed").lacks(COMPILING);
    }
}
