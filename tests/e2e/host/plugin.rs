//! The plugin process: handshake, TLS, side services, logs, and its end.

use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD_NO_PAD, Engine};
use rcgen::{CertifiedKey, KeyPair};
use rustix::process::Signal;
use rustls::sign::SingleCertAndKey;
use serde_json::json;
use support::values::{decode, value};
use support::{Background, Cli, Client, Plugin, Run, eventually, under_each_cli};
use tfwasm_proto::{self as proto, health, plugin};

use super::{initialised, object, thing, two_components};

fn health(client: &Client) -> Result<i32, tonic::Status> {
    let request = health::HealthCheckRequest { service: "plugin".into() };
    client.try_call("/grpc.health.v1.Health/Check", request).map(|reply: health::HealthCheckResponse| reply.status)
}

#[test]
fn run_by_hand_it_explains_itself() {
    let workspace = two_components(Cli::Terraform);
    let run =
        Run::of(&mut workspace.command(workspace.launcher("raw"))).fails().says("provider plugin").says("tfwasm serve");
    assert_eq!(run.stdout, "");
    Run::of(Plugin::command(&workspace, "raw").env("TF_PLUGIN_MAGIC_COOKIE", "stale")).fails().says("provider plugin");
}

#[test]
fn it_announces_a_private_socket_ignores_ctrl_c_and_ends_on_shutdown() {
    let workspace = two_components(Cli::Terraform);
    let (mut plugin, client) = Plugin::start(&workspace, "raw");
    let socket = plugin.socket().to_owned();
    assert_eq!(plugin.handshake, ["1", "6", "unix", &socket, "grpc", ""]);
    let folder = Path::new(&socket).parent().unwrap();
    assert_eq!(folder.metadata().unwrap().permissions().mode() & 0o777, 0o700);

    plugin.process.interrupt();
    plugin.process.signal(Signal::HUP);
    let _stdio = client.events::<plugin::StdioData, _>("/plugin.GRPCStdio/StreamStdio", ());
    assert_eq!(health(&client).unwrap(), health::health_check_response::ServingStatus::Serving as i32);
    let unknown = client.try_call::<()>("Teleport", ()).unwrap_err();
    assert_eq!(unknown.code(), tonic::Code::Unimplemented);

    client.call::<plugin::Empty>("/plugin.GRPCController/Shutdown", plugin::Empty {});
    plugin.process.finish().ok();
    assert!(!folder.exists());
}

#[test]
fn the_newest_version_in_common_is_spoken_and_a_client_with_none_is_told_ours() {
    let workspace = two_components(Cli::Terraform);
    for (offered, spoken) in [("5,6", "6"), ("6,5", "6"), ("4,5", "5"), ("5", "5"), ("4,55", "6"), ("", "6")] {
        let plugin = Plugin::spawn(Plugin::command(&workspace, "raw").env("PLUGIN_PROTOCOL_VERSIONS", offered));
        assert_eq!(plugin.handshake[1], spoken, "{offered}");
    }
}

