//! Each capability's grants and denials, tried by a guest that does as it is told.
//! Each refusal is also shown lifted by its grant.

mod files;
mod http;
mod programs;
mod tcp;
mod variables;

// What holds for all of them.
mod audit;
mod commands;
mod limits;
mod phases;

mod echo;

use serde_json::json;
use support::{Cli, Run, Workspace};

const DENIED: &str = "The sandbox denied";

/// A workspace with the guest installed as `test/access`, and nothing granted.
fn workspace(cli: Cli) -> Workspace {
    let workspace = Workspace::new(cli);
    workspace.install("access", &["access"]);
    workspace.init();
    workspace
}

trait Steps {
    /// Runs every step, whether it works or not, and gives their results.
    fn attempt(&self, steps: &[impl AsRef<str>]) -> (Run, Vec<String>);

    /// Plans a data source that fails at the first step that does.
    fn insist(&self, steps: &[impl AsRef<str>]) -> Run;
}

impl Steps for Workspace {
    #[track_caller]
    fn attempt(&self, steps: &[impl AsRef<str>]) -> (Run, Vec<String>) {
        self.config(data_source(steps, false));
        let run = self.apply().ok();
        (run, serde_json::from_value(self.attributes("data.access_steps.it")["results"].take()).unwrap())
    }

    fn insist(&self, steps: &[impl AsRef<str>]) -> Run {
        self.config(data_source(steps, true));
        self.plan()
    }
}

fn data_source(steps: &[impl AsRef<str>], strict: bool) -> String {
    format!("data \"access_steps\" \"it\" {{\n  steps = {}\n  strict = {strict}\n}}\n", hcl_list(steps))
}

fn hcl_list(steps: &[impl AsRef<str>]) -> String {
    json!(steps.iter().map(AsRef::as_ref).collect::<Vec<_>>()).to_string()
}

/// Each step under WASI 0.2 and then under 0.3.
fn in_both(steps: &[impl AsRef<str>]) -> Vec<String> {
    steps.iter().flat_map(|step| ["p2", "p3"].map(|version| format!("{version} {}", step.as_ref()))).collect()
}

#[track_caller]
fn assert_all_contain(results: &[String], text: &str) {
    assert!(
        !results.is_empty() && results.iter().all(|result| result.contains(text)),
        "expected {text:?} in each of {results:#?}"
    );
}

#[track_caller]
fn assert_all_refused(results: &[String]) {
    let is_refusal = |result: &String| result.starts_with("error: ") && !result.contains("unknown step");
    assert!(!results.is_empty() && results.iter().all(is_refusal), "expected only refusals in {results:#?}");
}
