//! Links `wasi:http`, with bounds on what a guest can make the host hold.

use wasmtime::StoreContextMut;
use wasmtime::component::{Linker, Resource};
use wasmtime_wasi_http::{WasiHttpView, p2, p3};

use crate::Guest;
use crate::capabilities::http::request::METHOD_BYTES;
use crate::capabilities::network::AUTHORITY_BYTES;
use crate::capabilities::{P2, P3};
use crate::threads::identify_caller;

/// wasmtime keeps a method or an authority of any length for as long as the guest keeps the request.
macro_rules! bound_request_text {
    ($types:expr, $resource:literal, $request:ty, $host:ident) => {
        let mut types = $types;
        let name = concat!("[method]", $resource, ".set-method");
        types.func_wrap(
            name,
            |mut store: StoreContextMut<Guest>, (request, method): (Resource<$request>, Method)| match &method {
                Method::Other(name) if name.len() > METHOD_BYTES => Ok((Err(()),)),
                _ => Ok(($host::set_method(&mut store.data_mut().http(), request, method)?,)),
            },
        )?;
        let name = concat!("[method]", $resource, ".set-authority");
        types.func_wrap(
            name,
            |mut store: StoreContextMut<Guest>, (request, to): (Resource<$request>, Option<String>)| {
                // Sending has no store to ask, and follows this.
                identify_caller(&mut store);
                match &to {
                    Some(to) if to.len() > AUTHORITY_BYTES => Ok((Err(()),)),
                    _ => Ok(($host::set_authority(&mut store.data_mut().http(), request, to)?,)),
                }
            },
        )?;
    };
}

pub(super) fn link_p2(linker: &mut Linker<Guest>) -> wasmtime::Result<()> {
    use p2::bindings::http::types::{HostOutgoingRequest, Method, OutgoingRequest};

    p2::add_only_http_to_linker_async(linker)?;
    let types = linker.instance(&format!("wasi:http/types@{P2}"))?;
    bound_request_text!(types, "outgoing-request", OutgoingRequest, HostOutgoingRequest);
    Ok(())
}

pub(super) fn link_p3(linker: &mut Linker<Guest>) -> wasmtime::Result<()> {
    use p3::bindings::http::types::{HostRequest, Method, Request};

    p3::add_to_linker(linker)?;
    let types = linker.instance(&format!("wasi:http/types@{P3}"))?;
    bound_request_text!(types, "request", Request, HostRequest);
    Ok(())
}