#[test]
fn only_the_holder_of_the_pinned_certificates_key_is_served() {
    let workspace = two_components(Cli::Terraform);
    let identity = || {
        let signing_key = KeyPair::generate_for(&rcgen::PKCS_ECDSA_P521_SHA512).unwrap();
        let mut params = rcgen::CertificateParams::new(["localhost".into()]).unwrap();
        params.is_ca = rcgen::IsCa::Ca(rcgen::BasicConstraints::Unconstrained);
        CertifiedKey { cert: params.self_signed(&signing_key).unwrap(), signing_key }
    };
    let (owner, stranger) = (identity(), identity());
    let mut plugin = Plugin::spawn(Plugin::command(&workspace, "raw").env("PLUGIN_CLIENT_CERT", owner.cert.pem()));

    let served = |presented: Option<(&CertifiedKey<KeyPair>, &CertifiedKey<KeyPair>)>| {
        let mut roots = rustls::RootCertStore::empty();
        roots.add(BASE64_STANDARD_NO_PAD.decode(&plugin.handshake[5]).unwrap().into()).unwrap();
        let builder = rustls::ClientConfig::builder_with_provider(rustls::crypto::aws_lc_rs::default_provider().into());
        let builder = builder.with_safe_default_protocol_versions().unwrap().with_root_certificates(roots);
        let mut config = match presented {
            None => builder.with_no_client_auth(),
            Some((certificate, key)) => {
                let key = key.signing_key.serialize_der().try_into().unwrap();
                let key = rustls::crypto::aws_lc_rs::sign::any_supported_type(&key).unwrap();
                let pair = rustls::sign::CertifiedKey::new(vec![certificate.cert.der().clone()], key);
                builder.with_client_cert_resolver(Arc::new(SingleCertAndKey::from(pair)))
            }
        };
        config.alpn_protocols = vec![b"h2".into()];
        Client::connect_tls(plugin.socket(), config).is_ok_and(|client| health(&client).is_ok())
    };
    assert!(!served(None), "no certificate");
    assert!(!served(Some((&stranger, &stranger))), "another certificate");
    assert!(!served(Some((&owner, &stranger))), "the right certificate, without its key");
    assert!(health(&Client::connect(plugin.socket())).is_err(), "no TLS");
    assert!(served(Some((&owner, &owner))));
    assert!(plugin.process.is_running());
}

#[test]
fn messages_may_be_far_larger_than_grpcs_default() {
    let workspace = two_components(Cli::Terraform);
    let (_plugin, client) = Plugin::start(&workspace, "raw");
    let state = object(json!({"note": "x".repeat(140 << 20)}));
    let request = proto::read_resource::Request {
        type_name: "raw_thing".into(),
        current_state: value(state.clone()),
        ..Default::default()
    };
    let reply: proto::read_resource::Response = client.call("ReadResource", request);
    assert_eq!(reply.diagnostics, []);
    assert!(decode(&reply.new_state) == state);
}

#[test]
fn it_ends_when_its_parent_dies_before_connecting() {
    let workspace = two_components(Cli::Terraform);
    let mut command = Plugin::command_for(&workspace, "sh");
    let mut parent = Background::start(command.args(["-c", "\"$0\" & wait"]).arg(workspace.launcher("raw")));
    let socket = parent.first_line().split('|').nth(3).unwrap().to_owned();
    assert!(Path::new(&socket).exists());
    parent.signal(Signal::KILL);
    eventually("the socket is removed", || !Path::new(&socket).exists());
}

under_each_cli! {
    fn it_ends_and_removes_its_socket_when_the_cli_is_killed(cli: Cli) {
        let mut workspace = initialised(cli, &thing(r#"create = "meet:1 await-stop""#));
        workspace.set_env("TF_LOG_PROVIDER", "warn");
        let mut apply = workspace.start(&["apply", "-auto-approve"]);
        apply.wait_for("all have arrived");
        let sockets = || {
            let files = std::fs::read_dir(workspace.path("tmp")).unwrap().flatten();
            files.filter(|file| file.file_name().to_string_lossy().starts_with("tfwasm")).count()
        };
        assert_eq!(sockets(), 1);
        apply.signal(Signal::KILL);
        eventually("the socket is removed", || sockets() == 0);
    }

    fn logs_honour_tf_log(cli: Cli) {
        let mut workspace = initialised(cli, &thing(r#"plan = "log""#));
        assert_eq!(workspace.plan().ok().stderr, "");
        workspace.set_env("TF_LOG", "warn");
        let run = workspace.plan().ok().says("a warning record").says("colour=green").lacks("a debug record").lacks("a plain line");
        assert!(run.stderr.lines().any(|line| line.contains("[ERROR] provider") && line.contains(": a prefixed line")));
        workspace.set_env("TF_LOG_PROVIDER", "DEBUG");
        workspace.plan().ok().says("a debug record").says("a plain line").says("guest.plain");
    }

    fn it_serves_without_tls_when_the_cli_asks(cli: Cli) {
        let mut workspace = initialised(cli, &thing(""));
        workspace.set_env("TF_DISABLE_PLUGIN_TLS", "1");
        workspace.apply().ok().says("1 added");
    }
}
