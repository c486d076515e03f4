//! The TLS settings for a guest's HTTPS requests. They are built at the first one.

use std::env;
use std::path::Path;
use std::sync::{Arc, LazyLock};

use rustls::crypto::aws_lc_rs;
use rustls::pki_types::CertificateDer;
use rustls::{ClientConfig, RootCertStore};
use tokio_rustls::TlsConnector;

const SYSTEM_FOLDER: &str = "/etc/ssl/certs";

pub(super) struct Tls {
    pub to_origin: TlsConnector,
    /// Offers no HTTP/2, because tunnels are opened in HTTP/1.
    pub to_proxy: TlsConnector,
    pub roots: Vec<CertificateDer<'static>>,
    /// Files of roots that could not be read, which may be why a certificate is not trusted.
    pub problems: Vec<String>,
}

pub(super) static TLS: LazyLock<Tls> = LazyLock::new(|| {
    let mut found = rustls_native_certs::load_native_certs();
    // As in OpenSSL and Go, SSL_CERT_FILE leaves the system's folder in force.
    if env::var_os("SSL_CERT_FILE").is_some() && env::var_os("SSL_CERT_DIR").is_none() {
        found.certs.extend(rustls_native_certs::load_certs_from_paths(None, Some(Path::new(SYSTEM_FOLDER))).certs);
    }
    let mut roots = RootCertStore::empty();
    roots.add_parsable_certificates(found.certs.iter().cloned());
    let to_proxy = ClientConfig::builder_with_provider(Arc::new(aws_lc_rs::default_provider()))
        .with_safe_default_protocol_versions()
        .expect("aws-lc supports the default versions")
        .with_root_certificates(roots)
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
