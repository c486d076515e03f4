//! Changes the policy's text, and leaves its comments and layout alone.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use tfwasm_contract::Address;
use toml_edit::{Array, Decor, DocumentMut, InlineTable, Item, RawString, Table, TableLike, Value};

use crate::file::{self, APPLY_ONLY, FORCE, PROVIDERS, TARGET, VERSION};
use crate::{Grant, Policy, Rule, RuleKind, Trait, overlap};

const INDENT: &str = "\n    ";

/// The policy's text, being changed.
pub struct Draft {
    /// Names the policy in messages.
    path: PathBuf,
    has_crlf: bool,
    document: DocumentMut,
    policy: Policy,
    changed: bool,
}

impl Draft {
    pub fn parse(original: &str, path: &Path) -> Result<Draft> {
        let policy = file::parse(original, path)?;
        let mut document: DocumentMut = original.parse()?;
        if document.is_empty() {
            document =
                format!("{original}{}version = {VERSION}\n", if original.is_empty() { "" } else { "\n" }).parse()?;
        }
        Ok(Draft { path: path.into(), has_crlf: original.contains("\r\n"), document, policy, changed: false })
    }

    /// The policy with the changes made so far.
    pub fn policy(&self) -> &Policy {
        &self.policy
    }

    /// Adds `grant`, in place of the same rule with other marks. Returns whether anything changed.
    pub fn grant(&mut self, address: &Address, grant: &Grant) -> Result<bool> {
        if self.policy.entries.get(address).is_some_and(|grants| grants.contains(grant)) {
            return Ok(false);
        }
        let kind = grant.rule.kind();
        let entry = self.entry(address).context("the policy's providers are not a table")?;
        let empty = if kind.is(Trait::Limit) { Value::from("") } else { Array::new().into() };
        match entry.entry(kind.name()).or_insert(empty.into()).as_value_mut() {
            Some(Value::Array(list)) => {
                let same = list
                    .iter()
                    .position(|value| file::parse_value(kind, value).is_ok_and(|old| old.rule == grant.rule));
                match same {
                    Some(index) => _ = list.replace(index, to_value(grant)),
                    None => push(list, to_value(grant)),
                }
            }
            Some(limit) => {
                let decor = limit.decor().clone();
                *limit = to_value(grant);
                *limit.decor_mut() = decor;
            }
            None => bail!("the policy's {} is not a value", kind.name()),
        }
        self.reread()?;
        Ok(true)
    }

    /// Removes the `unwanted` rules from every entry that applies to `address`, and returns them.
    pub fn revoke(&mut self, address: &Address, unwanted: impl Fn(&Rule) -> bool) -> Result<Vec<Grant>> {
        let grants = self.policy.overlapping(address).flat_map(|(_, grants)| grants);
        let removed: Vec<_> = grants.filter(|grant| unwanted(&grant.rule)).cloned().collect();
        let providers = self.document.get_mut(PROVIDERS).and_then(Item::as_table_like_mut);
        let Some(providers) = providers.filter(|_| !removed.is_empty()) else { return Ok(removed) };
        let (mut emptied, mut without_header) = (Vec::new(), String::new());
        for (name, item) in providers.iter_mut().filter(|(name, _)| name.parse().is_ok_and(|it| overlap(&it, address)))
        {
            let Some(entry) = item.as_table_like_mut() else { continue };
            let comments: String = RuleKind::ALL.iter().map(|kind| remove_rules(entry, *kind, &unwanted)).collect();
            let is_empty = entry.is_empty();
            match item.as_table_mut().filter(|table| !table.is_dotted()) {
                Some(table) => {
                    let prefix = table.decor().prefix().map_or("\n", raw).to_owned();
                    table.decor_mut().set_prefix(prefix + &comments);
                    if is_empty && comments_in(table.decor()).is_empty() {
                        emptied.push(name.get().to_owned());
                    }
                }
                None => without_header += &comments,
            }
        }
        emptied.iter().for_each(|name| _ = providers.remove(name));
        self.document.set_trailing(without_header + raw(self.document.trailing()));
        self.reread()?;
        Ok(removed)
    }

    /// The new text, if anything was changed.
    pub fn changed_text(&self) -> Option<String> {
        let text = self.changed.then(|| self.document.to_string())?;
        Some(if self.has_crlf { text.replace("\r\n", "\n").replace('\n', "\r\n") } else { text })
    }

