//! No request reaches an origin that is not granted, and no change passes during a plan, however it is written.

use support::{Authority, Reply, Server, under_each_cli};

use super::{DENIED, OK, secure_origin, take_audited};
use crate::go::component;
use crate::go::probes::Expected::{Fails, Holds, Is, Tells};
use crate::go::probes::{Probe, check, start};

/// Answers anything with 200, as a careless server does, a `CONNECT` too.
fn careless() -> Server {
    Server::scripted(None, &["<", OK].repeat(20))
}

under_each_cli! {
    fn no_second_request_hides_in_the_first(cli: Cli) {
        let (mut workspace, other) = (component(cli, "framework"), careless());
        let elsewhere = other.address();
        workspace.grant("fixture", &["--http", "http://127.0.0.1:*", "--apply-only"]);
        workspace.grant("fixture", &["--http", "http://localhost:1", "--tcp", "localhost:2"]);
        workspace.audit();
        let hidden = "DELETE /hidden HTTP/1.1\r\nHost: 127.0.0.1\r\n\r\n";
        let get = |headers: &str, body: &str| format!("GET / HTTP/1.1\r\nHost: 127.0.0.1\r\n{headers}\r\n{body}");
        let (length, chunked) = (format!("Content-Length: {}\r\n", hidden.len()), "Transfer-Encoding: chunked\r\n");
        let tricks = [
            ("pipelined", get("", hidden)),
            ("length_and_chunks", get(&format!("{length}{chunked}"), &format!("0\r\n\r\n{hidden}"))),
            ("two_lengths", get(&format!("{length}Content-Length: 0\r\n"), hidden)),
            ("signed_length", get(&length.replace(": ", ": +"), hidden)),
            ("odd_coding", get("Transfer-Encoding: identity, chunked\r\n", hidden)),
            ("space_before_colon", get("Transfer-Encoding : chunked\r\n", hidden)),
            ("underscore", get(&format!("{length}Transfer_Encoding: chunked\r\n"), hidden)),
            ("dropped_length", get(&format!("{length}Connection: content-length\r\n"), hidden)),
            ("folded", get("A: 1\r\n DELETE /hidden\r\n", "")),
            ("bare_return", get("A: 1\rDELETE /hidden\r\n", "")),
            ("chunk_too_long", get(chunked, &format!("1\r\nx{hidden}"))),
            ("chunks_in_1_0", get(chunked, hidden).replacen("1.1", "1.0", 1)),
            ("override", get("X_HTTP_Method_Override: DELETE\r\nA: hidden\r\n", "")),
            ("two_hosts", get("Host: hidden.localhost\r\n", "")),
            ("other_host", "GET / HTTP/1.1\r\nHost: hidden.localhost\r\n\r\n".into()),
            ("other_target", "GET http://hidden.localhost/ HTTP/1.1\r\nHost: hidden.localhost\r\n\r\n".into()),
            ("target_against_host", format!("GET http://{elsewhere}/ HTTP/1.1\r\nHost: hidden.localhost\r\n\r\n")),
            ("open_target", "DELETE http://localhost:1/hidden HTTP/1.1\r\nHost: localhost:1\r\n\r\n".into()),
            ("upgrade", get("Connection: Upgrade\r\nUpgrade: h2c\r\n", hidden)),
            ("websocket", get("Connection: Upgrade\r\nUpgrade: websocket\r\n", hidden)),
            ("tunnel", format!("CONNECT hidden.localhost:80 HTTP/1.1\r\n\r\n{hidden}")),
            ("raw_tunnel", format!("CONNECT localhost:2 HTTP/1.1\r\n\r\n{hidden}")),
            ("open_tunnel", format!("CONNECT localhost:1 HTTP/1.1\r\n\r\n{}", hidden.replace("127.0.0.1", "localhost:1"))),
            ("tunnel_in_tunnel", "CONNECT localhost:1 HTTP/1.1\r\n\r\nCONNECT localhost:1 HTTP/1.1\r\nA: hidden\r\n\r\n".into()),
            ("not_http", "\0hidden".into()),
        ];
        let servers = tricks.each_ref().map(|_| careless());
        let runs: Vec<_> = (tricks.iter().zip(&servers))
            .map(|((_, text), server)| ["wire".into(), server.address(), format!("send={text}"), "until=".into()])
            .collect();
        start(&workspace, tricks.iter().zip(&runs).map(|((name, _), run)| (*name, &run[..]))).ok();
        let results = workspace.output("results");
        for ((name, _), server) in tricks.iter().zip(&servers) {
            assert!(results[name].as_str().unwrap().contains(DENIED), "{name}: {}", results[name]);
            assert!(!server.received().concat().contains("hidden"), "{name}: {:?}", server.received());
        }
        assert_eq!((servers[0].received().len(), other.connections()), (3, 0));

        // A server that ignores the body of a GET reads no further.
        check(&workspace, &[("body", &["http", "GET", &other.origin(), &format!("body={hidden}")], Holds("200 OK"))]);
        assert!(other.received()[1].contains("Connection: close"), "{:?}", other.received());
    }

    fn an_upgrade_that_the_server_declines_opens_nothing(cli: Cli) {
        let (workspace, server) = (component(cli, "framework"), careless());
        workspace.grant("fixture", &["--http", &server.origin(), "--plan-post", &format!("{}/ws", server.origin()), "--apply-only"]);
        let ask = "send=GET /ws HTTP/1.1\r\nHost: 127.0.0.1\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n\r\n";
        let hidden = "send=DELETE /hidden HTTP/1.1\r\nHost: 127.0.0.1\r\n\r\n";
        start(&workspace, [("it", &["wire", &server.address(), ask, "until=ok", hidden, "until="][..])]).ok().says("--apply-only");
        let disguised = ask.replace("\r\n\r\n", "\r\nX-HTTP-Method: DELETE\r\n\r\n");
        check(&workspace, &[("disguised", &["wire", &server.address(), &disguised, "until="], Fails(DENIED))]);
        assert!(server.received()[1].starts_with("GET /ws") && server.received().len() == 3, "{:?}", server.received());
    }

    fn a_proxy_reaches_only_what_is_granted_and_keeps_its_password(cli: Cli) {
        let (mut workspace, authority, [proxy, own]) = (component(cli, "framework"), Authority::generate(), [Server::proxy(), Server::proxy()]);
        let (plain, secure) = (Server::http(|_| Reply::ok("")), Server::https(authority.tls("api.localhost"), |_| Reply::ok("")));
        workspace.trust(&authority);
        ["HTTP_PROXY", "HTTPS_PROXY"].iter().for_each(|name| workspace.set_env(name, format!("me:hun@ter2@{}", proxy.address())));
        let (http, https) = (format!("http://api.localhost:{}", plain.port), format!("https://api.localhost:{}", secure.port));
        let by_own = format!("proxy={}", own.origin());
        let runs: [&[&str]; 4] =
            [&["http", "GET", &http], &["http", "GET", &https], &["http", "GET", &https, &by_own], &["http", "GET", &proxy.origin()]];
        let names = ["plain", "secure", "own", "itself"];
        let mut probes: Vec<Probe> = names.into_iter().zip(runs).map(|(name, run)| (name, run, Fails(DENIED))).collect();
        probes.push(("variable", &["steps", "getenv|HTTPS_PROXY"], Holds("http://127.0.0.1:")));
        let denied = check(&workspace, &probes).lacks("ter2").lacks("--tcp");
        assert!(proxy.received().is_empty() && own.connections() == 0);

        workspace.obey(&denied);
        check(&workspace, &[0, 1, 2].map(|index| (names[index], runs[index], Holds("200 OK"))));
        assert_eq!([&proxy, &own].map(|it| it.received().concat().matches("Basic bWU6aHVuQHRlcjI=").count()), [2, 0]);
        assert!(!secure.received().concat().contains("Basic"));
    }

    fn a_proxys_error_page_does_not_show_its_password(cli: Cli) {
        let quoting = "HTTP/1.1 502 No\r\nContent-Length: 22\r\n\r\nBasic bWU6aHVudGVyMg==";
        let (mut workspace, proxy) = (component(cli, "framework"), Server::scripted(None, &["<", quoting]));
        workspace.set_env("HTTP_PROXY", format!("http://me:hunter2@{}", proxy.address()));
        workspace.grant("fixture", &["--http", "http://api.localhost"]);
        check(&workspace, &[("it", &["http", "GET", "http://api.localhost"], Is("502 No [] false Basic hidden"))]);
        assert!(proxy.received()[1].contains("bWU6aHVudGVyMg=="));
    }

    fn http2_is_judged_stream_by_stream(cli: Cli) {
        let (mut workspace, authority) = (component(cli, "framework"), Authority::generate());
        let server = Server::https(authority.tls("localhost").http2(), |_| Reply::ok("fine"));
        let url = secure_origin(&server);
        workspace.trust(&authority);
        workspace.grant("fixture", &["--http", &url, "--apply-only"]);
        workspace.audit();
        let requests = [
            "exchange", "GET", &url, "then", "PUT", &url, "zeros=3000000", "then", "GET", &url, "host=other.localhost", "then", "GET", &url, "trace",
        ];
        check(&workspace, &[("all", &requests, Tells("reused: true"))]).says("its grant is --apply-only").says("--http https://other.localhost");
        assert_eq!((server.received().len(), server.connections()), (2, 1));
        assert_eq!(take_audited(&workspace).iter().map(|request| request.2).collect::<Vec<_>>(), [true, false, false, true]);
    }
}
