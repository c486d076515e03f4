//! Components in OCI registries, in the CNCF layout for wasm artifacts.

mod signatures;

use std::collections::BTreeMap;
use std::fmt;
use std::net::Ipv4Addr;
use std::str::FromStr;
use std::time::Duration;

use anyhow::{Context, Error, Result, anyhow, bail, ensure};
use bytes::Bytes;
use bytesize::ByteSize;
use docker_credential::{CredentialRetrievalError, DockerCredential};
use futures::{StreamExt, stream};
use oci_client::client::{ClientConfig, ClientProtocol, Config, ImageLayer};
use oci_client::errors::OciDistributionError;
use oci_client::manifest::{OCI_IMAGE_MEDIA_TYPE, OciImageManifest, OciManifest};
use oci_client::secrets::RegistryAuth;
use oci_client::{Client, RegistryOperation, annotations};
use serde::Serialize;
use tfwasm_contract::{Digest, MAX_COMPONENT_SIZE, Source};

const SCHEME: &str = "oci://";
const LAYER_MEDIA_TYPE: &str = "application/wasm";
const CONFIG_MEDIA_TYPE: &str = "application/vnd.wasm.config.v0+json";

const CONNECT_TIMEOUT: Duration = Duration::from_secs(15);
/// For signing in and fetching a manifest. The client reads those replies whole, so this also bounds their size.
const METADATA_TIMEOUT: Duration = Duration::from_secs(30);
/// For a download that has stalled. An upload has no such signal, since the reply comes only after it.
const STALL_TIMEOUT: Duration = Duration::from_secs(30);
const TRANSFER_TIMEOUT: Duration = Duration::from_secs(30 * 60);
const UPLOAD_CHUNK: usize = 4 << 20;

/// Is told the bytes transferred so far, and their total.
pub type Progress<'a> = &'a dyn Fn(u64, u64);

/// `oci://REGISTRY/REPOSITORY[:TAG][@sha256:DIGEST]`
#[derive(Clone, Debug)]
pub struct Reference(oci_client::Reference);

pub struct Pulled {
    /// The name that the author pushed, or else the repository's. It is untrusted.
    pub name: String,
    pub bytes: Vec<u8>,
    /// Names these bytes for good.
    pub pinned: Reference,
}

impl Reference {
    pub async fn pull(&self, progress: Progress<'_>) -> Result<Pulled> {
        let pulled = within(TRANSFER_TIMEOUT, self.download(progress)).await;
        pulled.map_err(|error| self.explain(error)).with_context(|| format!("cannot pull {self}"))
    }

    /// Returns the reference by digest. Equal names and bytes always get the same one.
    pub async fn push(&self, source: &Source, progress: Progress<'_>) -> Result<Reference> {
        ensure!(self.0.digest().is_none(), "cannot push to {self}: name a tag, and the digest will be printed");
        let pushed = within(TRANSFER_TIMEOUT, self.upload(source, progress)).await;
        pushed.map_err(|error| self.explain(error)).with_context(|| format!("cannot push to {self}"))
    }

