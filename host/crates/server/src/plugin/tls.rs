//! go-plugin's automatic mutual TLS: each side trusts exactly the certificate that the other handed over.

use std::sync::Arc;

use anyhow::{Context, Result};
use rustls::client::danger::HandshakeSignatureValid;
use rustls::crypto::{WebPkiSupportedAlgorithms, verify_tls12_signature, verify_tls13_signature};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, UnixTime};
use rustls::server::danger::{ClientCertVerified, ClientCertVerifier};
use rustls::version::{TLS12, TLS13};
use rustls::{CertificateError, DigitallySignedStruct, DistinguishedName, Error, ServerConfig, SignatureScheme};
use tfwasm_contract::Protocol;
use tokio_rustls::TlsAcceptor;

use super::crypto;

/// Returns the acceptor, and the certificate to announce in the handshake.
pub fn accept_only(client_pem: &str, protocol: Protocol) -> Result<(TlsAcceptor, CertificateDer<'static>)> {
    let client = CertificateDer::from_pem_slice(client_pem.as_bytes())
        .context("PLUGIN_CLIENT_CERT does not hold a PEM certificate")?;
    let (key, versions) = match protocol {
        Protocol::V6 => (crypto::signing_key()?, &[&TLS13][..]),
        // Go 1.12, which Terraform 0.12 was released with, has neither Ed25519 nor TLS 1.3.
        Protocol::V5 => (
            rcgen::KeyPair::generate_for(&rcgen::PKCS_ECDSA_P256_SHA256)?.serialize_der().into(),
            &[&TLS13, &TLS12][..],
        ),
    };
    let certificate =
        rcgen::CertificateParams::new(["localhost".into()])?.self_signed(&rcgen::KeyPair::try_from(&key)?)?;
    let certificate = CertificateDer::from(certificate);

    let provider = crypto::provider();
    let verifier = Pinned { client, algorithms: provider.signature_verification_algorithms };
    let mut config = ServerConfig::builder_with_provider(provider.into())
        .with_protocol_versions(versions)?
        .with_client_cert_verifier(Arc::new(verifier))
        .with_single_cert(vec![certificate.clone()], key.into())?;
    config.alpn_protocols = vec![b"h2".into()];
    // The CLI connects once.
    config.send_tls13_tickets = 0;
    Ok((Arc::new(config).into(), certificate))
}

/// rustls's own verifier refuses the CLI's certificate, because it is marked as a CA.
#[derive(Debug)]
struct Pinned {
    client: CertificateDer<'static>,
    algorithms: WebPkiSupportedAlgorithms,
}

impl ClientCertVerifier for Pinned {
    fn root_hint_subjects(&self) -> &[DistinguishedName] {
        &[]
    }

    fn verify_client_cert(
        &self,
        presented: &CertificateDer,
        _: &[CertificateDer],
        _: UnixTime,
    ) -> Result<ClientCertVerified, Error> {
        match *presented == self.client {
            true => Ok(ClientCertVerified::assertion()),
            false => Err(CertificateError::UnknownIssuer.into()),
        }
    }

    // The certificate is public. Only the signature proves that the client holds its key.
    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        verify_tls13_signature(message, certificate, signature, &self.algorithms)
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        verify_tls12_signature(message, certificate, signature, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}
