//! An API on loopback that takes 50 ms to agree with anything.

use std::time::Duration;

use http_body_util::{BodyExt, Full};
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::TokioIo;
use tokio::net::TcpListener;
use tokio::runtime::Runtime;

/// Returns its origin. It runs until the process ends.
pub fn start() -> String {
    let runtime = Box::leak(Box::new(Runtime::new().unwrap()));
    let listener = runtime.block_on(TcpListener::bind("127.0.0.1:0")).unwrap();
    let origin = format!("http://{}", listener.local_addr().unwrap());
    let echo = async |request: http::Request<Incoming>| {
        let body = request.into_body().collect().await?.to_bytes();
        tokio::time::sleep(Duration::from_millis(50)).await;
        Ok::<_, hyper::Error>(http::Response::new(Full::new(body)))
    };
    runtime.spawn(async move {
        while let Ok((stream, _)) = listener.accept().await {
            stream.set_nodelay(true).unwrap();
            tokio::spawn(http1::Builder::new().serve_connection(TokioIo::new(stream), service_fn(echo)));
        }
    });
    origin
}