    fn entry(&mut self, address: &Address) -> Option<&mut dyn TableLike> {
        let mut implicit = Table::new();
        implicit.set_implicit(true);
        let providers = self.document.entry(PROVIDERS).or_insert(implicit.into());
        let empty =
            if providers.is_inline_table() { Item::Value(InlineTable::new().into()) } else { Table::new().into() };
        let providers = providers.as_table_like_mut()?;
        let existing = providers.iter().find(|(name, _)| name.parse().is_ok_and(|it: Address| it == *address));
        let name = existing.map_or(address.to_string(), |(name, _)| name.into());
        providers.entry(&name).or_insert(empty).as_table_like_mut()
    }

    fn reread(&mut self) -> Result<()> {
        self.changed = true;
        self.policy = file::parse(&self.document.to_string(), &self.path)?;
        Ok(())
    }
}

fn to_value(grant: &Grant) -> Value {
    let marks = [(APPLY_ONLY, grant.apply_only), (FORCE, grant.force)].into_iter().filter(|(_, set)| *set);
    let mut table = InlineTable::from_iter([(TARGET, grant.rule.target())]);
    table.extend(marks);
    if table.len() == 1 { grant.rule.target().into() } else { table.into() }
}

/// Adds a value on a line of its own. A comment after the last value stays on that value's line.
fn push(list: &mut Array, value: Value) {
    let mut before = String::new();
    if let Some(last) = list.iter_mut().last() {
        before += last.decor().suffix().map_or("", raw);
        last.decor_mut().set_suffix("");
    }
    before += raw(list.trailing());
    list.push_formatted(value.decorated(format!("{}{INDENT}", before.trim_end()), ""));
    list.set_trailing_comma(true);
    list.set_trailing("\n");
}

/// Removes the unwanted rules of one kind. Returns the comments that lost their place, each on a line.
fn remove_rules(entry: &mut dyn TableLike, kind: RuleKind, unwanted: impl Fn(&Rule) -> bool) -> String {
    let is_unwanted = |value: &Value| file::parse_value(kind, value).is_ok_and(|grant| unwanted(&grant.rule));
    let Some((key, Item::Value(value))) = entry.get_key_value_mut(kind.name()) else { return String::new() };
    let mut comments = comments_in(key.leaf_decor()) + &comments_in(value.decor());
    match value {
        Value::Array(list) if list.iter().any(is_unwanted) => {
            while let Some(index) = { list.iter().position(is_unwanted) } {
                remove(list, index);
            }
            if !list.is_empty() {
                return String::new();
            }
            comments += &comment_lines(raw(list.trailing()));
        }
        value if is_unwanted(value) => {}
        _ => return String::new(),
    }
    entry.remove(kind.name());
    comments
}

/// A value owns the text before it, which may end with a comment on the value before. That text moves on.
fn remove(list: &mut Array, index: usize) {
    let removed = list.remove(index);
    let around = [removed.decor().prefix(), removed.decor().suffix()].map(|text| text.map_or("", raw)).concat();
    let join = |next: &str| match (around.contains('#'), next.trim_start_matches(' ').starts_with(['\r', '\n'])) {
        (false, _) if next.contains('#') => next.to_owned(),
        (false, _) => {
            if index == 0 {
                around.clone()
            } else {
                next.to_owned()
            }
        }
        (true, true) => format!("{}{next}", around.trim_end()),
        (true, false) => format!("{}{INDENT}{}", around.trim_end(), next.trim_start()),
    };
    match list.get_mut(index) {
        Some(next) => {
            let prefix = join(next.decor().prefix().map_or("", raw));
            next.decor_mut().set_prefix(prefix);
        }
        None => list.set_trailing(join(raw(list.trailing()))),
    }
}

fn comments_in(decor: &Decor) -> String {
    [decor.prefix(), decor.suffix()].into_iter().flatten().map(|text| comment_lines(raw(text))).collect()
}

fn comment_lines(text: &str) -> String {
    text.lines().map(str::trim).filter(|line| !line.is_empty()).map(|line| format!("{line}\n")).collect()
}

fn raw(text: &RawString) -> &str {
    text.as_str().unwrap_or_default()
}
