//! A private certificate authority, and the TLS settings of the servers that it vouches for.

use std::sync::Arc;

use rcgen::{BasicConstraints, Certificate, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};
use rustls::server::WebPkiClientVerifier;
use rustls::{RootCertStore, ServerConfig};
use tokio_rustls::TlsAcceptor;

pub struct Authority(CertifiedIssuer<'static, KeyPair>);

impl Authority {
    pub fn generate() -> Authority {
        let mut params = CertificateParams::default();
        params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        params.distinguished_name.push(DnType::CommonName, "Test CA");
        Authority(CertifiedIssuer::self_signed(params, KeyPair::generate().unwrap()).unwrap())
    }

    pub fn pem(&self) -> String {
        self.0.pem()
    }

    /// For a server with this name or IP address, and no other.
    pub fn tls<'a>(&'a self, name: &'a str) -> Tls<'a> {
        Tls { authority: self, name, is_http2: false, is_mutual: false }
    }

    /// A certificate and its key, which a [mutual](Tls::mutual) server accepts.
    pub fn client_pem(&self) -> String {
        let (certificate, key) = self.issue("client");
        certificate.pem() + &key.serialize_pem()
    }

    fn issue(&self, name: &str) -> (Certificate, KeyPair) {
        let key = KeyPair::generate().unwrap();
        (CertificateParams::new([name.into()]).unwrap().signed_by(&key, &self.0).unwrap(), key)
    }
}

pub struct Tls<'a> {
    authority: &'a Authority,
    name: &'a str,
    pub(super) is_http2: bool,
    is_mutual: bool,
}

impl Tls<'_> {
    /// Speaks HTTP/2 in place of HTTP/1.1.
    pub fn http2(self) -> Self {
        Tls { is_http2: true, ..self }
    }

    /// Serves only clients with a certificate from the same authority.
    pub fn mutual(self) -> Self {
        Tls { is_mutual: true, ..self }
    }

    pub(super) fn acceptor(&self) -> TlsAcceptor {
        let crypto = Arc::new(rustls::crypto::aws_lc_rs::default_provider());
        let clients = if self.is_mutual {
            let mut roots = RootCertStore::empty();
            roots.add(self.authority.0.der().clone()).unwrap();
            WebPkiClientVerifier::builder_with_provider(roots.into(), crypto.clone()).build().unwrap()
        } else {
            WebPkiClientVerifier::no_client_auth()
        };
        let (certificate, key) = self.authority.issue(self.name);
        let builder = ServerConfig::builder_with_provider(crypto).with_safe_default_protocol_versions().unwrap();
        let builder = builder.with_client_cert_verifier(clients);
        let mut config =
            builder.with_single_cert(vec![certificate.der().clone()], key.serialize_der().try_into().unwrap()).unwrap();
        config.alpn_protocols = vec![if self.is_http2 { "h2" } else { "http/1.1" }.into()];
        Arc::new(config).into()
    }
}
