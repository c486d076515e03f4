//! Nothing that a guest returns may crash the CLI, claim another's types, or forge output.

use serde_json::json;
use support::values::value;
use support::{Cli, Plugin, Workspace, under_each_cli};
use tfwasm_proto::{DynamicValue, read_resource};

use super::faults::create;
use super::{initialised, object, raw, thing, two_components};

#[test]
fn a_flawed_schema_is_refused_at_install() {
    let workspace = Workspace::new(Cli::Terraform);
    for (settings, problem) in [
        ("flaw=type", "attribute odd: its type is not valid cty JSON"),
        ("flaw=cycle", "block 1 is referred to twice"),
        ("flaw=trap", "no schema today"),
        ("identity-of=raw_able", "identity for raw_able, which is not one of its resources"),
    ] {
        workspace
            .try_install("raw", "1.0.0", &[&raw(&workspace, "flawed", settings)])
            .fails()
            .says(r#""flawed""#)
            .says(problem);
    }
}

#[test]
fn an_error_survives_a_flood_of_warnings() {
    let workspace = two_components(Cli::Terraform);
    let (_plugin, client) = Plugin::start(&workspace, "raw");
    let diagnostics = create(&client, "raw_thing", "flood-diagnostics fail").diagnostics;
    assert_eq!((diagnostics.len(), &diagnostics[0].summary[..]), (1001, "The guest failed"));
}

/// The raw guest returns whatever bytes it is given as the state.
#[test]
fn arbitrary_replies_are_passed_whole_or_refused() {
    let workspace = two_components(Cli::Terraform);
    let (_plugin, client) = Plugin::start(&workspace, "raw");
    let valid = object(
        json!({"numbers": [1, 0.5], "anything": [r#"["list","bool"]"#, [true]], "rule": [{"name": "a", "serial": null}]}),
    );
    let (valid, mut random, mut refused) = (value(valid).unwrap().msgpack, fastrand::Rng::with_seed(5), 0);
    for _ in 0..500 {
        let mut msgpack = valid.clone();
        for _ in 0..random.usize(..3) {
            msgpack[random.usize(..valid.len())] = random.u8(..);
        }
        let current_state = Some(DynamicValue { msgpack, json: Vec::new() });
        let request = read_resource::Request {
            type_name: "raw_thing".into(),
            current_state: current_state.clone(),
            ..Default::default()
        };
        let reply: read_resource::Response = client.call("ReadResource", request);
        match &reply.diagnostics[..] {
            [] => assert_eq!(reply.new_state, current_state),
            [refusal] => {
                assert_eq!(
                    (&refusal.summary[..], reply.new_state),
                    (r#"Component "plain" gave an invalid reply"#, None)
                );
                refused += 1;
            }
            more => panic!("{more:?}"),
        }
    }
    assert!((100..400).contains(&refused), "{refused}");
}

/// Each of these panics Terraform if it gets there. OpenTofu has no `query`.
#[test]
fn an_incomplete_list_result_is_an_error() {
    let workspace = initialised(Cli::Terraform, "provider \"raw\" {}");
    for (order, problem) in [
        ("self=c0", "it is null"),
        ("rule=91d40000", "at .rule[0], it is unknown"),
        ("identity=81a26964d40000", "at .id, it is unknown"),
    ] {
        let arguments = "provider = raw\n limit = 3\n include_resource = true";
        let config = format!("config {{\n do = {{ list = \"{order}\" }}\n}}");
        workspace.write("all.tfquery.hcl", format!("list \"raw_thing\" \"it\" {{\n{arguments}\n{config}\n}}"));
        workspace.run(&["query", "-generate-config-out=found.tf"]).fails().says("invalid reply").says(problem);
    }
}

under_each_cli! {
    fn values_that_would_panic_the_cli_are_errors_that_keep_the_state(cli: Cli) {
        let workspace = initialised(cli, &thing(""));
        workspace.apply().ok();
        let before = workspace.instances("raw_thing.it");
        for (order, problem) in [
            (r#"update = "nan""#, "at .numbers[0], NaN"),
            (r#"update = "mixed""#, "at .anything, its elements differ in type"),
            (r#"update = "wrong-type""#, "at .seen, expected a string"),
            (r#"plan = "defer""#, "It deferred a call, which this run does not allow"),
        ] {
            workspace.config(thing(order));
            workspace.apply().fails().says(r#"Component "plain" gave an invalid reply"#).says(problem);
            assert_eq!(workspace.instances("raw_thing.it"), before);
        }
    }

    fn an_import_cannot_return_another_components_type(cli: Cli) {
        let workspace = initialised(cli, &thing(""));
        workspace.run(&["import", "raw_thing.it", "raw_able"]).fails().says("not one of its resources");
        workspace.run(&["import", "raw_thing.it", r#"{"id": "made", "rule": []}"#]).ok();
    }

    fn guest_text_cannot_drive_the_terminal_or_forge_log_records(cli: Cli) {
        let mut workspace = initialised(cli, &thing(r#"plan = "controls forge-logs fail""#));
        workspace.set_env("TF_LOG_PROVIDER", "trace");
        let run = workspace.plan().fails().says(r"Warning: Forged\n\u{1b}[2J").says("panic: forged").lacks("plugin crashed");
        let output = run.stdout + &run.stderr;
        assert!(!output.contains(['\x1b', '\x07', '\r', '\u{202e}']));
        assert!(!output.lines().any(|line| line.starts_with("panic: ") || line.starts_with("2026-01-01T00")));
    }
}
