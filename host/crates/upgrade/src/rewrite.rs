//! Works out the new text of every file: blocks first, then references, layout, and `moved` blocks.

use std::collections::{HashMap, HashSet};

use anyhow::{Context, Result};
use hcl_edit::structure::Body;
use tfwasm_contract::Address;
use tfwasm_contract::wit::BlockKind;

use super::block::{Draft, Types};
use super::declarations::Declaration;
use super::hcl::{self, Splice, span};
use super::module::{File, Module};
use super::references::{self, Found, Instances, Objects, Upgraded};
use super::shapes::Shapes;
use super::upgrader::{Guest, Upgrader};
use super::{Note, Rewrite, Upgrade, unwritten};

/// A file's share of the work.
#[derive(Default)]
struct Edits {
    splices: Vec<Splice>,
    /// From a resource's new address to its old one.
    moves: HashMap<String, String>,
    /// With lines of the original.
    notes: Vec<(usize, String)>,
}

pub async fn rewrite<G: Guest>(modules: &[Module], upgraders: &HashMap<Address, Upgrader<G>>) -> Result<Upgrade> {
    let mut upgrade = Upgrade::default();
    let (mut objects, mut edits) = (Vec::new(), Vec::new());
    for module in modules {
        let (upgraded, edited) = upgrade_blocks(module, upgraders).await?;
        upgrade.notes.extend(unwritten::notes(module, &upgraded, upgraders));
        objects.push(upgraded);
        edits.push(edited);
    }
    let mut walked = Vec::new();
    for (index, (module, edits)) in modules.iter().zip(edits).enumerate() {
        let files = module.files.iter().zip(&edits).map(|((file, _), edits)| {
            let text = hcl::splice(&file.text, edits.splices.clone());
            reparse(file, &text).map(|body| (text, body))
        });
        let files = files.collect::<Result<Vec<_>>>()?;
        let found = references::follow(&objects, index, &files);
        walked.extend(module.files.iter().zip(edits).zip(files.into_iter().zip(found)));
    }
    let loose_names: HashSet<String> = walked.iter().flat_map(|(_, (_, found))| found.loose_names.clone()).collect();
    for (((file, _), edits), ((text, _), found)) in walked {
        let original_line = hcl::line_map(&text, &file.text);
        let notes = reference_notes(&found, &loose_names).into_iter();
        let notes =
            edits.notes.into_iter().chain(notes.map(|(at, note)| (original_line(hcl::line_of(&text, at)), note)));
        upgrade.notes.extend(notes.map(|(line, text)| Note { path: file.path.clone(), line, text }));
        let text = hcl::splice(&text, found.splices);
        if text != file.text {
            let text = hcl::keep_formatted(&file.text, &text).with_context(|| defect(file))?;
            upgrade.rewrites.push(Rewrite::new(file, &add_moves(&text, &reparse(file, &text)?, &edits.moves)));
        }
    }
    upgrade.notes.sort();
    upgrade.notes.dedup();
    Ok(upgrade)
}

async fn upgrade_blocks<'a, G: Guest>(
    module: &Module,
    upgraders: &'a HashMap<Address, Upgrader<G>>,
) -> Result<(Objects<'a>, Vec<Edits>)> {
    let mut objects = Objects { children: module.children.clone(), ..Objects::default() };
    let mut all_edits: Vec<Edits> = module.files.iter().map(|_| Edits::default()).collect();
    for upgrader in upgraders.values() {
        let former = upgrader.types().filter(|it| it.kind == BlockKind::Resource && upgrader.schema(it).is_none());
        objects.former_types.extend(former.map(|block_type| block_type.name.clone()));
    }
    let declarations = Declaration::all(module);
    // From each address that is in use to the block that has it.
    let mut owners: HashMap<_, _> = declarations.iter().filter_map(|it| it.address().zip(it.address())).collect();
    for declaration in &declarations {
        let upgrader = module.provider_address(declaration.provider).and_then(|address| upgraders.get(&address));
        let Some(upgrader) = upgrader.filter(|it| it.types().any(|known| *known == declaration.block_type)) else {
            continue;
        };
        let (file, edits) = (&module.files[declaration.file].0, &mut all_edits[declaration.file]);
        let (place, block_type) = (span(declaration.block), declaration.block_type.clone());
        let line = hcl::line_of(&file.text, place.start);
        let original = &file.text[place.clone()];
        let mut draft = Draft::new(original, block_type, upgrader, hcl::newline(&file.text), file.is_override())?;
        upgrader.upgrade(&mut draft).await.with_context(|| format!("{}:{line}", file.path.display()))?;

        if let Some((old, new)) = declaration.address().zip(declaration.address_as(&draft.block_type.name)) {
            if *owners.entry(new.clone()).or_insert(old.clone()) != old {
                edits
                    .notes
                    .push((line, format!("`{old}` should become `{new}`, which exists. Rename one and run again")));
                continue;
            }
            let (type_name, shapes) = (draft.block_type.name.clone(), Shapes(upgrader.schema(&draft.block_type)));
            let first = Upgraded { type_name, instances: Instances::One, changes: Vec::new(), shapes };
            let object = objects.upgraded.entry(new.clone()).or_insert(first);
            object.instances =
                Some(Instances::of(declaration.block)).filter(|it| *it != Instances::One).unwrap_or(object.instances);
            draft.changes.into_iter().for_each(|change| change.add_to(&mut object.changes));
            if old != new {
                if draft.block_type.kind == BlockKind::Resource && !file.is_override() {
                    edits.moves.insert(new.clone(), old.clone());
                }
                objects.renamed.insert(old, new);
            }
        }
        edits.notes.extend(draft.notes.into_iter().map(|(within, note)| (line + within - 1, note)));
        edits.splices.push((place, draft.text));
    }
    Ok((objects, all_edits))
}

/// An object that is passed on whole is reported while there is reason to think that someone reads the old name.
fn reference_notes(found: &Found, loose_names: &HashSet<String>) -> Vec<(usize, String)> {
    let mut escapes: Vec<_> =
        found.escapes.iter().filter(|it| it.took_effect || loose_names.contains(&it.old_name)).collect();
    escapes.sort_by_key(|escape| escape.offset);
    let escapes = escapes.chunk_by(|a, b| a.offset == b.offset).map(|same| {
        let changes: Vec<&str> = same.iter().map(|escape| escape.change.as_str()).collect();
        (same[0].offset, format!("the object is passed on whole. Check what reads it: {}", changes.join("; ")))
    });
    found.notes.iter().cloned().chain(escapes).collect()
}

/// Each goes below its resource, so that it is in whichever of `a.tf` and `a.tofu` a CLI reads.
fn add_moves(text: &str, body: &Body, moves: &HashMap<String, String>) -> String {
    let splices = body.get_blocks("resource").filter_map(|block| {
        let to = references::address("resource", block.labels.first()?, block.labels.get(1)?);
        let moved = format!("\n\nmoved {{\n  from = {}\n  to   = {to}\n}}", moves.get(&to)?);
        let rest = &text[span(block).end..];
        let end =
            span(block).end + rest[..hcl::find_mark(rest, "\n").unwrap_or(rest.len())].trim_end_matches('\r').len();
        Some((end..end, moved.replace('\n', hcl::newline(text))))
    });
    hcl::splice(text, splices.collect())
}

fn reparse(file: &File, text: &str) -> Result<Body> {
    hcl::parse(text).with_context(|| defect(file))
}

fn defect(file: &File) -> String {
    format!("the upgraded {} would not parse, so no file was changed. This is a bug in tfwasm", file.path.display())
}
