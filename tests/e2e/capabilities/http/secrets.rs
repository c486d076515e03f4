use std::fs;

use base64::prelude::{BASE64_STANDARD, Engine as _};
use support::{Authority, Reply, Run, Server, Workspace, under_each_cli};

use crate::capabilities::{Steps, assert_all_contain, assert_all_refused, echo, in_both, workspace};

const TOKEN: &str = "s3cr3t/Tok3n+0123456789";
const PLACEHOLDER: &str = "tfwasm-secret-API_TOKEN-";

/// Gives the workspace the token, and records everything that it does.
fn hold_token(workspace: &mut Workspace) {
    workspace.set_env("API_TOKEN", format!("{TOKEN}\n"));
    workspace.set_env("API_COPY", format!("also {TOKEN}"));
    workspace.set_env("TF_LOG", "trace");
    workspace.set_env("TF_LOG_PATH", workspace.path("log"));
    workspace.set_env("TFWASM_AUDIT", workspace.path("audit"));
}

#[track_caller]
fn assert_not_revealed(workspace: &Workspace, run: Run, stranger: &Server) {
    let files =
        ["log", "audit", "module/terraform.tfstate"].map(|name| fs::read_to_string(workspace.path(name)).unwrap());
    let everything = [files.concat(), run.stdout, run.stderr, stranger.received().concat()].concat();
    for spelling in [TOKEN.into(), BASE64_STANDARD.encode(format!("me:{TOKEN}"))] {
        assert!(!everything.contains(&spelling), "{spelling} was revealed");
    }
}

under_each_cli! {
    fn a_rust_guest_never_sees_its_secret(cli: Cli) {
        let (mut workspace, authority, stranger) = (workspace(cli), Authority::generate(), echo::http());
        let api = echo::https(authority.tls("localhost"));
        let (origin, elsewhere) = (format!("https://localhost:{}", api.port), stranger.origin());
        hold_token(&mut workspace);
        workspace.trust(&authority);
        workspace
            .grant("access", &["--secret", &format!("API_TOKEN={origin}"), "--env", "API_*", "--http", &elsewhere]);

        let requests = in_both(&[
            format!("http GET {origin}/ basic:me:{{API_TOKEN}}"),
            format!("http GET {origin}/drip 'authorization:Bearer {{API_TOKEN}}' accept-encoding:gzip"),
            format!("http POST {origin}/?{{API_TOKEN}} body:{{API_TOKEN}}"),
            format!("http POST {elsewhere}/ 'authorization:Bearer {{API_TOKEN}}' body:{{*}}"),
            format!("http GET {origin}/first"),
            format!("http GET {origin}/gzip x-api-key:{{API_TOKEN}}"),
        ]);
        let (run, results) = workspace.attempt(&[requests, vec!["echo {*}".into()]].concat());

        let received = api.received();
        assert_all_contain(&received[..2], &format!("Basic {}", BASE64_STANDARD.encode(format!("me:{TOKEN}"))));
        assert_all_contain(&received[2..4], &format!("authorization: Bearer {TOKEN}\n"));
        assert_all_contain(&received[2..4], "accept-encoding: identity");
        assert_all_refused(&results[4..6]);
        assert_all_contain(&results[2..4], &format!("x-echo: Bearer {PLACEHOLDER}"));
        assert_all_contain(&results[2..4], &format!("authorization: Bearer {PLACEHOLDER}"));
        assert_all_contain(&stranger.received(), &format!("API_TOKEN={PLACEHOLDER}"));
        assert_all_contain(&results[8..10], "authorization: Basic ");
        assert_all_refused(&results[10..12]);
        assert_all_contain(&results[12..13], &format!("API_COPY=also {PLACEHOLDER}"));
        assert_not_revealed(&workspace, run, &stranger);
    }

    fn a_rust_guest_logs_in_and_is_refused_parts_of_replies(cli: Cli) {
        let mut workspace = workspace(cli);
        let api = Server::http(|request| match request.path() {
            "/token" => Reply::ok(r#"{"access_token": "an-issued-token"}"#),
            _ => Reply::status(206).header("content-range", "bytes 0-4/23").body(&TOKEN[..5]),
        });
        hold_token(&mut workspace);
        let origin = api.origin();
        workspace.grant("access", &["--secret", &format!("API_TOKEN={origin}"), "--token-url", &format!("{origin}/token")]);
        let (_, results) = workspace.attempt(&in_both(&[
            format!("http POST {origin}/token content-type:application/x-www-form-urlencoded body:client_secret={{API_TOKEN}}"),
            format!("http GET {origin}/part range:bytes=0-4"),
            format!("http GET {origin}/ x-note:{{API_TOKEN}}"),
            format!("http PUT {origin}/ body:{{API_TOKEN}}"),
        ]));
        assert_all_contain(&results[..2], "tfwasm-token-API_TOKEN-");
        assert_all_refused(&results[2..]);
        assert_all_contain(&api.received()[..2], "client_secret=s3cr3t%2FTok3n");
        assert!(!api.received().concat().contains(PLACEHOLDER));
    }

    fn a_failure_with_the_secret_unsent_says_so(cli: Cli) {
        let mut workspace = workspace(cli);
        hold_token(&mut workspace);
        workspace.grant("access", &["--secret", "API_TOKEN=https://localhost"]);
        workspace.insist(&["require API_TOKEN", "unknown"]).fails().says("has not sent the secret API_TOKEN");
    }

    fn a_go_guest_never_sees_its_secret(cli: Cli) {
        let (mut workspace, api, stranger) = (Workspace::new(cli), echo::http(), echo::http());
        workspace.install("fixture", &["go-framework"]);
        workspace.grant(
            "fixture",
            &["--secret", &format!("API_TOKEN={}", api.origin()), "--env", "API_*", "--http", &stranger.origin()],
        );
        let tells_all = format!(
            "data \"fixture_environment\" \"stranger\" {{\n  url = \"{}\"\n  header_variable = \"API_TOKEN\"\n}}\n",
            stranger.origin()
        );
        let asks = format!(r#"["http", "GET", "{}", "header=Authorization:Bearer {{API_TOKEN}}"]"#, api.origin());
        workspace.config(format!("data \"fixture_probe\" \"api\" {{ run = {asks} }}\n") + &tells_all);
        workspace.init();
        hold_token(&mut workspace);
        let run = workspace.apply().ok();

        assert_all_contain(&api.received(), &format!("authorization: Bearer {TOKEN}\n"));
        assert_all_contain(&stranger.received(), &format!("authorization: Bearer {PLACEHOLDER}"));
        let seen = workspace.attributes("data.fixture_environment.stranger");
        assert!(seen["variables"]["API_TOKEN"].as_str().unwrap().starts_with(PLACEHOLDER));
        assert!(workspace.attributes("data.fixture_probe.api")["result"].as_str().unwrap().contains(&format!("Bearer {PLACEHOLDER}")));
        assert_not_revealed(&workspace, run, &stranger);
    }

    fn a_secret_that_reached_a_guest_some_other_way_stays_out_of_logs_and_diagnostics(cli: Cli) {
        let mut workspace = workspace(cli);
        hold_token(&mut workspace);
        workspace.write("data/token", TOKEN);
        workspace.grant("access", &["--secret", "API_TOKEN=https://localhost", "--read", "data"]);
        let run = workspace.insist(&["leak data/token"]).fails().says(PLACEHOLDER).lacks(TOKEN);
        let log = fs::read_to_string(workspace.path("log")).unwrap();
        assert!(log.contains(&format!("leaking {PLACEHOLDER}")) && !log.contains(TOKEN), "{}", run.stderr);
    }
}
