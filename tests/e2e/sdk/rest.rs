//! The `rest` example, and with it the SDK's HTTP client, against a server on loopback.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};
use support::{Cli, Reply, Request, Run, Server, Workspace, eventually, guest, repository, under_each_cli};

#[derive(Default)]
struct Data {
    objects: BTreeMap<String, Value>,
    /// How many of the next requests get a 503.
    busy: usize,
    ignores: Option<&'static str>,
}

struct Api {
    server: Server,
    data: Arc<Mutex<Data>>,
}

impl Api {
    fn start() -> Api {
        let data = Arc::<Mutex<Data>>::default();
        let shared = data.clone();
        Api { server: Server::http(move |request| answer(request, &mut shared.lock().unwrap())), data }
    }

    fn workspace(&self, cli: Cli) -> Workspace {
        let workspace = Workspace::new(cli);
        workspace.install("rest", &["rest"]);
        workspace.install("demo", &["random"]);
        workspace.grant("rest", &["--http", &self.server.origin()]);
        workspace.init();
        workspace
    }

    fn config(&self, provider: &str, path: &str, body: &str) -> String {
        format!(
            "provider \"rest\" {{\nendpoint = \"{}/v1/\"\n{provider}\n}}\n\
             resource \"rest_object\" \"a\" {{\npath = {path:?}\nbody = {body}\n}}\n",
            self.server.origin()
        )
    }

    fn data(&self) -> std::sync::MutexGuard<'_, Data> {
        self.data.lock().unwrap()
    }
}

fn answer(request: Request, data: &mut Data) -> Reply {
    let (path, mut object) = (request.path(), serde_json::from_slice::<Value>(&request.body).unwrap_or_default());
    match request.method() {
        _ if path.starts_with("/v1/never") => Reply::never(),
        method if data.ignores == Some(method) => Reply::status(204),
        _ if data.busy > 0 => {
            data.busy -= 1;
            Reply::status(503)
        }
        "POST" if path == "/v1/widgets" => {
            object["id"] = json!("w 1");
            data.objects.insert(WIDGET.into(), object.clone());
            Reply::status(201).json(&object)
        }
        _ if !data.objects.contains_key(path) => Reply::status(404).json(&json!("no such thing")),
        "PUT" => {
            object["id"] = json!("w 1");
            data.objects.insert(path.into(), object.clone());
            Reply::status(200).json(&object)
        }
        "DELETE" => {
            data.objects.remove(path);
            Reply::status(204)
        }
        _ => Reply::status(200).json(&data.objects[path]),
    }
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
        let (requests, authorization) = (api.server.received(), format!("authorization: Bearer {token}"));
        assert_eq!(requests, vec![requests[0].clone(); 3]);
        for line in ["POST /v1/widgets HTTP/1.1", &authorization, "user-agent: tfwasm-rest shop/2"] {
            assert!(requests[0].lines().any(|sent| sent == line), "{line} is not in {}", requests[0]);
        }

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

    fn its_own_acceptance_test_passes_and_catches_a_delete_that_does_nothing(cli: Cli) {
        let (api, workspace) = (Api::start(), Workspace::new(cli));
        let mut test = super::getting_started::develop(&workspace, &repository().join("guests/examples/rest"), "cargo");
        test.args(["test", "--locked", "--", "--ignored"]).env("TFWASM_TEST_CLI", cli.program());
        test.env("REST_ENDPOINT", api.server.origin()).env("REST_RELEASE", guest("rest"));
        Run::of(&mut test).ok().says("1 passed");
        api.data().ignores = Some("DELETE");
        Run::of(&mut test).exits(101).says("can still be read: rest_widget.a");
    }

    fn a_widget_has_timeouts_and_a_create_that_is_cut_off_says_so(cli: Cli) {
        let api = Api::start();
        let workspace = api.workspace(cli);
        let config = |path: &str, body: &str| workspace.config(format!(
            "provider \"rest\" {{ endpoint = \"{}/v1{path}\" }}\nresource \"rest_widget\" \"a\" {{\n{body}\n}}",
            api.server.origin()
        ));
        for (path, name, pattern) in [("?a", "gear", "matches ^[^?#]*$"), ("", "Gear", "matches ^[a-z]")] {
            config(path, &format!("name = {name:?}"));
            workspace.run(&["validate"]).fails().says(pattern);
        }
        config("/never", "name = \"gear\"\ntimeouts { create = \"200ms\" }");
        workspace.apply().fails().says("Timed out after 200ms").says("rest_widget may have been left behind");
    }

    #[ignore_under_tofu = "a repeat"]
    fn a_large_body_crosses_both_ways(cli: Cli) {
        let api = Api::start();
        let workspace = api.workspace(cli);
        workspace.write("body.json", json!({"text": "é".repeat(500_000)}).to_string());
        workspace.config(api.config("", "/widgets", "sensitive(file(\"body.json\"))"));
        workspace.apply().ok();
        assert_eq!(api.data().objects[WIDGET]["text"].as_str().unwrap().len(), 1_000_000);
        workspace.assert_empty_plan();
    }

    #[ignore_under_tofu = "a repeat"]
    fn a_request_that_fails_says_why(cli: Cli) {
        let api = Api::start();
        let workspace = api.workspace(cli);
        workspace.config(api.config("", "/nothing", "\"{}\""));
        workspace.apply().fails().says("POST /nothing failed with 404 Not Found").says("no such thing");
        workspace.config(api.config("timeout = \"200ms\"", "/never", "\"{}\""));
        workspace.apply().fails().says("Timed out after 200ms");

        let before = api.server.received().len();
        workspace.config(api.config("", "/never", "\"{}\""));
        let mut apply = workspace.start(&["apply", "-auto-approve"]);
        eventually("the request has arrived", || api.server.received().len() > before);
        apply.interrupt();
        apply.finish().fails().says("Error: Interrupted");

        workspace.tfwasm(&["revoke", "test/rest", "--http", &api.server.origin()]).ok();
        workspace.apply().fails().says("The sandbox does not allow this request").says("tfwasm grant");
        assert_eq!(api.server.received().len(), before + 1);
    }
}
