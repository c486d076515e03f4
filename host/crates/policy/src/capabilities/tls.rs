//! `--ca`, `--client-cert` and `--client-key`, and the server names that a provider may choose.

use std::fmt;
use std::net::IpAddr;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use tfwasm_contract::Digest;

use crate::{Bound, Destination, Grants, Pattern, Protocol, Rule, Scope};

const FINGERPRINT: &str = "sha256:";

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Authority {
    File(PemFile),
    Fingerprint(Digest),
}

/// In the policy it is absolute, since the working directory is not trusted.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PemFile(pub PathBuf);

impl Grants {
    pub fn authorities(&self, to: &Destination) -> Vec<&Authority> {
        let named = self.iter().filter_map(|grant| match &grant.rule {
            Rule::Ca(Bound { value, anchor }) if anchor.matches(to) => Some(value),
            _ => None,
        });
        named.collect()
    }

    /// The files of the certificate and the key that the host presents to `to`. One file may hold both.
    pub fn client_identity(&self, to: &Destination) -> Option<(&Path, &Path)> {
        let file = |wants_key: bool| {
            let named = self.iter().filter_map(|grant| match (&grant.rule, wants_key) {
                (Rule::ClientCert(rule), false) | (Rule::ClientKey(rule), true) => Some(rule),
                _ => None,
            });
            // The last one granted, and a host's own before a wildcard's.
            let chosen = named.filter(|rule| rule.anchor.matches(to)).max_by_key(|rule| !rule.anchor.is_wildcard());
            chosen.map(|rule| rule.value.0.as_path())
        };
        let (certificate, key) = (file(false), file(true));
        certificate.or(key).zip(key.or(certificate))
    }
}

impl Rule {
    /// The file that the host reads on the operator's behalf.
    pub fn pem_file(&self) -> Option<&Path> {
        match self {
            Rule::Ca(Bound { value: Authority::File(file), .. })
            | Rule::ClientCert(Bound { value: file, .. })
            | Rule::ClientKey(Bound { value: file, .. }) => Some(&file.0),
            _ => None,
        }
    }
}

/// Whether a server name other than the origin's needs a grant of its own. A public address may serve many owners, and
/// choose between them by that name. `None` is an address that only a proxy knows.
pub fn server_name_needs_grant(address: Option<IpAddr>) -> bool {
    address.is_none_or(|ip| Scope::of(ip) == Scope::Public)
}

impl Authority {
    fn is_fingerprint(text: &str) -> bool {
        text.get(..FINGERPRINT.len()).is_some_and(|start| start.eq_ignore_ascii_case(FINGERPRINT))
    }

    fn parse(text: &str) -> Result<Authority> {
        if !Authority::is_fingerprint(text) {
            return PemFile::parse(text).map(Authority::File);
        }
        // openssl prints capitals, and colons between the bytes.
        let digits = text[FINGERPRINT.len()..].replace(':', "").to_ascii_lowercase();
        let digest = format!("{FINGERPRINT}{digits}").parse().ok();
        digest.map(Authority::Fingerprint).context("a fingerprint is sha256: and 64 hexadecimal digits")
    }
}

impl PemFile {
    fn parse(text: &str) -> Result<PemFile> {
        ensure!(!text.is_empty(), "name a file");
        Ok(PemFile(text.into()))
    }
}

pub(crate) fn parse_authority(text: &str) -> Result<Bound<Authority, Pattern>> {
    Bound::parse(text, Authority::parse, parse_secure_origin)
}

pub(crate) fn parse_identity(text: &str) -> Result<Bound<PemFile, Pattern>> {
    Bound::parse(text, PemFile::parse, parse_secure_origin)
}

fn parse_secure_origin(text: &str) -> Result<Pattern> {
    let origin = Pattern::parse_origin(text)?;
    ensure!(origin.protocol == Protocol::Https, "the origin must be https");
    Ok(origin)
}

impl fmt::Display for Authority {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Authority::File(file) => file.fmt(f),
            Authority::Fingerprint(digest) => digest.fmt(f),
        }
    }
}

impl fmt::Display for PemFile {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.0.display().fmt(f)
    }
}