    async fn download(&self, progress: Progress<'_>) -> Result<Pulled> {
        let (client, auth) = self.sign_in(RegistryOperation::Pull).await?;
        // The client checks the manifest against the digest in the reference.
        let (manifest, digest) = within(METADATA_TIMEOUT, client.pull_manifest(&self.0, &auth)).await?;
        let layers = match &manifest {
            OciManifest::Image(image) => &image.layers[..],
            OciManifest::ImageIndex(_) => &[],
        };
        let [layer] = &layers.iter().filter(|layer| layer.media_type == LAYER_MEDIA_TYPE).collect::<Vec<_>>()[..]
        else {
            bail!("it is not a wasm artifact with one {LAYER_MEDIA_TYPE} layer, as `tfwasm push` writes");
        };
        let expected: Digest = layer.digest.parse()?;
        let size = u64::try_from(layer.size).context("its manifest gives a negative size")?;
        let shown = ByteSize(size);
        ensure!(shown <= MAX_COMPONENT_SIZE, "it is {shown}, and a component may be at most {MAX_COMPONENT_SIZE}");

        // By digest alone: given the descriptor, the client would also try the URLs in it.
        let mut blob = within(STALL_TIMEOUT, client.pull_blob_stream(&self.0, expected.to_string().as_str())).await?;
        let mut bytes = Vec::new();
        let damaged = || format!("the download is cut off or differs from its digest, {expected}");
        while let Some(chunk) =
            within(STALL_TIMEOUT, async { blob.next().await.transpose().with_context(damaged) }).await?
        {
            bytes.extend_from_slice(&chunk);
            ensure!(bytes.len() as u64 <= size, "the registry sent more than the {size} bytes that the manifest gives");
            progress(bytes.len() as u64, size);
        }
        ensure!(Digest::of(&bytes) == expected, damaged());

        let title = layer.annotations.as_ref().and_then(|all| all.get(annotations::ORG_OPENCONTAINERS_IMAGE_TITLE));
        let name = title.map_or(self.0.repository(), String::as_str).rsplit('/').next().unwrap_or_default();
        Ok(Pulled {
            name: name.trim_end_matches(".wasm").into(),
            bytes,
            pinned: Reference(self.0.clone_with_digest(digest)),
        })
    }

    async fn upload(&self, source: &Source, progress: Progress<'_>) -> Result<Reference> {
        let (bytes, config) = (Bytes::copy_from_slice(&source.bytes()?), config_of(source)?);
        // The name is part of the package, so installing by reference and from the file give one lock hash.
        let title = (annotations::ORG_OPENCONTAINERS_IMAGE_TITLE.into(), format!("{}.wasm", source.name));
        let layer = ImageLayer::new(bytes.clone(), LAYER_MEDIA_TYPE.into(), Some(BTreeMap::from([title])));
        let mut manifest = OciImageManifest::build(&[layer], &config, None);
        manifest.media_type = Some(OCI_IMAGE_MEDIA_TYPE.into());

        let (client, _) = self.sign_in(RegistryOperation::Push).await?;
        let digest = &manifest.layers[0].digest;
        if !within(METADATA_TIMEOUT, client.blob_exists(&self.0, digest)).await.unwrap_or(false) {
            let chunks = bytes.chunks(UPLOAD_CHUNK).enumerate().map(|(index, chunk)| {
                progress((index * UPLOAD_CHUNK) as u64, bytes.len() as u64);
                Ok(bytes.slice_ref(chunk))
            });
            match client.push_blob_stream(&self.0, stream::iter(chunks), digest).await {
                // Some registries take no chunks. This call then sends the blob whole.
                Err(OciDistributionError::SpecViolationError(_)) => client.push_blob(&self.0, bytes, digest).await,
                result => result,
            }?;
        }
        within(METADATA_TIMEOUT, client.push_blob(&self.0, config.data, &manifest.config.digest)).await?;
        let manifest = serde_json::to_vec(&manifest)?;
        let pinned = Reference(self.0.clone_with_digest(Digest::of(&manifest).to_string()));
        within(METADATA_TIMEOUT, client.push_manifest_raw(&self.0, manifest, OCI_IMAGE_MEDIA_TYPE.parse()?)).await?;
        Ok(pinned)
    }

    async fn sign_in(&self, operation: RegistryOperation) -> Result<(Client, RegistryAuth)> {
        let auth = self.stored_credentials()?;
        let connect = async |protocol| {
            let mut config = ClientConfig { protocol, connect_timeout: Some(CONNECT_TIMEOUT), ..Default::default() };
            if self.is_loopback() {
                // A password in plain HTTP must not go to a proxy. Naming an unused one turns the proxy variables off.
                (config.http_proxy, config.no_proxy) =
                    (Some("http://unused.invalid".into()), Some("*,127.0.0.0/8".into()));
            }
            let client = Client::try_from(config)?;
            within(METADATA_TIMEOUT, client.auth(&self.0, &auth, operation)).await.map(|_| client)
        };
        let client = match connect(ClientProtocol::Https).await {
            Err(error) if self.is_loopback() && is_failure_to_connect(&error) => {
                // A registry that does not answer in plain HTTP either is better explained by the first error.
                let unanswered =
                    |plain: &Error| matches!(plain.downcast_ref(), Some(OciDistributionError::RequestError(_)));
                connect(ClientProtocol::Http).await.map_err(|plain| if unanswered(&plain) { error } else { plain })
            }
            result => result,
        }?;
        Ok((client, auth))
    }

