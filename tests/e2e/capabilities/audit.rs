use std::fs;

use serde_json::{Value, json};
use support::{Cli, Workspace, under_each_cli};

use super::phases::change;
use super::{DENIED, Steps, echo, workspace};

fn audited(cli: Cli) -> Workspace {
    let mut workspace = workspace(cli);
    workspace.audit();
    workspace
}

under_each_cli! {
    fn the_log_has_the_grants_and_every_access(cli: Cli) {
        let (workspace, api, database) = (audited(cli), echo::http(), echo::tcp());
        let (origin, endpoint) = (api.origin(), format!("localhost:{}", database.port));
        workspace.grant("access", &["--http", &origin, "--apply-only"]);
        workspace.grant("access", &["--tcp", &endpoint]);
        let (get, put) = (format!("p3 http GET {origin}/a?key=hunter2"), format!("p2 http PUT {origin}/b"));
        workspace.attempt(&[get, put.clone(), put, format!("p3 tcp {endpoint} x"), "p2 udp".into()]);

        let records = workspace.audit_records();
        let seen = records
            .iter()
            .filter(|it| it["event"] != "grants")
            .map(|it| json!([it["event"], it["method"], it["target"], it["allowed"]]));
        assert_eq!(
            seen.collect::<Value>(),
            json!([
                ["http", "GET", format!("{origin}/a"), true],
                ["connect", null, origin, true],
                ["http", "PUT", format!("{origin}/b"), false],
                ["http", "PUT", format!("{origin}/b"), false],
                ["lookup", null, "localhost", true],
                ["tcp", null, endpoint, true],
                ["udp", null, "*", false],
            ])
        );
        assert_eq!(
            records[0]["grants"],
            json!([{"kind": "http", "target": origin, "apply_only": true}, {"kind": "tcp", "target": endpoint}])
        );
        for record in &records {
            assert_eq!((&record["provider"], &record["phase"]), (&json!("test/access"), &json!("plan")));
            assert!(
                record["component"].as_str().unwrap().contains("access")
                    && record["time"].as_str().unwrap().ends_with('Z')
            );
        }
    }

    fn the_log_says_once_which_files_were_read_and_written(cli: Cli) {
        let workspace = audited(cli);
        workspace.write("data/in", "text");
        workspace.grant("access", &["--read", "data", "--write", "out"]);
        workspace.attempt(&["p2 read data/in", "p3 read data/in", "p2 read data/absent", "p2 write out/new text", "p2 write /.tfwasm/scratch/own text"]);
        let records = workspace.audit_records().into_iter().filter(|it| it["event"] != "grants");
        let seen = records.map(|it| json!([it["event"], it["needs"][0]["target"], it["allowed"]]));
        assert_eq!(seen.collect::<Value>(), json!([["read", "data/in", true], ["write", "out", true], ["write", "out/new", true]]));
    }

    #[ignore_under_tofu = "a repeat"]
    fn a_full_disk_leaves_no_half_record_and_one_that_was_left_is_passed_over(cli: Cli) {
        let (mut workspace, api) = (audited(cli), echo::http());
        workspace.attempt(&[format!("p3 http GET {}/", api.origin())]);
        let whole = workspace.read("../audit.jsonl");
        // The provider alone meets the limit, part of the way through a record.
        let limited = format!("#!/bin/sh\ntrap '' XFSZ\nexec prlimit --fsize={} '{}' \"$@\"", whole.len() + 40, support::tfwasm_binary().display());
        workspace.write("../bin/tfwasm", limited);
        workspace.shell("bin", "chmod +x tfwasm");
        workspace.shell("module", &format!("! PATH=$PWD/../bin:$PATH {} plan -no-color", cli.program())).says("cannot write the audit log");
        assert_eq!(workspace.read("../audit.jsonl"), whole);

        let last = whole.lines().rfind(|line| line.contains("GET")).unwrap();
        workspace.write("../cut.jsonl", format!("{}{last}\n{}", &last[..50], &last[..60]));
        workspace.unset_env("TFWASM_AUDIT");
        workspace.grant("access", &["--from-audit", "../cut.jsonl", "--yes"]).says("line 1 of the audit log").says("line 2 of");
        assert_eq!(Vec::from_iter(workspace.granted()), [format!("--http {} --apply-only", api.origin())]);
    }

    fn several_processes_share_one_log(cli: Cli) {
        let (workspace, api) = (audited(cli), echo::http());
        workspace.grant("access", &["--http", &api.origin()]);
        let step = format!("p3 http GET {}/{}", api.origin(), "a".repeat(5000));
        let alias = |n| {
            format!(
                "provider \"access\" {{ alias = \"p{n}\" }}\n\
             data \"access_steps\" \"p{n}\" {{\n  provider = access.p{n}\n  steps = [for _ in range(50) : {step:?}]\n}}\n"
            )
        };
        workspace.config((0..4).map(alias).collect::<String>());
        workspace.plan().ok();
        let requests: Vec<_> = workspace.audit_records().into_iter().filter(|record| record["event"] == "http").collect();
        let processes: std::collections::HashSet<_> = requests.iter().map(|record| record["pid"].as_u64()).collect();
        assert_eq!((requests.len(), processes.len()), (200, 4));
    }

    fn nothing_runs_if_the_log_cannot_be_written(cli: Cli) {
        let mut workspace = workspace(cli);
        workspace.set_env("TFWASM_AUDIT", workspace.path("missing/audit.jsonl"));
        workspace.insist(&["echo x"]).fails().says("cannot open the audit log");

        workspace.write("../precious", "precious");
        std::os::unix::fs::symlink("../precious", workspace.dir().join("audit.jsonl")).unwrap();
        workspace.set_env("TFWASM_AUDIT", "audit.jsonl");
        workspace.plan().fails().says("symbolic link");
        assert_eq!(workspace.read("../precious"), "precious");
    }

    fn from_audit_proposes_the_smallest_grants(cli: Cli) {
        let (workspace, api, writer, database) = (audited(cli), echo::http(), echo::http(), echo::tcp());
        let (origin, written, endpoint) = (api.origin(), writer.origin(), database.address());
        let on_plan = [
            format!("p3 http GET {origin}/a"),
            format!("p2 http POST {origin}/login"),
            format!("p3 http PUT {written}/"),
        ];
        let on_apply =
            [format!("p3 http DELETE {origin}/a"), format!("p3 http POST {written}/"), format!("p3 tcp {endpoint} x")];
        workspace.grant("access", &["--http", "http://127.0.0.1:*", "--tcp", "127.0.0.1:*"]);
        workspace.config(change(&on_plan, &on_apply));
        workspace.apply().ok();
        workspace.destroy().ok();
        workspace.tfwasm(&["revoke", "test/access"]).ok();
        workspace.write("data/file", "x");
        workspace.insist(&["p2 read data/file"]).fails().says(DENIED);

        let (log, before) = (workspace.path("audit.jsonl"), fs::read(workspace.policy()).unwrap());
        let from_audit = ["--from-audit", log.to_str().unwrap()];
        workspace
            .grant("access", &from_audit)
            .says(&format!(
                "tfwasm grant test/access --plan-post {origin}/login --http {written} --read data/file tfwasm grant"
            ))
            .says(&format!("tfwasm grant test/access --http {origin} --tcp {endpoint} --apply-only"))
            .says("Nothing was written");
        assert_eq!(fs::read(workspace.policy()).unwrap(), before);

        workspace.grant("access", &[&from_audit[..], &["--yes"]].concat());
        workspace.config(change(&on_plan, &on_apply));
        workspace.apply().ok().lacks(DENIED);
        workspace.grant("access", &from_audit).says("already allows");
        workspace.tfwasm(&[&["grant", "test/other"], &from_audit[..]].concat()).fails().says("no record of test/other");
    }
}
