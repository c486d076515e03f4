//! The roots that the host trusts, and the files of `--ca`, `--client-cert` and `--client-key`.

use std::path::Path;
use std::sync::{Arc, LazyLock};
use std::{env, fs};

use anyhow::{Context, Result, anyhow, ensure};
use rustls::crypto::{CryptoProvider, aws_lc_rs};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName, UnixTime};
use rustls::sign::CertifiedKey;
use tfwasm_policy::Rule;
use webpki::{EndEntityCert, KeyUsage, anchor_from_trusted_cert};

const SYSTEM_FOLDER: &str = "/etc/ssl/certs";
const MAX_FILE_BYTES: u64 = 8 << 20;

pub(crate) type Certificate = CertificateDer<'static>;

pub(super) static CRYPTO: LazyLock<CryptoProvider> = LazyLock::new(aws_lc_rs::default_provider);

pub(crate) struct System {
    pub roots: Roots,
    /// Files of roots that could not be read, which may be why a certificate is not trusted.
    pub problems: Vec<String>,
}

pub(crate) static SYSTEM: LazyLock<System> = LazyLock::new(|| {
    let mut found = rustls_native_certs::load_native_certs();
    // As in OpenSSL and Go, SSL_CERT_FILE leaves the system's folder in force.
    if env::var_os("SSL_CERT_FILE").is_some() && env::var_os("SSL_CERT_DIR").is_none() {
        found.certs.extend(rustls_native_certs::load_certs_from_paths(None, Some(Path::new(SYSTEM_FOLDER))).certs);
    }
    System { roots: Roots(found.certs), problems: found.errors.iter().map(ToString::to_string).collect() }
});

pub(crate) struct Roots(pub(super) Vec<Certificate>);

impl Roots {
    pub fn certificates(&self) -> &[Certificate] {
        &self.0
    }

    /// The chain from the server's certificate to a root. As in Go, that certificate may be one of the roots itself.
    pub(super) fn verify(
        &self,
        presented: &[Certificate],
        name: &ServerName,
    ) -> Result<Vec<Certificate>, webpki::Error> {
        use webpki::Error::{CertExpired, CertNotValidYet, InvalidCertValidity, RequiredEkuNotFoundContext};

        let (own, intermediates) = presented.split_first().ok_or(webpki::Error::BadDer)?;
        let server = EndEntityCert::try_from(own)?;
        let usable = self.0.iter().filter_map(|root| Some((root, anchor_from_trusted_cert(root).ok()?)));
        let (roots, anchors): (Vec<_>, Vec<_>) = usable.unzip();
        let (algorithms, usage) = (CRYPTO.signature_verification_algorithms.all, KeyUsage::server_auth());
        let path = server.verify_for_usage(algorithms, &anchors, intermediates, UnixTime::now(), usage, None, None);
        let issuers = match path {
            // These come first, so any other error is about who issued it.
            Err(
                why @ (CertExpired { .. }
                | CertNotValidYet { .. }
                | InvalidCertValidity
                | RequiredEkuNotFoundContext(_)),
            ) => {
                return Err(why);
            }
            _ if self.0.contains(own) => Vec::new(),
            Err(why) => return Err(why),
            Ok(ref path) => {
                let root = roots.iter().zip(&anchors).find(|(_, anchor)| *anchor == path.anchor());
                let between = path.intermediate_certificates().map(|it| it.der().into_owned());
                between.chain(root.map(|(root, _)| (*root).clone())).collect()
            }
        };
        server.verify_is_valid_for_subject_name(name)?;
        Ok([vec![own.clone()], issuers].concat())
    }
}

pub(super) fn read_certificates(file: &Path) -> Result<Vec<Certificate>> {
    let found = CertificateDer::pem_slice_iter(&read(file)?).collect::<Result<Vec<_>, _>>().unwrap_or_default();
    ensure!(
        !found.is_empty(),
        "{} holds no certificate; it must be PEM, with a line BEGIN CERTIFICATE",
        file.display()
    );
    Ok(found)
}

