//! One instance under load: overlapping calls, stop, streams and other components.

use serde_json::json;
use support::values::value;
use support::{Cli, Plugin, Run, Workspace, eventually, under_each_cli};
use tfwasm_proto::{self as proto, configure_state_store, delete_state, read_state_bytes, write_state_bytes};

use super::api::Api;
use super::{component, provider_block};

fn with_api(cli: Cli, resources: &str) -> (Workspace, Api) {
    let (workspace, api) = (component(cli, "framework"), Api::start());
    workspace.grant("fixture", &["--http", &api.origin()]);
    workspace.config(provider_block(&api) + resources);
    (workspace, api)
}

under_each_cli! {
    fn ten_creates_overlap_and_configure_runs_once(cli: Cli) {
        let resources = "resource \"fixture_object\" \"a\" {\n count = 10\n name = \"together-${count.index}\"\n}";
        let (workspace, api) = with_api(cli, resources);
        workspace.run(&["plan", "-out=plan"]).ok();
        let apply = Run::of(workspace.cli_command(&["apply", "plan"]).env("TF_LOG", "info")).ok();
        assert_eq!((api.store().most_waiting, apply.count("configuring the fixture")), (10, 1));
    }

    #[ignore_under_tofu = "a repeat"]
    fn a_provider_wide_mutex_excludes(cli: Cli) {
        let resources = "resource \"fixture_object\" \"a\" {\n count = 10\n name = \"apart-${count.index}\"\n locked = true\n}";
        let (workspace, api) = with_api(cli, resources);
        workspace.apply().ok().says("10 added");
        assert_eq!(api.store().most_waiting, 1);
    }

    fn ctrl_c_cancels_a_waiter(cli: Cli) {
        let (workspace, api) = with_api(cli, r#"resource "fixture_object" "a" { name = "never" }"#);
        let mut apply = workspace.start(&["apply", "-auto-approve"]);
        eventually("the create waits", || api.server.kept_waiting() == 1);
        apply.interrupt();
        apply.finish().fails().says("The store failed").says("context canceled");
    }

    fn sdkv2_framework_and_rust_components_make_one_provider(cli: Cli) {
        let (workspace, api) = (Workspace::new(cli), Api::start());
        workspace.install("fixture", &["go-sdkv2", "go-framework", "null"]);
        workspace.grant("fixture", &["--http", &api.origin()]);
        workspace.config(
            provider_block(&api)
                + r#"
                resource "fixture_legacy_object" "a" { name = "old" }
                resource "fixture_object" "a" { name = "new" }
                resource "null_resource" "a" { provider = fixture }"#,
        );
        workspace.init();
        workspace.apply().ok().says("3 added");
        assert_eq!(api.store().objects.len(), 2);
        workspace.destroy().ok().says("Warning: The object will be lost").says("3 destroyed");
        assert!(api.store().objects.is_empty());
    }
}

#[test]
fn actions_and_queries_stream() {
    let workspace = component(Cli::Terraform, "framework");
    workspace.config(r#"action "fixture_count" "a" {}"#);
    let invoked = workspace.run(&["apply", "-auto-approve", "-invoke=action.fixture_count.a"]);
    invoked.ok().says("counted 1").says("counted 3").says("Counting is over");

    workspace.write("all.tfquery.hcl", "list \"fixture_object\" \"a\" {\n provider = fixture\n limit = 3\n}");
    workspace.run(&["query"]).ok().says("object 2").lacks("object 3");
}

#[test]
fn a_state_store_streams_both_ways_and_errors_become_diagnostics() {
    let workspace = component(Cli::Terraform, "raw");
    let (_plugin, client) = Plugin::start(&workspace, "fixture");
    let (type_name, state_id) = (String::from("fixture_memory"), String::from("main"));
    let configured: configure_state_store::Response = client.call(
        "ConfigureStateStore",
        configure_state_store::Request {
            type_name: type_name.clone(),
            config: value(json!({})),
            capabilities: Some(proto::StateStoreClientCapabilities { chunk_size: 8 }),
        },
    );
    assert_eq!(configured.capabilities.unwrap().chunk_size, 4);

    let meta = proto::RequestChunkMeta { type_name: type_name.clone(), state_id: state_id.clone() };
    let chunks =
        [(Some(meta), "abcd", 0), (None, "ef", 4)].map(|(meta, text, start)| write_state_bytes::RequestChunk {
            meta,
            bytes: text.into(),
            total_length: 6,
            range: Some(proto::StateByteRange { start, end: start + text.len() as i64 - 1 }),
        });
    assert_eq!(client.upload::<write_state_bytes::Response>("WriteStateBytes", chunks.into()).diagnostics, []);

    let request = read_state_bytes::Request { type_name: type_name.clone(), state_id: state_id.clone() };
    let read = client.events("ReadStateBytes", request).flat_map(|chunk: read_state_bytes::ResponseChunk| chunk.bytes);
    assert_eq!(read.collect::<Vec<_>>(), b"main:abcdef");

    let deleted: delete_state::Response = client.call("DeleteState", delete_state::Request { type_name, state_id });
    assert!(deleted.diagnostics[0].detail.contains("the store keeps everything"), "{deleted:?}");
}
