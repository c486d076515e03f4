//! Go's standard library in a component: network, files, time, logs and crashes.

use std::collections::BTreeMap;

use serde_json::json;
use support::{Authority, Run, Server, Workspace, closed_port, eventually, under_each_cli};
use tokio::net::TcpStream;

use super::api::Api;
use super::{component, native};

/// A name, the arguments of `fixture_probe`, and some text that the result must hold.
type Probe<'a> = (&'a str, &'a [&'a str], &'a str);

fn start(workspace: &Workspace, probes: &[Probe]) -> Run {
    let runs: BTreeMap<_, _> = probes.iter().map(|(name, run, _)| (name, run)).collect();
    workspace.write("probes.json", json!(runs).to_string());
    workspace.config(
        r#"
        data "fixture_probe" "all" {
          for_each = jsondecode(file("probes.json"))
          run      = each.value
        }
        output "results" { value = { for name, probe in data.fixture_probe.all : name => probe.result } }"#,
    );
    workspace.apply()
}

#[track_caller]
fn check(workspace: &Workspace, probes: &[Probe]) -> serde_json::Value {
    start(workspace, probes).ok();
    let results = workspace.output("results");
    for (name, _, expected) in probes {
        assert!(results[name].as_str().unwrap().contains(expected), "{name} lacks {expected:?} in {results:#}");
    }
    results
}

fn tcp_echo() -> Server {
    Server::tcp(async |mut stream: TcpStream, _| {
        let (mut incoming, mut outgoing) = stream.split();
        tokio::io::copy(&mut incoming, &mut outgoing).await.map(drop)
    })
}

