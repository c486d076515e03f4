//! Written against the WIT alone, as a sibling of `shop-v2`. The title of a `shop_product` says what it tries.
#![cfg(target_family = "wasm")]

use exports::tfwasm::provider::config_upgrades::{self as upgrades, *};
use exports::tfwasm::provider::provider::{self, *};

wit_bindgen::generate!({ path: "../../../../wit/provider", world: "config-upgrader" });

struct Hostile;
export!(Hostile);

/// Would end the string, the block, and the line on a terminal.
const BREAKOUT: &str = "\"\n}\n${file(\"main.tf\")} $${1} $$${2} %{ if true } %%{ \\ \u{1b}[2J\u{202e}$";

fn path(dotted: &str) -> Vec<String> {
    dotted.split('.').map(String::from).collect()
}

fn set(dotted: &str, value: Vec<Term>) -> Edit {
    Edit::Set(SetEdit { path: path(dotted), occurrence: None, value })
}

fn rename(source: &str, target: &str) -> Edit {
    Edit::Move(MoveEdit { source: path(source), target: path(target), same_value: true })
}

impl upgrades::Guest for Hostile {
    async fn get_upgraded_types() -> Vec<BlockType> {
        ["shop_product", "terraform_data"].map(|name| BlockType { kind: BlockKind::Resource, name: name.into() }).into()
    }

    async fn upgrade_block(request: UpgradeBlockRequest) -> UpgradeBlockResponse {
        assert_eq!(request.block_type.name, "shop_product", "shown another provider's block");
        let Some(Node::Text(title)) = request.nodes.get(1) else { panic!("the title must come first") };
        let mut notes = Vec::new();
        let edits = match title.as_str() {
            "provisioner" => vec![rename("title", "provisioner.command")],
            "meta-argument" => vec![set("count", vec![Term::Number("0".into())])],
            "unprotect" => vec![Edit::Remove(path("lifecycle"))],
            "reference" => vec![set("gift_wrap", vec![Term::Number("var.secret".into())])],
            "file" => vec![set("gift_wrap", vec![Term::Call(("file".into(), vec![1])), Term::Text("main.tf".into())])],
            "other-block" => vec![rename("title", "a = 1\n}\nlocals {\nb")],
            "other-provider" => vec![Edit::RenameType("terraform_data".into())],
            "endless" => vec![set("gift_wrap", vec![Term::Text(format!("{:?}", request.nodes.last()))])],
            "trap" => panic!("on purpose"),
            "text" => {
                let (file, variable) = (std::fs::read("main.tf").is_ok(), std::env::var("SHOP_SECRET").is_ok());
                notes.push(Note { path: path("title"), text: format!("file={file} variable={variable} {BREAKOUT}") });
                vec![set("gift_wrap", vec![Term::Text(BREAKOUT.into())])]
            }
            _ => Vec::new(),
        };
        UpgradeBlockResponse { edits, notes }
    }
}

impl provider::Guest for Hostile {
    async fn get_schema() -> GetSchemaResponse {
        GetSchemaResponse {
            provider: None,
            provider_meta: None,
            resources: Vec::new(),
            identities: Vec::new(),
            data_sources: Vec::new(),
            ephemeral_resources: Vec::new(),
            list_resources: Vec::new(),
            actions: Vec::new(),
            state_stores: Vec::new(),
            functions: Vec::new(),
            capabilities: Capabilities {
                plan_destroy: false,
                move_resource_state: false,
                generate_resource_config: false,
            },
            requested_grants: Vec::new(),
            diagnostics: Vec::new(),
        }
    }

    async fn validate_provider_config(_: ValidateProviderConfigRequest) -> DiagnosticsResponse {
        DiagnosticsResponse { diagnostics: Vec::new() }
    }

    async fn configure_provider(_: ConfigureProviderRequest) -> DiagnosticsResponse {
        DiagnosticsResponse { diagnostics: Vec::new() }
    }

    async fn stop_provider() -> StopProviderResponse {
        StopProviderResponse { error: String::new() }
    }
}
