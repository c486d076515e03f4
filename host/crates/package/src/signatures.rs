//! Verifies what `cosign` signs with a key. No transparency log is asked.

use std::cell::LazyCell;
use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use aws_lc_rs::digest::{self, Algorithm, SHA256, SHA384, SHA512};
use aws_lc_rs::signature::{self as scheme, ParsedPublicKey, VerificationAlgorithm};
use base64::prelude::{BASE64_STANDARD, Engine as _};
use bytes::Bytes;
use serde_json::Value;
use tfwasm_contract::{Digest, Source};
use tfwasm_machine::read_text;

/// What people add to a file's name for the output of `cosign sign-blob`.
pub const SUFFIXES: [&str; 6] = ["sigstore.json", "sigstore", "bundle", "cosign.bundle", "bundle.json", "sig"];
/// A package's folder of them.
pub(super) const FOLDER: &str = "signatures";
pub(super) const MAX_DOCUMENTS: usize = 256;
pub(super) const MAX_DOCUMENT_BYTES: usize = 256 << 10;

pub(super) const LAYER_SIGNATURE: &str = "dev.cosignproject.cosign/signature";
/// Any other statement is an attestation, such as a scan's result, and vouches for nothing.
pub(super) const SIGNING_PREDICATE: &str = "https://sigstore.dev/cosign/sign/v1";

/// cosign 2 hashes with SHA-256 whatever the key, and cosign 3 by the key's size.
const SCHEMES: [(&dyn VerificationAlgorithm, &Algorithm); 6] = [
    (&scheme::ECDSA_P256_SHA256_ASN1, &SHA256),
    (&scheme::ECDSA_P384_SHA256_ASN1, &SHA256),
    (&scheme::ECDSA_P521_SHA256_ASN1, &SHA256),
    (&scheme::RSA_PKCS1_2048_8192_SHA256, &SHA256),
    (&scheme::ECDSA_P384_SHA384_ASN1, &SHA384),
    (&scheme::ECDSA_P521_SHA512_ASN1, &SHA512),
];

/// Signatures as cosign wrote them, with the payloads and manifests that lead from them to components. None is trusted.
#[derive(Clone, Default)]
pub struct Signatures(pub(super) BTreeMap<Digest, Bytes>);

/// Fails for a key whose signatures could never be verified.
pub fn check_key(der: &[u8]) -> Result<()> {
    ensure!(
        readings(der).next().is_some(),
        "that key is neither ECDSA nor RSA; use one from `cosign generate-key-pair`"
    );
    Ok(())
}

fn readings(der: &[u8]) -> impl Iterator<Item = (ParsedPublicKey, &'static Algorithm)> {
    SCHEMES.into_iter().filter_map(move |(scheme, hash)| Some((ParsedPublicKey::new(scheme, der).ok()?, hash)))
}

impl Signatures {
    /// Those in `FILE.sig`, `FILE.sigstore.json` and their likes.
    pub fn beside(file: &Path) -> Result<Signatures> {
        let mut signatures = Signatures::default();
        for path in SUFFIXES.iter().map(|suffix| file.with_added_extension(suffix)).filter(|path| path.is_file()) {
            let bytes = fs::read(&path).with_context(|| format!("cannot read {}", path.display()))?;
            // `--b64=false` writes the bare bytes, as gpg does under the same name.
            let text = String::from_utf8(bytes).unwrap_or_else(|raw| BASE64_STANDARD.encode(raw.as_bytes()));
            signatures.add(text.trim_start_matches('\u{feff}').trim().to_owned().into());
        }
        Ok(signatures)
    }

    pub(super) fn in_package(folder: &Path) -> Signatures {
        let mut signatures = Signatures::default();
        let files = fs::read_dir(folder.join(FOLDER)).into_iter().flatten().flatten().take(MAX_DOCUMENTS);
        files.filter_map(|file| read_text(&file.path()).ok()).for_each(|text| signatures.add(text.into()));
        signatures
    }

