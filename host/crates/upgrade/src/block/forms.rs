//! Turns arguments into blocks and back.

use hcl_edit::expr::{Expression, Object};
use tfwasm_contract::wit::Nesting;

use super::edits::{Editor, Obstacle, Splices, last};
use crate::hcl::{self, Form, Item, Outline, Scope, span};

impl Editor<'_> {
    pub(super) fn make_blocks(&self, scope: Scope, path: &[String]) -> Splices {
        let name = last(path);
        let found = scope.named(name).into_iter().find_map(|(index, item)| Some((index, item.value()?, item)));
        let Some((index, value, item)) = found else { return Ok(Vec::new()) };
        let obstacle = |why: &str| Obstacle::at(&item, format!("`{name}` is now a block, but {why}"));
        if matches!(scope, Scope::Object(_)) || self.shapes.nesting(path) == Some(Nesting::Map) {
            return Err(obstacle("it is part of an object or has labels. Rewrite it by hand"));
        }
        let elements = match value {
            Expression::Null(_) => Vec::new(),
            Expression::Array(elements) => elements.iter().collect(),
            single => vec![single],
        };
        let mut lines = Vec::new();
        let mut done = item.name_span.end;
        for element in elements {
            let body = element.as_object().and_then(|object| self.object_as_body(object));
            let body =
                body.ok_or_else(|| obstacle("its value is not written out as objects. Use a `dynamic` block"))?;
            lines.extend(hcl::comments(&self.text[done..span(element).start]).map(String::from));
            lines.push(format!("{name} {body}"));
            done = span(element).end;
        }
        lines.extend(hcl::comments(&self.text[done..item.span.end]).map(String::from));
        let mut outline = self.outline(scope);
        match lines.is_empty() {
            true => outline.remove(index),
            false => outline.items[index] = lines.join(&outline.line_break()),
        }
        Ok(vec![outline.splice()])
    }

    /// `None` if a key cannot be an argument's name.
    fn object_as_body(&self, object: &Object) -> Option<String> {
        let scope = Scope::Object(object);
        let mut outline = self.outline(scope);
        outline.drop_commas();
        for (index, item) in scope.items().iter().enumerate() {
            if !hcl::is_identifier(item.name) || scope.named(item.name).len() > 1 {
                return None;
            }
            outline.items[index] = format!("{}{}", item.name, item.assignment(self.text));
        }
        Some(outline.text())
    }

    pub(super) fn make_argument(&self, scope: Scope, path: &[String]) -> Splices {
        if scope.named(last(path)).iter().all(|(_, item)| item.value().is_some()) {
            return Ok(Vec::new());
        }
        Ok(vec![self.with_arguments(scope, path[..path.len() - 1].to_vec(), Some(last(path)))?.splice()])
    }

    /// The scope at `parent`, with its blocks called `only`, or else all of them, turned into arguments.
    fn with_arguments(&self, scope: Scope, parent: Vec<String>, only: Option<&str>) -> Result<Outline, Obstacle> {
        let mut outline = self.outline(scope);
        for (index, item) in scope.items().iter().enumerate().rev() {
            if item.value().is_some() || only.is_some_and(|name| name != item.name) {
                continue;
            }
            let blocks = scope.named(item.name);
            if blocks[0].0 == index {
                let path = [&parent[..], &[item.name.to_owned()]].concat();
                outline.items[index] = self.blocks_as_argument(&blocks, path, &outline.line_break())?;
            } else {
                outline.remove(index);
            }
        }
        Ok(outline)
    }

    fn blocks_as_argument(&self, blocks: &[(usize, Item)], path: Vec<String>, line: &str) -> Result<String, Obstacle> {
        let (name, nesting) = (last(&path), self.shapes.nesting(&path));
        let is_sequence = matches!(nesting, Some(Nesting::List | Nesting::Set));
        let (mut comments, mut objects) = (String::new(), Vec::new());
        for (_, item) in blocks {
            let obstacle = |why: &str| Obstacle::at(item, format!("`{name}` is now an argument, but {why}"));
            let block = match item.form {
                Form::Block(block) if block.labels.is_empty() && (is_sequence || objects.is_empty()) => block,
                Form::Dynamic(_) => return Err(obstacle("this block is dynamic. Use a `for` expression")),
                _ => return Err(obstacle("it is repeated or has labels. Rewrite it by hand")),
            };
            let scope = Scope::Block(block);
            let header = &self.text[item.name_span.end..scope.braces(self.text).start];
            comments.extend(hcl::comments(header).map(|comment| format!(" {comment}")));
            objects.push(self.with_arguments(scope, path.clone(), None)?.text());
        }
        let value = match is_sequence {
            true => format!("[{line}  {},{line}]", objects.join(&format!(",{line}  "))),
            false => objects.concat(),
        };
        Ok(format!("{name}{comments} = {value}"))
    }
}
