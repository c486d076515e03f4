//! Components in OCI registries, in the CNCF layout for wasm artifacts.

mod client;
mod logins;
mod objects;
mod signatures;

use std::fmt;
use std::str::FromStr;
use std::time::Duration;

use anyhow::{Context, Error, Result, bail, ensure};
use bytes::Bytes;
use bytesize::ByteSize;
use serde::Serialize;
use tfwasm_contract::{Digest, MAX_COMPONENT_SIZE, Source};

use self::client::{Client, within_limit};
use self::objects::{Descriptor, MANIFEST, Manifest};

const SCHEME: &str = "oci://";
const LAYER_MEDIA_TYPE: &str = "application/wasm";
const CONFIG_MEDIA_TYPE: &str = "application/vnd.wasm.config.v0+json";
const TITLE: &str = "org.opencontainers.image.title";

const TRANSFER_TIMEOUT: Duration = Duration::from_secs(30 * 60);

/// Is told the bytes transferred so far, and their total.
pub type Progress<'a> = &'a dyn Fn(u64, u64);

/// `oci://REGISTRY/REPOSITORY[:TAG][@sha256:DIGEST]`
#[derive(Clone, Debug)]
pub struct Reference(oci_spec::distribution::Reference);

pub struct Pulled {
    /// The name that the author pushed, or else the repository's. It is untrusted.
    pub name: String,
    pub bytes: Vec<u8>,
    /// Names these bytes for good.
    pub pinned: Reference,
}

impl Reference {
    pub async fn pull(&self, progress: Progress<'_>) -> Result<Pulled> {
        within_limit(TRANSFER_TIMEOUT, self.download(progress)).await.with_context(|| format!("cannot pull {self}"))
    }

    /// Returns the reference by digest. Equal names and bytes always get the same one.
    pub async fn push(&self, source: &Source, progress: Progress<'_>) -> Result<Reference> {
        ensure!(self.0.digest().is_none(), "cannot push to {self}: name a tag, and the digest will be printed");
        let pushed = within_limit(TRANSFER_TIMEOUT, self.upload(source, progress)).await;
        pushed.with_context(|| format!("cannot push to {self}"))
    }

    async fn download(&self, progress: Progress<'_>) -> Result<Pulled> {
        let mut client = self.connect("pull").await?;
        let (manifest, bytes) = client.manifest(self.name()).await?;
        let [layer] = Vec::from_iter(manifest.layers.iter().filter(|it| it.media_type == LAYER_MEDIA_TYPE))[..] else {
            bail!("it is not a wasm artifact with one {LAYER_MEDIA_TYPE} layer, as `tfwasm push` writes");
        };
        let size = ByteSize(layer.size);
        ensure!(size <= MAX_COMPONENT_SIZE, "it is {size}, and a component may be at most {MAX_COMPONENT_SIZE}");
        let title = layer.annotations.as_ref().and_then(|all| all.get(TITLE));
        let name = title.map_or(self.0.repository(), String::as_str).rsplit('/').next().unwrap_or_default();
        Ok(Pulled {
            name: name.trim_end_matches(".wasm").into(),
            bytes: client.blob(layer, progress).await?,
            pinned: self.pinned_to(&bytes),
        })
    }

    async fn upload(&self, source: &Source, progress: Progress<'_>) -> Result<Reference> {
        let (bytes, config) = (Bytes::copy_from_slice(&source.bytes()?), config_of(source)?);
        // The name is part of the package, so installing by reference and from the file give one lock hash.
        let annotations = Some([(TITLE.into(), format!("{}.wasm", source.name))].into());
        let manifest = Manifest {
            schema_version: 2,
            media_type: MANIFEST.into(),
            config: Descriptor::of(CONFIG_MEDIA_TYPE, &config),
            layers: vec![Descriptor { annotations, ..Descriptor::of(LAYER_MEDIA_TYPE, &bytes) }],
            ..Manifest::default()
        };
        let mut client = self.connect("pull,push").await?;
        client.put_blob(&manifest.layers[0], bytes, progress).await?;
        client.put_blob(&manifest.config, config.into(), &|_, _| {}).await?;
        let text = Bytes::from(serde_json::to_vec(&manifest)?);
        // Some registries serve no blob before a manifest names it, and the tag must not lead to a damaged one.
        client.put_manifest(&Digest::of(&text).to_string(), text.clone()).await?;
        let read_back = client.blob(&manifest.layers[0], progress).await;
        read_back.context("the registry does not give the upload back, so the tag was not set. If a second try fails too, delete the blob there")?;
        client.put_manifest(self.name(), text.clone()).await?;
        Ok(self.pinned_to(&text))
    }

    async fn connect(&self, actions: &str) -> Result<Client> {
        Client::connect(self.0.resolve_registry(), self.0.repository(), actions).await
    }

    fn name(&self) -> &str {
        self.0.digest().or(self.0.tag()).unwrap_or("latest")
    }

    fn pinned_to(&self, manifest: &[u8]) -> Reference {
        Reference(self.0.clone_with_digest(Digest::of(manifest).to_string()))
    }
}

/// The artifact's config. Its bytes decide the reference by digest, so the keys keep this order.
fn config_of(source: &Source) -> Result<Vec<u8>> {
    #[derive(Serialize)]
    #[serde(rename_all = "camelCase")]
    struct WasmConfig {
        created: &'static str,
        author: (),
        architecture: &'static str,
        os: &'static str,
        layer_digests: [Digest; 1],
        component: serde_json::Value,
    }
    let (imports, exports) = source.imports_and_exports()?;
    let config = WasmConfig {
        created: "1970-01-01T00:00:00Z",
        author: (),
        architecture: "wasm",
        os: "wasip2",
        layer_digests: [source.digest],
        component: serde_json::json!({ "exports": exports, "imports": imports, "target": null }),
    };
    Ok(serde_json::to_vec(&config)?)
}

impl FromStr for Reference {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let parse = || {
            let (scheme, rest) = text.trim().split_at_checked(SCHEME.len())?;
            // A name without a registry would silently mean Docker Hub.
            let (registry, path) = rest.split_once('/').filter(|_| scheme.eq_ignore_ascii_case(SCHEME))?;
            let registry = registry.to_ascii_lowercase();
            let names_a_host = registry.contains(['.', ':']) || registry == "localhost";
            format!("{registry}/{path}").parse().ok().filter(|_| names_a_host)
        };
        parse().map(Reference).with_context(|| {
            format!(
                "{text:?} is not an OCI reference: write {SCHEME}REGISTRY/REPOSITORY:TAG or …@sha256:DIGEST with the \
                 repository in lower case, such as {SCHEME}ghcr.io/acme/widgets:1.0.0"
            )
        })
    }
}

impl fmt::Display for Reference {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{SCHEME}{}", self.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_reference_names_its_registry() {
        for text in ["oci://widgets:1", "oci://acme/widgets:1", "ghcr.io/acme/widgets", "oci://ghcr.io/a@sha256:12"] {
            assert!(text.parse::<Reference>().is_err(), "{text}");
        }
        assert_eq!("OCI://GHCR.io/a/b:V1".parse::<Reference>().unwrap().to_string(), "oci://ghcr.io/a/b:V1");
    }
}
