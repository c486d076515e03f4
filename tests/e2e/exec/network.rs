//! `--allow-net`. The ranges of addresses are tested on the rule itself, in the crate `confine`.

use std::net::UdpSocket;

use serde_json::json;
use support::{Authority, Reply, Server, Workspace, under_each_cli};

use super::Exec;

fn state_server(authority: Option<&Authority>) -> Server {
    let answer = |_| Reply::status(200).json(&json!({"version": 4, "serial": 1, "lineage": "it", "outputs": {}}));
    authority.map_or_else(|| Server::http(answer), |authority| Server::https(authority.tls("api.example.test"), answer))
}

fn remote_state(backend: &str, key: &str, value: &str) -> String {
    format!(
        "data \"terraform_remote_state\" \"it\" {{\nbackend = \"{backend}\"\nconfig = {{ {key} = \"{value}\" }}\n}}"
    )
}

under_each_cli! {
    fn the_cli_connects_only_where_it_is_allowed(cli: Cli) {
        let (workspace, server) = (Workspace::new(cli), state_server(None));
        let (by_address, by_name) = (server.address(), format!("localhost:{}", server.port));
        workspace.config(remote_state("http", "address", &server.origin()));
        for flags in [&[][..], &["--allow-net", "*:*"], &["--allow-net", "127.0.0.1:1"]] {
            workspace.exec_with(flags, &["plan"]).fails().says(&format!("add --allow-net {by_address}"));
        }
        assert_eq!(server.connections(), 0);
        [by_address, by_name].iter().for_each(|allowed| _ = workspace.exec_with(&["--allow-net", allowed], &["plan"]).ok());
    }

    fn a_name_is_judged_before_anyone_hears_of_it(cli: Cli) {
        let (mut workspace, authority, proxy) = (Workspace::new(cli), Authority::generate(), Server::proxy());
        workspace.trust(&authority);
        ["HTTP_PROXY", "HTTPS_PROXY"].iter().for_each(|name| workspace.set_env(name, proxy.origin()));
        for (scheme, server) in [("http", state_server(None)), ("https", state_server(Some(&authority)))] {
            let (endpoint, before) = (format!("api.example.test:{}", server.port), proxy.connections());
            workspace.config(remote_state("http", "address", &format!("{scheme}://{endpoint}/")));
            workspace.exec_with(&["--allow-net", &proxy.address()], &["plan"]).fails().says(&format!("add --allow-net {endpoint}"));
            assert_eq!((proxy.connections(), server.connections()), (before, 0));
            workspace.plan().ok();
            assert!(server.connections() > 0);
        }
    }

    fn a_client_with_no_proxy_gets_the_named_hosts_and_no_name_server(cli: Cli) {
        let (workspace, server) = (Workspace::new(cli), Server::tcp(async |_, _| Ok(())));
        let endpoint = format!("db.localhost:{}", server.port);
        workspace.config(remote_state("pg", "conn_str", &format!("postgres://user@{endpoint}/states?sslmode=disable")));
        workspace.exec(&["plan"]).fails().says("exec refused to look up a name").says("--allow-net HOST:PORT");
        assert_eq!(server.connections(), 0);
        workspace.exec_with(&["--allow-net", &endpoint], &["plan"]).fails().lacks("exec refused to connect");
        assert!(server.connections() > 0);
    }

    fn no_datagram_leaves(cli: Cli) {
        let (workspace, socket) = (Workspace::new(cli), UdpSocket::bind("127.0.0.1:0").unwrap());
        socket.set_nonblocking(true).unwrap();
        workspace.config(format!(
            "resource \"terraform_data\" \"it\" {{\nprovisioner \"local-exec\" {{\ninterpreter = [\"bash\", \"-c\"]\ncommand = \"echo it >/dev/udp/127.0.0.1/{}\"\n}}\n}}",
            socket.local_addr().unwrap().port()
        ));
        let flags = ["--allow-exec", "bash", "--allow-net", "127.0.0.1:*"];
        workspace.exec_with(&flags, &["apply", "-auto-approve"]).fails().says("UDP cannot be allowed");
        assert!(socket.recv(&mut [0; 9]).is_err());
        workspace.apply().ok();
        assert_eq!(socket.recv(&mut [0; 9]).unwrap(), 3);
    }

    fn an_allowed_native_providers_mirror_needs_no_flag(cli: Cli) {
        let (mut workspace, authority) = (Workspace::new(cli), Authority::generate());
        let mirror = Server::https(authority.tls("127.0.0.1"), |_| Reply::status(404));
        workspace.trust(&authority);
        workspace.write("../cli.tfrc", format!("provider_installation {{ network_mirror {{ url = \"https://{}/\" }} }}", mirror.address()));
        workspace.config("resource \"null_resource\" \"it\" {}");
        workspace.exec(&["init"]).fails();
        assert_eq!(mirror.connections(), 0);
        workspace.tfwasm(&["grant", "hashicorp/null", "--native", &format!("h1:{}=", "A".repeat(43))]).ok();
        workspace.exec(&["init"]).fails().lacks("--allow-net");
        assert!(mirror.received().concat().contains("/hashicorp/null/index.json"));
    }
}
