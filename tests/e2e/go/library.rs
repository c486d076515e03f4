//! Go's standard library in a component: network, files, time, logs and crashes.

use support::{Server, closed_port, eventually, under_each_cli};
use tokio::net::TcpStream;

use super::api::Api;
use super::probes::Expected::{Fails, Holds, Is};
use super::probes::{Probe, check, start};
use super::{component, native};

fn tcp_echo() -> Server {
    Server::tcp(async |mut stream: TcpStream, _| {
        let (mut incoming, mut outgoing) = stream.split();
        tokio::io::copy(&mut incoming, &mut outgoing).await.map(drop)
    })
}

under_each_cli! {
    #[ignore_under_tofu = "a repeat"]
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
        let [ours, theirs] = [sandboxed, native(cli, "framework")].map(|workspace| {
            check(&workspace, probes);
            workspace.output("results")
        });
        assert_eq!(ours, theirs);
    }

    fn other_protocols_and_tunnels_take_a_tcp_grant(cli: Cli) {
        let (plain, echo_server) = (Api::start(), tcp_echo());
        let [echo, closed, tunnel] = [echo_server.port, closed_port(), plain.server.port].map(|port| format!("127.0.0.1:{port}"));
        let (named_echo, dial) = (echo.replace("127.0.0.1", "localhost"), format!("dial={tunnel}"));
        let workspace = component(cli, "framework");
        let denied: &[Probe] = &[
            ("tcp", &["tcp", &echo], Fails("tfwasm grant --tcp")),
            ("named", &["tcp", &named_echo], Fails("tfwasm grant --tcp")),
            ("refused", &["tcp", &closed], Fails("tfwasm grant --tcp")),
            ("tunnel", &["http", "GET", "http://localhost:1/", &dial], Fails("tfwasm grant --tcp")),
        ];
        workspace.obey(&check(&workspace, denied).says(&format!("--tcp {named_echo}")).lacks("--http http"));
        let granted: &[Probe] = &[
            ("tcp", denied[0].1, Is(&format!("true true {echo}"))),
            ("named", denied[1].1, Holds("true true")),
            ("refused", denied[2].1, Is("error: refused")),
            ("tunnel", denied[3].1, Holds(r#""host": ["localhost:1"]"#)),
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
