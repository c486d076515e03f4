//! Reads the policy, or the grants in a project's file. Anything that would not be enforced is an error with its line.

use std::ops::Range;
use std::path::Path;

use anyhow::{Result, anyhow};
use tfwasm_contract::{Address, text};
use toml_edit::{Document, Item, TableLike, Value};

use super::place::{FOLDERS, PROJECTS, PROVIDERS};
use super::{Grant, Place, Policy, RuleKind, Trait};

pub(super) const VERSION: i64 = 1;
pub(super) const TARGET: &str = "target";
pub(super) const APPLY_ONLY: &str = "apply-only";
pub(super) const FORCE: &str = "force";

/// The keys of a provider in a project's file that say where it comes from. They are not this crate's to read.
pub const ORIGIN_KEYS: [&str; 10] =
    ["version", "native", "source", "commit", "modified", "folder", "tags", "set", "toolchain", "digest"];

/// The two files that hold grants.
#[derive(Clone, Copy, PartialEq)]
pub enum Dialect {
    Policy,
    /// All of its entries count as [`Place::Everywhere`]. They hold nowhere until they are approved.
    Project,
}

pub(super) fn parse(source: &str, path: &Path, dialect: Dialect) -> Result<Policy> {
    parse_document(source, dialect).map_err(|Mistake { at, why }| {
        let before = &source.as_bytes()[..at.map_or(0, |span| span.start).min(source.len())];
        let (line, why) = (before.split(|byte| *byte == b'\n').count(), text::clip(&why, 1000));
        let what = if dialect == Dialect::Policy { "the policy " } else { "" };
        anyhow!("{what}{} has a mistake on line {line}: {}", path.display(), text::line(&why))
    })
}

pub(super) struct Mistake {
    at: Option<Range<usize>>,
    why: String,
}

fn mistake(at: Option<Range<usize>>, why: impl ToString) -> Mistake {
    Mistake { at, why: why.to_string() }
}

fn parse_document(source: &str, dialect: Dialect) -> Result<Policy, Mistake> {
    let document = Document::parse(source).map_err(|error| mistake(error.span(), error.message()))?;
    let root = document.as_table();
    match root.get("version") {
        Some(version) if version.as_integer() != Some(VERSION) => {
            return Err(mistake(version.span(), format!("this tfwasm reads only `version = {VERSION}`")));
        }
        _ => {}
    }
    let mut places = Vec::new();
    for (key, at, item) in entries(root) {
        match key {
            "version" => {}
            PROVIDERS => places.push((Place::Everywhere, table(item, at)?)),
            FOLDERS | PROJECTS if dialect == Dialect::Policy => {
                for (folder, at, item) in entries(table(item, at)?) {
                    if !Path::new(folder).is_absolute() {
                        return Err(mistake(at, "write the folder's absolute path"));
                    }
                    let place = if key == FOLDERS { Place::Folder } else { Place::Project };
                    places.push((place(folder.into()), table(item, at)?));
                }
            }
            _ => {
                return Err(mistake(
                    at,
                    format!("unknown key {key:?}; grants go under [providers.\"namespace/type\"]"),
                ));
            }
        }
    }
    let mut policy = Policy::default();
    for (place, providers) in places {
        for (name, at, entry) in entries(providers) {
            let address: Address = name.parse().map_err(|why| mistake(at.clone(), why))?;
            let grants = parse_entry(table(entry, at)?, dialect)?;
            policy.entries.entry((place.clone(), address)).or_default().extend(grants);
        }
    }
    match root.is_empty() || root.contains_key("version") {
        true => Ok(policy),
        false => Err(mistake(None, format!("the file must start with `version = {VERSION}`"))),
    }
}

fn parse_entry(entry: &dyn TableLike, dialect: Dialect) -> Result<Vec<Grant>, Mistake> {
    let others = if dialect == Dialect::Project { &ORIGIN_KEYS[..] } else { &[] };
    let mut grants = Vec::new();
    for (key, at, item) in entries(entry).filter(|(key, ..)| !others.contains(key)) {
        let Some(kind) = RuleKind::named(key).filter(|kind| dialect == Dialect::Policy || !kind.is(Trait::Recorded))
        else {
            let kinds = RuleKind::grantable().map(RuleKind::name).filter(|name| !others.contains(name));
            let keys: Vec<_> = others.iter().copied().chain(kinds).collect();
            return Err(mistake(at, format!("unknown key {key:?}; the keys are {}", keys.join(", "))));
        };
        let values = match (item.as_value(), kind.is(Trait::Limit)) {
            (Some(value @ Value::String(_)), true) => vec![value],
            (_, true) => return Err(mistake(at, format!("{key} takes one quoted value with a unit"))),
            (Some(Value::Array(list)), false) => list.iter().collect(),
            (_, false) => return Err(mistake(at, format!("{key} takes a list, as in {key} = [\"...\"]"))),
        };
        for value in values {
            if kind == RuleKind::Component && dialect == Dialect::Project {
                return Err(mistake(at, "a project names its one component with `digest`"));
            }
            let grant = parse_value(kind, value)?;
            if let (Some(why), Dialect::Policy) = (grant.rule.unsettled(), dialect) {
                return Err(mistake(value.span(), why));
            }
            grants.push(grant);
        }
    }
    Ok(grants)
}

/// `"target"`, or `{ target = "...", apply-only = true, force = true }`.
pub(super) fn parse_value(kind: RuleKind, value: &Value) -> Result<Grant, Mistake> {
    let (mut target, mut apply_only, mut force) = (value.as_str(), false, false);
    for (key, field) in value.as_inline_table().into_iter().flatten() {
        let flag = || field.as_bool().ok_or_else(|| mistake(field.span(), format!("{key} must be true or false")));
        match key {
            TARGET => target = field.as_str(),
            APPLY_ONLY if kind.is(Trait::ApplyOnly) => apply_only = flag()?,
            FORCE if kind.is(Trait::Force) => force = flag()?,
            _ => return Err(mistake(field.span(), format!("unknown key {key:?} for a {} rule", kind.name()))),
        }
    }
    let target = target.ok_or_else(|| mistake(value.span(), "a rule is quoted text, or { target = \"...\" }"))?;
    Ok(Grant::parse(kind, target).map_err(|why| mistake(value.span(), why))?.marked(apply_only, force))
}

fn table(item: &Item, at: Option<Range<usize>>) -> Result<&dyn TableLike, Mistake> {
    item.as_table_like().ok_or_else(|| mistake(at, "expected a table, as in [providers.\"namespace/type\"]"))
}

fn entries(table: &dyn TableLike) -> impl Iterator<Item = (&str, Option<Range<usize>>, &Item)> {
    table.iter().map(|(key, item)| (key, table.key(key).and_then(|key| key.span()), item))
}
