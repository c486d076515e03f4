//! Go providers as components. The fixtures in tests/guests/go are also built natively, which is what they are held to.

mod acceptance;
pub mod api;
mod build;
mod differences;
mod files;
mod grants;
mod interrupts;
mod library;
mod network;
mod notes;
mod old_sdks;
mod optimiser;
mod parity;
mod probes;
mod programs;
mod running;
mod snapshots;
mod soak;
mod sockets;
pub mod steps;
mod tree;
mod values;
mod variables;

use support::{Cli, Workspace, built};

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
    workspace.install_native("fixture", &built(&format!("native/go-{fixture}")));
    workspace.init();
    workspace
}

pub fn provider_block(api: &api::Api) -> String {
    format!("provider \"fixture\" {{\n  endpoint = \"{}\"\n}}\n", api.origin())
}
