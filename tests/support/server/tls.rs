//! A private certificate authority, and the TLS settings of the servers that it vouches for.

use std::sync::Arc;

use rcgen::{BasicConstraints, Certificate, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};
use rustls::server::WebPkiClientVerifier;
use rustls::{ALL_VERSIONS, RootCertStore, ServerConfig, SupportedProtocolVersion};
use tokio_rustls::TlsAcceptor;

pub struct Authority(CertifiedIssuer<'static, KeyPair>);

impl Authority {
    pub fn generate() -> Authority {
        Authority::named("Test CA")
    }

    pub fn named(name: &str) -> Authority {
        Authority::new(name, CertificateParams::default())
    }

    /// What it issues is still current.
    pub fn expired() -> Authority {
        let mut params = CertificateParams::default();
        params.not_after = rcgen::date_time_ymd(2001, 1, 1);
        Authority::new("Expired", params)
    }

    fn new(name: &str, mut params: CertificateParams) -> Authority {
        params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        params.distinguished_name.push(DnType::CommonName, name);
        Authority(CertifiedIssuer::self_signed(params, KeyPair::generate().unwrap()).unwrap())
    }

    pub fn pem(&self) -> String {
        self.0.pem()
    }

    /// As `--ca` takes it.
    pub fn fingerprint(&self) -> String {
        tfwasm_contract::Digest::of(self.0.der()).to_string()
    }

    /// For a server with these names or IP addresses, with spaces between, and no other.
    pub fn tls(&self, name: &str) -> Tls<'_> {
        Tls { authority: self, issued: self.issue(name), is_http2: false, is_mutual: false, versions: ALL_VERSIONS }
    }

    /// A certificate and its key, which a [mutual](Tls::mutual) server accepts.
    pub fn client_pem(&self) -> String {
        let (certificate, key) = self.issue("client");
        certificate.pem() + &key.serialize_pem()
    }

    fn issue(&self, name: &str) -> (Certificate, KeyPair) {
        let key = KeyPair::generate().unwrap();
        (
            CertificateParams::new(name.split(' ').map(String::from).collect::<Vec<_>>())
                .unwrap()
                .signed_by(&key, &self.0)
                .unwrap(),
            key,
        )
    }
}

pub struct Tls<'a> {
    authority: &'a Authority,
    issued: (Certificate, KeyPair),
    versions: &'static [&'static SupportedProtocolVersion],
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

    pub fn only_1_2(self) -> Self {
        static OLD: [&SupportedProtocolVersion; 1] = [&rustls::version::TLS12];
        Tls { versions: &OLD, ..self }
    }

    /// The server's own certificate.
    pub fn pem(&self) -> String {
        self.issued.0.pem()
    }

    pub fn pem_with_key(&self) -> String {
        self.pem() + &self.issued.1.serialize_pem()
    }

    pub fn acceptor(&self) -> TlsAcceptor {
        let crypto = Arc::new(rustls::crypto::aws_lc_rs::default_provider());
        let clients = if self.is_mutual {
            let mut roots = RootCertStore::empty();
            roots.add(self.authority.0.der().clone()).unwrap();
            WebPkiClientVerifier::builder_with_provider(roots.into(), crypto.clone()).build().unwrap()
        } else {
            WebPkiClientVerifier::no_client_auth()
        };
        let (certificate, key) = &self.issued;
        let builder = ServerConfig::builder_with_provider(crypto).with_protocol_versions(self.versions).unwrap();
        let builder = builder.with_client_cert_verifier(clients);
        let mut config =
            builder.with_single_cert(vec![certificate.der().clone()], key.serialize_der().try_into().unwrap()).unwrap();
        config.alpn_protocols = vec![if self.is_http2 { "h2" } else { "http/1.1" }.into()];
        Arc::new(config).into()
    }
}
