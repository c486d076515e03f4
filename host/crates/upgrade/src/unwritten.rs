//! Reports on the files that are read but never rewritten: JSON configuration and tests.

use std::collections::HashMap;

use tfwasm_contract::Address;
use tfwasm_contract::wit::BlockKind;

use super::module::{File, Module, json_members};
use super::references::Objects;
use super::upgrader::{Guest, Upgrader};
use super::{Note, hcl};

pub fn notes<G: Guest>(module: &Module, objects: &Objects, upgraders: &HashMap<Address, Upgrader<G>>) -> Vec<Note> {
    let mut notes = Vec::new();
    let mut note = |file: &File, offset, what: String| {
        let text = format!("{what}, and this kind of file is not rewritten. Check it by hand");
        notes.push(Note { path: file.path.clone(), line: hcl::line_of(&file.text, offset), text });
    };
    for (file, json) in &module.json_files {
        for keyword in ["provider", "resource", "data", "ephemeral"] {
            for (label, _) in json_members(json, &[keyword]) {
                if is_upgraded(module, upgraders, keyword, label) {
                    let offset = file.text.find(&format!("\"{label}\"")).unwrap_or(0);
                    note(file, offset, format!("{keyword} `{label}` has upgrades"));
                }
            }
        }
    }
    let edited = objects.upgraded.iter().filter(|(_, object)| object.changes.iter().any(|change| change.took_effect));
    let changed: Vec<&String> = edited.map(|(address, _)| address).chain(objects.renamed.keys()).collect();
    for file in module.json_files.iter().map(|(file, _)| file).chain(&module.test_files) {
        for (offset, address) in changed.iter().flat_map(|address| file.text.match_indices(address.as_str())) {
            let is_name_part = |c: char| c.is_alphanumeric() || matches!(c, '_' | '-');
            if !file.text[..offset].ends_with(is_name_part)
                && !file.text[offset + address.len()..].starts_with(is_name_part)
            {
                note(file, offset, format!("`{address}` has changed"));
            }
        }
    }
    notes
}

fn is_upgraded<G: Guest>(
    module: &Module,
    upgraders: &HashMap<Address, Upgrader<G>>,
    keyword: &str,
    label: &str,
) -> bool {
    let has = |upgrader: &Upgrader<G>, name| {
        upgrader.types().any(|it| Some(it.kind) == BlockKind::of(keyword) && it.name == name)
    };
    match keyword {
        "provider" => {
            module.provider_address(label).and_then(|address| upgraders.get(&address)).is_some_and(|it| has(it, ""))
        }
        _ => upgraders.values().any(|upgrader| has(upgrader, label)),
    }
}
