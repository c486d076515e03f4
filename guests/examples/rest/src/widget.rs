use http::Method;
use serde::{Deserialize, Serialize};
use tfwasm_sdk::prelude::*;

use crate::api::{Api, call, escape};

/// A member of `/widgets`.
#[derive(Model, Serialize, Deserialize)]
pub struct Widget {
    /// The API chooses it. Import by it.
    #[tf(computed, identity, import)]
    #[serde(skip_serializing)]
    pub id: String,
    #[tf(replace, validate = check::matches("^[a-z][a-z0-9-]*$"))]
    pub name: String,
    #[tf(default)]
    #[serde(default)]
    pub tags: Set<String>,
    #[tf(block)]
    #[serde(skip)]
    pub timeouts: Option<Timeouts>,
}

impl Resource<Api> for Widget {
    const TYPE_NAME: &str = "rest_widget";

    async fn create(&mut self, ctx: &Context<Api>) -> Result {
        let created: Widget = call(ctx, Method::POST, "/widgets", &serde_json::to_string(self)?).await?;
        self.id = created.id;
        Ok(())
    }

    // After an import, `id` is all that is set.
    async fn read(&mut self, ctx: &Context<Api>) -> Result {
        *self = Widget { timeouts: self.timeouts.clone(), ..call(ctx, Method::GET, &self.path(), "").await? };
        Ok(())
    }

    async fn update(&mut self, _: &Self, ctx: &Context<Api>) -> Result {
        call::<Value>(ctx, Method::PUT, &self.path(), &serde_json::to_string(self)?).await.map(drop)
    }

    async fn delete(&mut self, ctx: &Context<Api>) -> Result {
        call::<Value>(ctx, Method::DELETE, &self.path(), "").await.map(drop)
    }
}

impl Widget {
    fn path(&self) -> String {
        format!("/widgets/{}", escape(&self.id))
    }
}
