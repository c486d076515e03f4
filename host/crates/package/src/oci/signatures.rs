//! Finds what `cosign sign` stored beside an artifact.

use anyhow::{Context, Result};
use tfwasm_contract::Digest;

use super::Reference;
use super::client::{Client, within};
use super::objects::{Annotations, Manifest};
use crate::Signatures;
use crate::signatures::{LAYER_SIGNATURE, MAX_DOCUMENT_BYTES, SIGNING_PREDICATE};

const BUNDLE_MEDIA_TYPE: &str = "application/vnd.dev.sigstore.bundle";
const MAX_SIGNATURES: usize = 32;

impl Reference {
    /// For a reference by digest. Registries say in many ways that they have none, so only the artifact must be there.
    pub async fn signatures(&self) -> Result<Signatures> {
        let gather = async {
            let (mut client, digest) = (self.connect("pull").await?, self.0.digest().context("it names no digest")?);
            let (_, artifact) = client.manifest(digest).await?;
            let tag = digest.replace(':', "-");
            // A registry that does not list them has an index under that tag.
            let referrers = match client.document(&format!("referrers/{digest}")).await {
                Err(_) => client.manifest(&tag).await,
                index => index,
            };
            let referrers = referrers.into_iter().flat_map(|(index, _)| index.manifests.unwrap_or_default());
            let referrers = referrers.filter(|entry| !is_attestation(&entry.annotations)).take(MAX_SIGNATURES);
            let referrers = referrers.filter_map(|entry| Some(entry.digest.parse::<Digest>().ok()?.to_string()));

            let mut found = Signatures::default();
            for name in [format!("{tag}.sig")].into_iter().chain(referrers) {
                _ = within(download(&mut client, &name, &mut found)).await;
            }
            if !found.is_empty() {
                found.add(artifact);
            }
            anyhow::Ok(found)
        };
        gather.await.with_context(|| format!("cannot get the signatures of {self}"))
    }
}

async fn download(client: &mut Client, name: &str, found: &mut Signatures) -> Result<()> {
    let (Manifest { layers, annotations, .. }, manifest) = client.manifest(name).await?;
    for layer in layers.iter().filter(|_| !is_attestation(&annotations)).take(MAX_SIGNATURES) {
        let is_annotated = layer.annotations.as_ref().is_some_and(|all| all.contains_key(LAYER_SIGNATURE));
        if (is_annotated || layer.media_type.starts_with(BUNDLE_MEDIA_TYPE)) && layer.size <= MAX_DOCUMENT_BYTES as u64
        {
            found.add(client.blob(layer, &|_, _| {}).await?.into());
            if is_annotated {
                found.add(manifest.clone());
            }
        }
    }
    Ok(())
}

/// Such as a nightly scan's, which would change a package's hash.
fn is_attestation(annotations: &Annotations) -> bool {
    let predicate = annotations.as_ref().and_then(|all| all.get("dev.sigstore.bundle.predicateType"));
    predicate.is_some_and(|it| it != SIGNING_PREDICATE)
}
