//! Go providers as components. The fixtures in tests/guests/go are also built natively, which is what they are held to.

mod build;
mod library;
mod parity;
mod running;
mod servers;

use std::fs;

use crate::harness::{Cli, Workspace, built};

/// A workspace with a fixture's component installed as `test/fixture`.
fn component(cli: Cli, fixture: &str) -> Workspace {
    let workspace = Workspace::new(cli);
    workspace.install("fixture", &[&format!("go-{fixture}")]);
    workspace.init();
    workspace
}

/// The same with its native build.
fn native(cli: Cli, fixture: &str) -> Workspace {
    let workspace = Workspace::new(cli);
    let program = workspace.launcher("fixture");
    fs::create_dir_all(program.parent().unwrap()).unwrap();
    fs::copy(built(&format!("native/go-{fixture}")), program).unwrap();
    workspace.require("fixture");
    workspace.init();
    workspace
}

fn provider_block(api: &servers::Api) -> String {
    format!("provider \"fixture\" {{\n  endpoint = \"{}\"\n}}\n", api.origin())
}