    fn stored_credentials(&self) -> Result<RegistryAuth> {
        use CredentialRetrievalError::{ConfigNotFound, ConfigReadError, HelperFailure, NoCredentialConfigured};
        let server = match self.0.registry() {
            "docker.io" => "https://index.docker.io/v1/",
            other => other,
        };
        match docker_credential::get_credential(server) {
            Ok(DockerCredential::UsernamePassword(user, password)) => Ok(RegistryAuth::Basic(user, password)),
            // What `az acr login` stores. Its registries take the token as the password of this fixed user.
            Ok(DockerCredential::IdentityToken(token)) => {
                Ok(RegistryAuth::Basic("00000000-0000-0000-0000-000000000000".into(), token))
            }
            // A helper fails when it has nothing for the registry, and public artifacts need nothing.
            Err(ConfigNotFound | ConfigReadError | NoCredentialConfigured | HelperFailure { .. }) => {
                Ok(RegistryAuth::Anonymous)
            }
            Err(error) => Err(error).context("cannot use the credentials in Docker's config.json"),
        }
    }

    fn is_loopback(&self) -> bool {
        let host = self.0.registry().split(':').next().unwrap_or_default();
        host.eq_ignore_ascii_case("localhost") || host.parse::<Ipv4Addr>().is_ok_and(|ip| ip.is_loopback())
    }

    fn explain(&self, error: Error) -> Error {
        use OciDistributionError::{AuthenticationFailure, ServerError, UnauthorizedError};
        let registry = self.0.registry();
        match error.downcast_ref() {
            Some(UnauthorizedError { .. } | AuthenticationFailure(_) | ServerError { code: 401 | 403, .. }) => anyhow!(
                "{registry} refused access. Run `docker login {registry}`, or check Docker's config.json ({error})"
            ),
            _ if is_failure_to_connect(&error) => {
                let plain = if self.is_loopback() { "" } else { " over HTTPS (plain HTTP is for loopback only)" };
                anyhow!("cannot connect to {registry}{plain}: {}", error.root_cause())
            }
            _ => error,
        }
    }
}

/// The artifact's config. Its bytes decide the reference by digest, so the keys keep this order.
fn config_of(source: &Source) -> Result<Config> {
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
    Ok(Config::new(serde_json::to_vec(&config)?, CONFIG_MEDIA_TYPE.into(), None))
}

fn is_failure_to_connect(error: &Error) -> bool {
    matches!(error.downcast_ref(), Some(OciDistributionError::RequestError(error)) if error.is_connect())
}

async fn within<T, E: Into<Error>>(limit: Duration, step: impl Future<Output = Result<T, E>>) -> Result<T> {
    let late = |_| anyhow!("gave up on the registry after {}", humantime::format_duration(limit));
    tokio::time::timeout(limit, step).await.map_err(late)?.map_err(Into::into)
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
    fn only_loopback_may_use_plain_http() {
        let is_loopback = |registry| format!("oci://{registry}/a/b:1").parse::<Reference>().unwrap().is_loopback();
        for registry in ["localhost", "LOCALHOST:5000", "127.0.0.1:5000", "127.8.0.1"] {
            assert!(is_loopback(registry), "{registry}");
        }
        for registry in ["localhost.example.com", "127.0.0.1.example.com", "10.0.0.1:5000", "0.0.0.0:5000"] {
            assert!(!is_loopback(registry), "{registry}");
        }
    }

    #[test]
    fn a_reference_names_its_registry() {
        for text in ["oci://widgets:1", "oci://acme/widgets:1", "ghcr.io/acme/widgets", "oci://ghcr.io/a@sha256:12"] {
            assert!(text.parse::<Reference>().is_err(), "{text}");
        }
        assert_eq!("OCI://GHCR.io/a/b:V1".parse::<Reference>().unwrap().to_string(), "oci://ghcr.io/a/b:V1");
    }
}
