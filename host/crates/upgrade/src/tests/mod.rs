//! Whole upgrades, with a function in place of the component.

mod edits;
mod fit;
mod random;
mod references;
mod refusals;

use std::fs;

use anyhow::Result;
use tfwasm_contract::wit::*;
use tfwasm_contract::wit::{
    Attribute, AttributeType, Block, Capabilities, GetSchemaResponse, NestedBlock, Nesting, Schema, StringKind,
};

use super::upgrader::{Guest, Upgrader};
use super::{module, rewrite};

struct Fake<F>(Vec<BlockType>, F);

impl<F: Fn(&UpgradeBlockRequest) -> Vec<Edit>> Guest for Fake<F> {
    fn name(&self) -> &str {
        "fake"
    }

    fn types(&self) -> &[BlockType] {
        &self.0
    }

    async fn upgrade(&self, request: UpgradeBlockRequest) -> Result<UpgradeBlockResponse> {
        Ok(UpgradeBlockResponse { edits: self.1(&request), notes: Vec::new() })
    }
}

fn block(attributes: &[(&str, &str)], blocks: &[(&str, u32, Nesting)]) -> Block {
    let attribute = |&(name, ty): &(&str, &str)| Attribute {
        name: name.into(),
        type_: AttributeType::Cty(ty.into()),
        description: String::new(),
        description_kind: StringKind::Plain,
        required: false,
        optional: true,
        computed: false,
        sensitive: false,
        write_only: false,
        deprecated: false,
        deprecation_message: String::new(),
    };
    let nested = |&(name, block, nesting): &(&str, u32, Nesting)| NestedBlock {
        type_name: name.into(),
        block,
        nesting,
        min_items: 0,
        max_items: 0,
    };
    Block {
        version: 0,
        attributes: attributes.iter().map(attribute).collect(),
        block_types: blocks.iter().map(nested).collect(),
        description: String::new(),
        description_kind: StringKind::Plain,
        deprecated: false,
        deprecation_message: String::new(),
        computed: false,
    }
}

fn schema() -> GetSchemaResponse {
    const ANY: &str = r#""dynamic""#;
    let attributes = [
        ("title", ANY),
        ("mode", ANY),
        ("options", ANY),
        ("routes", r#"["list","dynamic"]"#),
        ("hosts", r#"["map",["object",{"port":"number"}]]"#),
    ];
    let blocks = [("settings", 1, Nesting::Single), ("rule", 1, Nesting::List), ("tag", 1, Nesting::Set)];
    let schema =
        Schema { version: 0, blocks: vec![block(&attributes, &blocks), block(&[("port", ANY), ("b", ANY)], &[])] };
    let types = ["acme_thing", "acme_fixed", "other_thing", "acme"].map(|name| (name.into(), schema.clone())).to_vec();
    GetSchemaResponse {
        provider: Some(schema),
        provider_meta: None,
        resources: types.clone(),
        identities: Vec::new(),
        data_sources: types.clone(),
        ephemeral_resources: types,
        list_resources: Vec::new(),
        actions: Vec::new(),
        state_stores: Vec::new(),
        functions: Vec::new(),
        capabilities: Capabilities { plan_destroy: false, move_resource_state: true, generate_resource_config: false },
        requested_grants: Vec::new(),
        diagnostics: Vec::new(),
    }
}

/// The new text of each file, and the notes as `file:line: text`. The provider is `hashicorp/acme`.
fn upgrade_with(
    files: &[(&str, &str)],
    guest: impl Fn(&UpgradeBlockRequest) -> Vec<Edit>,
) -> Result<(Vec<String>, Vec<String>)> {
    let folder = tempfile::tempdir()?;
    for (name, text) in files {
        let path = folder.path().join(name);
        fs::create_dir_all(path.parent().unwrap())?;
        fs::write(path, text)?;
    }
    let kinds = [BlockKind::Resource, BlockKind::DataSource, BlockKind::EphemeralResource, BlockKind::Provider];
    let types =
        kinds.iter().flat_map(|&kind| ["acme_old", "acme_thing", ""].map(|name| BlockType { kind, name: name.into() }));
    let move_targets = ["acme_thing", "other_thing", "acme"].map(String::from).into();
    let upgrader = Upgrader { guests: vec![Fake(types.collect(), guest)], schema: schema(), move_targets };
    let upgraders = [("hashicorp/acme".parse()?, upgrader)].into();
    let upgrade = futures::executor::block_on(rewrite::rewrite(&module::read_tree(folder.path())?, &upgraders))?;
    let new_text = |(name, text): &(&str, &str)| {
        let rewrite = upgrade.rewrites.iter().find(|rewrite| rewrite.path == folder.path().join(name));
        rewrite.map_or(text.to_string(), |rewrite| rewrite.new.clone())
    };
    let prefix = format!("{}/", folder.path().display());
    Ok((
        files.iter().map(new_text).collect(),
        upgrade.notes.iter().map(|it| it.to_string().replace(&prefix, "")).collect(),
    ))
}

/// Checks the result and the notes, then that CRLF with a byte order mark gives the same, and a second run nothing.
#[track_caller]
fn check_files(edits: &[Edit], files: &[(&str, &str, &str)], notes: &[&str]) {
    let spellings: [fn(&str) -> String; 2] = [str::to_owned, |text| format!("\u{feff}{}", text.replace('\n', "\r\n"))];
    for spell in spellings {
        let (old, new): (Vec<_>, Vec<_>) = files.iter().map(|(_, old, new)| (spell(old), spell(new))).unzip();
        let run = |texts: &[String]| {
            let files: Vec<_> = files.iter().zip(texts).map(|(file, text)| (file.0, text.as_str())).collect();
            upgrade_with(&files, |_| edits.to_vec()).unwrap()
        };
        let (result, found) = run(&old);
        assert!(result == new, "got:\n{}\nnotes: {found:#?}", result.join("\n-----\n"));
        let is_expected =
            found.len() == notes.len() && found.iter().zip(notes).all(|(found, start)| found.starts_with(start));
        assert!(is_expected, "notes: {found:#?}");
        assert_eq!(run(&new).0, new);
    }
}

#[track_caller]
fn check(edits: &[Edit], old: &str, new: &str, notes: &[&str]) {
    check_files(edits, &[("a.tf", old, new)], notes);
}

/// A resource with `body`, which starts on line 2.
fn thing(body: &str) -> String {
    format!("resource \"acme_thing\" \"a\" {{{body}}}\n")
}

fn path(dotted: &str) -> Vec<String> {
    dotted.split('.').map(String::from).collect()
}

fn rename(source: &str, target: &str) -> Edit {
    Edit::Move(MoveEdit { source: path(source), target: path(target), same_value: true })
}

fn set(dotted: &str, value: Vec<Term>) -> Edit {
    Edit::Set(SetEdit { path: path(dotted), occurrence: None, value })
}
