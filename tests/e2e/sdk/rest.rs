//! The `rest` example, and with it the SDK's HTTP client, against a server on loopback.

use std::collections::BTreeMap;
use std::convert::Infallible;
use std::sync::{Arc, Mutex};

use bytes::Bytes;
use http::{Request, Response};
use http_body_util::{BodyExt, Full};
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::TokioIo;
use serde_json::{Value, json};
use tokio::net::TcpListener;
use tokio::runtime::Runtime;

use crate::harness::{Cli, Workspace, eventually, under_each_cli};

#[derive(Default)]
struct Data {
    objects: BTreeMap<String, Value>,
    /// Method, path, authorization and user agent.
    requests: Vec<String>,
    /// How many of the next requests get a 503.
    busy: usize,
}

struct Api {
    origin: String,
    data: Arc<Mutex<Data>>,
    _runtime: Runtime,
}

impl Api {
    fn start() -> Api {
        let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build().unwrap();
        let listener = runtime.block_on(TcpListener::bind("127.0.0.1:0")).unwrap();
        let (origin, data) = (format!("http://{}", listener.local_addr().unwrap()), Arc::<Mutex<Data>>::default());
        let shared = data.clone();
        runtime.spawn(async move {
            while let Ok((stream, _)) = listener.accept().await {
                let data = shared.clone();
                let service = service_fn(move |request| answer(request, data.clone()));
                tokio::spawn(http1::Builder::new().serve_connection(TokioIo::new(stream), service));
            }
        });
        Api { origin, data, _runtime: runtime }
    }

    fn workspace(&self, cli: Cli) -> Workspace {
        let workspace = Workspace::new(cli);
        workspace.install("rest", &["rest"]);
        workspace.install("demo", &["random"]);
        workspace.grant("rest", &["--http", &self.origin]);
        workspace.init();
        workspace
    }

    fn config(&self, provider: &str, path: &str, body: &str) -> String {
        format!(
            "provider \"rest\" {{\nendpoint = \"{}/v1/\"\n{provider}\n}}\n\
             resource \"rest_object\" \"a\" {{\npath = {path:?}\nbody = {body}\n}}\n",
            self.origin
        )
    }

    fn data(&self) -> std::sync::MutexGuard<'_, Data> {
        self.data.lock().unwrap()
    }
}

async fn answer(request: Request<Incoming>, data: Arc<Mutex<Data>>) -> Result<Response<Full<Bytes>>, Infallible> {
    let (head, body) = request.into_parts();
    let (method, path) = (head.method.as_str(), head.uri.path());
    let header = |name| head.headers.get(name).map_or("", |value| value.to_str().unwrap());
    data.lock().unwrap().requests.push(format!("{method} {path} {} {}", header("authorization"), header("user-agent")));
    if path == "/v1/never" {
        std::future::pending::<()>().await;
    }
    let mut object: Value = serde_json::from_slice(&body.collect().await.unwrap().to_bytes()).unwrap_or_default();
    let mut data = data.lock().unwrap();
    let (status, reply) = match method {
        _ if data.busy > 0 => {
            data.busy -= 1;
            (503, None)
        }
        "POST" if path == "/v1/widgets" => {
            object["id"] = json!("w 1");
            (201, Some(data.objects.entry(format!("{path}/w%201")).or_insert(object).clone()))
        }
        _ if !data.objects.contains_key(path) => (404, Some(json!("no such thing"))),
        "PUT" => {
            object["id"] = json!("w 1");
            data.objects.insert(path.into(), object.clone());
            (200, Some(object))
        }
        "DELETE" => (204, data.objects.remove(path).and(None)),
        _ => (200, data.objects.get(path).cloned()),
    };
    Ok(Response::builder()
        .status(status)
        .body(reply.map(|reply| reply.to_string()).unwrap_or_default().into())
        .unwrap())
}

const WIDGET: &str = "/v1/widgets/w%201";

under_each_cli! {
    fn an_object_goes_through_a_whole_life(cli: Cli) {
        let api = Api::start();
        let workspace = api.workspace(cli);
        let token = "resource \"demo_password\" \"a\" { special = false }\nterraform {\nprovider_meta \"rest\" { user_agent = \"shop/2\" }\n}";
        let config = |body| workspace.config(api.config("token = demo_password.a.result", "/widgets", body) + token);

        api.data().busy = 2;
        config(r#"jsonencode({ colour = "red", size = 1 })"#);
        workspace.apply().ok().says("2 added");
        let token = workspace.attributes("demo_password.a")["result"].as_str().unwrap().to_owned();
        assert_eq!(api.data().requests, vec![format!("POST /v1/widgets Bearer {token} tfwasm-rest shop/2"); 3]);

        api.data().objects.get_mut(WIDGET).unwrap()["added_by_the_api"] = json!(true);
        config(r#""{ \"size\": 1.0, \"colour\": \"red\" }""#);
        workspace.assert_empty_plan();
        api.data().objects.get_mut(WIDGET).unwrap()["colour"] = json!("blue");
        workspace.apply().ok().says("0 added, 1 changed");
        assert_eq!(api.data().objects[WIDGET]["colour"], "red");

        workspace.run(&["state", "rm", "rest_object.a"]).ok();
        workspace.run(&["import", "rest_object.a", "/widgets/w 1"]).ok();
        workspace.assert_empty_plan();

        api.data().objects.clear();
        workspace.apply().ok().says("1 added");
        workspace.destroy().ok();
        assert!(api.data().objects.is_empty());
    }

    fn a_large_body_crosses_both_ways(cli: Cli) {
        let api = Api::start();
        let workspace = api.workspace(cli);
        workspace.write("body.json", json!({"text": "é".repeat(500_000)}).to_string());
        workspace.config(api.config("", "/widgets", "sensitive(file(\"body.json\"))"));
        workspace.apply().ok();
        assert_eq!(api.data().objects[WIDGET]["text"].as_str().unwrap().len(), 1_000_000);
        workspace.assert_empty_plan();
    }

    fn a_request_that_fails_says_why(cli: Cli) {
        let api = Api::start();
        let workspace = api.workspace(cli);
        workspace.config(api.config("", "/nothing", "\"{}\""));
        workspace.apply().fails().says("POST /nothing failed with 404 Not Found").says("no such thing");
        workspace.config(api.config("timeout = \"200ms\"", "/never", "\"{}\""));
        workspace.apply().fails().says("Timed out after 200ms");

        api.data().requests.clear();
        workspace.config(api.config("", "/never", "\"{}\""));
        let mut apply = workspace.start(&["apply", "-auto-approve"]);
        eventually("the request has arrived", || !api.data().requests.is_empty());
        apply.interrupt();
        apply.finish().fails().says("Error: Interrupted");

        workspace.tfwasm(&["revoke", "test/rest", "--http", &api.origin]).ok();
        workspace.apply().fails().says("The sandbox does not allow this request").says("tfwasm grant");
        assert_eq!(api.data().requests.len(), 1);
    }
}
