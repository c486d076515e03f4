//! Configurations that have the `framework` fixture do the steps of its package `probe`.

use serde_json::json;
use support::values::value;
use support::{Client, Run, Workspace};
use tfwasm_proto::{configure_provider, read_data_source};

pub const DENIED: &str = "The sandbox denied";
pub const REFUSED: &str = "permission denied by the sandbox";

/// Does the steps in one data source, and gives the result of each.
#[track_caller]
pub fn attempt(workspace: &Workspace, steps: &[&str]) -> (Run, Vec<String>) {
    workspace.config(probe(steps));
    let run = workspace.apply().ok();
    let results = workspace.attributes("data.fixture_probe.it")["result"].take();
    (run, results.as_str().unwrap().split('\n').map(String::from).collect())
}

pub fn probe(steps: &[&str]) -> String {
    format!("data \"fixture_probe\" \"it\" {{ run = {} }}\n", json!([&["steps"], steps].concat()))
}

/// Does the steps in a provider that no CLI runs.
pub fn call_probe(client: &Client, steps: &[&str]) {
    let request = configure_provider::Request { config: value(json!({"endpoint": null})), ..Default::default() };
    assert_eq!(client.call::<configure_provider::Response>("ConfigureProvider", request).diagnostics, []);
    let config = value(json!({"run": ([&["steps"], steps].concat()), "result": null}));
    let request = read_data_source::Request { type_name: "fixture_probe".into(), config, ..Default::default() };
    assert_eq!(client.call::<read_data_source::Response>("ReadDataSource", request).diagnostics, []);
}

/// A `fixture_job` with these arguments.
pub fn job(name: &str, arguments: serde_json::Value) -> String {
    let lines: String =
        arguments.as_object().unwrap().iter().map(|(key, value)| format!("  {key} = {value}\n")).collect();
    format!("resource \"fixture_job\" \"{name}\" {{\n{lines}}}\n")
}

pub fn configure(steps: &[&str]) -> String {
    format!("provider \"fixture\" {{ endpoint = \"steps:{}\" }}\n", steps.join(" "))
}

/// The flags of each command that `run` suggests, less those that hide something.
pub fn advice(run: &Run) -> Vec<&str> {
    let lines = run.stdout.lines().chain(run.stderr.lines());
    let flags = lines.filter_map(|line| line.trim().strip_prefix("tfwasm grant test/fixture "));
    let mut flags: Vec<_> = flags.filter(|flags| !flags.starts_with("--hide-")).collect();
    flags.sort_unstable();
    flags.dedup();
    flags
}
