//! Objects of any JSON API that takes POST on a collection, and GET, PUT and DELETE on its members.

mod api;
#[cfg(test)]
mod tests;
mod widget;

use api::{Api, Meta};
use http::Method;
use tfwasm_sdk::prelude::*;
use widget::Widget;

/// One object of the API. Import it by its path, such as `/widgets/42`.
#[derive(Model)]
struct Object {
    /// The path of the collection, such as `/widgets`.
    #[tf(identity, validate = check::matches("^/"))]
    path: String,
    /// The object, as JSON. Keys that the API adds are not drift.
    #[tf(validate = check::json, equivalent = same_json)]
    body: String,
    /// The `id` that the API gave the object.
    #[tf(computed, identity)]
    id: String,
    /// The whole object, as the API last returned it.
    #[tf(computed)]
    response: String,
}

impl Resource<Api> for Object {
    const TYPE_NAME: &str = "rest_object";

    async fn create(&mut self, ctx: &Context<Api>) -> Result {
        let created = api::call_untyped(ctx, Method::POST, &self.path, &self.body).await?;
        self.id = match &created["id"] {
            Value::String(id) => id.clone(),
            Value::Number(id) => id.to_string(),
            _ => bail!("The API's answer to POST {} has no `id`", self.path),
        };
        self.response = created.to_json()?;
        Ok(())
    }

    async fn read(&mut self, ctx: &Context<Api>) -> Result {
        let found = api::call_untyped(ctx, Method::GET, &self.url_path(), "").await?;
        self.response = found.to_json()?;
        // An imported object has no body yet, so it takes all but the id.
        self.body = match Value::from_json(&self.body) {
            Ok(wanted) => narrow(&found, &wanted).to_json()?,
            Err(_) => without_id(found).to_json()?,
        };
        Ok(())
    }

    async fn update(&mut self, _: &Self, ctx: &Context<Api>) -> Result {
        self.response = api::call_untyped(ctx, Method::PUT, &self.url_path(), &self.body).await?.to_json()?;
        Ok(())
    }

    async fn delete(&mut self, ctx: &Context<Api>) -> Result {
        api::call_untyped(ctx, Method::DELETE, &self.url_path(), "").await.map(drop)
    }

    async fn import(&mut self, id: &str, _: &Context<Api>) -> Result {
        let parts = id.rsplit_once('/').filter(|(path, id)| path.starts_with('/') && !id.is_empty());
        let (path, id) = parts.ok_or("Import an object by its path, such as /widgets/42")?;
        (self.path, self.id) = (path.to_owned(), id.to_owned());
        Ok(())
    }
}

impl Object {
    fn url_path(&self) -> String {
        format!("{}/{}", self.path.trim_end_matches('/'), api::escape(&self.id))
    }
}

fn same_json(old: &str, new: &str) -> bool {
    matches!((Value::from_json(old), Value::from_json(new)), (Ok(old), Ok(new)) if old == new)
}

/// The part of `found` that has the keys of `wanted`.
fn narrow(found: &Value, wanted: &Value) -> Value {
    match (found, wanted) {
        (Value::Map(_), Value::Map(keys)) => {
            Value::object(keys.iter().map(|(key, inner)| (key, narrow(&found[key], inner))))
        }
        (Value::List(elements), Value::List(patterns)) if elements.len() == patterns.len() => {
            Value::List(elements.iter().zip(patterns).map(|(element, inner)| narrow(element, inner)).collect())
        }
        _ => found.clone(),
    }
}

fn without_id(mut object: Value) -> Value {
    object.take("id");
    object
}

export! {
    provider: Api,
    provider_meta: Meta,
    resources: [Object, Widget],
    grants: [Grant::http("https://api.example.com", "Stands for the origin of the provider's `endpoint`")],
}
