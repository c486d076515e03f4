//! Manifests and blobs, each held to its digest.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use bytes::Bytes;
use bytesize::ByteSize;
use reqwest::header::{ACCEPT, CONTENT_LENGTH, CONTENT_TYPE};
use reqwest::{Body, Method};
use serde::{Deserialize, Serialize};
use tfwasm_contract::Digest;

use super::Progress;
use super::client::{Client, location, read, read_with, within};

pub const MANIFEST: &str = "application/vnd.oci.image.manifest.v1+json";
const OTHER_MANIFESTS: &str =
    "application/vnd.oci.image.index.v1+json, application/vnd.docker.distribution.manifest.v2+json";

/// As much as the OCI specification asks registries to take.
const MAX_MANIFEST: ByteSize = ByteSize::mib(4);
const UPLOAD_PIECE: usize = 1 << 18;

/// Or an index. Its bytes decide a reference by digest, so the keys keep this order.
#[derive(Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Manifest {
    pub schema_version: u8,
    pub media_type: String,
    pub config: Descriptor,
    pub layers: Vec<Descriptor>,
    #[serde(skip_serializing)]
    pub manifests: Option<Vec<Descriptor>>,
    #[serde(skip_serializing)]
    pub annotations: Annotations,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Descriptor {
    pub media_type: String,
    pub digest: String,
    pub size: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub annotations: Annotations,
}

pub type Annotations = Option<BTreeMap<String, String>>;

impl Descriptor {
    pub fn of(media_type: &str, bytes: &[u8]) -> Descriptor {
        let (digest, size) = (Digest::of(bytes).to_string(), bytes.len() as u64);
        Descriptor { media_type: media_type.into(), digest, size, annotations: None }
    }
}

impl Client {
    /// `name` is a tag or a digest.
    pub async fn manifest(&mut self, name: &str) -> Result<(Manifest, Bytes)> {
        let (manifest, bytes) = self.document(&format!("manifests/{name}")).await?;
        let is_right = !name.contains(':') || name.parse::<Digest>()? == Digest::of(&bytes);
        ensure!(is_right, "the manifest differs from its digest, {name}");
        Ok((manifest, bytes))
    }

    pub async fn document(&mut self, path: &str) -> Result<(Manifest, Bytes)> {
        let accepted = format!("{MANIFEST}, {OTHER_MANIFESTS}");
        let get =
            async { read(self.send(Method::GET, path, |it| it.header(ACCEPT, &accepted)).await?, MAX_MANIFEST).await };
        let bytes = within(get).await.context("cannot get its manifest")?;
        Ok((serde_json::from_slice(&bytes).context("its manifest is damaged")?, bytes.into()))
    }

    pub async fn put_manifest(&mut self, name: &str, bytes: Bytes) -> Result<()> {
        let fill = |request: reqwest::RequestBuilder| request.header(CONTENT_TYPE, MANIFEST).body(bytes.clone());
        within(self.send(Method::PUT, &format!("manifests/{name}"), fill)).await.map(drop)
    }

    /// By its digest alone, whatever URLs it lists.
    pub async fn blob(&mut self, blob: &Descriptor, progress: Progress<'_>) -> Result<Vec<u8>> {
        let digest: Digest = blob.digest.parse()?;
        let response = within(self.send(Method::GET, &format!("blobs/{digest}"), |request| request)).await?;
        let bytes = read_with(response, blob.size, &|done| progress(done, blob.size)).await?;
        ensure!(Digest::of(&bytes) == digest, "the download is cut off or differs from its digest, {digest}");
        Ok(bytes)
    }

    async fn check_whole(&mut self, blob: &Descriptor) -> Result<()> {
        let found = within(self.send(Method::HEAD, &format!("blobs/{}", blob.digest), |request| request)).await?;
        let size = found.headers().get(CONTENT_LENGTH).and_then(|it| it.to_str().ok()?.parse().ok()).unwrap_or(0);
        ensure!(size == blob.size, "it has {size} bytes of {}", blob.size);
        Ok(())
    }

    /// In one request, since some registries take no chunks. It is then checked, since some keep what was cut off.
    pub async fn put_blob(&mut self, blob: &Descriptor, bytes: Bytes, progress: Progress<'_>) -> Result<()> {
        if self.check_whole(blob).await.is_ok() {
            return Ok(());
        }
        let opened = within(self.send(Method::POST, "blobs/uploads/", |it| it.header(CONTENT_LENGTH, 0))).await?;
        let mut url = location(&opened).context("the registry gave no place to upload to")?;
        url.query_pairs_mut().append_pair("digest", &blob.digest);

        let sent = Arc::new(AtomicU64::new(0));
        let fill = |request: reqwest::RequestBuilder| {
            let (bytes, sent) = (bytes.clone(), sent.clone());
            let pieces = (0..bytes.len()).step_by(UPLOAD_PIECE).map(move |start| {
                sent.store(start as u64, Ordering::Relaxed);
                std::io::Result::Ok(bytes.slice(start..bytes.len().min(start + UPLOAD_PIECE)))
            });
            let request = request.header(CONTENT_TYPE, "application/octet-stream").header(CONTENT_LENGTH, blob.size);
            request.body(Body::wrap_stream(futures::stream::iter(pieces)))
        };
        {
            let mut upload = std::pin::pin!(self.send(Method::PUT, url.as_str(), fill));
            while tokio::time::timeout(Duration::from_millis(100), &mut upload).await.ok().transpose()?.is_none() {
                progress(sent.load(Ordering::Relaxed), blob.size);
            }
        }
        self.check_whole(blob).await.context("the registry took the upload, but does not hold it whole")
    }
}
