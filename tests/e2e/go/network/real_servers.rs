//! Kubernetes and Vault themselves, each behind its own CA. `make test-full` installs them.

use std::net::TcpListener;

use serde_json::{Value, json};
use support::{Authority, Background, Workspace, eventually, under_each_cli};

use super::{TOKEN, take_audited};
use crate::go::component;
use crate::go::steps::job;

/// A server, and what a provider needs in order to use it.
struct Api {
    origin: String,
    ca: String,
    /// How a request carries the token.
    header: &'static str,
    /// The URL to create at, what to send, and the URL of the result, for an object of this name.
    object: fn(&str) -> [String; 3],
    /// The method and path of each request in the server's own log that is for such an object.
    logged: fn(&Workspace) -> Vec<(String, String)>,
}

fn free_ports<const N: usize>() -> [u16; N] {
    [(); N].map(|()| TcpListener::bind("127.0.0.1:0").unwrap()).map(|listener| listener.local_addr().unwrap().port())
}

/// Returns once the server has printed `ready`.
fn launch(workspace: &Workspace, ready: &str, command: &str) -> Background {
    let words: Vec<_> = command.split_whitespace().collect();
    let mut server =
        Background::start(workspace.command(words[0]).current_dir(workspace.path("server")).args(&words[1..]));
    server.wait_for(ready);
    server
}

