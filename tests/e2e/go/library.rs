//! Go's standard library in a component: network, files, time, logs and crashes.

use std::collections::BTreeMap;

use serde_json::json;
use support::{Authority, Run, Server, Workspace, closed_port, eventually, under_each_cli};
use tokio::net::TcpStream;

use self::Expected::{Fails, Holds, Is};
use super::api::Api;
use super::{component, native};

/// A name, the arguments of `fixture_probe`, and its result.
type Probe<'a> = (&'a str, &'a [&'a str], Expected<'a>);

#[derive(Debug)]
enum Expected<'a> {
    Is(&'a str),
    /// It worked, and its output holds this.
    Holds(&'a str),
    /// It had no output, and its error holds this.
    Fails(&'a str),
}

impl Expected<'_> {
    fn is_met_by(&self, result: &str) -> bool {
        match self {
            Is(text) => result == *text,
            Holds(text) => result.contains(text) && !result.contains("error: "),
            Fails(text) => result.strip_prefix("error: ").is_some_and(|error| error.contains(text)),
        }
    }
}

fn start<'a>(workspace: &Workspace, runs: impl IntoIterator<Item = (&'a str, &'a [&'a str])>) -> Run {
    let runs = BTreeMap::from_iter(runs);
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
    start(workspace, probes.iter().map(|(name, run, _)| (*name, *run))).ok();
    let results = workspace.output("results");
    for (name, _, expected) in probes {
        assert!(
            expected.is_met_by(results[name].as_str().unwrap()),
            "{name} does not meet {expected:?} in {results:#}"
        );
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
            ("bytes", &["http", "GET", &at("/a%2Fb/../c//d?z=%7e&a=1+2&a")], Holds("GET /a%2Fb/../c//d?z=%7e&a=1+2&a ")),
            ("headers", &["http", "GET", &at("/"), "header=X-A:1", "header=X-A:2"], Holds(r#""x-a": ["1", "2"]"#)),
            ("head", &["http", "HEAD", &at("/")], Holds(r#"200 OK ["one" "two"]"#)),
            ("body", &["http", "PROPFIND", &at("/"), "body=text"], Holds(" 4 text")),
            ("no_body", &["http", "POST", &at("/")], Holds(r#""content-length": ["0"]"#)),
            ("stream", &["http", "PUT", &at("/"), "stream=0123456789"], Holds(" 1000000 0123")),
            ("broken_stream", &["http", "PUT", &at("/"), "broken=the disk failed"], Fails("the disk failed")),
            ("gzip", &["http", "GET", &at("/gzip")], Is("200 OK [] true unzipped")),
            ("short", &["http", "GET", &at("/short")], Is("200 OK [] false error: unexpected EOF")),
            ("redirect", &["http", "GET", &at("/redirect")], Holds("GET /moved")),
            ("retry", &["http", "GET", &at("/flaky"), "retry"], Holds("200 OK")),
            ("never", &["http", "GET", &at("/never"), "timeout=2s"], Is("error: timeout")),
            ("stall", &["http", "GET", &at("/stall"), "timeout=2s"], Is("200 OK [] false error: timeout")),
            ("refused", &["http", "GET", &closed], Is("error: refused")),
            ("wrapped_dialer", &["http", "GET", &at("/"), &same_address], Holds("200 OK")),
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
            ("tcp", &["tcp", &echo], Fails("tfwasm grant --tcp")),
            ("mutual", &["http", "GET", &url, &ca, &identity], Fails("tfwasm grant --tcp")),
            ("http", &["http", "GET", &plain.origin()], Fails("tfwasm grant --http")),
        ];
        check(&workspace, denied);

        // The URL says http, but the dialer adds TLS, so the host must not send it in the clear.
        workspace.grant("fixture", &["--http", &plain.origin()]);
        check(&workspace, &[("dials_tls", &["http", "GET", &plain.origin(), "dial-tls"], Fails("tfwasm grant --tcp"))]);

        for target in [&echo, &named_echo, &closed, &tunnel, &format!("localhost:{}", secure.port)] {
            workspace.grant("fixture", &["--tcp", target]);
        }
        let granted: &[Probe] = &[
            ("tcp", &["tcp", &echo], Is(&format!("true true {echo}"))),
            ("named", &["tcp", &named_echo], Holds("true true")),
            ("refused", &["tcp", &closed], Is("error: refused")),
            ("mutual", &["http", "GET", &url, &ca, &identity], Holds("200 OK")),
            ("unknown_ca", &["http", "GET", &url, &identity], Is("error: untrusted")),
            ("unknown_to_the_host", &["http", "GET", &url], Is("error: untrusted")),
            ("tunnel", &["http", "GET", "http://localhost:1/", &dial], Holds(r#""host": ["localhost:1"]"#)),
        ];
        check(&workspace, granted);
    }

    fn the_system_is_as_providers_expect(cli: Cli) {
        let mut workspace = component(cli, "framework");
        workspace.set_env("TZ", "Europe/Paris");
        workspace.write("data/file", "inside the grant");
        workspace.write("database", "outside the grant");
        workspace.write("data/base", "the wrong file");
        workspace.grant("fixture", &["--read", workspace.dir().join("data").to_str().unwrap(), "--env", "TZ"]);
        let dir = workspace.dir().canonicalize().unwrap();
        let probes: &[Probe] = &[
            ("cwd", &["cwd"], Is(dir.to_str().unwrap())),
            ("read", &["read", "data/file"], Is("inside the grant")),
            ("like_a_granted_name", &["read", "database"], Fails("open database")),
            ("home", &["home"], Is("true")),
            ("temp", &["temp"], Is("kept")),
            ("zone", &["zone"], Is("2024-07-03T15:16:40+05:30 2024-07-03T11:46:40+02:00")),
            ("roots", &["roots"], Is("true")),
            ("by_name", &["exec", "true"], Fails("cannot start programs")),
            ("by_path", &["exec", "/bin/true"], Fails("cannot start programs")),
            ("schedule", &["schedule"], Is("10000 context deadline exceeded")),
        ];
        check(&workspace, probes);
    }

    fn logs_reach_tf_log_at_their_level(cli: Cli) {
        let mut workspace = component(cli, "muxed");
        workspace.set_env("TF_LOG", "info");
        let run = start(&workspace, [("log", &["log"][..])]).ok().lacks("a tflog trace").lacks("a plain trace").lacks("hush");
        let line = |text: &str| run.stderr.lines().find(|line| line.contains(text)).expect(&run.stderr);
        assert!(line("a plain note").contains("[INFO]"));
        for part in ["[WARN]", "size=7", "***", "tf_rpc=ReadDataSource", "tf_data_source_type=fixture_probe"] {
            assert!(line("a tflog warning").contains(part), "{part} is not in {}", line("a tflog warning"));
        }
    }

    fn a_crash_shows_its_go_stack(cli: Cli) {
        let workspace = component(cli, "framework");
        let panic = start(&workspace, [("panic", &["panic"][..])]).fails();
        panic.says("index out of range [3]").says("probe.explode").says("internal/probe/probe.go:");
        start(&workspace, [("fatal", &["fatal"][..])]).fails().says("last words");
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
