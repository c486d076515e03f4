//! TLS under `--http`: what the operator holds, what the host lacks, and gRPC.

use bytes::Bytes;
use http::{HeaderMap, Response};
use serde_json::json;
use support::{Authority, Background, Record, Reply, Server, Tls, built, under_each_cli};

use super::{DENIED, TOKEN, secure_origin, take_audited};
use crate::go::component;
use crate::go::probes::Expected::{Fails, Holds, Is, Tells};
use crate::go::probes::check;
use crate::go::steps::job;

/// Sends each message of a stream back, and records the credentials.
fn grpc_echo(tls: Tls) -> Server {
    let acceptor = tls.http2().acceptor();
    let answer = async |request: http::Request<h2::RecvStream>, mut respond: h2::server::SendResponse<Bytes>| {
        let head = Response::builder().header("content-type", "application/grpc").body(()).unwrap();
        let (mut incoming, mut outgoing, mut count) = (request.into_body(), respond.send_response(head, false)?, 0);
        while let Some(data) = incoming.data().await.transpose()? {
            count += usize::from(!data.is_empty());
            outgoing.send_data(data, false)?;
        }
        let trailers =
            [("grpc-status", 0), ("x-count", count)].map(|(name, value)| (name.parse().unwrap(), value.into()));
        outgoing.send_trailers(HeaderMap::from_iter(trailers))
    };
    Server::tcp(move |stream, record: Record| {
        let accepting = acceptor.accept(stream);
        async move {
            let mut connection = h2::server::handshake(accepting.await?).await.map_err(std::io::Error::other)?;
            while let Some(Ok((request, respond))) = connection.accept().await {
                record.add(request.headers()["authorization"].to_str().unwrap());
                tokio::spawn(answer(request, respond));
            }
            Ok(())
        }
    })
}

