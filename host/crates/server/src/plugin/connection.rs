//! One HTTP/2 connection from the CLI: the provider service, and go-plugin's own.

use std::convert::Infallible;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use futures::future::BoxFuture;
use futures::{FutureExt, stream};
use hyper::server::conn::http2;
use hyper_util::rt::{TokioExecutor, TokioIo};
use tfwasm_proto::health::health_check_response::ServingStatus;
use tfwasm_proto::health::{HealthCheckRequest, HealthCheckResponse};
use tfwasm_proto::plugin::{Empty, StdioData};
use tfwasm_sandbox::log::{self, Level};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::sync::Notify;

use crate::rpc::grpc::{self, Request, Response};
use crate::rpc::{self, Backend};

/// Large enough that a big value does not wait for window updates.
const WINDOW: u32 = 16 << 20;

/// How long the reply to Shutdown has to get out, if the client does not hang up first.
const FAREWELL: Duration = Duration::from_millis(100);

#[derive(Default)]
struct Lifecycle {
    /// go-plugin opens the stdio stream at once and holds it for as long as it lives.
    is_owner: AtomicBool,
    shutdown: Notify,
}

/// Serves until the connection ends. Returns whether its end means that the CLI is done with this process.
pub async fn serve(io: impl AsyncRead + AsyncWrite + Unpin + Send + 'static, backend: Backend) -> bool {
    let lifecycle = Arc::<Lifecycle>::default();
    let service = hyper::service::service_fn(|request| route(request, &backend, &lifecycle).map(Ok::<_, Infallible>));
    let connection = http2::Builder::new(TokioExecutor::new())
        .initial_stream_window_size(WINDOW)
        .initial_connection_window_size(WINDOW)
        // A limit would make Stop queue behind the calls that it is meant to end.
        .max_concurrent_streams(None)
        .auto_date_header(false)
        .serve_connection(TokioIo::new(io), service);
    tokio::select! {
        ended = connection => log::host(Level::Trace, format_args!("a connection ended: {ended:?}")),
        () = lifecycle.shutdown.notified().then(|()| tokio::time::sleep(FAREWELL)) => {}
    }
    lifecycle.is_owner.load(Relaxed)
}

fn route(request: Request, backend: &Backend, lifecycle: &Arc<Lifecycle>) -> BoxFuture<'static, Response> {
    let uri = request.uri().clone();
    if let Some(method) = uri.path().strip_prefix("/tfplugin6.Provider/") {
        return rpc::handle(backend.clone(), method, request);
    }
    if let Some(method) = uri.path().strip_prefix("/tfplugin5.Provider/") {
        return rpc::handle_protocol5(backend.clone(), method, request);
    }
    match uri.path() {
        "/plugin.GRPCController/Shutdown" => {
            lifecycle.is_owner.store(true, Relaxed);
            let (backend, lifecycle) = (backend.clone(), lifecycle.clone());
            let finish = async move {
                backend.finish().await;
                lifecycle.shutdown.notify_one();
                Empty {}
            };
            grpc::unary(request, |Empty {}| finish.boxed()).boxed()
        }
        // Guest output goes to the log, so this stream stays silent. Holding it open keeps the connection from idling out.
        "/plugin.GRPCStdio/StreamStdio" => {
            lifecycle.is_owner.store(true, Relaxed);
            grpc::server_stream(request, |()| stream::pending::<StdioData>()).boxed()
        }
        "/grpc.health.v1.Health/Check" => grpc::unary(request, |check: HealthCheckRequest| {
            let known = matches!(check.service.as_str(), "plugin" | "");
            let status = if known { ServingStatus::Serving } else { ServingStatus::ServiceUnknown };
            async move { HealthCheckResponse { status: status.into() } }.boxed()
        })
        .boxed(),
        _ => async { grpc::unimplemented() }.boxed(),
    }
}
