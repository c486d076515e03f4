//! Changes the text of the policy or of a project's file, and leaves its comments and layout alone.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use tfwasm_contract::Address;
use toml_edit::{Array, Decor, DocumentMut, InlineTable, Item, RawString, Table, TableLike, Value};

use crate::file::{self, APPLY_ONLY, FORCE, TARGET, VERSION};
use crate::{Dialect, Grant, ORIGIN_KEYS, Place, Policy, Rule, RuleKind, Trait};

const INDENT: &str = "\n    ";

/// The policy's text, being changed.
pub struct Draft {
    /// Names the policy in messages.
    path: PathBuf,
    dialect: Dialect,
    has_crlf: bool,
    document: DocumentMut,
    policy: Policy,
    changed: bool,
}

impl Draft {
    pub fn parse(original: &str, path: &Path, dialect: Dialect) -> Result<Draft> {
        let policy = file::parse(original, path, dialect)?;
        let mut document: DocumentMut = original.parse()?;
        if document.is_empty() {
            document =
                format!("{original}{}version = {VERSION}\n", if original.is_empty() { "" } else { "\n" }).parse()?;
        }
        Ok(Draft { path: path.into(), dialect, has_crlf: original.contains("\r\n"), document, policy, changed: false })
    }

    /// The policy with the changes made so far.
    pub fn policy(&self) -> &Policy {
        &self.policy
    }

    /// Adds `grant`, in place of the same rule with other marks. Returns whether anything changed.
    pub fn grant(&mut self, place: &Place, address: &Address, grant: &Grant) -> Result<bool> {
        if self.policy.entries.get(&(place.clone(), address.clone())).is_some_and(|grants| grants.contains(grant)) {
            return Ok(false);
        }
        let kind = grant.rule.kind();
        let entry = self.entry(place, address)?;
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

    /// Puts `origin` in the place of all [`ORIGIN_KEYS`] of a provider in a project's file.
    pub fn set_origin(&mut self, address: &Address, mut origin: Table) -> Result<()> {
        let entry = self.entry(&Place::Everywhere, address)?;
        for key in ORIGIN_KEYS {
            match (origin.remove(key), entry.get_mut(key).and_then(Item::as_value_mut)) {
                (Some(Item::Value(mut new)), Some(old)) => {
                    *new.decor_mut() = old.decor().clone();
                    *old = new;
                }
                (Some(new), _) => _ = entry.insert(key, new),
                (None, _) => _ = entry.remove(key),
            }
        }
        self.reread()
    }

    /// Removes the whole entry, and returns its rules.
    pub fn remove(&mut self, place: &Place, address: &Address) -> Result<Vec<Grant>> {
        let removed = self.policy.entries.get(&(place.clone(), address.clone())).cloned().unwrap_or_default();
        let name = self.name_of(place, address)?;
        self.table(place)?.remove(&name);
        self.reread().map(|()| removed)
    }

    /// Removes the `unwanted` rules from every entry of `place` that applies to `address`, and returns them.
    pub fn revoke(&mut self, place: &Place, address: &Address, unwanted: impl Fn(&Rule) -> bool) -> Result<Vec<Grant>> {
        let entries = self.policy.entries().filter(|(at, entry, _)| *at == place && entry.overlaps(address));
        let removed: Vec<_> = entries.flat_map(|(.., list)| list).filter(|it| unwanted(&it.rule)).cloned().collect();
        if removed.is_empty() {
            return Ok(removed);
        }
        let providers = self.table(place)?;
        let (mut emptied, mut without_header) = (Vec::new(), String::new());
        for (name, item) in providers.iter_mut().filter(|(name, _)| name.parse().is_ok_and(|it| address.overlaps(&it)))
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

    /// Made if need be. One that stays empty is not written.
    fn table(&mut self, place: &Place) -> Result<&mut dyn TableLike> {
        let mut item = self.document.as_item_mut();
        for key in place.keys() {
            item = child(item, &key, true)?;
        }
        item.as_table_like_mut().context("the providers are not a table")
    }

    /// As the file spells it.
    fn name_of(&mut self, place: &Place, address: &Address) -> Result<String> {
        let mut names = self.table(place)?.iter().map(|(name, _)| name);
        Ok(names
            .find(|name| name.parse().is_ok_and(|it: Address| it == *address))
            .map_or(address.to_string(), String::from))
    }

    fn entry(&mut self, place: &Place, address: &Address) -> Result<&mut dyn TableLike> {
        let name = self.name_of(place, address)?;
        let mut item = self.document.as_item_mut();
        for key in place.keys().iter().chain([&name]) {
            item = child(item, key, *key != name)?;
        }
        item.as_table_like_mut().with_context(|| format!("the entry of {address} is not a table"))
    }

    fn reread(&mut self) -> Result<()> {
        self.changed = true;
        self.policy = file::parse(&self.document.to_string(), &self.path, self.dialect)?;
        Ok(())
    }
}

fn child<'a>(parent: &'a mut Item, key: &str, is_implicit: bool) -> Result<&'a mut Item> {
    let mut table = Table::new();
    table.set_implicit(is_implicit);
    let empty = if parent.is_inline_table() { Item::Value(InlineTable::new().into()) } else { table.into() };
    Ok(parent.as_table_like_mut().with_context(|| format!("{key} is not in a table"))?.entry(key).or_insert(empty))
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
