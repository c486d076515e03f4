//! Token services, redirects, and registries that misbehave.

use std::collections::HashMap;
use std::sync::Mutex;

use aws_lc_rs::rand::SystemRandom;
use aws_lc_rs::signature::{ECDSA_P256_SHA256_FIXED_SIGNING, EcdsaKeyPair};
use base64::Engine;
use base64::prelude::{BASE64_STANDARD, BASE64_URL_SAFE_NO_PAD};
use bytes::Bytes;
use serde_json::json;
use support::{Authority, Reply, Request, Server};

use super::oci::{Registry, install, push};
use super::*;

fn login() -> String {
    BASE64_STANDARD.encode("ada:sesame")
}

fn log_in(workspace: &Workspace, hosts: &[&str]) {
    let auths: HashMap<_, _> = hosts.iter().map(|host| (host, json!({ "auth": login() }))).collect();
    workspace.write("../home/.docker/config.json", json!({ "auths": auths }).to_string());
}

/// Anyone may pull, and ada may push. Its certificate goes in `tokens.pem`.
fn token_service(workspace: &Workspace) -> Server {
    let signing_key = rcgen::KeyPair::generate_for(&rcgen::PKCS_ECDSA_P256_SHA256).unwrap();
    let cert = rcgen::CertificateParams::new(["tokens".into()]).unwrap().self_signed(&signing_key).unwrap();
    workspace.write("../tokens.pem", cert.pem());
    let key = EcdsaKeyPair::from_pkcs8(&ECDSA_P256_SHA256_FIXED_SIGNING, &signing_key.serialize_der()).unwrap();
    Server::http(move |request| {
        let is_ada = request.header("authorization") == Some(&format!("Basic {}", login()));
        let access = json!({"type": "repository", "name": "acme/nothing", "actions": ["pull", if is_ada { "push" } else { "pull" }]});
        let parts = [
            json!({"typ": "JWT", "alg": "ES256", "x5c": [BASE64_STANDARD.encode(cert.der())]}),
            json!({"iss": "tokens", "aud": "registry", "exp": u32::MAX, "access": [access]}),
        ];
        let text = parts.map(|part| BASE64_URL_SAFE_NO_PAD.encode(part.to_string())).join(".");
        let signature = BASE64_URL_SAFE_NO_PAD.encode(key.sign(&SystemRandom::new(), text.as_bytes()).unwrap());
        Reply::status(200).json(&json!({ "token": format!("{text}.{signature}") }))
    })
}

#[test]
fn a_token_service_gets_the_login_only_at_a_host_that_it_is_for() {
    for host in ["127.0.0.1", "localhost"] {
        let mut workspace = workspace();
        let tokens = token_service(&workspace);
        let at = format!("{host}:{}", tokens.port);
        let auth = json!({"realm": format!("http://{at}/token"), "service": "registry", "issuer": "tokens", "rootcertbundle": workspace.path("tokens.pem")});
        let registry = Registry::with_auth(&workspace, Some(json!({ "token": auth })));
        push(&workspace, &registry.tag()).fails().says("docker login");
        log_in(&workspace, &[&registry.host()]);
        if host == "localhost" {
            log_in(&workspace, &[&registry.host(), &at, host]);
            push(&workspace, &registry.tag()).fails().says("set TFWASM_TOKEN_HOSTS=127.0.0.1=localhost");
            assert!(!tokens.received().concat().contains("authorization"));
            workspace.set_env("TFWASM_TOKEN_HOSTS", "127.0.0.1=localhost");
        }
        push(&workspace, &registry.tag()).ok();
        assert!(
            tokens.received().concat().contains("scope=repository%3Aacme%2Fnothing%3Apull%2Cpush&service=registry")
        );
        log_in(&workspace, &[]);
        install(&workspace, &registry.tag()).ok();
    }
}

