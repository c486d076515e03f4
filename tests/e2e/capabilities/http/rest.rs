//! The `rest` example's whole life over HTTPS with a private CA, directly and through a proxy.

use std::sync::{Arc, Mutex};

use serde_json::{Value, json};
use support::{Authority, Reply, Request, Server, Workspace, under_each_cli};

use crate::capabilities::DENIED;

/// An API of one object.
fn answer(request: Request, stored: &mut Option<Value>) -> Reply {
    let status = match (request.method(), request.path()) {
        _ if request.header("authorization") != Some("Bearer the-real-token") => 401,
        ("POST", "/widgets") | ("PUT", "/widgets/1") => {
            stored.insert(serde_json::from_slice(&request.body).unwrap())["id"] = json!("1");
            200
        }
        ("GET", "/widgets/1") if stored.is_some() => 200,
        ("DELETE", "/widgets/1") if stored.take().is_some() => 200,
        _ => 404,
    };
    Reply::status(status).json(&json!(*stored))
}

fn whole_life(mut workspace: Workspace) {
    let (authority, stored) = (Authority::generate(), Arc::new(Mutex::new(None)));
    let shared = stored.clone();
    let api =
        Server::https(authority.tls("api.localhost"), move |request| answer(request, &mut shared.lock().unwrap()));
    let origin = format!("https://api.localhost:{}", api.port);
    workspace.trust(&authority);
    workspace.set_env("REST_TOKEN", "the-real-token");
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
    #[ignore_under_tofu = "a repeat"]
    fn over_https_with_a_private_ca(cli: Cli) {
        whole_life(Workspace::new(cli));
    }

    #[ignore_under_tofu = "a repeat"]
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
