//! The TLS that the host does in a guest's place.

use std::io;
use std::ops::RangeInclusive;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, OnceLock};

use rustls::AlertDescription::{HandshakeFailure, InsufficientSecurity, ProtocolVersion};
use rustls::client::{ResolvesClientCert, Resumption};
use rustls::pki_types::ServerName;
use rustls::sign::SingleCertAndKey;
use rustls::{ALL_VERSIONS, ClientConfig, ClientConnection, Error, SupportedCipherSuite};
use tfwasm_policy::{Authority, Bound, Destination, Host, Rule};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio_rustls::TlsConnector;
use tokio_util::io::InspectReader;

use super::stream::Io;
use super::trust::{CRYPTO, Certificate, read_identity};
use super::verifier::{Check, Doubt, Seen, Verifier};
use super::{Failure, Frames, Framing, Stream};
use crate::monitor::{Denial, Monitor};

pub(crate) const TLS_1_2: u16 = 0x0303;
const RECORD_HEADER_BYTES: usize = 5;

/// What a guest asks of a handshake.
pub(crate) struct Wishes {
    /// None is sent without one.
    pub server_name: Option<Host>,
    pub protocols: Vec<Vec<u8>>,
    pub versions: RangeInclusive<u16>,
    /// Any will do if these two are empty.
    pub cipher_suites: Vec<u16>,
    pub groups: Vec<u16>,
    pub check: Check,
    pub roots: Vec<Certificate>,
    pub identity: Option<Arc<dyn ResolvesClientCert>>,
}

/// What is known once the server has shown its certificate.
pub(crate) struct Agreed {
    pub version: u16,
    pub cipher_suite: u16,
    pub group: u16,
    pub protocol: Vec<u8>,
    pub seen: Seen,
}

pub(crate) enum Mishap {
    /// As it would natively.
    Failed(Failure),
    /// Why only the guest's own TLS can succeed.
    Shortfall(String),
    /// Before its certificate, which a server may do for any reason.
    HungUp(Failure),
}

impl Wishes {
    /// For a guest that leaves it all to the host.
    pub fn usual(host: &Host, protocols: &[&str]) -> Wishes {
        Wishes {
            server_name: Some(host.clone()),
            protocols: protocols.iter().map(|name| name.as_bytes().into()).collect(),
            versions: TLS_1_2..=u16::MAX,
            cipher_suites: Vec::new(),
            groups: Vec::new(),
            check: Check::Required,
            roots: Vec::new(),
            identity: None,
        }
    }

    fn settings(&self, verifier: Arc<Verifier>) -> Result<ClientConfig, Error> {
        let allows = |list: &[u16], number: u16| list.is_empty() || list.contains(&number);
        let mut crypto = CRYPTO.clone();
        crypto.kx_groups.retain(|group| allows(&self.groups, group.name().into()));
        crypto.cipher_suites.retain(|suite| {
            matches!(suite, SupportedCipherSuite::Tls13(_)) || allows(&self.cipher_suites, suite.suite().into())
        });
        let mut versions = ALL_VERSIONS.to_vec();
        versions.retain(|version| self.versions.contains(&version.version.into()));
        let builder = ClientConfig::builder_with_provider(crypto.into()).with_protocol_versions(&versions)?;
        let builder = builder.dangerous().with_custom_certificate_verifier(verifier);
        let mut settings = match &self.identity {
            Some(identity) => builder.with_client_cert_resolver(identity.clone()),
            None => builder.with_no_client_auth(),
        };
        (settings.alpn_protocols, settings.enable_sni) = (self.protocols.clone(), self.server_name.is_some());
        settings.resumption = Resumption::disabled();
        Ok(settings)
    }
}

