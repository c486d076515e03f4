//! Turns one checked edit into splices of a block's text.

use hcl_edit::expr::Expression;
use hcl_edit::structure::Block;
use tfwasm_contract::wit::{Edit, Nesting, SetEdit};

use super::MAX_GROWTH;
use super::terms::Terms;
use crate::hcl::{self, Form, Item, Outline, Scope, Splice, span};
use crate::shapes::Shapes;

/// Why an edit is unsafe for the way a block is written.
pub struct Obstacle {
    pub offset: usize,
    pub reason: String,
}

impl Obstacle {
    pub(super) fn at(item: &Item, reason: String) -> Self {
        Obstacle { offset: item.span.start, reason }
    }
}

pub(super) type Splices = Result<Vec<Splice>, Obstacle>;

pub struct Editor<'a> {
    pub text: &'a str,
    pub block: &'a Block,
    pub shapes: Shapes<'a>,
    pub newline: &'static str,
    /// In an override file, where a missing argument is set elsewhere.
    pub is_override: bool,
}

/// Where a path leads.
#[derive(Default)]
pub struct Reached<'a> {
    pub scopes: Vec<Scope<'a>>,
    /// The offsets of expressions on the way whose contents are not written out.
    pub hidden: Vec<usize>,
}

impl<'a> Editor<'a> {
    /// The parent under which an edit does its work.
    pub fn parent(edit: &Edit) -> &[String] {
        match (edit, edit.paths().first()) {
            (Edit::Move(edit), _) => &edit.source[..edit.shared()],
            (_, Some([parent @ .., _])) => parent,
            _ => &[],
        }
    }

    pub fn apply(&self, edit: &Edit) -> Splices {
        let mut splices = Vec::new();
        for (occurrence, scope) in self.reach(Self::parent(edit)).scopes.into_iter().enumerate() {
            splices.extend(match edit {
                Edit::RenameType(name) => self.rename_type(name),
                Edit::Move(edit) if edit.is_rename() => self.rename(scope, last(&edit.source), last(&edit.target))?,
                Edit::Move(edit) => self.relocate(scope, edit)?,
                Edit::Remove(path) => self.remove(scope, last(path)),
                Edit::Set(edit) if edit.occurrence.is_some_and(|only| only as usize != occurrence) => continue,
                Edit::Set(edit) => self.set(scope, edit)?,
                Edit::ToBlock(path) => self.make_blocks(scope, path)?,
                Edit::ToArgument(path) => self.make_argument(scope, path)?,
            });
        }
        Ok(splices)
    }

    pub fn reach(&self, path: &[String]) -> Reached<'a> {
        let mut reached = Reached { scopes: vec![Scope::Block(self.block)], hidden: Vec::new() };
        for (depth, name) in path.iter().enumerate() {
            let is_map = self.shapes.nesting(&path[..=depth]) == Some(Nesting::Map);
            for (_, item) in std::mem::take(&mut reached.scopes).into_iter().flat_map(|scope| scope.named(name)) {
                reached.scopes.extend(item.body());
                let elements: Vec<&Expression> = match item.value() {
                    Some(Expression::Array(elements)) => elements.iter().collect(),
                    Some(Expression::Object(map)) if is_map => map.iter().map(|(_, value)| value.expr()).collect(),
                    value => value.into_iter().collect(),
                };
                for element in elements {
                    match element {
                        Expression::Object(object) => reached.scopes.push(Scope::Object(object)),
                        Expression::Null(_) | Expression::Bool(_) | Expression::Number(_) | Expression::String(_) => {}
                        other => reached.hidden.push(span(other).start),
                    }
                }
            }
        }
        reached
    }

    /// The first item at `path`.
    pub fn find(&self, path: &[String]) -> Option<Item<'a>> {
        let (name, parent) = path.split_last()?;
        self.reach(parent).scopes.into_iter().flat_map(|scope| scope.named(name)).map(|(_, item)| item).next()
    }

    pub(super) fn outline(&self, scope: Scope) -> Outline {
        Outline::of(self.text, scope, self.newline)
    }

    fn rename_type(&self, name: &str) -> Vec<Splice> {
        self.block.labels.iter().take(1).map(|label| (hcl::unquoted(self.text, span(label)), name.into())).collect()
    }

    fn rename(&self, scope: Scope, old: &str, new: &str) -> Splices {
        let mut splices = Vec::new();
        for (_, item) in scope.named(old).iter().filter(|_| old != new) {
            if !scope.named(new).is_empty() {
                return Err(Obstacle::at(item, format!("`{old}` is now `{new}`, but both are set. Keep one")));
            }
            splices.push((hcl::unquoted(self.text, item.name_span.clone()), new.to_owned()));
            if let Form::Dynamic(block) = item.form {
                splices.extend(self.keep_iterator(block, old, new));
            }
        }
        Ok(splices)
    }

    fn remove(&self, scope: Scope, name: &str) -> Vec<Splice> {
        let found = scope.named(name);
        if found.is_empty() {
            return Vec::new();
        }
        let mut outline = self.outline(scope);
        found.iter().rev().for_each(|(index, _)| outline.remove(*index));
        vec![outline.splice()]
    }

    fn set(&self, scope: Scope, edit: &SetEdit) -> Splices {
        let name = last(&edit.path);
        let terms = Terms { terms: &edit.value, text: self.text, scope, newline: self.newline };
        let Some(copied) = terms.copied() else { return Ok(Vec::new()) };
        if copied > MAX_GROWTH {
            let reason = format!("`{name}` would get an expression of over 1 MiB. Set it by hand");
            return Err(Obstacle { offset: scope.braces(self.text).start, reason });
        }
        let value = terms.write(0);
        // It may end in a heredoc, after which no comma, brace or comment may stand.
        let is_multiline = value.contains('\n');
        let mut outline = self.outline(scope);
        match scope.named(name).first() {
            Some((index, item)) => match item.value() {
                Some(old) if self.text[span(old)] == value => return Ok(Vec::new()),
                Some(old) if !is_multiline => return Ok(vec![(span(old), value)]),
                Some(old) => {
                    let comment = outline.take_comment_after(*index);
                    let comment =
                        if comment.is_empty() { comment } else { comment.trim().to_owned() + &outline.line_break() };
                    outline.items[*index] = comment + &self.text[item.span.start..span(old).start] + &value;
                }
                None => return Err(Obstacle::at(item, format!("`{name}` is now an argument. Rewrite the block"))),
            },
            None if self.is_override && copied == 0 => return Ok(Vec::new()),
            None => outline.insert(after_arguments(scope), format!("{name} = {value}")),
        }
        Ok(vec![outline.splice()])
    }
}

/// Where a new argument goes.
pub(super) fn after_arguments(scope: Scope) -> usize {
    let is_argument = |item: &Item| item.value().is_some() && item.name != "depends_on";
    scope.items().iter().rposition(is_argument).map_or(0, |index| index + 1)
}

pub(super) fn last(path: &[String]) -> &str {
    path.last().map_or("", |name| name)
}
