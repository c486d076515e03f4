//! One of a provider's components, together with its checked schema.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail};
use futures::{StreamExt, stream};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use tfwasm_contract::wit::{Diagnostic, GetSchemaResponse};
use tfwasm_contract::{Digest, Request, Source, text};
use tfwasm_sandbox::exports::GetSchema;
use tfwasm_sandbox::{Cache, Claim, Fault, Instance, Permit, Refused, Runnable, VariablesRead};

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
    variables_read: VariablesRead,
    refused: Refused,
}

impl Member {
    pub(super) async fn load(runnable: Runnable, whole: &Permit) -> Result<Self> {
        let permit = Arc::new(whole.for_describing());
        // A schema depends on the variables that it read, as SDKv2's does on those that make an argument optional.
        // One entry says which those were last time, and their values then find the other.
        let key = |kind: &str| format!("{}-{}-{kind}", runnable.source().digest.hex(), env!("CARGO_PKG_VERSION"));
        let schema_key = |read: &VariablesRead| key(&format!("{}.schema", &read.fingerprint(&permit).hex()[..32]));
        let mut description: Description =
            match cached(&key("read.variables")).and_then(|read| cached(&schema_key(&read))) {
                Some(description) => description,
                None => {
                    let description = describe(&runnable, &permit, None).await?;
                    if let Ok(cache) = Cache::get() {
                        cache.store(&schema_key(&description.variables_read), &postcard::to_stdvec(&description)?);
                        cache.store(&key("read.variables"), &postcard::to_stdvec(&description.variables_read)?);
                    }
                    description
                }
            };
        // What a file or a server says can change, so that schema is never cached.
        if whole.must_describe_fully(description.refused) {
            description = describe(&runnable, &Arc::new(whole.for_describing_fully()?), Some(Claim::Schema)).await?;
        }
        Ok(Member { runnable, description })
    }

    /// What it looked for need not exist.
    pub(crate) fn was_refused(&self) -> bool {
        self.description.refused.is_any()
    }

    /// Fails its schema if it is refused something as it starts.
    pub(super) async fn doubt_start(&mut self, whole: &Permit) -> Result<()> {
        let again =
            describe(&self.runnable, &Arc::new(whole.for_describing_fully()?), Some(Claim::SchemaAlone)).await?;
        self.description.schema.diagnostics = again.schema.diagnostics;
        Ok(())
    }

    pub(super) fn variables_read(&self) -> &VariablesRead {
        &self.description.variables_read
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

    /// Whether it gave its schema without something that it looked for.
    pub fn has_doubtful_schema(&self) -> bool {
        self.schema().diagnostics.iter().any(Diagnostic::is_error)
    }

    /// The grants that it would like.
    pub fn requests(&self) -> Result<Vec<Request>> {
        Ok(self.schema().requested_grants.iter().map(Request::from).chain(self.source().requests()?).collect())
    }

    pub fn imports(&self) -> &[String] {
        &self.description.imports
    }

    pub fn exports(&self) -> &[String] {
        &self.description.exports
    }
}

fn cached<T: DeserializeOwned>(key: &str) -> Option<T> {
    postcard::from_bytes(&Cache::get().ok()?.read(key)?).ok()
}

/// There is a `claim` if it has the provider's grants. Without those a denial is of no use.
async fn describe(runnable: &Runnable, permit: &Arc<Permit>, claim: Option<Claim>) -> Result<Description> {
    let has_grants = claim.is_some();
    let (name, compiled) = (&runnable.source().name, runnable.compiled().await?);
    let instance = Instance::start(runnable, permit).await?;
    // Counting short sleeps leaves out the time for which this process is suspended.
    let wait = |seconds| stream::iter(0..seconds).for_each(|_| tokio::time::sleep(Duration::from_secs(1)));
    let patience = async {
        wait(60).await;
        let more = runnable.source().bytes().map_or(0, |bytes| bytes.len() / 1_000_000);
        wait(more).await;
        60 + more
    };
    let called = tokio::select! {
        called = instance.call::<GetSchema>((), ()) => called,
        seconds = patience, if !tfwasm_sandbox::is_debugging() => {
            bail!("component {name:?} gave no schema within {seconds} s. Check any server that it asks for one, or tell its author")
        }
    };
    let mut schema = called.outcome.map_err(|fault| match called.report.doubt(Claim::Gone) {
        // It may have failed on the stand-in for a hidden variable.
        Some(doubt) => anyhow!("{fault}\n\n{doubt}"),
        None => fault.into(),
    })?;
    diagnostics::sanitise(&mut schema.diagnostics, permit);
    if schema.diagnostics.iter().any(|diagnostic| diagnostic.is_error()) {
        if has_grants {
            called.report.add_to(&mut schema.diagnostics, false);
        }
        bail!("component {name:?} could not give its schema: {}", diagnostics::as_text(&schema.diagnostics));
    }
    schema_check::check(&mut schema, &compiled.exports)
        .with_context(|| format!("component {name:?} has an invalid schema, which its author must fix"))?;
    let (doubt, mut refused) = (called.report.doubt(claim.unwrap_or(Claim::Schema)), instance.refused());
    refused.in_a_call |= doubt.is_some();
    if let Some(Fault { diagnostic, .. }) = doubt.filter(|_| has_grants) {
        permit.note_told([diagnostic.clone()]);
        // It fails only a CLI's request for the schema, so that the component can be installed and then granted.
        schema.diagnostics.push(Diagnostic { detail: text::for_a_schema_error(&diagnostic.detail), ..diagnostic });
    }
    let variables_read = instance.variables_read();
    if has_grants {
        instance.finish().await;
    }
    Ok(Description {
        schema,
        imports: compiled.imports.clone(),
        exports: compiled.exports.clone(),
        variables_read,
        refused,
    })
}
