//! The Rust SDK and its examples. The test guest `kit` uses every feature.

mod examples;
mod failures;
mod getting_started;
mod migration;
mod rest;
mod schemas;
mod state_store;
mod stateless;
mod unknown_provider;

use support::{Cli, Workspace};

/// An initialised module with `kit`, which may write to its folder `data`, and `null`.
fn kit(cli: Cli) -> Workspace {
    let workspace = Workspace::new(cli);
    workspace.install("kit", &["kit"]);
    workspace.install("null", &["null"]);
    std::fs::create_dir(workspace.dir().join("data")).unwrap();
    workspace.grant("kit", &["--write", "data"]);
    workspace.init();
    workspace
}

/// What `kit` has recorded.
fn events(workspace: &Workspace) -> Vec<String> {
    let events = std::fs::read_to_string(workspace.dir().join("data/events")).unwrap_or_default();
    events.lines().map(String::from).collect()
}
