//! A component together with its checked schema.

use std::sync::Arc;

use anyhow::{Context, Result, bail};
use serde::{Deserialize, Serialize};

use super::{diagnostics, schema_check};
use crate::digest::Digest;
use crate::sandbox::access::Access;
use crate::sandbox::exports::GetSchema;
use crate::sandbox::wit::GetSchemaResponse;
use crate::sandbox::{Cache, Instance, Source};

pub struct Component {
    source: Source,
    description: Description,
}

/// Cached, so that a process can give the schema and route calls without starting the guest.
#[derive(Serialize, Deserialize)]
struct Description {
    schema: GetSchemaResponse,
    imports: Vec<String>,
    exports: Vec<String>,
}

impl Component {
    pub(super) async fn load(source: Source, access: &Access) -> Result<Self> {
        let key = cache_key(&source, access)?;
        let cache = Cache::get().ok();
        let cached = cache.and_then(|cache| postcard::from_bytes(&std::fs::read(cache.find(&key)?).ok()?).ok());
        let description = match cached {
            Some(description) => description,
            None => {
                let description = describe(&source, access).await?;
                if let Some(cache) = cache {
                    cache.store(&key, &postcard::to_stdvec(&description)?);
                }
                description
            }
        };
        Ok(Component { source, description })
    }

    pub fn name(&self) -> &str {
        &self.source.name
    }

    pub fn digest(&self) -> Digest {
        self.source.digest
    }

    pub fn source(&self) -> &Source {
        &self.source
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
fn cache_key(source: &Source, access: &Access) -> Result<String> {
    let inputs = postcard::to_stdvec(&(env!("CARGO_PKG_VERSION"), access.variables()))?;
    Ok(format!("{}-{}.schema", source.digest.hex(), &Digest::of(&inputs).hex()[..32]))
}

async fn describe(source: &Source, access: &Access) -> Result<Description> {
    let (name, compiled) = (&source.name, source.compiled().await?);
    let instance = Instance::start(source, &Arc::new(access.variables_only())).await?;
    let mut schema = instance.call::<GetSchema>((), ()).await?;
    diagnostics::sanitise(&mut schema.diagnostics, access);
    if schema.diagnostics.iter().any(|diagnostic| diagnostic.is_error()) {
        bail!("component {name:?} could not give its schema: {}", diagnostics::as_text(&schema.diagnostics));
    }
    schema_check::check(&mut schema, &compiled.exports)
        .with_context(|| format!("component {name:?} has an invalid schema, which its author must fix"))?;
    Ok(Description { schema, imports: compiled.imports.clone(), exports: compiled.exports.clone() })
}
