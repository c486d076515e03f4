//! Reads the policy file. Anything that would not be enforced is an error with its line.

use std::ops::Range;
use std::path::Path;

use anyhow::{Result, anyhow};
use tfwasm_contract::{Address, text};
use toml_edit::{Document, Item, TableLike, Value};

use super::{Grant, Policy, RuleKind, Trait};

pub(super) const VERSION: i64 = 1;
pub(super) const PROVIDERS: &str = "providers";
pub(super) const TARGET: &str = "target";
pub(super) const APPLY_ONLY: &str = "apply-only";
pub(super) const FORCE: &str = "force";

pub(super) fn parse(source: &str, path: &Path) -> Result<Policy> {
    parse_document(source).map_err(|Mistake { at, why }| {
        let before = &source.as_bytes()[..at.map_or(0, |span| span.start).min(source.len())];
        let line = before.split(|byte| *byte == b'\n').count();
        anyhow!("the policy {} has a mistake on line {line}: {}", path.display(), text::line(&text::clip(&why, 1000)))
    })
}

pub(super) struct Mistake {
    at: Option<Range<usize>>,
    why: String,
}

fn mistake(at: Option<Range<usize>>, why: impl ToString) -> Mistake {
    Mistake { at, why: why.to_string() }
}

fn parse_document(source: &str) -> Result<Policy, Mistake> {
    let document = Document::parse(source).map_err(|error| mistake(error.span(), error.message()))?;
    let root = document.as_table();
    match root.get("version") {
        Some(version) if version.as_integer() != Some(VERSION) => {
            return Err(mistake(version.span(), format!("this tfwasm reads only `version = {VERSION}`")));
        }
        _ => {}
    }
    let mut policy = Policy::default();
    for (key, at, item) in entries(root) {
        match key {
            "version" => {}
            PROVIDERS => {
                for (name, at, entry) in entries(table(item, at)?) {
                    let address: Address = name.parse().map_err(|why| mistake(at.clone(), why))?;
                    policy.entries.entry(address).or_default().extend(parse_entry(table(entry, at)?)?);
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
    match root.is_empty() || root.contains_key("version") {
        true => Ok(policy),
        false => Err(mistake(None, format!("the file must start with `version = {VERSION}`"))),
    }
}

fn parse_entry(entry: &dyn TableLike) -> Result<Vec<Grant>, Mistake> {
    let mut grants = Vec::new();
    for (key, at, item) in entries(entry) {
        let Some(kind) = RuleKind::named(key) else {
            let keys: Vec<_> = RuleKind::ALL.iter().map(|kind| kind.name()).collect();
            return Err(mistake(at, format!("unknown key {key:?}; the keys are {}", keys.join(", "))));
        };
        match (item.as_value(), kind.is(Trait::Limit)) {
            (Some(value @ Value::String(_)), true) => grants.push(parse_value(kind, value)?),
            (_, true) => return Err(mistake(at, format!("{key} takes one quoted value with a unit"))),
            (Some(Value::Array(list)), false) => {
                for value in list {
                    grants.push(parse_value(kind, value)?);
                }
            }
            (_, false) => return Err(mistake(at, format!("{key} takes a list, as in {key} = [\"...\"]"))),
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