fn read_key(file: &Path) -> Result<PrivateKeyDer<'static>> {
    let key = PrivateKeyDer::from_pem_slice(&read(file)?);
    key.map_err(|_| anyhow!("{} holds no private key; it must be PEM, with no passphrase", file.display()))
}

pub(crate) fn identity_of(
    chain: Vec<Certificate>,
    key: PrivateKeyDer<'static>,
) -> Result<Arc<CertifiedKey>, rustls::Error> {
    let identity = CertifiedKey::new(chain, CRYPTO.key_provider.load_private_key(key)?);
    match identity.keys_match() {
        Err(mismatch @ rustls::Error::InconsistentKeys(rustls::InconsistentKeys::KeyMismatch)) => Err(mismatch),
        // Servers take certificates that rustls cannot read, such as those of X.509's first version.
        _ => Ok(Arc::new(identity)),
    }
}

pub(super) fn read_identity((certificate, key): (&Path, &Path)) -> Result<Arc<CertifiedKey>> {
    let identity = identity_of(read_certificates(certificate)?, read_key(key)?);
    identity.with_context(|| format!("the key {} does not suit {}", key.display(), certificate.display()))
}

pub(crate) fn check_pem_file(rule: &Rule) -> Result<()> {
    rule.pem_file().map_or(Ok(()), |file| match rule {
        Rule::ClientKey(_) => read_key(file).map(drop),
        _ => read_certificates(file).map(drop),
    })
}

fn read(file: &Path) -> Result<Vec<u8>> {
    let unreadable = || format!("cannot read {}", file.display());
    let status = fs::metadata(file).with_context(unreadable)?;
    ensure!(status.is_file() && status.len() <= MAX_FILE_BYTES, "{} is not a file of at most 8 MiB", file.display());
    let bytes = fs::read(file).with_context(unreadable)?;
    Ok(bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes).into())
}

#[cfg(test)]
mod tests {
    use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair, date_time_ymd};

    use super::*;

    fn authority(name: &str, until: i32) -> CertifiedIssuer<'static, KeyPair> {
        let mut params = CertificateParams::new(["api.example".to_owned()]).unwrap();
        (params.is_ca, params.not_after) = (IsCa::Ca(BasicConstraints::Unconstrained), date_time_ymd(until, 1, 1));
        params.distinguished_name.push(DnType::CommonName, name);
        CertifiedIssuer::self_signed(params, KeyPair::generate().unwrap()).unwrap()
    }

    fn issued_by(authority: &CertifiedIssuer<KeyPair>) -> Certificate {
        let params = CertificateParams::new(["api.example".to_owned()]).unwrap();
        params.signed_by(&KeyPair::generate().unwrap(), authority).unwrap().der().clone()
    }

    #[test]
    fn a_certificate_must_be_trusted_or_issued_by_a_root_and_be_current_and_for_that_name() {
        let (trusted, expired, stranger) = (authority("a", 4000), authority("b", 2001), authority("c", 4000));
        let (issued, listed) = (issued_by(&trusted), issued_by(&stranger));
        let roots = Roots(vec![expired.der().clone(), trusted.der().clone(), listed.clone()]);
        let chain =
            |own: &Certificate, name: &str| roots.verify(std::slice::from_ref(own), &name.try_into().unwrap()).ok();
        assert_eq!(chain(&issued, "api.example"), Some(vec![issued.clone(), trusted.der().clone()]));
        for own in [trusted.der(), &listed] {
            assert_eq!((chain(own, "api.example"), chain(own, "other.example")), (Some(vec![own.clone()]), None));
        }
        for own in [expired.der(), stranger.der(), &issued_by(&stranger)] {
            assert_eq!(chain(own, "api.example"), None);
        }
    }
}
