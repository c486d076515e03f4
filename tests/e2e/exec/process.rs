//! Signals, the terminal, and systems that cannot confine.

use std::fs;

use rustix::fs::{FlockOperation, fcntl_lock};
use rustix::process::Signal;
use seccompiler::{BpfProgram, SeccompAction, SeccompFilter};
use support::{Background, Cli, Run, Workspace, eventually, under_each_cli};

use super::{Exec, text};

/// Its apply ends only once the provider is told to stop.
fn waiting_workspace(cli: Cli) -> Workspace {
    let mut workspace = Workspace::new(cli);
    workspace.install("raw", &["raw"]);
    workspace.config("resource \"raw_thing\" \"it\" {\ndo = { create = \"meet:1 await-stop sleep:300\" }\n}");
    workspace.set_env("TF_LOG_PROVIDER", "warn");
    workspace.exec(&["init"]).ok();
    workspace
}

#[track_caller]
fn assert_stopped_gracefully(workspace: &Workspace, run: Run) {
    run.says("Gracefully shutting down").lacks("Two interrupts");
    assert_eq!(workspace.instances("raw_thing.it").len(), 1);
    fs::remove_file(workspace.dir().join("terraform.tfstate")).unwrap();
}

under_each_cli! {
    fn a_signal_arrives_once(cli: Cli) {
        let workspace = waiting_workspace(cli);
        let ways: [fn(&Background); 3] =
            [Background::interrupt, |exec| exec.signal(Signal::INT), |exec| exec.signal(Signal::TERM)];
        for send in ways {
            let mut exec = Background::start(&mut workspace.exec_command(&[], &["apply", "-auto-approve"]));
            exec.wait_for("all have arrived");
            send(&exec);
            assert_stopped_gracefully(&workspace, exec.finish());
        }
    }

    fn the_terminal_carries_a_prompt_and_ctrl_c(cli: Cli) {
        let workspace = waiting_workspace(cli);
        let (keys, screen) = (workspace.path("keys"), workspace.path("screen"));
        let mut script = workspace.command("script");
        script.args(["-qfec", &format!("exec tfwasm exec -- {} apply -no-color", cli.program()), text(&keys)]);
        let output = fs::File::create(&screen).unwrap();
        let mut session = script.stdin(std::process::Stdio::piped()).stdout(output).spawn().unwrap();
        let shown = || fs::read_to_string(&screen).unwrap();
        for (prompt, typed) in [("Enter a value", "yes\n"), ("all have arrived", "\x03")] {
            eventually(prompt, || shown().contains(prompt));
            std::io::Write::write_all(session.stdin.as_mut().unwrap(), typed.as_bytes()).unwrap();
        }
        let _keyboard = session.stdin.take();
        let code = session.wait().unwrap().code();
        assert_stopped_gracefully(&workspace, Run { code, stdout: shown(), stderr: String::new() });
    }
}

#[test]
fn killing_exec_ends_the_cli() {
    let workspace = waiting_workspace(Cli::Terraform);
    let mut exec = Background::start(&mut workspace.exec_command(&[], &["apply", "-auto-approve"]));
    exec.wait_for("all have arrived");
    let state = fs::File::open(workspace.dir().join("terraform.tfstate")).unwrap();
    let is_locked = || fcntl_lock(&state, FlockOperation::NonBlockingLockShared).is_err();
    assert!(is_locked());
    exec.signal(Signal::KILL);
    eventually("the CLI lets go of the state", || !is_locked());
    assert!(workspace.dir().join(".terraform.tfstate.lock.info").exists(), "it was killed, and did not end by itself");
}

#[test]
fn a_system_that_cannot_confine_needs_the_flag() {
    for missing in [libc::SYS_landlock_create_ruleset, libc::SYS_seccomp] {
        let without = move || {
            let (absent, arch) =
                (SeccompAction::Errno(libc::ENOSYS as u32), std::env::consts::ARCH.try_into().unwrap());
            let filter =
                SeccompFilter::new([(missing, Vec::new())].into(), SeccompAction::Allow, absent, arch).unwrap();
            seccompiler::apply_filter(&BpfProgram::try_from(filter).unwrap()).unwrap();
            let workspace = Workspace::new(Cli::Terraform);
            workspace.install("null", &["null"]);
            workspace.config("resource \"null_resource\" \"it\" {}");
            workspace.exec(&["init"]).fails().says("cannot confine the CLI").says("--unconfined");
            workspace.exec_with(&["--unconfined"], &["init"]).ok().says("can run any program");
            workspace.exec_with(&["--unconfined"], &["plan"]).ok().says("1 to add");
        };
        // The filter stays with the thread.
        std::thread::spawn(without).join().unwrap();
    }
}
