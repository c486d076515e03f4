//! Runs each case natively and as a component. What the server received, and what the provider saw, must agree.

use std::collections::BTreeMap;

use serde_json::json;
use support::{Authority, Reply, Run, Server, Workspace, closed_port, under_each_cli};

use super::cases::{CASES, Wire, expand};
use super::{secure_origin, take_audited};
use crate::go::probes::Expected::{Fails, Holds};
use crate::go::probes::{check, start};
use crate::go::{component, native};

const NAMES: &str = "localhost vault.localhost";

/// Each case's story, and under `proxies` what those were sent.
fn stories(workspace: &mut Workspace) -> BTreeMap<&'static str, String> {
    let [private, system, stranger] = ["Private", "System", "Stranger"].map(Authority::named);
    let expired = Authority::expired();
    let (mut trusted, [proxy, own_proxy]) = (system.pem(), [Server::proxy(), Server::proxy()]);
    let servers = CASES.iter().map(|(_, wire, script, ..)| {
        let tls = match wire {
            Wire::Plain => None,
            Wire::Private => Some(private.tls(NAMES)),
            Wire::Mutual => Some(private.tls(NAMES).mutual()),
            Wire::Old => Some(private.tls(NAMES).only_1_2()),
            Wire::Expired => Some(expired.tls(NAMES)),
            Wire::System => Some(system.tls(NAMES)),
            Wire::Listed => Some(stranger.tls(NAMES)).inspect(|tls| trusted += &tls.pem()),
        };
        Server::scripted(tls, &script.iter().map(|step| expand(step)).collect::<Vec<_>>())
    });
    let servers: Vec<_> = servers.collect();
    workspace.write("../roots.pem", trusted);
    workspace.set_env("SSL_CERT_FILE", workspace.path("roots.pem"));
    for name in ["HTTPS_PROXY", "http_proxy"] {
        workspace.set_env(name, format!("http://me:p@ss%21@{}", proxy.address()));
    }
    let direct = &servers[CASES.iter().position(|case| case.0 == "no_proxy_port").unwrap()];
    workspace.set_env("NO_PROXY", format!("*.corp.localhost, direct.localhost:{},api.localhost:1", direct.port));

    let fixed = [
        (":%", format!(":{}", own_proxy.port)),
        ("CLOSED", closed_port().to_string()),
        ("=CA", format!("={}", private.pem())),
        ("=EXPIRED", format!("={}", expired.pem())),
        ("=IDENTITY", format!("={}", private.client_pem())),
        ("=STRANGER", format!("={}", stranger.client_pem())),
    ];
    let probes = CASES.iter().zip(&servers).map(|((.., probe, _), server)| {
        let fill = |word: &str| match fixed.iter().find(|(mark, _)| word.contains(mark)) {
            Some((mark, text)) => word.replace(mark, text),
            None => word.replace(":@", &format!(":{}", server.port)),
        };
        let kind = probe.starts_with(char::is_uppercase).then_some("exchange");
        kind.into_iter().chain(probe.split('|')).map(fill).collect::<Vec<_>>()
    });
    let probes: Vec<_> = probes.collect();
    start(workspace, CASES.iter().zip(&probes).map(|(case, probe)| (case.0, &probe[..])))
        .ok()
        .lacks("The sandbox denied");

    let seen = workspace.output("results");
    let mut proxied: Vec<_> =
        [proxy.received(), own_proxy.received()].concat().iter().map(|it| without_ports(it)).collect();
    proxied.sort();
    let story =
        |name: &str, server: &Server| format!("{}\n\n{}", server.received().join("\n"), seen[name].as_str().unwrap());
    let stories = CASES.iter().zip(&servers).map(|((name, ..), server)| (*name, without_ports(&story(name, server))));
    stories.chain([("proxies", proxied.concat())]).collect()
}

fn without_ports(text: &str) -> String {
    let mut parts = text.split(':');
    let first = parts.next().unwrap().to_owned();
    parts.fold(first, |text, part| text + ":" + part.trim_start_matches(|c: char| c.is_ascii_digit()))
}

under_each_cli! {
    fn every_case_goes_as_it_does_natively_with_http_grants_alone(cli: Cli) {
        let mut sandboxed = component(cli, "framework");
        for host in ["127.0.0.1", "localhost", "api.localhost", "vault.localhost", "a.corp.localhost", "direct.localhost"] {
            sandboxed.grant("fixture", &["--http", &format!("http://{host}:*"), "--http", &format!("https://{host}:*")]);
        }
        sandboxed.audit();
        let (ours, theirs) = (stories(&mut sandboxed), stories(&mut native(cli, "framework")));
        let differing: String = (ours.iter().filter(|(name, story)| theirs[*name] != **story))
            .map(|(name, story)| format!("\n== {name}, as a component:\n{story:.3000}\n== natively:\n{:.3000}", theirs[name]))
            .collect();
        assert!(differing.is_empty(), "{differing}");
        for (name, .., expected) in CASES {
            assert!(ours[name].contains(expected), "{name} lacks {expected:?}:\n{:.3000}", ours[name]);
        }
        assert!(ours["proxies"].contains("CONNECT vault.localhost") && ours["proxies"].contains("Basic bWU6cEBzcyE="));
        assert!(take_audited(&sandboxed).len() > CASES.len());
    }

    fn a_dialers_own_address_or_name_server_is_refused_aloud(cli: Cli) {
        let (workspace, server) = (component(cli, "framework"), Server::http(|_| Reply::ok("")));
        let url = format!("http://api.localhost:{}", server.port);
        workspace.grant("fixture", &["--http", &url]);
        check(&workspace, &[
            ("address", &["http", "GET", &url, "from=127.0.0.2"], Fails("local address")),
            ("name_server", &["http", "GET", &url, "name-server=127.0.0.1:1"], Fails("no name server but the host's")),
            ("usual_name_server", &["http", "GET", &url, "name-server"], Holds("200 OK")),
        ]);
    }

    /// Each kind alone is more than the 384 that the host allows under this limit.
    #[ignore_under_tofu = "a repeat"]
    fn clients_that_are_left_open_do_not_use_up_the_connections(cli: Cli) {
        let (workspace, authority) = (component(cli, "framework"), Authority::generate());
        let servers = [Server::http(|_| Reply::ok("x")), Server::https(authority.tls("localhost").http2(), |_| Reply::ok("x"))];
        let [plain, secure] = [servers[0].origin(), secure_origin(&servers[1])];
        workspace.grant("fixture", &["--http", &plain, "--http", &secure]);
        let repeat = |(name, url)| {
            let run = json!(["repeat", "400", "GET", url, "insecure", "new-client"]);
            format!("data \"fixture_probe\" \"{name}\" {{ run = {run} }}\n")
        };
        workspace.config([("http1", &plain), ("http2", &secure)].map(repeat).concat());
        let apply = format!("ulimit -n 512 && {} apply -auto-approve", cli.program());
        Run::of(workspace.command("sh").args(["-c", &apply])).ok();
        assert_eq!(["http1", "http2"].map(|name| workspace.attributes(&format!("data.fixture_probe.{name}"))["result"].take()), ["400"; 2]);
    }
}
