//! One view of the two things that hold named items: blocks and literal objects.

use hcl_edit::expr::{Expression, Object, ObjectKey};
use hcl_edit::structure::{Block, Structure};

use super::{Span, find_mark, span};

#[derive(Clone, Copy)]
pub enum Scope<'a> {
    Block(&'a Block),
    Object(&'a Object),
}

#[derive(Clone)]
pub struct Item<'a> {
    /// Empty for a key that is not a literal.
    pub name: &'a str,
    /// With its quotes, if it has them.
    pub name_span: Span,
    pub span: Span,
    pub form: Form<'a>,
}

#[derive(Clone, Copy)]
pub enum Form<'a> {
    Argument(&'a Expression),
    Block(&'a Block),
    /// The `dynamic` block. The item is named after its label.
    Dynamic(&'a Block),
}

impl<'a> Scope<'a> {
    pub fn items(self) -> Vec<Item<'a>> {
        match self {
            Scope::Block(block) => block.body.iter().map(Item::of).collect(),
            Scope::Object(object) => {
                object.iter().map(|(key, value)| Item::argument(key_name(key), span(key), value.expr())).collect()
            }
        }
    }

    /// The items of this name, with their positions.
    pub fn named(self, name: &str) -> Vec<(usize, Item<'a>)> {
        self.items().into_iter().enumerate().filter(|(_, item)| item.name == name).collect()
    }

    pub fn argument(self, name: &str) -> Option<&'a Expression> {
        self.named(name).iter().find_map(|(_, item)| item.value())
    }

    /// From `{` to `}`.
    pub fn braces(self, text: &str) -> Span {
        match self {
            Scope::Block(block) => {
                let header = block.labels.last().map_or(span(&block.ident), span).end;
                header + find_mark(&text[header..], "{").unwrap_or(0)..span(block).end
            }
            Scope::Object(object) => span(object),
        }
    }
}

impl<'a> Item<'a> {
    fn of(structure: &'a Structure) -> Self {
        match structure {
            Structure::Attribute(attribute) => Item::argument(&attribute.key, span(&attribute.key), &attribute.value),
            Structure::Block(block) => {
                let (name, name_span, form) = match &block.labels[..] {
                    [label] if block.has_ident("dynamic") => (label.as_str(), span(label), Form::Dynamic(block)),
                    _ => (block.ident.as_str(), span(&block.ident), Form::Block(block)),
                };
                Item { name, name_span, span: span(block), form }
            }
        }
    }

    fn argument(name: &'a str, name_span: Span, value: &'a Expression) -> Self {
        Item { name, span: name_span.start..span(value).end, name_span, form: Form::Argument(value) }
    }

    pub fn value(&self) -> Option<&'a Expression> {
        match self.form {
            Form::Argument(value) => Some(value),
            _ => None,
        }
    }

    /// What a nested block holds.
    pub fn body(&self) -> Option<Scope<'a>> {
        match self.form {
            Form::Argument(_) => None,
            Form::Block(block) => Some(Scope::Block(block)),
            Form::Dynamic(block) => block.body.blocks().find(|inner| inner.has_ident("content")).map(Scope::Block),
        }
    }

    /// An argument's text after its name, with `=` where an object had `:`.
    pub fn assignment(&self, text: &str) -> String {
        let mut rest = text[self.name_span.end..self.span.end].to_owned();
        let gap = self.value().map_or(0, |value| span(value).start - self.name_span.end);
        if let Some(colon) = find_mark(&rest[..gap], ":") {
            rest.replace_range(colon..=colon, if colon == 0 { " =" } else { "=" });
        }
        rest
    }
}

/// Empty unless the key is a literal.
fn key_name(key: &ObjectKey) -> &str {
    match key {
        ObjectKey::Ident(name) => name,
        ObjectKey::Expression(key) => key.as_str().unwrap_or_default(),
    }
}
