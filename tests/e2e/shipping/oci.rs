//! `push` and `install oci://`, against a real registry.

use std::io::{Read, Write};
use std::net::TcpStream;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::{Value, json};
use support::{Authority, Background, Server, under_each_cli};

use super::*;

/// The user `ada`, with the password `sesame`.
const HTPASSWD: &str = "ada:$2y$04$abcdefghijklmnopqrstuuinwY/tkBVrn3xrxQI/TgnMHhkvl85RW\n";

pub struct Registry {
    port: u16,
    storage: PathBuf,
    _process: Background,
}

impl Registry {
    pub fn start(workspace: &Workspace, with_password: bool) -> Registry {
        workspace.write("../htpasswd", HTPASSWD);
        let auth = json!({ "htpasswd": { "realm": "test", "path": workspace.path("htpasswd") } });
        Registry::with_auth(workspace, with_password.then_some(auth))
    }

    pub fn with_auth(workspace: &Workspace, auth: Option<Value>) -> Registry {
        let storage = workspace.path("registry");
        let mut settings = json!({
            "version": "0.1",
            "storage": { "filesystem": { "rootdirectory": storage } },
            "http": { "addr": "127.0.0.1:0" },
        });
        auth.into_iter().for_each(|auth| settings["auth"] = auth);
        workspace.write("../registry.yml", settings.to_string());
        let mut process = Background::start(workspace.command("docker-registry").args(["serve", "../registry.yml"]));
        let log = process.wait_for("listening on").stderr;
        let port = log.split_once("listening on 127.0.0.1:").unwrap().1.split('"').next().unwrap().parse().unwrap();
        Registry { port, storage, _process: process }
    }

    pub fn host(&self) -> String {
        format!("127.0.0.1:{}", self.port)
    }

    pub fn tag(&self) -> String {
        format!("oci://{}/acme/nothing:1.0.0", self.host())
    }

    /// Where a blob or a manifest is stored.
    fn blob(&self, digest: &str) -> PathBuf {
        let hex = digest.trim().rsplit(':').next().unwrap();
        self.storage.join(format!("docker/registry/v2/blobs/sha256/{}/{hex}/data", &hex[..2]))
    }

    fn json(&self, digest: &str) -> Value {
        serde_json::from_slice(&fs::read(self.blob(digest)).unwrap()).unwrap()
    }

    /// Points the tag at another manifest.
    fn retag(&self, manifest: &Value) {
        let (body, mut stream) = (manifest.to_string(), TcpStream::connect(self.host()).unwrap());
        let head =
            "PUT /v2/acme/nothing/manifests/1.0.0 HTTP/1.0\r\ncontent-type: application/vnd.oci.image.manifest.v1+json";
        write!(stream, "{head}\r\ncontent-length: {}\r\n\r\n{body}", body.len()).unwrap();
        let mut response = String::new();
        stream.read_to_string(&mut response).unwrap();
        assert!(response.contains("201 Created"), "{response}");
    }
}

pub fn push(workspace: &Workspace, reference: &str) -> Run {
    workspace.tfwasm(&["push", &text(guest("null")), reference])
}

pub fn install(workspace: &Workspace, reference: &str) -> Run {
    on_mirror(workspace, &["install", "test/null", "--version", "1.0.0", reference.trim()])
}

under_each_cli! {
    fn a_pushed_component_installs_by_tag_and_by_digest(cli: Cli) {
        let workspace = Workspace::new(cli);
        let registry = Registry::start(&workspace, false);
        let pinned = push(&workspace, &registry.tag()).ok().stdout;
        install(&workspace, &registry.tag()).ok().says(&pinned);
        assert_null_applies(&workspace);

        // Without --force, so each of these must give the very same package.
        workspace.tfwasm(&["push", &rebuilt_null(&workspace), &registry.tag()]).ok();
        install(&workspace, &pinned).ok();
        workspace.install("null", &["null"]);
        install(&workspace, &registry.tag()).fails().says("--force");
    }
}

#[test]
fn the_artifact_has_the_standard_layout_and_a_reproducible_digest() {
    let workspace = workspace();
    let registry = Registry::start(&workspace, false);
    let pinned = push(&workspace, &registry.tag()).ok().stdout;
    let manifest = registry.json(&pinned);
    assert_eq!(manifest["config"]["mediaType"], "application/vnd.wasm.config.v0+json");
    assert_eq!(manifest["layers"][0]["mediaType"], "application/wasm");
    let config = registry.json(manifest["config"]["digest"].as_str().unwrap());
    assert_eq!((&config["architecture"], &config["os"]), (&json!("wasm"), &json!("wasip2")));
    assert_eq!(config["layerDigests"], json!([digest(guest("null"))]));
    assert!(config["component"]["exports"].as_array().unwrap().contains(&json!("tfwasm:provider/provider@0.1.0")));
    assert_eq!(config["created"], "1970-01-01T00:00:00Z");
    assert_eq!(push(&workspace, &registry.tag()).ok().stdout, pinned);
    push(&workspace, pinned.trim()).fails().says("name a tag");
}