under_each_cli! {
    fn a_server_that_the_provider_rejects_never_gets_its_certificate(cli: Cli) {
        let (workspace, authority) = (component(cli, "framework"), Authority::generate());
        let mutual = || authority.tls("localhost").mutual();
        let (roots, identity) = (format!("ca={}", authority.pem()), format!("identity={}", authority.client_pem()));
        for tls in [mutual(), mutual().only_1_2()] {
            let acceptor = tls.acceptor();
            let server = Server::tcp(move |stream, record: Record| {
                let accepting = acceptor.accept(stream);
                async move { accepting.await.map(|_| record.add("a client certificate")) }
            });
            let url = secure_origin(&server);
            workspace.grant("fixture", &["--http", &url]);
            check(&workspace, &[
                ("untrusted", &["exchange", "GET", &url, &identity], Holds("unknown authority")),
                ("by_callback", &["exchange", "GET", &url, &roots, &identity, "reject-connection"], Holds("rejected TLS")),
            ]);
            assert_eq!(server.received(), [""; 0]);
            check(&workspace, &[("accepted", &["exchange", "GET", &url, &roots, &identity], Holds(""))]);
            assert_eq!(server.received(), ["a client certificate"]);
        }
    }

    fn the_operator_holds_the_roots_and_the_client_key(cli: Cli) {
        let (workspace, [authority, stranger]) = (component(cli, "framework"), ["Ours", "Other"].map(Authority::named));
        let [mutual, other] = [&authority, &authority].map(|it| Server::https(it.tls("localhost").mutual(), |_| Reply::ok("")));
        let impostor = Server::https(stranger.tls("localhost"), |_| Reply::ok(""));
        let [url, other_url, impostors_url] = [&mutual, &other, &impostor].map(secure_origin);
        workspace.write("my tls/ca.pem", format!("\u{feff}{}", authority.pem().replace('\n', "\r\n")));
        workspace.write("my tls/me.pem", authority.client_pem());
        let files = ["--ca", "my tls/ca.pem", "--client-cert", "my tls/me.pem", "--client-key", "my tls/me.pem"];
        let grant = |flags: &[&str]| workspace.tfwasm(&[&["grant", "test/fixture"], flags].concat());
        grant(&files).fails().says("--ca needs the --http");
        grant(&["--http", &url, "--client-key", "my tls/ca.pem"]).fails().says("holds no private key");
        grant(&["--http", &url, "--http", &other_url, "--write", "my tls", "--apply-only"]).ok();
        grant(&["--tcp", &url["https://".len()..]]).ok();
        grant(&[&["--http", &url, "--http", &impostors_url], &files[..]].concat()).ok().says(&format!("Already granted test/fixture --http {url} --apply-only"));

        let run = check(&workspace, &[
            ("held", &["exchange", "GET", &url], Holds("verified by Ours")),
            ("other_origin", &["http", "GET", &other_url, "insecure"], Fails("")),
            ("impostor", &["http", "GET", &impostors_url, "insecure"], Fails("does not trust")),
            ("other_name", &["http", "GET", &url, "server-name=other.localhost"], Fails(DENIED)),
            ("raw", &["wire", &url["https://".len()..], "tls", "send=\0", "until="], Tells(DENIED)),
            ("key", &["read", "my tls/me.pem"], Fails("permission denied")),
        ]);
        run.says("tfwasm holds that file").lacks("PRIVATE KEY");
        assert_eq!([&mutual, &other, &impostor].map(|server| server.received().len()), [1, 0, 0]);
        workspace.config(job("it", json!({"create": ["save|my tls/ca.pem", "rename|my tls|/.tfwasm/scratch/taken"]})));
        workspace.apply().ok();
        assert!(workspace.read("my tls/ca.pem").contains("CERTIFICATE"));

        workspace.tfwasm(&["revoke", "test/fixture", "--ca", "my tls/ca.pem"]).ok();
        assert!(workspace.granted().iter().all(|grant| !grant.contains("--ca")) && workspace.granted().contains(&format!("--http {url} --apply-only")));
    }

    fn what_the_host_cannot_do_names_the_tcp_grant_that_can(cli: Cli) {
        let workspace = component(cli, "framework");
        let mut servers = ["cbc", "p521"].map(|kind| Background::start(workspace.command(built("native/go-narrow-tls")).arg(kind)));
        let [cbc, p521] = servers.each_mut().map(|server| format!("https://{}", server.first_line().trim()));
        workspace.grant("fixture", &["--http", &cbc, "--http", &p521]);
        let runs = [&cbc, &p521].map(|url| ["http", "GET", url, "insecure"]);
        let denied = check(&workspace, &[("cbc", &runs[0], Fails("grant --tcp")), ("p521", &runs[1], Fails("grant --tcp"))]);
        workspace.obey(&denied.says("only CBC or P-521"));
        check(&workspace, &[("cbc", &runs[0], Holds("reached")), ("p521", &runs[1], Holds("reached"))]).lacks("The sandbox denied");
    }

    fn grpc_streams_under_http_with_a_secret(cli: Cli) {
        let (mut workspace, authority) = (component(cli, "muxed"), Authority::generate());
        let server = grpc_echo(authority.tls("localhost"));
        let (url, ca) = (secure_origin(&server), authority.pem());
        workspace.set_env("TOKEN", TOKEN);
        workspace.audit();
        workspace.grant("fixture", &["--secret", &format!("TOKEN={url}"), "--ca", &authority.fingerprint(), "--apply-only"]);
        let chat = ["grpc", &url["https://".len()..], &ca, "one", "two"];
        workspace.obey(&check(&workspace, &[("chat", &chat, Fails("PermissionDenied"))]).says(&format!("--plan-post {url}/test.Echo/Chat")));
        assert!(server.received().is_empty());

        check(&workspace, &[("chat", &chat, Is("[one two] [2]"))]);
        assert_eq!(server.received(), [format!("Bearer {TOKEN}")]);
        assert_eq!(take_audited(&workspace), [false, true].map(|allowed| ("POST".into(), format!("{url}/test.Echo/Chat"), allowed)));
        check(&workspace, &[("echoed", &[&chat[..3], &[TOKEN]].concat(), Fails("PermissionDenied"))]).says("it held a secret").lacks(DENIED);
    }
}
