//! The smallest useful provider: `null_resource`, with the schema and the behaviour of HashiCorp's.

use std::collections::BTreeMap;

use tfwasm_sdk::prelude::*;

/// Goes through the life of a resource, and does nothing else.
#[derive(Model)]
struct Null {
    /// Any change to this map replaces the resource, which runs its provisioners again.
    #[tf(replace)]
    triggers: Option<BTreeMap<String, Option<String>>>,
    /// A random number, chosen at creation.
    #[tf(computed, keep)]
    id: String,
}

impl Resource for Null {
    const TYPE_NAME: &str = "null_resource";

    async fn create(&mut self, _: &Context) -> Result {
        let random = getrandom::u64().map_err(|_| "The host has no random numbers")?;
        self.id = (random >> 1).to_string();
        Ok(())
    }

    async fn delete(&mut self, _: &Context) -> Result {
        Ok(())
    }
}

export! { resources: [Null] }
