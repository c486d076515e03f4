//! The host itself, tested with the `raw` guest.

mod cache;
mod concurrency;
mod faults;
mod hostile;
mod limits;
mod mux;
mod plugin;
mod protocol5;
mod replies;
mod rpcs;
mod serve;
mod wire;

use serde_json::{Value, json};
use support::{Cli, Workspace, raw};

/// A provider `raw` of two components. `plain` has `raw_thing` and no capabilities; `able` has `raw_able` and all.
fn two_components(cli: Cli) -> Workspace {
    let workspace = Workspace::new(cli);
    workspace.install(
        "raw",
        &[&raw(&workspace, "plain", ""), &raw(&workspace, "able", "name=able plan-destroy move generate")],
    );
    workspace
}

/// The same, initialised with this configuration.
fn initialised(cli: Cli, config: &str) -> Workspace {
    let workspace = two_components(cli);
    workspace.config(config);
    workspace.init();
    workspace
}

/// One `raw_thing.it`, with these entries in its `do` map.
fn thing(orders: &str) -> String {
    format!("resource \"raw_thing\" \"it\" {{\n  do = {{ {orders} }}\n}}\n")
}

/// An object of the raw guest's schema.
fn object(attributes: Value) -> Value {
    let mut object = json!({"id": null, "do": null, "note": null, "old": null, "seen": null, "numbers": null, "anything": null, "rule": []});
    object.as_object_mut().unwrap().extend(attributes.as_object().unwrap().clone());
    object
}
