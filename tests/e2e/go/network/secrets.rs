//! `--secret` with Go's own client: where the value goes, where it never does, and what comes back.

use std::sync::Mutex;

use serde_json::json;
use support::{Authority, Cli, Reply, Request, Server, Workspace, under_each_cli};

use super::{DENIED, OK, TOKEN, secure_origin};
use crate::go::component;
use crate::go::probes::Expected::{Fails, Holds, Tells};
use crate::go::probes::{Probe, check, start};

const BEARER: &str = "header=Authorization:Bearer {TOKEN}";
const PLACEHOLDER: &str = "tfwasm-secret-TOKEN-";
const FORM: &str = "header=Content-Type:application/x-www-form-urlencoded";

fn holding_token_for(cli: Cli, origins: &[&str]) -> Workspace {
    let mut workspace = component(cli, "framework");
    workspace.set_env("TOKEN", TOKEN);
    origins.iter().for_each(|origin| _ = workspace.grant("fixture", &["--secret", &format!("TOKEN={origin}")]));
    workspace
}

fn echo(request: Request) -> Reply {
    let credentials = request.header("authorization").unwrap_or_default();
    match request.path() {
        "/range" => Reply::status(206).header("content-range", "bytes 7-18/30").body(TOKEN[..12].to_owned()),
        "/large" => Reply::ok(format!("{credentials} ").repeat(200_000)),
        _ => Reply::ok(request.text()).header("x-echo", credentials).dripping(),
    }
}

fn count_with_token(server: &Server) -> usize {
    server.received().iter().filter(|request| request.contains(TOKEN)).count()
}

#[track_caller]
fn assert_unseen(workspace: &Workspace, secret: &str) {
    let state = workspace.read("terraform.tfstate");
    assert!(!state.contains(&secret[..12]), "{state}");
}

