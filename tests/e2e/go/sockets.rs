//! `--unix`.

use std::os::unix::fs::symlink;

use serde_json::{Value, json};
use support::{Reply, Server, under_each_cli};

use super::steps::{DENIED, advice, attempt, job, probe};
use super::{component, native};

fn echo() -> Server {
    Server::tcp(|mut stream, _| async move {
        let (mut input, mut output) = stream.split();
        tokio::io::copy(&mut input, &mut output).await.map(drop)
    })
}

under_each_cli! {
    fn one_socket_is_granted_and_works_as_natively(cli: Cli) {
        let (api, database) = (Server::http(|_| Reply::ok("answer")), echo());
        let [sandboxed, native] = [component(cli, "framework"), native(cli, "framework")];
        for workspace in [&sandboxed, &native] {
            ["api", "other"].iter().for_each(|name| api.also_at(&workspace.dir().join(name)));
            database.also_at(&workspace.dir().join("db"));
        }
        let steps = ["socket|api|POST|/a", "socket|db", "stat|api", "socket|absent"];
        let (denied, _) = attempt(&sandboxed, &steps);
        assert_eq!((advice(&denied), api.connections()), (vec!["--unix api", "--unix db"], 0));
        sandboxed.obey(&denied);
        let (run, results) = attempt(&sandboxed, &steps);
        assert_eq!(results, attempt(&native, &steps).1);
        assert_eq!(results[..2], ["answer", r#""\x00raw" 0 resource temporarily unavailable <nil>, 1 <nil> <nil>, 0 <nil> <nil>"#]);
        run.lacks(DENIED);

        sandboxed.grant("fixture", &["--read", "."]);
        let (run, results) = attempt(&sandboxed, &["socket|other|GET|/", "socket|@abstract"]);
        assert!(results.iter().all(|result| result.contains("denied by the sandbox")), "{results:#?}");
        assert_eq!(advice(&run), ["--unix other"]);
    }

    fn a_listener_is_the_providers_alone_and_the_user_is_told(cli: Cli) {
        let (run, results) = attempt(&component(cli, "framework"), &["listen"]);
        assert_eq!(results, ["<nil> listen udp 127.0.0.1:0: the sandbox offers only TCP and Unix streams"]);
        run.says("Only the provider itself can reach its listener").says("127.0.0.1:").says("no grant allows UDP");
    }

    // The host answers for loopback by itself, so no name server is asked.
    fn dns_records_need_a_grant_of_their_host(cli: Cli) {
        let workspace = component(cli, "framework");
        workspace.grant("fixture", &["--http", "api.localhost", "--hide-file", "/etc/hosts"]);
        let (run, results) = attempt(&workspace, &["text-records|_grpc_config.api.localhost", "canonical-name|api.localhost"]);
        assert_eq!(results, ["error: lookup _grpc_config.api.localhost: no such host", "api.localhost."]);
        run.lacks(DENIED);

        let steps = ["text-records|_spf.mail.localhost", "names-of|127.0.0.77"];
        let (denied, results) = attempt(&workspace, &steps);
        assert!(results.iter().all(|result| result.contains("denied by the sandbox")), "{results:?}");
        assert_eq!(advice(&denied), ["--tcp 127.0.0.77:53", "--tcp mail.localhost:53"]);
        workspace.obey(&denied);
        let (run, results) = attempt(&workspace, &steps);
        assert_eq!(results, ["error: lookup _spf.mail.localhost: no such host", "[localhost.]"]);
        run.lacks(DENIED);
    }

    fn dockers_socket_needs_force_under_any_name(cli: Cli) {
        let (api, workspace) = (Server::http(|_| Reply::ok("answer")), component(cli, "framework"));
        api.also_at(&workspace.dir().join("docker.sock"));
        workspace.grant("fixture", &["--unix", "harmless"]);
        symlink("docker.sock", workspace.dir().join("harmless")).unwrap();
        for name in ["docker.sock", "harmless"] {
            workspace.tfwasm(&["grant", "test/fixture", "--unix", name]).fails().says("is root on the machine");
        }
        let (denied, _) = attempt(&workspace, &["socket|harmless|GET|/"]);
        assert_eq!((advice(&denied), api.connections()), (vec!["--unix docker.sock --force"], 0));
        workspace.obey(&denied);
        assert_eq!(attempt(&workspace, &["socket|harmless|GET|/"]).1, ["answer"]);
    }

    fn apply_only_and_the_audit_log_hold_for_each_request(cli: Cli) {
        let (api, mut workspace) = (Server::http(|_| Reply::ok("answer")), component(cli, "framework"));
        let path = workspace.dir().canonicalize().unwrap().join("api");
        api.also_at(&path);
        workspace.audit();
        workspace.grant("fixture", &["--unix", "api", "--apply-only"]);
        let steps = ["socket|api|GET|/a?key=hush", "socket|api|DELETE|/b", "socket|api"];
        workspace.config(probe(&steps) + &job("it", json!({"create": steps[1..2]})));
        assert_eq!(advice(&workspace.apply().ok()), ["--unix api"]);
        let methods: Vec<_> = api.received().iter().map(|text| text.split(' ').next().unwrap().to_owned()).collect();
        assert_eq!(methods, ["GET", "DELETE"]);

        let log = workspace.audit_records().into_iter().filter(|it| it["event"] == "http" || it["event"] == "unix");
        let seen: Value = log.map(|it| json!([it["method"], it["target"], it["phase"], it["allowed"]])).collect();
        let at = |rest: &str| format!("unix:{}{rest}", path.display());
        let expected = json!([
            ["GET", at(":/a"), "plan", true], ["DELETE", at(":/b"), "plan", false], [null, at(""), "plan", false],
            ["DELETE", at(":/b"), "apply", true],
        ]);
        assert_eq!(seen, expected);
    }
}
