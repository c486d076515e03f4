//! A `dynamic` block's iterator is named after its label, so renaming the block touches the expressions inside.

use hcl_edit::expr::{Expression, ForIntro};
use hcl_edit::structure::Block;
use hcl_edit::template::ForTemplateExpr;
use hcl_edit::visit::{self, Visit};

use super::edits::{Editor, after_arguments};
use crate::hcl::{Scope, Span, Splice, span};

/// The name that a `dynamic` block binds.
pub fn iterator_name(block: &Block) -> Option<&str> {
    match Scope::Block(block).argument("iterator") {
        Some(name) => name.as_variable().map(|name| name.as_str()),
        None => block.labels.first().map(|label| label.as_str()),
    }
}

impl Editor<'_> {
    /// Renames the iterator's uses, or pins its name if one of the two names means something else in there.
    pub(super) fn keep_iterator(&self, block: &Block, old: &str, new: &str) -> Vec<Splice> {
        let scope = Scope::Block(block);
        if scope.argument("iterator").is_some() {
            return Vec::new();
        }
        let mut names = Names::default();
        // `for_each` is evaluated outside the iterator's reach.
        let inside = block.body.iter().filter(|item| !item.as_attribute().is_some_and(|item| item.has_key("for_each")));
        inside.for_each(|item| names.visit_structure(item));
        if names.bound.iter().any(|name| name == old || name == new) || names.used.iter().any(|(name, _)| name == new) {
            let mut outline = self.outline(scope);
            outline.insert(after_arguments(scope), format!("iterator = {old}"));
            return vec![outline.splice()];
        }
        names.used.into_iter().filter(|(name, _)| name == old).map(|(_, span)| (span, new.to_owned())).collect()
    }
}

#[derive(Default)]
pub(super) struct Names {
    pub used: Vec<(String, Span)>,
    bound: Vec<String>,
}

impl Visit for Names {
    fn visit_expr(&mut self, node: &Expression) {
        self.used.extend(node.as_variable().map(|name| (name.to_string(), span(node))));
        visit::visit_expr(self, node);
    }

    fn visit_block(&mut self, node: &Block) {
        self.bound.extend(iterator_name(node).filter(|_| node.has_ident("dynamic")).map(String::from));
        visit::visit_block(self, node);
    }

    fn visit_for_intro(&mut self, node: &ForIntro) {
        self.bound.extend(node.key_var.iter().chain([&node.value_var]).map(|name| name.as_str().to_owned()));
        visit::visit_for_intro(self, node);
    }

    fn visit_for_template_expr(&mut self, node: &ForTemplateExpr) {
        self.bound.extend(node.key_var.iter().chain([&node.value_var]).map(|name| name.as_str().to_owned()));
        visit::visit_for_template_expr(self, node);
    }
}
