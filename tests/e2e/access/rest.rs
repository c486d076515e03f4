//! The `rest` example's whole life over HTTPS with a private CA, directly and through a proxy.

use std::sync::{Arc, Mutex};

use bytes::Bytes;
use http::{Method, Request, Response};
use http_body_util::{BodyExt, Full};
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper_util::rt::TokioIo;
use serde_json::{Value, json};

use super::servers::{Authority, Server};
use super::{DENIED, Steps};
use crate::harness::{Workspace, under_each_cli};

/// The API's one object.
type Stored = Arc<Mutex<Option<Value>>>;

async fn answer(request: Request<Incoming>, stored: Stored) -> hyper::Result<Response<Full<Bytes>>> {
    let (head, body) = request.into_parts();
    let body = body.collect().await?.to_bytes();
    let mut stored = stored.lock().unwrap();
    let status = match (head.method, head.uri.path()) {
        _ if head.headers.get("authorization").is_none_or(|token| token != "Bearer real-token") => 401,
        (Method::POST, "/widgets") | (Method::PUT, "/widgets/1") => {
            stored.insert(serde_json::from_slice(&body).unwrap())["id"] = json!("1");
            200
        }
        (Method::GET, "/widgets/1") if stored.is_some() => 200,
        (Method::DELETE, "/widgets/1") if stored.take().is_some() => 200,
        _ => 404,
    };
    Ok(Response::builder().status(status).body(json!(*stored).to_string().into()).unwrap())
}

fn whole_life(mut workspace: Workspace) {
    let (authority, stored) = (Authority::new(), Stored::default());
    let shared = stored.clone();
    let api = Server::start(move |stream, _| {
        let shared = shared.clone();
        let service = hyper::service::service_fn(move |request| answer(request, shared.clone()));
        async { drop(http1::Builder::new().serve_connection(TokioIo::new(stream), service).await) }
    });
    let front = Server::tls_for(&authority, api.port);
    let origin = format!("https://api.localhost:{}", front.port);
    workspace.write("../ca.pem", authority.pem());
    workspace.set_env("SSL_CERT_FILE", workspace.path("ca.pem"));
    workspace.set_env("REST_TOKEN", "real-token");
    workspace.install("rest", &["rest"]);
    let configure = |size| {
        workspace.config(format!(
            "provider \"rest\" {{ endpoint = \"{origin}\" }}\n\
             resource \"rest_object\" \"it\" {{\n  path = \"/widgets\"\n  body = jsonencode({{ size = {size} }})\n}}\n"
        ))
    };
    let size = || stored.lock().unwrap().as_ref().map(|object| object["size"].clone());

    configure(1);
    workspace.init();
    workspace.obey(&workspace.apply().fails().says(DENIED));
    workspace.grant("rest", &["--secret", &format!("REST_TOKEN={origin}")]);
    workspace.apply().ok().lacks(DENIED);
    assert_eq!(size(), Some(json!(1)));

    configure(2);
    workspace.apply().ok();
    assert_eq!(size(), Some(json!(2)));

    workspace.run(&["state", "rm", "rest_object.it"]).ok();
    workspace.run(&["import", "rest_object.it", "/widgets/1"]).ok();
    workspace.assert_empty_plan();

    workspace.destroy().ok();
    assert_eq!(size(), None);
}

under_each_cli! {
    fn over_https_with_a_private_ca(cli: Cli) {
        whole_life(Workspace::new(cli));
    }

    fn through_a_proxy(cli: Cli) {
        let (mut workspace, proxy) = (Workspace::new(cli), Server::proxy());
        workspace.set_env("HTTPS_PROXY", proxy.origin());
        whole_life(workspace);
        let tunnels = proxy.received();
        assert!(
            tunnels.len() >= 5 && tunnels.iter().all(|head| head.starts_with("CONNECT api.localhost:")),
            "{tunnels:?}"
        );
    }
}
