//! `wasi:http`, for a guest that leaves the client to the host.

mod bodies;
mod calls;
mod connector;
mod sender;

use std::sync::Arc;

use http::{Request, Response};
use wasmtime_wasi::WasiCtxBuilder;
use wasmtime_wasi_http::{Error, RequestOptions, WasiBody, WasiHttpCtx, WasiHttpCtxView, WasiHttpHooks, WasiHttpView};

use self::sender::{HEADER_BYTES, Sender};
use crate::Guest;
use crate::capabilities::network::Resolver;
use crate::capabilities::{Broker, Import, Shared};
use crate::monitor::Monitor;

/// What the host buffers of a request body at a time. Bodies are streamed, so their total size needs no bound.
const BODY_CHUNK_BYTES: usize = 64 * 1024;

type Completion = Box<dyn Future<Output = Result<(), Error>> + Send>;

pub(crate) struct Http {
    context: WasiHttpCtx,
    hooks: Hooks,
}

struct Hooks {
    monitor: Monitor,
    resolver: Arc<Resolver>,
    /// Made at the first request.
    sender: Option<Arc<Sender>>,
}

impl Broker for Http {
    const IMPORTS: &[Import] = &[("wasi:http/", "0.2.", calls::link_p2), ("wasi:http/", "0.3.", calls::link_p3)];

    fn new(shared: &Shared, _: &mut WasiCtxBuilder) -> Http {
        let mut context = WasiHttpCtx::new();
        context.set_field_size_limit(HEADER_BYTES);
        let (monitor, resolver) = (shared.monitor.clone(), shared.resolver.clone());
        Http { context, hooks: Hooks { monitor, resolver, sender: None } }
    }
}

impl WasiHttpView for Guest {
    fn http(&mut self) -> WasiHttpCtxView<'_> {
        let Http { context, hooks } = &mut self.brokers.http;
        WasiHttpCtxView { ctx: context, table: &mut self.table, hooks }
    }
}

impl WasiHttpHooks for Hooks {
    /// hyper derives `Host` from the URL that was checked, and wasmtime does not let a guest set it.
    fn set_host_header(&mut self) -> bool {
        false
    }

    fn p2_outgoing_body_chunk_size(&mut self) -> usize {
        BODY_CHUNK_BYTES
    }

    fn p3_outgoing_body_chunk_size(&mut self) -> usize {
        BODY_CHUNK_BYTES
    }

    fn send_request(
        &mut self,
        request: Request<WasiBody>,
        options: Option<RequestOptions>,
        _: Completion,
    ) -> Box<dyn Future<Output = Result<(Response<WasiBody>, Completion), Error>> + Send> {
        let sender = self.sender.get_or_insert_with(|| Arc::new(Sender::new(&self.monitor, &self.resolver))).clone();
        let monitor = self.monitor.pinned();
        Box::new(async move {
            let response = sender.send(monitor, request, options.unwrap_or_default()).await?;
            Ok((response, Box::new(async { Ok(()) }) as Completion))
        })
    }
}