/// It wants ada's login, takes no chunks, and keeps the first `kept` bytes of each blob.
fn strict_registry(kept: usize, elsewhere: Option<String>) -> impl Fn(Request) -> Reply + Send + Sync {
    let stored = Mutex::new(HashMap::<String, Bytes>::new());
    move |request| {
        let (mut stored, name) = (stored.lock().unwrap(), request.path().rsplit('/').next().unwrap().to_owned());
        match (request.method(), &elsewhere) {
            _ if request.header("authorization").is_none() => {
                Reply::status(401).header("www-authenticate", "Basic realm=\"it\"")
            }
            ("GET", Some(origin)) => Reply::status(307).header("location", &format!("{origin}/{name}")),
            ("GET" | "HEAD", _) => stored.get(&name).cloned().map_or(Reply::status(404), Reply::ok),
            ("POST", _) => Reply::status(202).header("location", "/upload?id=1"),
            ("PUT", _) => {
                let digest =
                    request.head.uri.query().and_then(|it| it.split_once("digest=")).map(|it| it.1.replace("%3A", ":"));
                stored.insert(digest.unwrap_or(name), request.body.slice(..kept.min(request.body.len())));
                Reply::status(201)
            }
            _ => Reply::status(405),
        }
    }
}

fn reference(workspace: &Workspace, server: &Server) -> String {
    log_in(workspace, &[&server.address()]);
    format!("oci://{}/acme/nothing:1.0.0", server.address())
}

#[test]
fn a_push_takes_one_request_and_is_checked() {
    let (workspace, large) = (workspace(), text(guest("go-small")));
    let [whole, cutting] = [usize::MAX, 4 << 20].map(|kept| Server::http(strict_registry(kept, None)));
    workspace.tfwasm(&["push", &large, &reference(&workspace, &whole)]).ok();
    workspace.tfwasm(&["inspect", &reference(&workspace, &whole)]).ok().says(&digest(&large));
    workspace.tfwasm(&["push", &large, &reference(&workspace, &cutting)]).fails().says("does not hold it whole");
    assert!(!cutting.received().concat().contains("/manifests/"));

    let registry = strict_registry(usize::MAX, None);
    let spoiling = Server::http(move |mut request| {
        if request.path() == "/upload" {
            request.body = request.body.iter().rev().copied().collect();
        }
        registry(request)
    });
    push(&workspace, &reference(&workspace, &spoiling)).fails().says("the tag was not set");
    assert!(!spoiling.received().concat().contains("/manifests/1.0.0"));
}

#[test]
fn a_redirect_carries_no_credential_and_never_drops_tls() {
    let (mut workspace, authority) = (workspace(), Authority::generate());
    workspace.trust(&authority);
    let (plain, secure) =
        (Server::http(|_| Reply::status(404)), Server::https(authority.tls("127.0.0.1"), |_| Reply::status(404)));
    let pointing_to = |origin| Server::https(authority.tls("127.0.0.1"), strict_registry(0, Some(origin)));
    let registry = pointing_to(format!("https://{}", secure.address()));
    install(&workspace, &reference(&workspace, &registry)).fails().says("404");
    assert!(secure.connections() > 0 && !secure.received().concat().contains("authorization"));

    let realm = format!("Bearer realm=\"{}/token\"", plain.origin());
    let asking =
        Server::https(authority.tls("127.0.0.1"), move |_| Reply::status(401).header("www-authenticate", &realm));
    for registry in [pointing_to(plain.origin()), asking] {
        install(&workspace, &reference(&workspace, &registry)).fails().says("plain HTTP is only for");
    }
    assert_eq!(plain.connections(), 0);
}

#[test]
fn a_vast_manifest_is_refused_unread() {
    use tokio::io::{AsyncReadExt, AsyncWriteExt};
    let endless = Server::tcp(async |mut client: tokio::net::TcpStream, _| {
        _ = client.read(&mut [0; 4096]).await?;
        client.write_all(b"HTTP/1.0 200 OK\r\n\r\n").await?;
        tokio::io::copy(&mut tokio::io::repeat(b' ').take(1500 << 20), &mut client).await.map(drop)
    });
    let workspace = workspace();
    let capped = ["--data=300000000", "--cpu=10", "tfwasm", "inspect", &reference(&workspace, &endless)];
    Run::of(workspace.command("prlimit").args(capped)).exits(1).says("the registry sent more than 4194304 bytes");
}