/// The operator's `--ca` and `--client-cert` for `to` take the place of the guest's. No identity is sent unless `accepts` says so.
pub(crate) async fn secure(
    monitor: &Monitor,
    stream: Stream,
    to: &Destination,
    mut wishes: Wishes,
    accepts: impl FnOnce(&Agreed) -> bool,
) -> Result<(Stream, Agreed), Mishap> {
    let refuse = |why: anyhow::Error| {
        monitor.deny_and_doubt(Denial::new(
            to,
            format!("connect to {to}"),
            format!("tfwasm cannot use your TLS files for it: {why:#}"),
        ));
        Mishap::from(Failure::REFUSED)
    };
    if let Some(files) = monitor.grants().client_identity(to) {
        let identity = SingleCertAndKey::from(read_identity(files).map_err(refuse)?);
        (wishes.identity, wishes.check) = (Some(Arc::new(identity) as _), Check::Required);
    }
    let offered = std::mem::take(&mut wishes.roots);
    let verifier = Arc::new(Verifier::new(wishes.check, &monitor.grants().authorities(to), offered).map_err(refuse)?);
    let mut files = monitor.grants().iter().filter(|grant| grant.rule.pem_file().is_some());
    if let Some(why) = files.find_map(|grant| monitor.permit().broken_pin(grant)) {
        return Err(refuse(anyhow::Error::msg(why)));
    }
    let settings = wishes.settings(verifier.clone());
    let settings =
        settings.map_err(|_| Mishap::Shortfall("the provider allows no version or cipher that tfwasm has".into()))?;
    let name = match wishes.server_name.as_ref().unwrap_or(&to.host) {
        Host::Name(name) => ServerName::try_from(name.clone()).map_err(|why| Mishap::Shortfall(why.to_string()))?,
        Host::Ip(ip) => ServerName::from(*ip),
    };

    let (is_between_records, first_bytes) = (Arc::<AtomicBool>::default(), Arc::<OnceLock<Vec<u8>>>::default());
    let (mut records, between, first) = (Frames::new(Framing::Tls), is_between_records.clone(), first_bytes.clone());
    let mut watched = InspectReader::new(stream, move |bytes| {
        first.get_or_init(|| bytes[..bytes.len().min(RECORD_HEADER_BYTES)].into());
        records.follow(bytes);
        between.store(records.is_between_messages(), Relaxed);
    });
    let mishap = |error| {
        let Some(doubt) = verifier.has_refused() else {
            return explain(error, verifier.seen.get().is_some(), first_bytes.get(), *wishes.versions.start());
        };
        monitor.deny_and_doubt(doubt.denial(to, format!("connect to {to}")));
        Failure::Untrusted(format!("tfwasm does not trust the certificate of {to}: {}", doubt.reason)).into()
    };
    let settings = Arc::new(settings);
    let mut session =
        ClientConnection::new(settings.clone(), name.clone()).map_err(|why| Mishap::Shortfall(why.to_string()))?;
    let seen = hear_server(&mut session, &mut watched, &verifier).await.map_err(mishap)?;
    let agreed = Agreed {
        version: session.protocol_version().map_or(0, u16::from),
        cipher_suite: session.negotiated_cipher_suite().map_or(0, |suite| suite.suite().into()),
        group: session.negotiated_key_exchange_group().map_or(0, |group| group.name().into()),
        protocol: session.alpn_protocol().unwrap_or_default().into(),
        seen,
    };
    if !accepts(&agreed) {
        return Err(Failure::CutShort.into());
    }
    // tokio-rustls takes over a session only in place of one of its own.
    let stream =
        TlsConnector::from(settings).connect_with(name, watched, |new| *new = session).await.map_err(mishap)?;
    Ok((Stream::of_tls(stream, is_between_records), agreed))
}

/// Takes a handshake as far as the server's certificate, and leaves the reply to that unsent.
async fn hear_server(session: &mut ClientConnection, stream: &mut impl Io, verifier: &Verifier) -> io::Result<Seen> {
    let mut received = vec![0; 4096];
    loop {
        if let Some(seen) = verifier.seen.get() {
            return Ok(seen.clone());
        }
        send(session, stream).await?;
        let length = stream.read(&mut received).await?;
        let mut rest = Some(&received[..length]).filter(|it| !it.is_empty()).ok_or(io::ErrorKind::UnexpectedEof)?;
        while !rest.is_empty() && session.read_tls(&mut rest)? > 0 {
            if let Err(fault) = session.process_new_packets() {
                // Otherwise the identity could be waiting ahead of the alert.
                if verifier.seen.get().is_none() || verifier.has_refused().is_some() {
                    _ = send(session, stream).await;
                }
                return Err(io::Error::new(io::ErrorKind::InvalidData, fault));
            }
        }
    }
}

async fn send(session: &mut ClientConnection, stream: &mut impl Io) -> io::Result<()> {
    let mut unsent = Vec::new();
    while session.write_tls(&mut unsent)? > 0 {}
    stream.write_all(&unsent).await?;
    stream.flush().await
}

fn explain(error: io::Error, has_certificate: bool, first_bytes: Option<&Vec<u8>>, oldest_version: u16) -> Mishap {
    let no_match =
        "the server accepts none of the ciphers, curves and versions that tfwasm has, as when it has only CBC or P-521";
    match (error.get_ref().and_then(|cause| cause.downcast_ref()), first_bytes) {
        // Every record starts with a type from 20 to 23.
        (_, Some(bytes)) if bytes.first().is_some_and(|kind| !(20..=23).contains(kind)) => {
            Failure::NotTls(bytes.clone()).into()
        }
        (Some(Error::AlertReceived(HandshakeFailure | InsufficientSecurity)), _) if !has_certificate => {
            Mishap::Shortfall(no_match.into())
        }
        (Some(Error::AlertReceived(ProtocolVersion)), _) if oldest_version < TLS_1_2 => {
            Mishap::Shortfall(no_match.into())
        }
        (None, _) if !has_certificate => Mishap::HungUp(error.into()),
        (Some(Error::AlertReceived(_)) | None, _) => Mishap::Failed(error.into()),
        (Some(other), _) => Mishap::Shortfall(format!("tfwasm's TLS cannot work with this server ({other})")),
    }
}

impl From<Failure> for Mishap {
    fn from(failure: Failure) -> Mishap {
        Mishap::Failed(failure)
    }
}

impl Doubt {
    pub fn denial(&self, to: &Destination, attempt: String) -> Denial {
        let mut reason = format!("tfwasm cannot verify that server's certificate: {}", self.reason);
        if self.fingerprint.is_some() {
            reason += ". --ca takes your CA's file, or a fingerprint. The one below came from the server or the provider, \
                       so compare it with `openssl x509 -noout -fingerprint -sha256 -in CA.pem`";
        }
        let pin = |it| Rule::Ca(Bound { value: Authority::Fingerprint(it), anchor: to.into() }).into();
        Denial {
            needs: self.fingerprint.map(pin).into_iter().collect(),
            ..Denial::new(format!("{to} unverified"), attempt, reason)
        }
    }
}
