//! What users wait for apart from the CLI. Go's cache and the compile cache are warm; `sizes` has the first compiles.

use support::{Run, guest, repository};

use crate::contenders::{self, Contender, GoSdk};
use crate::measure::{medians, seconds};
use crate::{TIME, compare, report};

pub fn run() {
    build();
    for (count, shown) in [(1, "1"), (1000, "1,000")] {
        let project = Contender::go_native(GoSdk::Framework);
        project.declare(count);
        let (workspace, from) =
            (&project.workspace, format!("--from=test/fixture={}", guest("go-framework").display()));
        let adopt = || seconds(|| workspace.tfwasm(&["adopt", "--yes", &from]).ok());
        let plan = || seconds(|| workspace.plan().ok());
        let [ours, native] = medians(3, &[true, false], |&is_ours| {
            let took = if is_ours { adopt() } else { plan() };
            is_ours.then(|| workspace.tfwasm(&["adopt", "--undo"]).ok());
            took
        });
        compare(&format!("`adopt` from a file, {shown} to create"), TIME, ours, ("one native plan", native), None);

        adopt();
        let exec = || seconds(|| workspace.tfwasm(&["exec", "--", workspace.cli.program(), "plan"]).ok());
        let [confined, plain] = medians(7, &[true, false], |&is_confined| if is_confined { exec() } else { plan() });
        compare(&format!("`exec`, plan of {shown}"), TIME, confined, ("without it", plain), None);
        if count == 1 {
            let [sync, check] = medians(7, &["sync", "check"], |command| seconds(|| workspace.tfwasm(&[command]).ok()));
            report("`sync` with nothing new", TIME(sync), "");
            report("`check`", TIME(check), "");
        }
    }
}

fn build() {
    let mut workspace = contenders::workspace();
    workspace.use_go();
    for fixture in ["small", "framework"] {
        let folder = repository().join("tests/guests/go").join(fixture);
        let commands = [["tfwasm", "build", "-o"], ["go", "build", "-o"]];
        let [ours, native] = medians(3, &commands, |[program, arguments @ ..]| {
            // Go would not link again over its own output.
            let output = tempfile::tempdir().unwrap();
            seconds(|| {
                Run::of(workspace.command(program).current_dir(&folder).args(arguments).arg(output.path().join("out")))
                    .ok()
            })
        });
        compare(&format!("`build` of the Go fixture `{fixture}`"), TIME, ours, ("`go build`", native), None);
    }
}
