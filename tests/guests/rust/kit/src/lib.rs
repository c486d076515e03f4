//! Uses every feature of the Rust SDK. What cannot be seen in the state is appended to the file `data/events`.

mod account;
mod flaky;
mod shapes;
mod stateless;
mod store;

use std::fs::OpenOptions;
use std::io::Write;

use tfwasm_sdk::prelude::*;

#[derive(Model)]
struct Kit {
    #[tf(default = "anonymous")]
    token: String,
}

impl Provider for Kit {
    async fn configure(&mut self, _: &Context<Self>) -> Result {
        log::info!(length = self.token.len(); "configured");
        if self.token == "revoked" { Err(Error::new("The token is revoked").at(Self::TOKEN)) } else { Ok(()) }
    }
}

#[derive(Model)]
struct Meta {
    module_name: String,
}

fn record(event: &str) -> Result {
    Ok(OpenOptions::new().create(true).append(true).open("data/events")?.write_all(format!("{event}\n").as_bytes())?)
}

export! {
    provider: Kit,
    provider_meta: Meta,
    resources: [account::Account, account::Alias, flaky::Flaky, shapes::Shapes],
    data_sources: [stateless::Caller],
    ephemeral_resources: [stateless::Lease],
    functions: [stateless::join, stateless::echo, stateless::halve],
    lists: [account::Search],
    actions: [stateless::Notify],
    state_stores: [store::Memory],
    grants: [Grant::write("data", "Holds the events")],
}
