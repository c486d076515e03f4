//! No released CLI uses state stores, so these go over gRPC.

use serde_json::json;
use support::values::value;
use support::{Cli, Client, Plugin};
use tfwasm_proto::*;

use super::kit;

const STORE: &str = "kit_memory";
const CHUNK: usize = 1000;

fn write(client: &Client, state: &[u8], total_length: usize) -> Vec<Diagnostic> {
    let chunk = |(index, bytes): (usize, &[u8])| write_state_bytes::RequestChunk {
        meta: (index == 0).then(|| RequestChunkMeta { type_name: STORE.into(), state_id: "default".into() }),
        bytes: bytes.to_vec(),
        total_length: total_length as i64,
        range: Some(StateByteRange { start: (index * CHUNK) as i64, end: (index * CHUNK + bytes.len() - 1) as i64 }),
    };
    let chunks = state.chunks(CHUNK).enumerate().map(chunk).collect();
    client.upload::<write_state_bytes::Response>("WriteStateBytes", chunks).diagnostics
}

fn read(client: &Client) -> Vec<Vec<u8>> {
    let request = read_state_bytes::Request { type_name: STORE.into(), state_id: "default".into() };
    let chunks = client.events("ReadStateBytes", request).map(|chunk: read_state_bytes::ResponseChunk| {
        assert_eq!(chunk.diagnostics, []);
        chunk.bytes
    });
    chunks.filter(|bytes| !bytes.is_empty()).collect()
}

#[test]
fn a_store_keeps_whole_states_and_locks_them() {
    let workspace = kit(Cli::Terraform);
    let (_plugin, client) = Plugin::start(&workspace, "kit");
    macro_rules! call {
        ($method:literal, $rpc:ident { $($field:ident: $value:expr),* }) => {
            client.call::<$rpc::Response>($method, $rpc::Request { type_name: STORE.into(), $($field: $value.into()),* })
        };
    }
    let invalid = call!("ValidateStateStoreConfig", validate_state_store_config { config: value(json!({"name": ""})) });
    assert!(invalid.diagnostics[0].detail.contains("at least 1"));
    assert!(call!("GetStates", get_states {}).diagnostics[0].summary.contains("is not configured"));
    let capabilities = StateStoreClientCapabilities { chunk_size: CHUNK as i64 };
    let configured = call!(
        "ConfigureStateStore",
        configure_state_store { config: value(json!({"name": "m"})), capabilities: capabilities }
    );
    assert_eq!(configured.capabilities.unwrap().chunk_size, CHUNK as i64);

    assert!(read(&client).is_empty());
    let state: Vec<u8> = (0..2500).map(|index| (index % 251) as u8).collect();
    assert_eq!(write(&client, &state, state.len()), []);
    let refused = write(&client, b"the first part", 5000);
    assert!(refused.len() == 1 && refused[0].detail.contains("Only 14 of its 5000 bytes"), "{refused:?}");
    assert_eq!(read(&client), state.chunks(CHUNK).collect::<Vec<_>>());
    assert_eq!(call!("GetStates", get_states {}).state_ids, ["default"]);

    let lock = || call!("LockState", lock_state { state_id: "default", operation: "apply" });
    assert_eq!(lock().lock_id, "m/default/apply");
    assert_eq!(lock().diagnostics[0].summary, "Locked by m/default/apply");
    assert_eq!(call!("UnlockState", unlock_state { state_id: "default", lock_id: "m/default/apply" }).diagnostics, []);
    assert_eq!(lock().diagnostics, []);

    assert_eq!(call!("DeleteState", delete_state { state_id: "default" }).diagnostics, []);
    assert!(read(&client).is_empty());
}
