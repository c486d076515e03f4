//! All that it takes to give a Go provider, here `go-small`, upgrades of its users' configuration.

use std::collections::BTreeMap;

use tfwasm_sdk::{Upgrade, prelude::*};

#[derive(Model)]
struct Null {
    #[upgrade(version = 1, was = "keepers")]
    triggers: Option<BTreeMap<String, String>>,
}

export! { upgrades: [Upgrade::resource::<Null>("fixture_null")] }
