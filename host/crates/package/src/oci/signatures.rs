//! Finds what `cosign sign` stored beside an artifact.

use std::collections::BTreeMap;

use anyhow::{Context, Result, ensure};
use futures::TryStreamExt;
use oci_client::manifest::{OCI_IMAGE_MEDIA_TYPE, OciImageManifest};
use oci_client::secrets::RegistryAuth;
use oci_client::{Client, RegistryOperation};

use super::{METADATA_TIMEOUT, Reference, within};
use crate::Signatures;
use crate::signatures::{LAYER_SIGNATURE, MAX_DOCUMENT_BYTES, SIGNING_PREDICATE};

const BUNDLE_MEDIA_TYPE: &str = "application/vnd.dev.sigstore.bundle";
const MAX_SIGNATURES: usize = 32;

impl Reference {
    /// For a reference by digest. Registries say in many ways that they have none, so only the artifact must be there.
    pub async fn signatures(&self) -> Result<Signatures> {
        let gather = async {
            let (client, auth) = self.sign_in(RegistryOperation::Pull).await?;
            let (registry, repository) = (self.0.registry().to_owned(), self.0.repository().to_owned());
            let tag = format!("{}.sig", self.0.digest().context("it names no digest")?.replace(':', "-"));
            let mut places = vec![oci_client::Reference::with_tag(registry, repository, tag)];
            let referrers = within(METADATA_TIMEOUT, client.pull_referrers(&self.0, None)).await;
            let referrers = referrers.into_iter().flat_map(|index| index.manifests);
            let referrers = referrers.filter(|entry| !is_attestation(&entry.annotations)).take(MAX_SIGNATURES);
            places.extend(referrers.map(|entry| self.0.clone_with_digest(entry.digest)));

            let mut found = Signatures::default();
            for place in &places {
                _ = within(METADATA_TIMEOUT, download(&client, &auth, place, &mut found)).await;
            }
            if !found.is_empty() {
                let manifest = client.pull_manifest_raw(&self.0, &auth, &[OCI_IMAGE_MEDIA_TYPE]);
                found.add(within(METADATA_TIMEOUT, manifest).await?.0);
            }
            Ok(found)
        };
        gather
            .await
            .map_err(|error| self.explain(error))
            .with_context(|| format!("cannot get the signatures of {self}"))
    }
}

async fn download(
    client: &Client,
    auth: &RegistryAuth,
    place: &oci_client::Reference,
    found: &mut Signatures,
) -> Result<()> {
    let (manifest, _) = client.pull_manifest_raw(place, auth, &[OCI_IMAGE_MEDIA_TYPE]).await?;
    let OciImageManifest { layers, annotations, .. } = serde_json::from_slice(&manifest)?;
    for layer in layers.iter().filter(|_| !is_attestation(&annotations)).take(MAX_SIGNATURES) {
        let is_annotated = layer.annotations.as_ref().is_some_and(|all| all.contains_key(LAYER_SIGNATURE));
        if !is_annotated && !layer.media_type.starts_with(BUNDLE_MEDIA_TYPE) {
            continue;
        }
        let digest = layer.digest.parse::<tfwasm_contract::Digest>()?.to_string();
        let (mut blob, mut bytes) = (client.pull_blob_stream(place, digest.as_str()).await?, Vec::new());
        while let Some(chunk) = blob.try_next().await? {
            bytes.extend_from_slice(&chunk);
            ensure!(bytes.len() <= MAX_DOCUMENT_BYTES, "it is too large for a signature");
        }
        found.add(bytes.into());
        if is_annotated {
            found.add(manifest.clone());
        }
    }
    Ok(())
}

/// Such as a nightly scan's, which would change a package's hash.
fn is_attestation(annotations: &Option<BTreeMap<String, String>>) -> bool {
    annotations
        .as_ref()
        .and_then(|all| all.get("dev.sigstore.bundle.predicateType"))
        .is_some_and(|it| it != SIGNING_PREDICATE)
}
