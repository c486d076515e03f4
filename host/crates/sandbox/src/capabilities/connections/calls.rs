//! Links `tfwasm:host/network`.

use std::io::ErrorKind;
use std::net::{IpAddr, SocketAddr};
use std::sync::Arc;

use bytes::Bytes;
use tfwasm_contract::{text, wit};
use tfwasm_policy::{Host, Protocol};
use tokio::sync::Notify;
use wasmtime::component::{Accessor, ComponentType, Linker, Lower, WasmList};
use wasmtime::{Result, StoreContextMut};

use super::connection::{Connection, PIECE_BYTES};
use super::dial::{Purpose, Target};
use super::handshake::Asked;
use super::question::Question;
use crate::capabilities::http::Route;
use crate::capabilities::network::{Check, Failure, Stream, Wishes};
use crate::capabilities::records;
use crate::capabilities::tcp::Gate;
use crate::capabilities::unix::Socket;
use crate::threads::identify_caller;
use crate::{Guest, limits};

const PATH_BYTES: usize = 4096;
/// For all the lists that a guest gives for one handshake.
const TLS_BYTES: usize = 128 << 10;
const MAX_ROOTS: usize = 8;
/// Beyond this, each new connection ends an idle one. Many providers make a client for each request, and leave it open.
const CROWD: usize = 256;

const SYSTEM_FAILURES: [(ErrorKind, &str); 10] = [
    (ErrorKind::NotFound, "not-found"),
    (ErrorKind::PermissionDenied, "forbidden"),
    (ErrorKind::ConnectionRefused, "refused"),
    (ErrorKind::ConnectionReset, "reset"),
    (ErrorKind::ConnectionAborted, "aborted"),
    (ErrorKind::BrokenPipe, "broken-pipe"),
    (ErrorKind::TimedOut, "timed-out"),
    (ErrorKind::HostUnreachable, "host-unreachable"),
    (ErrorKind::NetworkUnreachable, "network-unreachable"),
    (ErrorKind::AddrNotAvailable, "address-unavailable"),
];

records! {
    Lower ToldFailure { kind "kind": String, detail "detail": Vec<u8> }
    Lift GivenPurpose { is_secure "is-secure": bool, method "method": String, path "path": String }
    Lift GivenTarget { host "host": String, port "port": u16, purpose "purpose": Option<GivenPurpose> }
    Lift TlsSettings {
        server_name "server-name": String, protocols "protocols": Vec<String>,
        min_version "min-version": u16, max_version "max-version": u16,
        cipher_suites "cipher-suites": Vec<u16>, groups "groups": Vec<u16>,
        uses_system_roots "uses-system-roots": bool, roots "roots": Vec<Vec<u8>>, has_identity "has-identity": bool,
        may_renegotiate "may-renegotiate": bool
    }
    Lower TlsState {
        version "version": u16, cipher_suite "cipher-suite": u16, group "group": u16, protocol "protocol": String,
        certificates "certificates": Vec<Vec<u8>>, verified_chain "verified-chain": Vec<Vec<u8>>,
        ocsp_response "ocsp-response": Vec<u8>
    }
    Lower IdentityRequest { authorities "authorities": Vec<Vec<u8>>, signature_schemes "signature-schemes": Vec<u16> }
}

#[derive(ComponentType, Lower)]
#[component(variant)]
pub(super) enum TlsStep {
    #[component(name = "declined")]
    Declined,
    #[component(name = "identity-wanted")]
    IdentityWanted(IdentityRequest),
    #[component(name = "server-shown")]
    ServerShown(TlsState),
    #[component(name = "done")]
    Done(TlsState),
}

type Store<'a> = StoreContextMut<'a, Guest>;

