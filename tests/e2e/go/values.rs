//! A value reaches the state from a component as it does from the native build.

use support::under_each_cli;

use super::{component, native};

const CONFIG: &str = r#"
data "fixture_probe" "it" { run = ["read", "data/archive.gz"] }
resource "fixture_snapshot" "it" { file = "data/archive.gz" }
"#;

under_each_cli! {
    fn a_string_that_is_not_utf8(cli: Cli) {
        let both = [native(cli, "framework"), component(cli, "framework")];
        for workspace in &both {
            workspace.write("data/archive.gz", b"\x1f\x8b\x08\0\xe2\x82end");
            workspace.config(CONFIG);
        }
        both[1].grant("fixture", &["--read", "data"]);
        let [natively, sandboxed] = both.each_ref().map(|workspace| {
            workspace.apply().ok();
            workspace.state()["resources"].clone()
        });
        assert_eq!(natively, sandboxed);

        // The state is JSON, so the CLI replaces each byte that is not UTF-8.
        let stored = "\x1f\u{fffd}\x08\0\u{fffd}\u{fffd}end";
        assert_eq!(both[1].attributes("data.fixture_probe.it")["result"], stored);
        assert_eq!(both[1].attributes("fixture_snapshot.it")["content"], stored);
        both[1].assert_empty_plan();
    }
}
