//! Judges a server's certificate during one handshake, and keeps what it saw.

use std::sync::OnceLock;

use anyhow::Result;
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::crypto::{verify_tls12_signature, verify_tls13_signature};
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::{CertificateError, DigitallySignedStruct, Error, SignatureScheme};
use tfwasm_contract::Digest;
use tfwasm_policy::Authority;

use super::trust::{CRYPTO, Certificate, Roots, SYSTEM, read_certificates};

/// A server may send any number, and each is tried as a root.
const MAX_CANDIDATES: usize = 8;

#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub(crate) enum Check {
    /// Nothing of the operator's is at stake, and the guest verifies for itself.
    None,
    Wanted,
    /// The handshake fails unless the server is verified.
    Required,
}

#[derive(Debug)]
pub(super) struct Verifier {
    check: Check,
    /// Those of `--ca`, which replace the system's.
    roots: Vec<Certificate>,
    fingerprints: Vec<Digest>,
    /// The guest's own roots.
    offered: Vec<Certificate>,
    pub seen: OnceLock<Seen>,
}

#[derive(Clone, Debug)]
pub(crate) struct Seen {
    pub certificates: Vec<Certificate>,
    pub ocsp_response: Vec<u8>,
    /// By the roots that the operator trusts.
    pub verdict: Result<Vec<Certificate>, Doubt>,
    /// By the guest's own roots. It takes several times as long to find that out for itself.
    pub guests_chain: Option<Vec<Certificate>>,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Doubt {
    pub reason: String,
    /// Of the root that would vouch for the server, if the operator trusted it.
    pub fingerprint: Option<Digest>,
}

impl Verifier {
    pub fn new(check: Check, authorities: &[&Authority], offered: Vec<Certificate>) -> Result<Verifier> {
        let (mut roots, mut fingerprints) = (Vec::new(), Vec::new());
        for authority in authorities {
            match authority {
                Authority::File(file) => roots.extend(read_certificates(&file.0)?),
                Authority::Fingerprint(fingerprint) => fingerprints.push(*fingerprint),
            }
        }
        let check = if authorities.is_empty() { check } else { Check::Required };
        Ok(Verifier { check, roots, fingerprints, offered, seen: OnceLock::new() })
    }

    pub fn has_refused(&self) -> Option<&Doubt> {
        self.seen.get()?.verdict.as_ref().err().filter(|_| self.check == Check::Required)
    }

    fn judge(&self, presented: &[Certificate], name: &ServerName) -> Result<Vec<Certificate>, Doubt> {
        let candidates = || self.offered.iter().chain(presented.iter().take(MAX_CANDIDATES).rev());
        let verdict = match (&self.roots[..], &self.fingerprints[..]) {
            _ if self.check == Check::None => return Err(Doubt::default()),
            ([], []) => SYSTEM.roots.verify(presented, name),
            (roots, []) => Roots(roots.into()).verify(presented, name),
            (roots, fingerprints) => {
                let known = candidates().chain(SYSTEM.roots.certificates());
                let named = known.filter(|root| fingerprints.contains(&Digest::of(root)));
                Roots(named.chain(roots).cloned().collect()).verify(presented, name)
            }
        };
        verdict.map_err(|why| {
            let vouching = candidates().find(|root| Roots(vec![(*root).clone()]).verify(presented, name).is_ok());
            let reason = match why {
                _ if vouching.is_some() => "it is not from a root that you trust".into(),
                webpki::Error::CertExpired { .. } => "it has expired".into(),
                webpki::Error::CertNotValidYet { .. } => "it is not valid yet".into(),
                webpki::Error::CertNotValidForName(_) | webpki::Error::UnknownIssuer => {
                    format!("no root vouches for it as {}", name.to_str())
                }
                other => format!("it is unusable ({other})"),
            };
            let problems = SYSTEM.problems.iter().map(|problem| format!("; also, tfwasm {problem}"));
            Doubt { reason: reason + &problems.collect::<String>(), fingerprint: vouching.map(|root| Digest::of(root)) }
        })
    }
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        own: &CertificateDer,
        intermediates: &[CertificateDer],
        name: &ServerName,
        ocsp_response: &[u8],
        _: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        let certificates: Vec<_> = [own].into_iter().chain(intermediates).map(|it| it.clone().into_owned()).collect();
        let verdict = self.judge(&certificates, name);
        let guests_chain = Roots(self.offered.clone()).verify(&certificates, name).ok();
        let is_first =
            self.seen.set(Seen { certificates, ocsp_response: ocsp_response.into(), verdict, guests_chain }).is_ok();
        match is_first && self.has_refused().is_none() {
            true => Ok(ServerCertVerified::assertion()),
            false => Err(CertificateError::UnknownIssuer.into()),
        }
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        verify_tls12_signature(message, certificate, signature, &CRYPTO.signature_verification_algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        verify_tls13_signature(message, certificate, signature, &CRYPTO.signature_verification_algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        CRYPTO.signature_verification_algorithms.supported_schemes()
    }
}
