//! One of a provider's components, together with its checked schema.

use std::sync::Arc;

use anyhow::{Context, Result, bail};
use serde::{Deserialize, Serialize};
use tfwasm_contract::wit::GetSchemaResponse;
use tfwasm_contract::{Digest, Source};
use tfwasm_sandbox::exports::GetSchema;
use tfwasm_sandbox::{Cache, Instance, Permit, Runnable, visible_variables};

use super::{diagnostics, schema_check};

pub struct Member {
    runnable: Runnable,
    description: Description,
}

/// Cached, so that a process can give the schema and route calls without starting the guest.
#[derive(Serialize, Deserialize)]
struct Description {
    schema: GetSchemaResponse,
    imports: Vec<String>,
    exports: Vec<String>,
}

impl Member {
    pub(super) async fn load(runnable: Runnable, permit: &Permit) -> Result<Self> {
        let key = cache_key(runnable.source(), permit)?;
        let cache = Cache::get().ok();
        let cached = cache.and_then(|cache| postcard::from_bytes(&std::fs::read(cache.find(&key)?).ok()?).ok());
        let description = match cached {
            Some(description) => description,
            None => {
                let description = describe(&runnable, permit).await?;
                if let Some(cache) = cache {
                    cache.store(&key, &postcard::to_stdvec(&description)?);
                }
                description
            }
        };
        Ok(Member { runnable, description })
    }

    pub fn name(&self) -> &str {
        &self.source().name
    }

    pub fn digest(&self) -> Digest {
        self.source().digest
    }

    pub fn source(&self) -> &Source {
        self.runnable.source()
    }

    pub(super) fn runnable(&self) -> &Runnable {
        &self.runnable
    }

    pub fn schema(&self) -> &GetSchemaResponse {
        &self.description.schema
    }

    pub fn imports(&self) -> &[String] {
        &self.description.imports
    }

    pub fn exports(&self) -> &[String] {
        &self.description.exports
    }
}

/// The variables are part of it because they decide which of an SDKv2 provider's arguments are required.
fn cache_key(source: &Source, permit: &Permit) -> Result<String> {
    let inputs = postcard::to_stdvec(&(env!("CARGO_PKG_VERSION"), visible_variables(permit)))?;
    Ok(format!("{}-{}.schema", source.digest.hex(), &Digest::of(&inputs).hex()[..32]))
}

async fn describe(runnable: &Runnable, permit: &Permit) -> Result<Description> {
    let (name, compiled) = (&runnable.source().name, runnable.compiled().await?);
    let instance = Instance::start(runnable, &Arc::new(permit.variables_only())).await?;
    let mut schema = instance.call::<GetSchema>((), ()).await?;
    diagnostics::sanitise(&mut schema.diagnostics, permit);
    if schema.diagnostics.iter().any(|diagnostic| diagnostic.is_error()) {
        bail!("component {name:?} could not give its schema: {}", diagnostics::as_text(&schema.diagnostics));
    }
    schema_check::check(&mut schema, &compiled.exports)
        .with_context(|| format!("component {name:?} has an invalid schema, which its author must fix"))?;
    Ok(Description { schema, imports: compiled.imports.clone(), exports: compiled.exports.clone() })
}