pub(super) fn link(linker: &mut Linker<Guest>) -> Result<()> {
    let mut network = linker.instance(&wit::host_interface_name("network"))?;
    /// What a guest passes is checked and dropped before any wait, so that waiting calls hold little.
    macro_rules! waiting {
        ($($name:literal |$store:ident, $($arg:ident: $type:ty),*| $body:expr;)*) => {$(
            network.func_wrap_concurrent($name, |$store: &Accessor<Guest>, ($($arg,)*): ($($type,)*)| {
                Box::pin(async move { Ok(told(async { $body }.await)) })
            })?;
        )*};
    }
    waiting! {
        "look-up" |store, target: GivenTarget| {
            Ok(target.checked()?.look_up(&gate(store)).await?.iter().map(IpAddr::to_string).collect::<Vec<_>>())
        };
        "look-up-records" |store, name: String, kind: u16| Question::parse(name, kind)?.answer(&gate(store)).await;
        "connect" |store, target: GivenTarget, address: String| {
            let ip = { address }.parse().map_err(|_| Failure::Other("that is not an IP address".into()))?;
            connect(store, target.checked()?, ip).await
        };
        "connect-unix" |store, path: Vec<u8>| connect_unix(store, path).await;
        "start-tls" |store, id: u32, settings: TlsSettings| {
            let turns = store.with(|mut store| store.get().brokers.connections.handshakes.clone());
            connection(store, id)?.start_tls(settings.checked()?, turns).await
        };
        "present" |store, id: u32, chain: Vec<Vec<u8>>, key: Vec<u8>| {
            check_size(chain.iter().map(Vec::len).chain([key.len()]))?;
            connection(store, id)?.answer(Some((chain, key))).await
        };
        "accept" |store, id: u32| connection(store, id)?.answer(None).await;
    }
    macro_rules! readiness {
        ($($name:literal $method:ident),*) => {$(
            network.func_wrap_concurrent($name, |store: &Accessor<Guest>, (id,): (u32,)| {
                Box::pin(async move {
                    if let Ok(connection) = connection(store, id) {
                        connection.$method().await;
                    }
                    Ok(())
                })
            })?;
        )*};
    }
    readiness!("wait-to-read" wait_to_read, "wait-to-write" wait_to_write);
    network
        .func_wrap("read", |store: Store, (id,): (u32,)| Ok(told(find(store.data(), id).and_then(|it| it.read()))))?;
    network.func_wrap("write", |mut store: Store, (id, bytes): (u32, WasmList<u8>)| {
        identify_caller(&mut store);
        let piece = &bytes.as_le_slice(&store)[..bytes.len().min(PIECE_BYTES)];
        let monitor = &store.data().brokers.connections.gate.monitor;
        let is_taken = find(store.data(), id).and_then(|it| it.write(Bytes::copy_from_slice(piece), monitor));
        Ok(told(is_taken.map(|is_taken| if is_taken { piece.len() as u32 } else { 0 })))
    })?;
    network.func_wrap("note-listener", |mut store: Store, (address,): (String,)| {
        identify_caller(&mut store);
        store.data().brokers.connections.gate.note_listener(&text::clip(&address, PATH_BYTES));
        Ok(())
    })?;
    network.func_wrap("note-datagrams", |mut store: Store, ()| {
        identify_caller(&mut store);
        store.data().brokers.connections.gate.refuse_udp();
        Ok(())
    })?;
    network.func_wrap("end-writing", |store: Store, (id,): (u32,)| {
        find(store.data(), id).iter().for_each(|connection| connection.end_writing());
        Ok(())
    })?;
    network.func_wrap("close", |mut store: Store, (id,): (u32,)| {
        store.data_mut().brokers.connections.open.remove(&id).iter().for_each(|connection| connection.close());
        Ok(())
    })
}

async fn connect(store: &Accessor<Guest>, target: Target, ip: IpAddr) -> Result<(u32, String), Failure> {
    let (gate, peer) = (gate_with_room(store)?, SocketAddr::new(ip.to_canonical(), target.port));
    let passage = target.admit(&gate, peer.ip())?;
    let (stream, local) = Stream::connect(peer).await?;
    let start = |crowded| Connection::start(&gate, stream, Some(peer), passage, target.purpose.is_some(), crowded);
    Ok((add(store, start), local.to_string()))
}

async fn connect_unix(store: &Accessor<Guest>, mut path: Vec<u8>) -> Result<u32, Failure> {
    path.truncate(PATH_BYTES);
    let gate = gate_with_room(store)?;
    let socket = Socket::admit(&gate.monitor, &tfwasm_machine::system::path_of(&path))?;
    let stream = Stream::new(socket.connect().await?);
    Ok(add(store, |crowded| Connection::start(&gate, stream, None, Route::to_socket(socket).into(), false, crowded)))
}

fn gate_with_room(store: &Accessor<Guest>) -> Result<Gate, Failure> {
    let (gate, open) = (gate(store), store.with(|mut store| store.get().brokers.connections.open.len()));
    (gate.monitor.admit_descriptor() && open < limits::HANDLES).then_some(gate).ok_or(Failure::TooMany)
}

