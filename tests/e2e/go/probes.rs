//! Runs probes of the fixtures' package `probe`, all in one apply.

use std::collections::BTreeMap;

use serde_json::json;
use support::{Run, Workspace};

use self::Expected::{Fails, Holds, Is, Tells};

/// A name, the arguments of `fixture_probe`, and its result.
pub type Probe<'a> = (&'a str, &'a [&'a str], Expected<'a>);

#[derive(Debug)]
pub enum Expected<'a> {
    Is(&'a str),
    /// It worked, and its output holds this.
    Holds(&'a str),
    /// Its output holds this, among whatever errors it tells of.
    Tells(&'a str),
    /// It had no output, and its error holds this.
    Fails(&'a str),
}

impl Expected<'_> {
    fn is_met_by(&self, result: &str) -> bool {
        match self {
            Is(text) => result == *text,
            Holds(text) => result.contains(text) && !result.contains("error: "),
            Tells(text) => result.contains(text),
            Fails(text) => result.strip_prefix("error: ").is_some_and(|error| error.contains(text)),
        }
    }
}

pub fn start<'a, T: AsRef<str> + 'a>(workspace: &Workspace, runs: impl IntoIterator<Item = (&'a str, &'a [T])>) -> Run {
    let runs =
        BTreeMap::from_iter(runs.into_iter().map(|(name, run)| (name, Vec::from_iter(run.iter().map(T::as_ref)))));
    workspace.write("probes.json", json!(runs).to_string());
    workspace.config(
        r#"
        data "fixture_probe" "all" {
          for_each = jsondecode(file("probes.json"))
          run      = each.value
        }
        output "results" { value = { for name, probe in data.fixture_probe.all : name => probe.result } }"#,
    );
    workspace.apply()
}

#[track_caller]
pub fn check(workspace: &Workspace, probes: &[Probe]) -> Run {
    let run = start(workspace, probes.iter().map(|(name, run, _)| (*name, *run))).ok();
    let results = workspace.output("results");
    for (name, _, expected) in probes {
        assert!(
            expected.is_met_by(results[name].as_str().unwrap()),
            "{name} does not meet {expected:?} in {results:#}"
        );
    }
    run
}
