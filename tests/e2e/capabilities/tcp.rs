use support::{Server, under_each_cli};

use super::{DENIED, Steps, assert_all_refused, echo, in_both, workspace};

under_each_cli! {
    fn a_connection_needs_its_host_and_port_granted(cli: Cli) {
        let (workspace, granted, other) = (workspace(cli), echo::tcp(), echo::tcp());
        let steps = in_both(&[format!("tcp 127.0.0.1:{} hello", granted.port)]);
        workspace.grant("access", &["--tcp", "*:*"]);

        let (denied, results) = workspace.attempt(&steps);
        assert_all_refused(&results);
        assert_eq!((denied.count(DENIED), granted.connections()), (1, 0));
        workspace.obey(&denied.says(&format!("--tcp 127.0.0.1:{}", granted.port)));

        let beyond =
            in_both(&[format!("tcp 127.0.0.1:{} hello", other.port), format!("http GET {}/", granted.origin())]);
        let (_, results) = workspace.attempt(&[steps, beyond].concat());
        assert_eq!(results[..2], ["HELLO", "HELLO"]);
        assert_all_refused(&results[2..]);
        assert_eq!((granted.connections(), other.connections()), (2, 0));
    }

    fn a_name_is_looked_up_only_if_it_is_granted(cli: Cli) {
        let (workspace, granted, other) = (workspace(cli), echo::tcp(), echo::tcp());
        let to = |server: &Server| in_both(&[format!("tcp DB.localhost:{} hello", server.port)]);

        let (denied, results) = workspace.attempt(&to(&granted));
        assert_all_refused(&results);
        denied.says("tried to look up db.localhost").says("--tcp 'db.localhost:*'");

        workspace.grant("access", &["--tcp", &format!("db.localhost:{}", granted.port)]);
        let (run, results) = workspace.attempt(&[to(&granted), to(&other)].concat());
        assert_eq!(results[..2], ["HELLO", "HELLO"]);
        assert_all_refused(&results[2..]);
        assert_eq!((run.count(&format!("--tcp db.localhost:{}", other.port)), other.connections()), (1, 0));
    }

    fn no_grant_allows_listening_or_udp(cli: Cli) {
        let workspace = workspace(cli);
        workspace.grant("access", &["--tcp", "127.0.0.1:*"]);
        let (run, results) = workspace.attempt(&in_both(&["listen", "udp"]));
        assert_all_refused(&results);
        assert_eq!(
            run.says("access to a listening socket").says("access to UDP").lacks("tfwasm grant").count(DENIED),
            2
        );
    }
}
