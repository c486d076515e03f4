//! What a stranger's configuration can use up or print, and the temporary folders that `exec` must cope with.

use std::fs;

use support::{Run, Workspace, guest, under_each_cli};

use super::{Exec, text};

fn provisioner(command: &str) -> String {
    format!(
        "resource \"terraform_data\" \"it\" {{\nprovisioner \"local-exec\" {{\ninterpreter = [\"bash\", \"-c\"]\ncommand = {command:?}\n}}\n}}"
    )
}

under_each_cli! {
    fn memory_processes_and_the_disk_have_limits(cli: Cli) {
        let workspace = Workspace::new(cli);
        // It would come to 1 GB, and each shell ends by itself.
        let vast = "output \"it\" { value = length([for i in range(1000) : format(\"%01000000d\", i)]) }";
        for (flag, low, config, advice) in [
            ("--memory", "200MiB", vast.into(), "--memory 400MiB"),
            ("--processes", "10", provisioner("for i in {1..15}; do while ((SECONDS < 20)); do :; done & done; wait"), "--processes 20"),
            ("--disk", "2MiB", provisioner("printf %05000000d 0 >$TMPDIR/vast; while ((SECONDS < 20)); do :; done"), "--disk 4MiB"),
        ] {
            workspace.config(config);
            let run = workspace.exec_with(&[flag, low, "--allow-exec", "bash"], &["apply", "-auto-approve"]);
            run.exits(1).says("exec ended the run").says(advice);
            _ = fs::remove_file(workspace.dir().join("terraform.tfstate"));
        }
        assert_eq!(fs::read_dir(workspace.path("tmp")).unwrap().count(), 0);
    }

    fn its_text_moves_no_cursor_and_commands_no_runner(cli: Cli) {
        let workspace = Workspace::new(cli);
        let message = r"a\n::add-mask::b ##[error]c \u001b]0;title\u0007";
        workspace.config(format!(
            "output \"it\" {{ value = \"{message}\" }}\ncheck \"it\" {{\nassert {{\ncondition = path.module == \"\"\nerror_message = \"{message}\"\n}}\n}}"
        ));
        let commands = |run: &Run| {
            let all = run.stdout.clone() + &run.stderr;
            [all.lines().any(|line| line.trim_start().starts_with("::add-mask::")), all.contains("##["), all.contains("\x1b]")]
        };
        workspace.apply().ok();
        assert_eq!(commands(&workspace.exec(&["apply", "-auto-approve"]).ok().says("as \\u escapes")), [false; 3]);
        assert_eq!(commands(&workspace.exec(&["output", "-raw", "it"]).fails().says("Use -json")), [false; 3]);
        assert_eq!(commands(&workspace.run(&["output", "-raw", "it"]).ok()), [true; 3]);
        assert_eq!(workspace.exec(&["output", "-json"]).ok().json(), workspace.run(&["output", "-json"]).ok().json());
        let coloured = workspace.tfwasm(&["exec", "--", cli.program(), "plan"]).ok();
        assert!(coloured.stdout.contains("\x1b[1m") && !coloured.stdout.contains("\\u001b["), "{coloured:?}");
    }

    fn a_terminal_stays_one_and_a_slow_reader_loses_nothing(cli: Cli) {
        let workspace = Workspace::new(cli);
        let console = format!("tfwasm exec -- {} console", cli.program());
        workspace.on_terminal(&console, "20 + 22\nexit\n").ok().says("> ").says("42");

        workspace.config("output \"it\" { value = format(\"%0500000d\", 0) }");
        workspace.apply().ok();
        let (mut from, to) = std::io::pipe().unwrap();
        rustix::fs::fcntl_setfl(&to, rustix::fs::OFlags::NONBLOCK).unwrap();
        let exec = workspace.command("tfwasm").args(["exec", "--", cli.program(), "output", "-raw", "it"]).stdout(to).spawn();
        support::eventually("the pipe is full", || rustix::io::ioctl_fionread(&from).unwrap() > 30_000);
        assert_eq!(std::io::copy(&mut from, &mut std::io::sink()).unwrap(), 500_000);
        assert!(exec.unwrap().wait().unwrap().success());
    }

    fn a_long_or_an_empty_tmpdir_works(cli: Cli) {
        let mut workspace = Workspace::new(cli);
        workspace.install("null", &["null"]);
        workspace.config("resource \"null_resource\" \"it\" {}");
        let long = workspace.path(&"t".repeat(85 - text(&workspace.path("")).len()));
        fs::create_dir(&long).unwrap();
        for folder in [text(&long), ""] {
            workspace.set_env("TMPDIR", folder);
            workspace.exec(&["init"]).ok();
            workspace.exec(&["plan"]).ok().says("1 to add");
            workspace.plan().ok();
        }
    }

    fn a_mirror_of_zips_is_served(cli: Cli) {
        let workspace = Workspace::new(cli);
        workspace.tfwasm(&["package", "test/null", "--version", "1.0.0", text(&guest("null")), "-o", "../mirror"]).ok();
        workspace.require("null");
        workspace.config("resource \"null_resource\" \"it\" {}");
        workspace.init();
        let lock = workspace.read(".terraform.lock.hcl");
        fs::remove_dir_all(workspace.dir().join(".terraform")).unwrap();
        workspace.exec(&["init"]).ok();
        workspace.exec(&["apply", "-auto-approve"]).ok().says("1 added");
        assert_eq!(workspace.read(".terraform.lock.hcl"), lock);
    }
}
