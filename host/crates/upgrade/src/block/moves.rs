//! Moves an argument into or out of nested blocks.

use hcl_edit::expr::Expression;
use tfwasm_contract::wit::{MoveEdit, Nesting};

use super::edits::{Editor, Obstacle, Splices, after_arguments, last};
use crate::hcl::{self, Form, Item, Outline, Scope};

/// A move under way.
struct Move<'e> {
    edit: &'e MoveEdit,
    /// The argument's text after its name, with the comment that followed it.
    assignment: String,
    comments_above: Vec<String>,
}

impl Editor<'_> {
    /// `scope` is the last one that the source and the target share.
    pub(super) fn relocate(&self, scope: Scope, edit: &MoveEdit) -> Splices {
        let (depth, mut outline) = (edit.shared(), self.outline(scope));
        let mut moving = Move { edit, assignment: String::new(), comments_above: Vec::new() };
        let Some((source, is_emptied)) = self.take(scope, &mut outline, depth, &mut moving)? else {
            return Ok(Vec::new());
        };
        // `a = 1` may become `a { b = 1 }`, so the source does not count as being in the way.
        let mut existing = scope.named(&edit.target[depth]);
        existing.retain(|(index, _)| !(is_emptied && *index == source));
        if existing.is_empty() {
            let item = self.new_item(depth, &outline.indent, &moving)?;
            match is_emptied {
                true => outline.items[source] = item,
                false => outline.insert(source, item),
            }
        } else {
            self.put(&existing, &mut outline, depth, &moving)?;
            if is_emptied {
                outline.remove(source);
            }
        }
        Ok(vec![outline.splice()])
    }

    /// Takes the argument out. Returns the item of `scope` that held it, and whether that item must now go.
    fn take(
        &self,
        scope: Scope,
        outline: &mut Outline,
        depth: usize,
        moving: &mut Move,
    ) -> Result<Option<(usize, bool)>, Obstacle> {
        let source = &moving.edit.source;
        let found = scope.named(&source[depth]);
        if depth + 1 == source.len() {
            let Some((index, item)) = found.iter().find(|(_, item)| item.value().is_some()) else { return Ok(None) };
            moving.assignment = item.assignment(self.text) + &outline.take_comment_after(*index);
            moving.comments_above = outline.take_comments_above(*index);
            return Ok(Some((*index, true)));
        }
        // With `a { b = 1 }` to `a = 1`, an argument called `a` is the finished result.
        let is_done = moving.edit.target == source[..=depth] && found.iter().all(|(_, item)| item.value().is_some());
        let is_absent = |(_, item): &(usize, Item)| match inner(item).or(item.body()) {
            Some(inner) => inner.named(&source[depth + 1]).is_empty(),
            None => matches!(item.value(), Some(Expression::Null(_))),
        };
        if is_done || found.iter().all(is_absent) {
            return Ok(None);
        }
        let (index, item, scope) = only_scope(&found, moving)?;
        let mut nested = self.outline(scope);
        let Some((taken, is_emptied)) = self.take(scope, &mut nested, depth + 1, moving)? else { return Ok(None) };
        if is_emptied {
            nested.remove(taken);
        }
        outline.items[index] = self.with_body(item, &nested);
        if nested.items.is_empty() {
            let left = hcl::comments(&outline.items[index][item.name_span.end - item.span.start..]).map(String::from);
            moving.comments_above.splice(..0, left);
        }
        Ok(Some((index, nested.items.is_empty())))
    }

    /// Puts the argument under `existing`, the items of `outline` that are already named as the target's next step.
    fn put(
        &self,
        existing: &[(usize, Item)],
        outline: &mut Outline,
        depth: usize,
        moving: &Move,
    ) -> Result<(), Obstacle> {
        let target = &moving.edit.target;
        if depth + 1 == target.len() {
            return Err(moving.obstacle(&existing[0].1, "both are set. Keep one"));
        }
        let (index, item, scope) = only_scope(existing, moving)?;
        let mut nested = self.outline(scope);
        match &scope.named(&target[depth + 1])[..] {
            [] => nested.insert(after_arguments(scope), self.new_item(depth + 1, &nested.indent, moving)?),
            deeper => self.put(deeper, &mut nested, depth + 1, moving)?,
        }
        outline.items[index] = self.with_body(item, &nested);
        Ok(())
    }

    /// The argument, inside the blocks or objects that the target names from `depth` on.
    fn new_item(&self, depth: usize, indent: &str, moving: &Move) -> Result<String, Obstacle> {
        let (path, line) = (&moving.edit.target[..=depth], format!("{}{indent}", self.newline));
        let name = last(path);
        if path.len() == moving.edit.target.len() {
            let above: String = moving.comments_above.iter().map(|comment| format!("{comment}{line}")).collect();
            return Ok(format!("{above}{name}{}", moving.assignment));
        }
        let body = format!("{{{line}  {}{line}}}", self.new_item(depth + 1, &format!("{indent}  "), moving)?);
        match self.shapes.at(path).map(|shape| (shape.nesting, shape.is_block)) {
            Some((Nesting::Map, _)) => {
                let reason = moving.reason(&format!("`{name}` needs a key. Move it by hand"));
                Err(Obstacle { offset: self.find(&moving.edit.source).map_or(0, |item| item.span.start), reason })
            }
            Some((Nesting::Single, false)) => Ok(format!("{name} = {body}")),
            Some((_, false)) => Ok(format!("{name} = [{body}]")),
            Some((_, true)) | None => Ok(format!("{name} {body}")),
        }
    }

    fn with_body(&self, item: &Item, body: &Outline) -> String {
        let (braces, text) = body.splice();
        [&self.text[item.span.start..braces.start], &text, &self.text[braces.end..item.span.end]].concat()
    }
}

impl Move<'_> {
    fn reason(&self, why: &str) -> String {
        format!("`{}` is now `{}`, but {why}", self.edit.source.join("."), self.edit.target.join("."))
    }

    fn obstacle(&self, item: &Item, why: &str) -> Obstacle {
        Obstacle::at(item, self.reason(why))
    }
}

/// An expression may not cross a `dynamic` block, where its names could come to mean something else.
fn inner<'a>(item: &Item<'a>) -> Option<Scope<'a>> {
    match item.form {
        Form::Block(block) => Some(Scope::Block(block)),
        Form::Argument(Expression::Array(one)) if one.len() == 1 => one.get(0)?.as_object().map(Scope::Object),
        Form::Argument(value) => value.as_object().map(Scope::Object),
        Form::Dynamic(_) => None,
    }
}

fn only_scope<'i, 'a>(
    found: &'i [(usize, Item<'a>)],
    moving: &Move,
) -> Result<(usize, &'i Item<'a>, Scope<'a>), Obstacle> {
    let (index, item) = &found[0];
    let why = format!("`{}` is repeated, dynamic or not written out. Move it by hand", item.name);
    let scope = inner(item).filter(|_| found.len() == 1).ok_or_else(|| moving.obstacle(item, &why))?;
    Ok((*index, item, scope))
}