#[test]
fn a_large_component_arrives_whole() {
    let workspace = workspace();
    let registry = Registry::start(&workspace, false);
    // A custom section of 2^23 bytes.
    let padding = [&b"\0\x80\x80\x80\x04"[..], &vec![0; 1 << 23]].concat();
    workspace.write("large.wasm", [fs::read(guest("null")).unwrap(), padding].concat());
    workspace.tfwasm(&["push", "large.wasm", &registry.tag()]).ok();
    workspace.tfwasm(&["inspect", &registry.tag()]).ok().says(&digest(workspace.dir().join("large.wasm")));
}

#[test]
fn dockers_stored_credentials_are_used() {
    let workspace = workspace();
    let registry = Registry::start(&workspace, true);
    let log_in = |login: &str| {
        let auths = json!({ "auths": { registry.host(): { "auth": BASE64_STANDARD.encode(login) } } });
        workspace.write("../home/.docker/config.json", auths.to_string());
    };
    push(&workspace, &registry.tag()).fails().says("docker login");
    log_in("ada:sesame");
    let pinned = push(&workspace, &registry.tag()).ok().lacks("sesame").stdout;
    install(&workspace, &registry.tag()).ok();
    install(&workspace, &pinned).ok();
    log_in("ada:barley");
    install(&workspace, &registry.tag()).fails().says("docker login").lacks("barley");
}

#[test]
fn https_is_used_where_it_is_offered_and_its_certificate_is_checked() {
    let mut workspace = workspace();
    let (registry, authority) = (Registry::start(&workspace, false), Authority::generate());
    push(&workspace, &registry.tag()).ok();
    let https = Server::tls_for(authority.tls("localhost"), registry.port);
    let reference = format!("oci://localhost:{}/acme/nothing:1.0.0", https.port);
    install(&workspace, &reference).fails().says("certificate");
    workspace.trust(&authority);
    install(&workspace, &reference).ok();
}

#[test]
fn what_differs_from_its_digest_is_refused_and_leaves_nothing() {
    let mut workspace = workspace();
    workspace.set_env("TFWASM_CACHE_DIR", workspace.path("home/cache"));
    let registry = Registry::start(&workspace, false);
    let pinned = push(&workspace, &registry.tag()).ok().stdout;
    let (blob, whole) = (registry.blob(&digest(guest("null"))), fs::read(guest("null")).unwrap());
    let mut tampered = whole.clone();
    tampered[whole.len() / 2] ^= 1;
    for (stored, message) in [
        (&tampered[..], "differs from its digest"),
        (&whole[..whole.len() / 2], "cut off"),
        (&whole.repeat(2), "the registry sent more than"),
    ] {
        fs::write(&blob, stored).unwrap();
        install(&workspace, &registry.tag()).fails().says(message);
    }
    fs::write(&blob, whole).unwrap();
    let manifest = workspace.read(registry.blob(&pinned));
    fs::write(registry.blob(&pinned), manifest.replace("null.wasm", "evil.wasm")).unwrap();
    install(&workspace, &pinned).fails().says("the manifest differs from its digest");
    assert!(["mirror", "home", "tmp"].iter().all(|folder| tree(workspace.path(folder)).is_empty()));
}

#[test]
fn a_manifest_is_not_believed() {
    let workspace = workspace();
    let registry = Registry::start(&workspace, false);
    let manifest = registry.json(&push(&workspace, &registry.tag()).ok().stdout);
    let install_with = |field: &str, value: Value| {
        let mut changed = manifest.clone();
        changed["layers"][0][field] = value;
        registry.retag(&changed);
        install(&workspace, &registry.tag())
    };
    install_with("size", json!(1_u64 << 40)).fails().says("a component may be at most");
    install_with("mediaType", json!("application/vnd.oci.image.layer.v1.tar")).fails().says("not a wasm artifact");
    install_with("annotations", json!({ "org.opencontainers.image.title": "../../\x1b.wasm" })).ok().lacks("\x1b");
    assert!(workspace.launcher("null").with_file_name("components").read_dir().unwrap().count() == 1);
    install(&workspace, &registry.tag().replace("1.0.0", "2.0.0")).fails().says("manifest unknown");
}

#[test]
fn plain_http_never_goes_through_a_proxy() {
    let mut workspace = workspace();
    let (registry, proxy) = (Registry::start(&workspace, false), Server::proxy());
    for variable in ["HTTP_PROXY", "HTTPS_PROXY"] {
        workspace.set_env(variable, proxy.origin());
    }
    push(&workspace, &registry.tag()).ok();
    install(&workspace, &registry.tag().replace("127.0.0.1", "localhost")).ok();
    assert_eq!(proxy.connections(), 0);
}

#[test]
fn a_credential_helper_is_asked() {
    let mut workspace = workspace();
    let registry = Registry::start(&workspace, true);
    let (helper, reply) = (workspace.path("docker-credential-vault"), json!({ "Username": "ada", "Secret": "sesame" }));
    workspace
        .write(&helper, format!("#!/bin/sh\nread -r host\n[ \"$host\" = {} ] && echo '{reply}'\n", registry.host()));
    Run::of(workspace.command("chmod").arg("+x").arg(&helper)).ok();
    workspace.write("../docker/config.json", r#"{ "credsStore": "vault" }"#);
    workspace.set_env("DOCKER_CONFIG", workspace.path("docker"));
    workspace.set_env("PATH", workspace.path(""));
    push(&workspace, &registry.tag()).ok();
    install(&workspace, &registry.tag()).ok();
}