fn log(workspace: &Workspace) -> Vec<Value> {
    workspace.read("../server/log").lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

fn write_server_files(workspace: &Workspace, authority: &Authority) {
    workspace.write("../server/ca.pem", authority.pem());
    workspace.write("../server/own.pem", authority.tls("127.0.0.1").pem_with_key());
}

/// Creates, refreshes and destroys one object with a client certificate, and one with a token.
fn exercise(workspace: &mut Workspace, api: &Api, identity: &str, token: &str, login: &[String]) {
    let Api { origin, ca, header, .. } = api;
    workspace.set_env("TOKEN", token);
    workspace.write("../ca.pem", ca);
    workspace.audit();
    let ca_file = workspace.path("ca.pem").display().to_string();
    workspace.grant(
        "fixture",
        &["--http", origin, "--secret", &format!("TOKEN={origin}"), "--ca", &ca_file, "--apply-only"],
    );
    let jobs = [
        ("by-certificate", format!("identity={identity}"), login),
        ("by-token", format!("header={header}{{TOKEN}}"), &[]),
    ]
    .map(|(name, credentials, login)| {
        let [collection, body, object] = (api.object)(name);
        let step = |method: &str, path: &str, more: &str| {
            format!("http|{method}|{origin}{path}|ca={ca}|{credentials}|header=Content-Type:application/json{more}")
        };
        let create = if login.is_empty() {
            step("POST", &collection, &format!("|body={body}"))
        } else {
            step("POST", &login[0], "")
        };
        let [read, delete] =
            ["GET", "DELETE"].map(|method| if login.is_empty() { vec![step(method, &object, "")] } else { vec![] });
        job(name, json!({"create": [create], "read": read, "delete": delete}))
    });
    workspace.config(jobs.concat());
    let before = (api.logged)(workspace).len();

    workspace.apply().ok().lacks("The sandbox denied");
    for name in ["by-certificate", "by-token"] {
        let result = workspace.attributes(&format!("fixture_job.{name}"))["results"][0].take();
        assert!(result.as_str().unwrap().starts_with("20"), "{name}: {result}");
    }
    let applied = take_audited(workspace);
    workspace.assert_empty_plan().lacks("The sandbox denied");
    let planned = take_audited(workspace);
    assert!(!planned.is_empty() && planned.iter().all(|(method, ..)| method == "GET"), "{planned:?}");
    assert!(!workspace.read("terraform.tfstate").contains(token));
    workspace.destroy().ok().lacks("The sandbox denied");

    let all = [applied, planned, take_audited(workspace)].concat();
    let mut audited: Vec<_> = all.into_iter().map(|(method, url, _)| (method, url.replace(origin, ""))).collect();
    eventually("the server has logged each", || (api.logged)(workspace).len() >= before + audited.len());
    let mut received = (api.logged)(workspace).split_off(before);
    [&mut audited, &mut received].into_iter().for_each(|requests| requests.sort());
    assert_eq!(audited, received);
    assert!(audited.iter().any(|(method, _)| method == "DELETE"));
}

fn method_of(verb: &Value) -> String {
    match verb.as_str().unwrap() {
        "create" | "update" => "POST".into(),
        "read" => "GET".into(),
        other => other.to_uppercase(),
    }
}

under_each_cli! {
    #[ignore = "needs kube-apiserver and etcd"]
    fn kubernetes(cli: Cli) {
        let (mut workspace, authority, [store, peers, port]) = (component(cli, "framework"), Authority::generate(), free_ports());
        write_server_files(&workspace, &authority);
        workspace.write("../server/tokens", format!("{TOKEN},me,1\n"));
        let key = rcgen::KeyPair::generate().unwrap();
        workspace.write("../server/accounts.pem", key.serialize_pem() + &key.public_key_pem());
        let rule = json!({"level": "Metadata", "omitStages": ["RequestReceived"], "users": ["me", "rcgen self signed cert"]});
        workspace.write("../server/audit.json", json!({"apiVersion": "audit.k8s.io/v1", "kind": "Policy", "rules": [rule]}).to_string());
        let _etcd = launch(&workspace, "ready to serve client requests", &format!(
            "etcd --listen-client-urls http://127.0.0.1:{store} --advertise-client-urls http://127.0.0.1:{store} \
             --listen-peer-urls http://127.0.0.1:{peers} --initial-advertise-peer-urls http://127.0.0.1:{peers} \
             --initial-cluster default=http://127.0.0.1:{peers}"
        ));
        let _server = launch(&workspace, "Serving securely", &format!(
            "kube-apiserver --etcd-servers http://127.0.0.1:{store} --bind-address 127.0.0.1 --advertise-address 127.0.0.1 \
             --endpoint-reconciler-type none --secure-port {port} --tls-cert-file own.pem --tls-private-key-file own.pem \
             --client-ca-file ca.pem --token-auth-file tokens --anonymous-auth=false --service-account-issuer test \
             --service-account-key-file accounts.pem --service-account-signing-key-file accounts.pem \
             --service-cluster-ip-range 10.0.0.0/24 --disable-admission-plugins NamespaceLifecycle \
             --audit-policy-file audit.json --audit-log-path log --cert-dir ."
        ));
        let api = Api {
            origin: format!("https://127.0.0.1:{port}"),
            ca: authority.pem(),
            header: "Authorization:Bearer ",
            object: |name| {
                let collection = "/api/v1/namespaces/default/configmaps";
                [collection.into(), json!({"metadata": {"name": name}}).to_string(), format!("{collection}/{name}")]
            },
            logged: |workspace| log(workspace).iter().map(|it| (method_of(&it["verb"]), it["requestURI"].as_str().unwrap().into())).collect(),
        };
        workspace.write("../server/log", "");
        exercise(&mut workspace, &api, &authority.client_pem(), TOKEN, &[]);
    }

    #[ignore = "needs vault"]
    fn vault(cli: Cli) {
        let (mut workspace, authority, [port]) = (component(cli, "framework"), Authority::generate(), free_ports());
        write_server_files(&workspace, &authority);
        let _server = launch(&workspace, "Development mode should NOT", &format!(
            "vault server -dev-tls -dev-tls-cert-dir . -dev-listen-address 127.0.0.1:{port} -dev-root-token-id {TOKEN} -dev-no-store-token"
        ));
        let origin = format!("https://127.0.0.1:{port}");
        let vault = |command: &str| {
            let mut vault = workspace.command("vault");
            vault.current_dir(workspace.path("server")).args(command.split(' '));
            vault.envs([("VAULT_ADDR", &*origin), ("VAULT_CACERT", "vault-ca.pem"), ("VAULT_TOKEN", TOKEN)]).output().unwrap().status.success()
        };
        eventually("Vault is ready", || vault("kv put secret/ready a=b"));
        let log_file = workspace.path("server/log").display().to_string();
        for command in ["auth enable cert", "write auth/cert/certs/test certificate=@ca.pem", &format!("audit enable file file_path={log_file}")] {
            assert!(vault(command), "{command}");
        }
        let api = Api {
            ca: workspace.read("../server/vault-ca.pem"),
            origin,
            header: "X-Vault-Token:",
            object: |name| [format!("/v1/secret/data/{name}"), json!({"data": {"a": "b"}}).to_string(), format!("/v1/secret/data/{name}")],
            logged: |workspace| {
                let requests = log(workspace).into_iter().filter(|it| it["type"] == "request").map(|mut it| it["request"].take());
                requests.map(|it| (method_of(&it["operation"]), format!("/v1/{}", it["path"].as_str().unwrap()))).collect()
            },
        };
        exercise(&mut workspace, &api, &authority.client_pem(), TOKEN, &["/v1/auth/cert/login".into()]);
    }
}
