//! The Rust SDK's face of `--run`. `go::programs` has the guards.

use support::{eventually, under_each_cli};

use super::{DENIED, Steps, data_source, workspace};

under_each_cli! {
    fn a_program_runs_once_its_line_is_granted(cli: Cli) {
        let workspace = workspace(cli);
        let steps = ["run {long} wc -c", "run in sh -c 'cat; echo err >&2; exit 3'", "run '' sh -c 'kill $$'"];
        let (denied, results) = workspace.attempt(&steps);
        assert!(results.iter().all(|result| result.contains("denied by the sandbox")), "{results:#?}");
        workspace.obey(&denied.says("--run 'wc -c'"));
        let (run, results) = workspace.attempt(&steps);
        assert_eq!(results, ["Some(0) 100000 ", "Some(3) in err", "None  "]);
        run.lacks(DENIED);
    }

    fn cleared_variables_are_noted(cli: Cli) {
        let workspace = workspace(cli);
        workspace.grant("access", &["--run", "true"]);
        workspace.attempt(&["run '' true"]).0.lacks("a list of variables");
        workspace.attempt(&["run-bare true"]).0.says("a list of variables");
    }

    fn ctrl_c_ends_the_program(cli: Cli) {
        let workspace = workspace(cli);
        // The terminal's own signal would end it before the CLI had asked the provider to stop.
        workspace.write("wait.sh", "trap '' INT; echo $$ >pid.new; mv pid.new pid; exec sleep 600");
        workspace.grant("access", &["--run", "sh wait.sh"]);
        workspace.config(data_source(&["run '' sh wait.sh"], true));
        let mut plan = workspace.start(&["plan"]);
        eventually("it runs", || workspace.dir().join("pid").exists());
        plan.interrupt();
        plan.finish().fails();
        eventually("it is gone", || !support::is_running(&workspace.read("pid")));
    }
}
