//! Nothing that a guest returns may crash the CLI, claim another's types, or forge output. The rest gets through.

use serde_json::json;
use support::values::value;
use support::{Cli, Plugin, Workspace, under_each_cli};
use tfwasm_proto::{DynamicValue, read_resource};

use super::faults::create;
use super::{initialised, object, raw, thing, two_components};

const INVALID_REPLY: &str = r#"Component "plain" gave an invalid reply"#;

/// An order for the raw guest, and what the host says of the result.
const FLAWS: [(&str, &str); 5] = [
    ("nan", "at .numbers[0], NaN"),
    ("mixed", "at .anything, its elements differ in type"),
    ("wrong-type", "at .seen, expected a string"),
    ("numbers=91cb7ff0000000000000", "at .numbers[0], the state cannot hold an infinite number"),
    ("identity=81a26964c3", "An identity does not fit its schema: at .id, expected a string"),
];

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
                assert_eq!((&refusal.summary[..], reply.new_state), (INVALID_REPLY, None));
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
    fn unusual_spellings_reach_the_state(cli: Cli) {
        // Bytes that are not UTF-8; "1p4" and ".5"; and a dynamic value of the type `["tuple",null]`.
        let order = "seen=c4031f8bff numbers=92a3317034c4022e35 anything=92ae5b227475706c65222c6e756c6c5d90";
        let workspace = initialised(cli, &thing(&format!("create = {order:?}")));
        workspace.apply().ok();
        let stored = workspace.attributes("raw_thing.it");
        assert_eq!([&stored["seen"], &stored["numbers"]], [&json!("\x1f\u{fffd}\u{fffd}"), &json!([16, 0.5])]);
        assert_eq!(stored["anything"]["value"], json!([]));
        workspace.assert_empty_plan();
    }

    fn a_flawed_create_is_in_the_state(cli: Cli) {
        let workspace = initialised(cli, &thing(""));
        for (order, problem) in FLAWS {
            workspace.config(thing(&format!("create = {order:?}")));
            workspace.apply().fails().says(INVALID_REPLY).says(problem).lacks("left behind");
            let instance = &workspace.instances("raw_thing.it")[0];
            let stored = &instance["attributes"];
            assert_eq!([&instance["status"], &stored["id"], &stored["do"]["create"]], ["tainted", "made", order]);
            assert!(stored["numbers"].is_null() && stored["anything"].is_null(), "{stored}");
            assert_eq!(stored["seen"].is_null(), order == "wrong-type");
            // The guest fails a delete that comes without its private data.
            workspace.destroy().ok();
        }
    }

    fn a_create_of_which_nothing_can_be_saved_says_so(cli: Cli) {
        let workspace = initialised(cli, &thing(r#"create = "self=c3""#));
        workspace.apply().fails().says(INVALID_REPLY).says("expected an object").says("left behind");
    }

    fn a_flawed_update_keeps_the_previous_value_of_that_part(cli: Cli) {
        let workspace = initialised(cli, &thing(r#"create = "numbers=9107""#));
        workspace.apply().ok();
        let mut expected = workspace.instances("raw_thing.it");
        for (order, problem) in FLAWS {
            workspace.config(thing(&format!("update = {order:?}")));
            workspace.apply().fails().says(INVALID_REPLY).says(problem);
            expected[0]["attributes"]["do"] = json!({"update": order});
            assert_eq!(workspace.instances("raw_thing.it"), expected);
        }
    }

    fn a_reply_that_is_refused_whole_keeps_the_state(cli: Cli) {
        let workspace = initialised(cli, &thing(""));
        workspace.apply().ok();
        let before = workspace.instances("raw_thing.it");
        for (order, problem) in [
            (r#"update = "self=c3""#, "expected an object"),
            (r#"plan = "nan""#, "at .numbers[0], NaN"),
            (r#"plan = "defer""#, "It deferred a call, which this run does not allow"),
        ] {
            workspace.config(thing(order));
            workspace.apply().fails().says(INVALID_REPLY).says(problem);
            assert_eq!(workspace.instances("raw_thing.it"), before);
        }
    }

    fn a_flawed_identity_does_not_keep_a_deleted_object(cli: Cli) {
        let workspace = initialised(cli, &thing(r#"delete = "identity=c3""#));
        workspace.apply().ok();
        workspace.destroy().ok();
        assert!(workspace.instances("raw_thing.it").is_empty());
    }

    fn an_import_cannot_return_another_components_type(cli: Cli) {
        let workspace = initialised(cli, &thing(""));
        workspace.run(&["import", "raw_thing.it", "raw_able"]).fails().says("not one of its resources");
        workspace.run(&["import", "raw_thing.it", r#"{"id": "made", "rule": []}"#]).ok();
    }

    fn guest_text_cannot_drive_the_terminal_or_forge_log_records(cli: Cli) {
        let mut workspace = initialised(cli, &thing(r#"plan = "controls forge-logs fail""#));
        workspace.set_env("TF_LOG_PROVIDER", "trace");
        let run = workspace.plan().fails().says("panic: forged").lacks("plugin crashed");
        let output = run.stdout + &run.stderr;
        assert!(output.contains("Warning: Forged\n\\u{1b}[2J"), "{output}");
        assert!(!output.contains(['\x1b', '\x07', '\r', '\u{202e}']));
        assert!(!output.lines().any(|line| line.starts_with("panic: ") || line.starts_with("2026-01-01T00")));
    }
}