    pub(super) fn add(&mut self, document: Bytes) {
        if self.0.len() < MAX_DOCUMENTS && document.len() <= MAX_DOCUMENT_BYTES {
            self.0.insert(Digest::of(&document), document);
        }
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Whether the public `key` signed `component`, or an OCI artifact that holds it.
    pub fn vouch(&self, key: &[u8], component: &Source) -> bool {
        readings(key).any(|(key, hash)| {
            // A large component is not read for the usual hash, which its package gives.
            let hashed = LazyCell::new(|| match hash == &SHA256 {
                true => digest::Digest::import_less_safe(component.digest.as_bytes(), hash).ok(),
                false => component.bytes().ok().map(|bytes| digest::digest(hash, &bytes)),
            });
            self.0.values().flat_map(|document| self.claims(document)).any(|Claim { signature, message }| {
                let hashed = match message {
                    None => *hashed,
                    Some((bytes, manifests)) => manifests
                        .iter()
                        .any(|it| self.lists(it, component.digest))
                        .then(|| digest::digest(hash, &bytes)),
                };
                hashed.is_some_and(|hashed| key.verify_digest_sig(&hashed, &signature).is_ok())
            })
        })
    }

    fn claims(&self, document: &[u8]) -> Vec<Claim> {
        let Ok(json) = serde_json::from_slice::<Value>(document) else {
            return Vec::from_iter(BASE64_STANDARD.decode(document).ok().map(Claim::of_file));
        };
        let of_file = [&json["base64Signature"], &json["messageSignature"]["signature"]].into_iter().filter_map(decode);
        let in_layers = list(&json["layers"]).filter_map(|layer| self.claim_of_layer(layer));
        let envelope = &json["dsseEnvelope"];
        let enveloped = list(&envelope["signatures"]).take(1).filter_map(|it| claim_of_envelope(envelope, &it["sig"]));
        of_file.map(Claim::of_file).chain(in_layers).chain(enveloped).collect()
    }

    /// A layer of the manifest at the tag `sha256-….sig`.
    fn claim_of_layer(&self, layer: &Value) -> Option<Claim> {
        let payload = self.0.get(&digest_in(&layer["digest"])?)?;
        let said: Value = serde_json::from_slice(payload).ok()?;
        let manifest = digest_in(&said["critical"]["image"]["docker-manifest-digest"])?;
        Some(Claim {
            signature: decode(&layer["annotations"][LAYER_SIGNATURE])?,
            message: Some((payload.clone(), vec![manifest])),
        })
    }

    fn lists(&self, manifest: &Digest, component: Digest) -> bool {
        let manifest = self.0.get(manifest).and_then(|bytes| serde_json::from_slice::<Value>(bytes).ok());
        manifest.is_some_and(|manifest| list(&manifest["layers"]).any(|it| digest_in(&it["digest"]) == Some(component)))
    }
}

impl FromIterator<Signatures> for Signatures {
    fn from_iter<I: IntoIterator<Item = Signatures>>(all: I) -> Signatures {
        Signatures(all.into_iter().flat_map(|signatures| signatures.0).collect())
    }
}

struct Claim {
    signature: Vec<u8>,
    /// What was signed and the manifests that it names, unless it was the component itself.
    message: Option<(Bytes, Vec<Digest>)>,
}

impl Claim {
    fn of_file(signature: Vec<u8>) -> Claim {
        Claim { signature, message: None }
    }
}

fn claim_of_envelope(envelope: &Value, signature: &Value) -> Option<Claim> {
    let (kind, payload) = (envelope["payloadType"].as_str()?, decode(&envelope["payload"])?);
    let statement =
        serde_json::from_slice::<Value>(&payload).ok().filter(|it| it["predicateType"] == SIGNING_PREDICATE)?;
    let manifests = list(&statement["subject"]).filter_map(|it| digest_in(&it["digest"]["sha256"])).take(1).collect();
    let signed = [format!("DSSEv1 {} {kind} {} ", kind.len(), payload.len()).into_bytes(), payload].concat();
    Some(Claim { signature: decode(signature)?, message: Some((signed.into(), manifests)) })
}

fn list(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten().take(MAX_DOCUMENTS)
}

fn decode(value: &Value) -> Option<Vec<u8>> {
    BASE64_STANDARD.decode(value.as_str()?).ok()
}

fn digest_in(value: &Value) -> Option<Digest> {
    value.as_str()?.parse().ok()
}