fn add(store: &Accessor<Guest>, start: impl FnOnce(Arc<Notify>) -> Connection) -> u32 {
    store.with(|mut store| {
        let connections = &mut store.get().brokers.connections;
        if connections.open.len() >= CROWD {
            connections.crowded.notify_one();
        }
        connections.last = connections.last.wrapping_add(1);
        connections.open.insert(connections.last, start(connections.crowded.clone()).into());
        connections.last
    })
}

fn gate(store: &Accessor<Guest>) -> Gate {
    store.with(|mut store| {
        identify_caller(&mut store);
        store.get().brokers.connections.gate.pinned()
    })
}

fn connection(store: &Accessor<Guest>, id: u32) -> Result<Arc<Connection>, Failure> {
    store.with(|mut store| find(store.get(), id).cloned())
}

fn find(guest: &Guest, id: u32) -> Result<&Arc<Connection>, Failure> {
    guest.brokers.connections.open.get(&id).ok_or_else(|| Failure::Other("the connection is closed".into()))
}

fn told<T>(outcome: Result<T, Failure>) -> (Result<T, ToldFailure>,) {
    (outcome.map_err(|failure| {
        let (kind, detail) = match &failure {
            Failure::Denied(_) => ("denied", None),
            Failure::TooMany => ("too-many", None),
            Failure::NameNotFound => ("name-not-found", None),
            Failure::NameUnavailable => ("name-unavailable", None),
            Failure::CutShort => ("cut-short", None),
            Failure::Alert(alert) => ("alert", Some(vec![*alert])),
            Failure::NotTls(first_bytes) => ("not-tls", Some(first_bytes.clone())),
            Failure::Io(kind, _) => {
                (SYSTEM_FAILURES.iter().find(|(known, _)| known == kind).map_or("other", |it| it.1), None)
            }
            Failure::Untrusted(_) | Failure::Other(_) => ("other", None),
        };
        ToldFailure { kind: kind.into(), detail: detail.unwrap_or_else(|| failure.to_string().into()) }
    }),)
}

fn check_size(lengths: impl Iterator<Item = usize>) -> Result<(), Failure> {
    let is_small = lengths.map(|length| length + 32).sum::<usize>() <= TLS_BYTES;
    is_small.then_some(()).ok_or_else(|| Failure::Other("tls: the settings are too large".into()))
}

impl GivenTarget {
    fn checked(self) -> Result<Target, Failure> {
        let purpose = self.purpose.map(|GivenPurpose { is_secure, method, path }| Purpose {
            protocol: if is_secure { Protocol::Https } else { Protocol::Http },
            method: text::clip(&method, PATH_BYTES).parse().ok(),
            path: text::clip(&path, PATH_BYTES).into(),
        });
        Ok(Target { host: Host::parse(&self.host).map_err(|_| Failure::NameNotFound)?, port: self.port, purpose })
    }
}

impl TlsSettings {
    fn checked(self) -> Result<Asked, Failure> {
        let TlsSettings { server_name, protocols, cipher_suites, groups, roots, .. } = self;
        let lists = roots.iter().map(Vec::len).chain(protocols.iter().map(String::len));
        check_size(lists.chain([cipher_suites.len(), groups.len()]))?;
        if roots.len() > MAX_ROOTS || protocols.iter().any(|name| !(1..=255).contains(&name.len())) {
            return Err(Failure::Other("tls: invalid NextProtos value, or too many roots".into()));
        }
        let name = Some(server_name).filter(|name| !name.is_empty()).map(|name| Host::parse(&name));
        let name = name.transpose().map_err(|_| "its server name is neither a DNS name nor an address".to_owned());
        let wishes = Wishes {
            server_name: name.clone().unwrap_or_default(),
            protocols: protocols.into_iter().map(String::into_bytes).collect(),
            versions: self.min_version..=self.max_version,
            cipher_suites,
            groups,
            check: if self.uses_system_roots { Check::Wanted } else { Check::None },
            roots: roots.into_iter().map(Into::into).collect(),
            identity: None,
        };
        Ok(Asked {
            wishes,
            has_identity: self.has_identity,
            may_renegotiate: self.may_renegotiate,
            shortfall: name.err(),
        })
    }
}
