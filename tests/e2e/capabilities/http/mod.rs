mod rest;
mod secrets;

use support::{Authority, Server, under_each_cli};

use super::{DENIED, Steps, assert_all_contain, assert_all_refused, echo, in_both, workspace};

under_each_cli! {
    fn a_denial_shows_once_with_the_command_that_lifts_it(cli: Cli) {
        let (workspace, server) = (workspace(cli), echo::http());
        let origin = server.origin();
        let steps = in_both(&[
            format!("http GET {origin}/a%2Fb?q=%2f"),
            format!("http DELETE {origin}/b"),
            format!("http POST {origin}/c"),
        ]);

        let (run, results) = workspace.attempt(&steps);
        assert_all_contain(&results, "HttpRequestDenied");
        assert_eq!((run.count(&format!("Warning: {DENIED}")), run.count(DENIED), server.connections()), (1, 1, 0));
        let failed = workspace.insist(&steps).fails().says(&format!("Error: {DENIED} test/access access to {origin}"));
        workspace.obey(&failed.says(&format!("tfwasm grant test/access --http {origin}")));

        let (run, results) = workspace.attempt(&steps);
        run.lacks(DENIED);
        assert_all_contain(&results[..2], "GET /a%2Fb?q=%2f HTTP/1.1");
        assert_all_contain(&results[2..4], "DELETE /b");
        assert_all_contain(&results[4..], "content-length: 0");
        assert!(!results.concat().contains("chunked"), "{results:#?}");
        assert_eq!(server.connections(), 1, "the connection is pooled");

        workspace.tfwasm(&["revoke", "test/access", "--http", &origin]).ok();
        workspace.insist(&steps).fails().says(DENIED);
    }

    fn a_grant_reaches_no_other_origin(cli: Cli) {
        let (workspace, granted, other) = (workspace(cli), echo::http(), echo::http());
        let (origin, elsewhere) = (granted.origin(), other.address());
        workspace.grant("access", &["--http", &origin, "--http", "http://*:*"]);

        let (run, results) = workspace.attempt(&in_both(&[
            format!("http GET {origin}/redirect?http://{elsewhere}/"),
            format!("http GET http://0x7f.1:{}/", granted.port),
            format!("http GET http://[::ffff:127.0.0.1]:{}/", granted.port),
            format!("http GET http://{elsewhere}/"),
            format!("http GET http://2130706433:{}/", other.port),
            format!("http GET http://localhost:{}/", other.port),
            format!("http GET https://127.0.0.1:{}/", granted.port),
            format!("http GET {origin}@{elsewhere}/"),
            format!("http GET {origin}/ host:{elsewhere}"),
            format!("http CONNECT {origin}/"),
            format!("tcp 127.0.0.1:{} hello", granted.port),
        ]));
        assert_all_contain(&results[..2], &format!("302\nlocation: http://{elsewhere}/"));
        assert_all_contain(&results[2..6], &format!("host: 127.0.0.1:{}", granted.port));
        assert_all_refused(&results[6..]);
        assert_eq!((granted.received().len(), other.connections()), (6, 0));
        assert_eq!(run.says("access to HTTP tunnels").count(&format!("--http http://{elsewhere}")), 1);
    }

    fn tls_trusts_a_private_ca_through_ssl_cert_file(cli: Cli) {
        let (mut workspace, authority) = (workspace(cli), Authority::generate());
        let servers = [authority.tls("localhost"), authority.tls("localhost").http2()].map(echo::https);
        workspace.grant("access", &["--http", "HTTPS://LocalHost:*/", "--http", "https://127.0.0.1:*"]);
        let steps =
            in_both(&servers.each_ref().map(|it| format!("http PUT https://localhost:{}/ zeros:3000000", it.port)));

        workspace.insist(&steps).fails().says("TlsCertificateError").says("--ca sha256:");
        assert!(servers[0].received().is_empty());

        workspace.write("../private ca.pem", authority.pem().replace('\n', "\r\n"));
        workspace.set_env("SSL_CERT_FILE", workspace.path("private ca.pem"));
        let wrong_name = format!("p3 http GET https://127.0.0.1:{}/", servers[0].port);
        let (_, results) =
            workspace.attempt(&[steps, vec![wrong_name, "p2 read /.tfwasm/ca-roots.pem".into()]].concat());
        assert_all_contain(&results[..4], "3000000 bytes");
        assert_all_contain(&results[..2], "HTTP/1.1");
        assert_all_contain(&results[2..4], "HTTP/2.0");
        assert_all_contain(&results[4..5], "TlsCertificateError");
        assert!(results[5].contains(&authority.pem()));
    }

    fn requests_follow_the_proxy_variables(cli: Cli) {
        let (mut workspace, authority, proxy) = (workspace(cli), Authority::generate(), Server::proxy());
        let (plain, secure) = (echo::http(), echo::https(authority.tls("api.localhost")));
        workspace.trust(&authority);
        workspace.set_env("HTTPS_PROXY", format!("http://user:p@ss@127.0.0.1:{}", proxy.port));
        workspace.set_env("http_proxy", format!("user:p@ss@127.0.0.1:{}", proxy.port));
        let origins =
            [format!("https://api.localhost:{}", secure.port), format!("http://api.localhost:{}", plain.port)];
        let steps = in_both(&origins.each_ref().map(|origin| format!("http GET {origin}/x")));

        let (denied, results) = workspace.attempt(&steps);
        assert_all_refused(&results);
        assert_eq!(proxy.connections(), 0);

        workspace.obey(&denied);
        assert_all_contain(&workspace.attempt(&steps).1, "/x HTTP/1.1");
        let heads = proxy.received();
        assert!(heads[0].starts_with(&format!("CONNECT api.localhost:{} ", secure.port)), "{heads:?}");
        assert!(heads[1].starts_with(&format!("GET {}/x ", origins[1])), "{heads:?}");
        assert_all_contain(&heads, "Basic dXNlcjpwQHNz");
        assert!(!secure.received().concat().contains("dXNlcjpwQHNz"));

        workspace.set_env("NO_PROXY", format!("api.localhost:{}, *.localhost:{}", secure.port, plain.port));
        assert_all_contain(&workspace.attempt(&steps).1, "/x HTTP/1.1");
        assert_eq!(proxy.connections(), heads.len());
    }

    fn the_operator_can_hold_the_tls_files(cli: Cli) {
        let (workspace, authority) = (workspace(cli), Authority::generate());
        let server = echo::https(authority.tls("localhost").mutual());
        let origin = format!("https://localhost:{}", server.port);
        workspace.write("../me.pem", authority.client_pem());
        workspace.grant("access", &["--http", &origin, "--client-cert", "../me.pem", "--client-key", "../me.pem"]);
        let steps = in_both(&[format!("http GET {origin}/")]);
        workspace.obey(&workspace.insist(&steps).fails().says("--ca sha256:"));
        assert_all_contain(&workspace.attempt(&steps).1, "GET / HTTP/1.1");
    }

    fn a_servers_common_ways_are_no_errors(cli: Cli) {
        let (mut workspace, authority) = (workspace(cli), Authority::generate());
        let (ok, tls) = ("HTTP/1.1 200 OK\r\nContent-Length: 4\r\n\r\nfine", authority.tls("localhost"));
        workspace.write("../own.pem", tls.pem());
        workspace.set_env("SSL_CERT_FILE", workspace.path("own.pem"));
        let many = ok.replacen("\r\n", &"\r\nA: 1".repeat(120), 1).replacen("Content", "\r\nContent", 1);
        let script = ["<", ok, "<", "drop", "<", &many, "<", "HTTP/1.1 200 OK\r\n\r\nfine", "drop"];
        let server = Server::scripted(Some(tls), &script);
        workspace.grant("access", &["--http", &format!("https://localhost:{}", server.port)]);
        let steps = vec![format!("p3 http GET https://localhost:{}/", server.port); 3];
        assert_all_contain(&workspace.attempt(&steps).1, "fine");
    }

    fn a_guest_can_set_its_own_timeouts(cli: Cli) {
        let (workspace, server) = (workspace(cli), echo::http());
        workspace.grant("access", &["--http", &server.origin()]);
        let steps =
            in_both(&["never", "stall"].map(|path| format!("http GET {}/{path} patience:100", server.origin())));
        assert_all_contain(&workspace.attempt(&steps).1, "ConnectionReadTimeout");
    }
}