under_each_cli! {
    fn http_is_as_native_with_an_http_grant_alone(cli: Cli) {
        let (api, closed) = (Api::start(), format!("http://127.0.0.1:{}", closed_port()));
        let at = |path: &str| api.origin() + path;
        let same_address = format!("dial={}", api.server.address());
        let probes: &[Probe] = &[
            ("bytes", &["http", "GET", &at("/a%2Fb/../c//d?z=%7e&a=1+2&a")], "GET /a%2Fb/../c//d?z=%7e&a=1+2&a "),
            ("headers", &["http", "GET", &at("/"), "header=X-A:1", "header=X-A:2"], r#""x-a": ["1", "2"]"#),
            ("head", &["http", "HEAD", &at("/")], r#"200 OK ["one" "two"]"#),
            ("body", &["http", "PROPFIND", &at("/"), "body=text"], " 4 text"),
            ("no_body", &["http", "POST", &at("/")], r#""content-length": ["0"]"#),
            ("stream", &["http", "PUT", &at("/"), "stream=0123456789"], " 1000000 0123"),
            ("broken_stream", &["http", "PUT", &at("/"), "broken=the disk failed"], "the disk failed"),
            ("gzip", &["http", "GET", &at("/gzip")], "true unzipped"),
            ("short", &["http", "GET", &at("/short")], "unexpected EOF"),
            ("redirect", &["http", "GET", &at("/redirect")], "GET /moved"),
            ("retry", &["http", "GET", &at("/flaky"), "retry"], "200 OK"),
            ("never", &["http", "GET", &at("/never"), "timeout=2s"], "error: timeout"),
            ("stall", &["http", "GET", &at("/stall"), "timeout=2s"], "200 OK [] false error: timeout"),
            ("refused", &["http", "GET", &closed], "error: refused"),
            ("wrapped_dialer", &["http", "GET", &at("/"), &same_address], "200 OK"),
        ];
        let sandboxed = component(cli, "framework");
        sandboxed.grant("fixture", &["--http", &api.origin(), "--http", &closed]);
        let results = check(&sandboxed, probes);
        assert_eq!(results, check(&native(cli, "framework"), probes));
    }

    fn sockets_carry_what_wasi_http_would_drop(cli: Cli) {
        let (plain, echo_server, authority) = (Api::start(), tcp_echo(), Authority::generate());
        let secure = Api::start_with(authority.tls("localhost").mutual()).server;
        let url = format!("https://localhost:{}", secure.port);
        let (ca, identity) = (format!("ca={}", authority.pem()), format!("identity={}", authority.client_pem()));
        let [echo, closed, tunnel] = [echo_server.port, closed_port(), plain.server.port].map(|port| format!("127.0.0.1:{port}"));
        let (named_echo, dial) = (echo.replace("127.0.0.1", "localhost"), format!("dial={tunnel}"));
        let workspace = component(cli, "framework");

        workspace.grant("fixture", &["--http", &url]);
        let denied: &[Probe] = &[
            ("tcp", &["tcp", &echo], "tfwasm grant --tcp"),
            ("mutual", &["http", "GET", &url, &ca, &identity], "tfwasm grant --tcp"),
            ("http", &["http", "GET", &plain.origin()], "tfwasm grant --http"),
        ];
        check(&workspace, denied);

        // The URL says http, but the dialer adds TLS, so the host must not send it in the clear.
        workspace.grant("fixture", &["--http", &plain.origin()]);
        check(&workspace, &[("dials_tls", &["http", "GET", &plain.origin(), "dial-tls"], "tfwasm grant --tcp")]);

        for target in [&echo, &named_echo, &closed, &tunnel, &format!("localhost:{}", secure.port)] {
            workspace.grant("fixture", &["--tcp", target]);
        }
        let granted: &[Probe] = &[
            ("tcp", &["tcp", &echo], &format!("true true {echo}")),
            ("named", &["tcp", &named_echo], "true true"),
            ("refused", &["tcp", &closed], "error: refused"),
            ("mutual", &["http", "GET", &url, &ca, &identity], "200 OK"),
            ("unknown_ca", &["http", "GET", &url, &identity], "error: untrusted"),
            ("unknown_to_the_host", &["http", "GET", &url], "error: untrusted"),
            ("tunnel", &["http", "GET", "http://localhost:1/", &dial], r#""host": ["localhost:1"]"#),
        ];
        check(&workspace, granted);
    }

    fn the_system_is_as_providers_expect(cli: Cli) {
        let mut workspace = component(cli, "framework");
        workspace.set_env("TZ", "Europe/Paris");
        workspace.write("data/file", "granted");
        workspace.write("database", "not granted");
        workspace.write("data/base", "the wrong file");
        workspace.grant("fixture", &["--read", workspace.dir().join("data").to_str().unwrap(), "--env", "TZ"]);
        let dir = workspace.dir().canonicalize().unwrap();
        let probes: &[Probe] = &[
            ("cwd", &["cwd"], dir.to_str().unwrap()),
            ("read", &["read", "data/file"], "granted"),
            ("like_a_granted_name", &["read", "database"], "error: open database"),
            ("home", &["home"], "true"),
            ("temp", &["temp"], "kept"),
            ("zone", &["zone"], "2024-07-03T15:16:40+05:30 2024-07-03T11:46:40+02:00"),
            ("roots", &["roots"], "true"),
            ("by_name", &["exec", "true"], "cannot start programs"),
            ("by_path", &["exec", "/bin/true"], "cannot start programs"),
            ("schedule", &["schedule"], "10000 context deadline exceeded"),
        ];
        check(&workspace, probes);
    }

    fn logs_reach_tf_log_at_their_level(cli: Cli) {
        let mut workspace = component(cli, "muxed");
        workspace.set_env("TF_LOG", "info");
        let run = start(&workspace, &[("log", &["log"], "")]).ok().lacks("a tflog trace").lacks("a plain trace");
        let line = |text: &str| run.stderr.lines().find(|line| line.contains(text)).expect(&run.stderr);
        assert!(line("a plain note").contains("[INFO]"));
        for part in ["[WARN]", "size=7", "***", "tf_rpc=ReadDataSource", "tf_data_source_type=fixture_probe"] {
            assert!(line("a tflog warning").contains(part), "{part} is not in {}", line("a tflog warning"));
        }
    }

    fn a_crash_shows_its_go_stack(cli: Cli) {
        let workspace = component(cli, "framework");
        let panic = start(&workspace, &[("panic", &["panic"], "")]).fails();
        panic.says("index out of range [3]").says("probe.explode").says("internal/probe/probe.go:");
        start(&workspace, &[("fatal", &["fatal"], "")]).fails().says("last words");
    }

    fn a_cancelled_request_hangs_up(cli: Cli) {
        let (api, workspace) = (Api::start(), component(cli, "framework"));
        workspace.grant("fixture", &["--http", &api.origin()]);
        // The object's create keeps the provider alive, so it is not its exit that closes the connections.
        workspace.config(
            super::provider_block(&api)
                + &format!(
                    r#"
                    resource "fixture_null" "first" {{}}
                    data "fixture_probe" "a" {{
                      for_each   = toset(["never", "stall"])
                      run        = ["http", "GET", "{}/${{each.key}}", "timeout=1s"]
                      depends_on = [fixture_null.first]
                    }}
                    resource "fixture_object" "a" {{ name = "never" }}"#,
                    api.origin()
                ),
        );
        let mut apply = workspace.start(&["apply", "-auto-approve"]);
        eventually("both requests are dropped", || api.server.hang_ups() == 2);
        assert!(apply.is_running());
    }
}
