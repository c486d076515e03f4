//! The TLS settings for a guest's HTTPS requests. They are built at the first one.

use std::env;
use std::path::Path;
use std::sync::{Arc, LazyLock};

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{verify_server_cert_signed_by_trust_anchor, verify_server_name};
use rustls::crypto::{WebPkiSupportedAlgorithms, aws_lc_rs, verify_tls12_signature, verify_tls13_signature};
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{CertificateError, ClientConfig, DigitallySignedStruct, Error, RootCertStore, SignatureScheme};
use tokio_rustls::TlsConnector;

const SYSTEM_FOLDER: &str = "/etc/ssl/certs";

pub(crate) struct Tls {
    pub to_origin: TlsConnector,
    /// Offers no HTTP/2, because tunnels are opened in HTTP/1.
    pub to_proxy: TlsConnector,
    pub roots: Vec<CertificateDer<'static>>,
    /// Files of roots that could not be read, which may be why a certificate is not trusted.
    pub problems: Vec<String>,
}

pub(crate) static TLS: LazyLock<Tls> = LazyLock::new(|| {
    let mut found = rustls_native_certs::load_native_certs();
    // As in OpenSSL and Go, SSL_CERT_FILE leaves the system's folder in force.
    if env::var_os("SSL_CERT_FILE").is_some() && env::var_os("SSL_CERT_DIR").is_none() {
        found.certs.extend(rustls_native_certs::load_certs_from_paths(None, Some(Path::new(SYSTEM_FOLDER))).certs);
    }
    let mut roots = RootCertStore::empty();
    roots.add_parsable_certificates(found.certs.iter().cloned());
    let provider = aws_lc_rs::default_provider();
    let verifier =
        Verifier { roots, certificates: found.certs.clone(), algorithms: provider.signature_verification_algorithms };
    let to_proxy = ClientConfig::builder_with_provider(Arc::new(provider))
        .with_safe_default_protocol_versions()
        .expect("aws-lc supports the default versions")
        .dangerous()
        .with_custom_certificate_verifier(Arc::new(verifier))
        .with_no_client_auth();
    let mut to_origin = to_proxy.clone();
    to_origin.alpn_protocols = vec![b"h2".into(), b"http/1.1".into()];
    Tls {
        to_origin: Arc::new(to_origin).into(),
        to_proxy: Arc::new(to_proxy).into(),
        roots: found.certs,
        problems: found.errors.iter().map(ToString::to_string).collect(),
    }
});

/// rustls's own checks, except that a trusted root may serve as a server's certificate. That is what
/// `openssl req -x509` makes, and native providers accept it.
#[derive(Debug)]
struct Verifier {
    roots: RootCertStore,
    certificates: Vec<CertificateDer<'static>>,
    algorithms: WebPkiSupportedAlgorithms,
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        presented: &CertificateDer,
        intermediates: &[CertificateDer],
        name: &ServerName,
        _ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        let parsed = ParsedCertificate::try_from(presented)?;
        match verify_server_cert_signed_by_trust_anchor(&parsed, &self.roots, intermediates, now, self.algorithms.all) {
            // How "a CA used as an end entity" arrives. The dates were checked before that, and have their own errors.
            Err(Error::InvalidCertificate(CertificateError::Other(_))) if self.certificates.contains(presented) => {}
            chain => chain?,
        }
        verify_server_name(&parsed, name).map(|()| ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        verify_tls12_signature(message, certificate, signature, &self.algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        verify_tls13_signature(message, certificate, signature, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}

#[cfg(test)]
mod tests {
    use rcgen::{BasicConstraints, CertificateParams, IsCa, KeyPair, date_time_ymd};

    use super::*;

    fn self_signed(until: i32) -> CertificateDer<'static> {
        let mut params = CertificateParams::new(["api.example".to_owned()]).unwrap();
        (params.is_ca, params.not_after) = (IsCa::Ca(BasicConstraints::Unconstrained), date_time_ymd(until, 1, 1));
        params.self_signed(&KeyPair::generate().unwrap()).unwrap().der().clone()
    }

    #[test]
    fn a_self_signed_certificate_must_be_trusted_current_and_for_that_name() {
        let (trusted, expired, stranger) = (self_signed(4000), self_signed(2001), self_signed(4000));
        let (mut roots, certificates) = (RootCertStore::empty(), vec![trusted.clone(), expired.clone()]);
        roots.add_parsable_certificates(certificates.clone());
        let verifier = Verifier {
            roots,
            certificates,
            algorithms: aws_lc_rs::default_provider().signature_verification_algorithms,
        };
        let accepts = |certificate, name: &str| {
            verifier.verify_server_cert(certificate, &[], &name.try_into().unwrap(), &[], UnixTime::now()).is_ok()
        };
        assert!(accepts(&trusted, "api.example"));
        assert!(
            !accepts(&trusted, "other.example")
                && !accepts(&expired, "api.example")
                && !accepts(&stranger, "api.example")
        );
    }
}
