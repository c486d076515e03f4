//! Sends WASI's name lookups and new sockets through the gate.

use std::net::IpAddr;
use std::vec;

use futures::FutureExt;
use futures::future::MaybeDone;
use tfwasm_policy::Host;
use wasmtime::StoreContextMut;
use wasmtime::component::{Accessor, Linker, Resource, ResourceType};
use wasmtime_wasi::runtime::AbortOnDropJoinHandle;
use wasmtime_wasi::sockets::{self, WasiSocketsView};
use wasmtime_wasi::{p2, p3};

use crate::Guest;
use crate::capabilities::network::Failure;
use crate::capabilities::stoppable::make_stoppable;
use crate::capabilities::{P2, P3, lower};
use crate::monitor::Monitor;
use crate::threads::identify_caller;

type Store<'a> = StoreContextMut<'a, Guest>;

/// WASI 0.2's `resolve-address-stream`.
struct Lookup(MaybeDone<AbortOnDropJoinHandle<Result<vec::IntoIter<IpAddr>, Failure>>>);

#[wasmtime_wasi::async_trait]
impl p2::Pollable for Lookup {
    async fn ready(&mut self) {
        (&mut self.0).await;
    }
}

pub(super) fn link_p2(linker: &mut Linker<Guest>) -> wasmtime::Result<()> {
    use p2::bindings::sockets::network::{ErrorCode, IpAddress, IpAddressFamily};
    use p2::bindings::sockets::tcp::HostTcpSocket;
    use p2::bindings::sockets::tcp_create_socket::Host as _;

    let mut lookup = linker.instance(&format!("wasi:sockets/ip-name-lookup@{P2}"))?;
    lookup.resource("resolve-address-stream", ResourceType::host::<Lookup>(), |mut store: Store, rep| {
        Ok(store.data_mut().table.delete(Resource::<Lookup>::new_own(rep)).map(drop)?)
    })?;
    lookup.func_wrap("resolve-addresses", |mut store: Store, (_, name): (Resource<p2::Network>, String)| {
        let Ok(name) = Host::parse(&name) else { return Ok((Err(ErrorCode::InvalidArgument),)) };
        identify_caller(&mut store);
        let gate = store.data().brokers.tcp.0.pinned();
        let task = wasmtime_wasi::runtime::spawn(async move { gate.look_up(&name).await.map(Vec::into_iter) });
        Ok((Ok(store.data_mut().table.push(Lookup(MaybeDone::Future(task)))?),))
    })?;
    let next = "[method]resolve-address-stream.resolve-next-address";
    lookup.func_wrap(next, |mut store: Store, (lookup,): (Resource<Lookup>,)| {
        let Lookup(task) = store.data_mut().table.get_mut(&lookup)?;
        (&mut *task).now_or_never();
        Ok((match std::pin::Pin::new(task).output_mut() {
            None => Err(ErrorCode::WouldBlock),
            Some(Ok(addresses)) => Ok(addresses.next().map(IpAddress::from)),
            Some(Err(Failure::Denied(_))) => Err(ErrorCode::AccessDenied),
            Some(Err(Failure::NameNotFound)) => Err(ErrorCode::NameUnresolvable),
            Some(Err(_)) => Err(ErrorCode::TemporaryResolverFailure),
        },))
    })?;
    lookup
        .func_wrap("[method]resolve-address-stream.subscribe", |mut store: Store, (lookup,): (Resource<Lookup>,)| {
            Ok((p2::subscribe(&mut store.data_mut().table, lookup)?,))
        })?;

    let mut tcp = linker.instance(&format!("wasi:sockets/tcp-create-socket@{P2}"))?;
    tcp.func_wrap("create-tcp-socket", |mut store: Store, (family,): (IpAddressFamily,)| {
        // Connecting has no store to ask, and follows this.
        identify_caller(&mut store);
        match store.data().brokers.tcp.0.monitor.admit_descriptor() {
            true => lower(store.data_mut().sockets().create_tcp_socket(family)),
            false => Ok((Err(ErrorCode::NewSocketLimit),)),
        }
    })?;
    let mut sockets = linker.instance(&format!("wasi:sockets/tcp@{P2}"))?;
    sockets.func_wrap(
        "[method]tcp-socket.finish-connect",
        |mut store: Store, (socket,): (Resource<p2::TcpSocket>,)| {
            let streams = store.data_mut().sockets().finish_connect(socket);
            lower(streams.inspect(|(_, output)| make_stoppable(store.data_mut(), output, Monitor::is_stopped)))
        },
    )?;
    let mut udp = linker.instance(&format!("wasi:sockets/udp-create-socket@{P2}"))?;
    udp.func_wrap("create-udp-socket", |mut store: Store, _: (IpAddressFamily,)| {
        identify_caller(&mut store);
        store.data().brokers.tcp.0.refuse_udp();
        Ok((Err::<Resource<p2::UdpSocket>, _>(ErrorCode::AccessDenied),))
    })
}

pub(super) fn link_p3(linker: &mut Linker<Guest>) -> wasmtime::Result<()> {
    use p3::bindings::sockets::ip_name_lookup::ErrorCode as LookupCode;
    use p3::bindings::sockets::types::{ErrorCode, HostTcpSocket, IpAddress, IpAddressFamily};

    p3::sockets::add_to_linker(linker)?;
    let mut lookup = linker.instance(&format!("wasi:sockets/ip-name-lookup@{P3}"))?;
    lookup.func_wrap_concurrent("resolve-addresses", |store: &Accessor<Guest>, (name,): (String,)| {
        Box::pin(async move {
            let Ok(name) = Host::parse(&name) else { return Ok((Err(LookupCode::InvalidArgument),)) };
            let gate = store.with(|mut store| {
                identify_caller(&mut store);
                store.data_mut().brokers.tcp.0.pinned()
            });
            Ok((match gate.look_up(&name).await {
                Ok(addresses) => Ok(addresses.into_iter().map(IpAddress::from).collect::<Vec<_>>()),
                Err(Failure::Denied(_)) => Err(LookupCode::AccessDenied),
                Err(Failure::NameNotFound) => Err(LookupCode::NameUnresolvable),
                Err(_) => Err(LookupCode::TemporaryResolverFailure),
            },))
        })
    })?;

    let mut types = linker.instance(&format!("wasi:sockets/types@{P3}"))?;
    types.func_wrap("[static]tcp-socket.create", |mut store: Store, (family,): (IpAddressFamily,)| {
        // Connecting has no store to ask, and follows this.
        identify_caller(&mut store);
        match store.data().brokers.tcp.0.monitor.admit_descriptor() {
            true => lower(HostTcpSocket::create(&mut store.data_mut().sockets(), family)),
            false => Ok((Err(ErrorCode::Other(Some("too many open files and connections".into()))),)),
        }
    })?;
    types.func_wrap("[static]udp-socket.create", |mut store: Store, _: (IpAddressFamily,)| {
        identify_caller(&mut store);
        store.data().brokers.tcp.0.refuse_udp();
        Ok((Err::<Resource<sockets::UdpSocket>, _>(ErrorCode::AccessDenied),))
    })
}