under_each_cli! {
    #[ignore_under_tofu = "a repeat"]
    fn a_secret_needs_tls_that_the_operator_trusts(cli: Cli) {
        let authority = Authority::generate();
        let servers = [authority.tls("localhost other.localhost"), authority.tls("localhost").http2()].map(|tls| Server::https(tls, echo));
        let ([url, url_2], ca) = (servers.each_ref().map(secure_origin), format!("ca={}", authority.pem()));
        let workspace = holding_token_for(cli, &[&url, &url_2]);
        let runs: [&[&str]; 3] = [&["http", "GET", &url, BEARER, &ca], &["http", "GET", &url_2, BEARER, &ca], &["http", "GET", &url, BEARER, "insecure"]];
        let denied = check(&workspace, &[("own_roots", runs[0], Fails(DENIED)), ("http2", runs[1], Fails("INADEQUATE_SECURITY"))]);
        check(&workspace, &[("insecure", runs[2], Fails(DENIED)), ("no_secret", &["http", "GET", &url, &ca], Holds("200 OK"))]).says("--ca sha256:");
        assert_eq!(servers.each_ref().map(count_with_token), [0, 0]);

        workspace.tfwasm(&["revoke", "test/fixture", "--http", &url]).ok();
        workspace.grant("fixture", &["--http", "https://localhost:*", "--apply-only"]);
        workspace.obey(&denied.says(&format!("--http {url} --ca {}", authority.fingerprint())));
        assert!(workspace.granted().contains(&format!("--http {url} --apply-only")));
        let other = url.replace("localhost", "other.localhost");
        workspace.grant("fixture", &["--http", &other]);
        let run = check(&workspace, &[
            ("own_roots", runs[0], Holds(PLACEHOLDER)),
            ("http2", runs[1], Holds(PLACEHOLDER)),
            ("large", &["exchange", "GET", &format!("{url_2}/large"), BEARER, &ca], Holds("7200000 bytes")),
            ("large_and_slow", &["exchange", "GET", &format!("{url_2}/large"), BEARER, &ca, "late"], Holds("7200000 bytes")),
            ("server_name", &["http", "GET", &url, BEARER, &ca, "server-name=other.localhost"], Fails(DENIED)),
            ("host", &["http", "GET", &url, BEARER, &ca, &format!("host={}", &other["https://".len()..])], Fails(DENIED)),
            ("connection", &["http", "GET", &other, BEARER, &ca, &format!("host={}", &url["https://".len()..])], Fails(DENIED)),
        ]);
        run.says(&format!("A reply from {url} held a secret"));
        assert_eq!(servers.each_ref().map(count_with_token), [1, 3]);
        assert_unseen(&workspace, TOKEN);
    }

    fn a_placeholder_is_filled_in_credential_headers_and_refused_elsewhere(cli: Cli) {
        let authority = Authority::generate();
        let (plain, http2) = (Server::http(echo), Server::https(authority.tls("localhost").http2(), echo));
        let (stranger, proxy) = (Server::http(echo), Server::proxy());
        for (server, url, refusal) in [(&plain, plain.origin(), DENIED), (&http2, secure_origin(&http2), "INADEQUATE_SECURITY")] {
            let mut workspace = holding_token_for(cli, &[&url]);
            workspace.trust(&authority);
            workspace.grant("fixture", &["--http", &stranger.origin(), "--http", &proxy.origin()]);
            let own_header = ["http", "GET", &url, "header=X-Acme-Key:{TOKEN}"];
            let run = check(&workspace, &[
                ("vault", &["http", "PUT", &url, "header=X-Vault-Token:{TOKEN}", "body=data"], Holds("data")),
                ("own_header", &own_header, Fails(refusal)),
                ("query", &["http", "GET", &format!("{url}/?key={{TOKEN}}")], Fails(refusal)),
                ("body", &["http", "PUT", &url, r#"body={"role": "{TOKEN}"}"#], Fails(refusal)),
                ("long_body", &["http", "PUT", &url, "zeros=65530:{TOKEN}"], Fails("")),
                ("trace", &["http", "TRACE", &url, BEARER], Fails(refusal)),
                ("range", &["http", "GET", &format!("{url}/range"), "header=Range:bytes=7-18"], Fails(refusal)),
                ("stranger", &["http", "GET", &stranger.origin(), BEARER], Holds(PLACEHOLDER)),
            ]);
            let run = run.says("--secret-header x-acme-key").says("it was a range of bytes").says("--secret TOKEN does not apply to");
            assert_eq!((server.received().len(), count_with_token(server), count_with_token(&stranger)), (2, 1, 0));
            workspace.obey(&run);
            check(&workspace, &[("own_header", &own_header, Holds(PLACEHOLDER))]);
            assert_eq!(count_with_token(server), 2);
            assert_unseen(&workspace, TOKEN);
        }
        let workspace = holding_token_for(cli, &[&plain.origin()]);
        workspace.grant("fixture", &["--http", &proxy.origin()]);
        check(&workspace, &[("proxy", &["http", "GET", &plain.origin(), BEARER, &format!("proxy={}", proxy.origin())], Fails(DENIED))]);
        assert!(proxy.received().is_empty());
    }

    fn a_watch_and_a_websocket_get_each_message_at_once(cli: Cli) {
        let watch = Server::scripted(None, &["<", "HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n6\r\nevent\n\r\n"]);
        let switched = "HTTP/1.1 101 Switching Protocols\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n\r\n";
        let socket = Server::scripted(None, &["<", switched, "echo 4"]);
        let leaking = Server::scripted(None, &["<", switched, &format!("\x01\x17{TOKEN}")]);
        let workspace = holding_token_for(cli, &[&watch.origin(), &socket.origin(), &leaking.origin()]);
        let upgrade = [BEARER, "header=Connection:Upgrade", "header=Upgrade:websocket", "converse=\x01\x02hi"];
        check(&workspace, &[
            ("watch", &["exchange", "GET", &watch.origin(), BEARER, "first-line"], Holds("6 bytes: event")),
            ("socket", &[&["exchange", "GET", &socket.origin()], &upgrade[..]].concat(), Holds("4 bytes: \x01\x02hi")),
            ("leaking", &[&["exchange", "GET", &leaking.origin()], &upgrade[..]].concat(), Holds(DENIED)),
        ]);
        assert_eq!([&watch, &socket].map(count_with_token), [1, 1]);
    }

    fn an_oauth_login_holds_the_client_secret_and_its_tokens(cli: Cli) {
        const ISSUED: &str = "issued.access.token";
        let (authority, logins) = (Authority::generate(), Mutex::new(0));
        let login = Server::https(authority.tls("localhost").http2(), move |request| {
            *logins.lock().unwrap() += 1;
            let tokens = json!({"access_token": format!("{ISSUED}{}", logins.lock().unwrap()), "refresh_token": format!("{ISSUED}.again")});
            Reply::status(200).json(&if request.body.ends_with(b"nested") { json!({"data": tokens}) } else { tokens })
        });
        let (api, token_url) = (Server::http(echo), format!("{}/oauth/token", secure_origin(&login)));
        let mut workspace = holding_token_for(cli, &[]);
        workspace.trust(&authority);
        workspace.grant("fixture", &["--secret", &format!("TOKEN={}", api.origin()), "--http", &secure_origin(&login)]);
        let first = ["http", "POST", &token_url, FORM, "body=client_secret={TOKEN}"];
        workspace.obey(&check(&workspace, &[("first", &first, Holds("200 OK"))]).says(&format!("--token-url {token_url}")));
        workspace.grant("fixture", &["--http", &secure_origin(&login), "--apply-only"]);
        let (origin, with_query) = (api.origin(), format!("{token_url}?x"));
        let using = |login: &[&'static str]| {
            let keep = r#"keep="access_token":"(.*?)""#;
            [&["exchange", "POST", &token_url, keep], login, &["then", "GET", &origin, "header=Authorization:Bearer {kept}"]].concat()
        };
        let refresh = ["exchange", "POST", &token_url, r#"keep="refresh_token":"(.*?)""#, FORM, "body=client_secret={TOKEN}", "then", "POST", &token_url, FORM, "body=refresh_token={kept}"];
        let used = "authorization: Bearer tfwasm-token-TOKEN-";
        let probes: &[Probe] = &[
            ("form", &using(&[FORM, "body=client_id=me&client_secret={TOKEN}"]), Holds(used)),
            ("unsized", &using(&[FORM, "unsized=client_secret={TOKEN}"]), Holds(used)),
            ("json", &using(&["header=Content-Type:application/json", r#"body={"client_secret": "{TOKEN}"}"#]), Holds(used)),
            ("basic", &using(&["basic=me:{TOKEN}"]), Holds(used)),
            ("refresh", &refresh, Holds("200 OK")),
            ("other_field", &["http", "POST", &token_url, FORM, "body=scope={TOKEN}"], Fails("")),
            ("part_of_field", &["http", "POST", &token_url, FORM, "body=client_secret=x{TOKEN}"], Fails("")),
            ("other_url", &["http", "POST", &with_query, FORM, "body=client_secret={TOKEN}"], Fails("")),
            ("bearer", &["http", "POST", &token_url, BEARER], Fails("")),
            ("at_the_api", &["http", "GET", &origin, "basic=me:{TOKEN}"], Fails(DENIED)),
        ];
        check(&workspace, probes);
        let received = login.received().concat();
        let sent = ["client_secret=s3cr3t%2FTok3n%2B0123456789", TOKEN, "refresh_token=issued.access.token.again"];
        assert_eq!((login.received().len(), sent.map(|text| received.matches(text).count())), (7, [3, 1, 1]), "{received}");
        assert!(api.received().len() == 4 && api.received().iter().all(|request| request.contains(&format!("Bearer {ISSUED}"))));
        assert_unseen(&workspace, ISSUED);

        let nested = ["exchange", "POST", &token_url, FORM, "body=client_secret={TOKEN}&nested"];
        check(&workspace, &[("nested", &nested, Tells("INADEQUATE_SECURITY"))]).says("it has no access_token field");
        assert_unseen(&workspace, ISSUED);
        workspace.tfwasm(&["revoke", "test/fixture", "--secret", &format!("TOKEN={origin}")]).ok().says("--token-url");
    }

    fn a_placeholder_in_a_url_or_a_body_for_another_origin_is_told_of(cli: Cli) {
        let stranger = Server::http(echo);
        let (workspace, url) = (holding_token_for(cli, &["https://api.example.com"]), stranger.origin());
        workspace.grant("fixture", &["--http", &url]);
        for (path, option) in [("/?key={TOKEN}", "body=data"), ("/", "body={TOKEN}"), ("/", "zeros=65530:{TOKEN}")] {
            let sent = check(&workspace, &[("it", &["http", "PUT", &format!("{url}{path}"), option], Holds(""))]);
            sent.says("--secret TOKEN does not apply to");
        }
    }

    fn a_secret_that_cannot_apply_is_said_not_to(cli: Cli) {
        let server = Server::scripted(None, &["<", OK]);
        let mut workspace = holding_token_for(cli, &[&server.origin()]);
        workspace.grant("fixture", &["--http", &server.origin(), "--apply-only"]);
        let create = format!("{}/v1/auth/token/create", server.origin());
        let denied = check(&workspace, &[("issues", &["http", "POST", &create], Fails(DENIED))]).says("looks as if it issues credentials");
        workspace.grant("fixture", &["--plan-post", &create]).says("looks as if it issues credentials");
        denied.says(&format!("--plan-post {create}"));

        workspace.grant("fixture", &["--tcp", &server.address()]);
        let raw = ["wire", &server.address(), "send=\0{TOKEN}\r\n\r\n", "until=ok"];
        check(&workspace, &[("raw", &raw, Holds("ok"))]).says("--secret TOKEN does not apply to a raw connection");

        workspace.set_env("TOKEN", "admin");
        start(&workspace, [("short", &raw[..])]).fails().says("TOKEN is shorter than 12 characters").says("--env TOKEN");
        workspace.tfwasm(&["grant", "test/fixture", "--secret", "TOKEN=https://localhost"]).fails().says("shorter than 12");
    }
}
