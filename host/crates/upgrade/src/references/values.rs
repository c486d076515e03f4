//! Tracks upgraded objects through expressions, to find every place where one of their attributes is read.

use hcl_edit::expr::{Expression, ForExpr, FuncCall, TraversalOperator};
use hcl_edit::template::ForTemplateExpr;
use hcl_edit::visit::{self, Visit};
use hcl_edit::{Decorated, Ident};
use tfwasm_contract::wit::Edit;

use super::steps::{self, Key, Place, Purpose, Reach, Step};
use super::{Escape, Instances, Upgraded, Walker};
use crate::block::describe;
use crate::hcl::span;

/// A value that is an upgraded object, a part of one, or a collection of either.
#[derive(Clone)]
pub struct Tracked<'a> {
    object: &'a Upgraded<'a>,
    instances: Instances,
    /// From the object down to the value.
    steps: Vec<Step>,
}

/// What a name stands for.
#[derive(Clone)]
pub enum Binding<'a> {
    Value(Option<Tracked<'a>>),
    /// `each` or a `dynamic` block's iterator, with its `value`.
    Pair(Option<Tracked<'a>>),
}

impl<'a> Tracked<'a> {
    pub fn instance(object: &'a Upgraded<'a>) -> Self {
        Tracked { object, instances: Instances::One, steps: Vec::new() }
    }

    /// `None` for one whole object, whose elements are its attributes.
    fn element(&self) -> Option<Self> {
        let mut element = Tracked { instances: Instances::One, ..self.clone() };
        match self.instances {
            Instances::One if self.steps.is_empty() => return None,
            Instances::One => element.steps.push(Step { key: Key::Other, place: Place::Inherited }),
            Instances::List | Instances::Map => {}
        }
        Some(element)
    }
}

impl Visit for Walker<'_, '_> {
    fn visit_expr(&mut self, node: &Expression) {
        let value = self.value(node);
        self.lose(value, node);
    }

    fn visit_for_template_expr(&mut self, node: &ForTemplateExpr) {
        let outside = self.bind_loop(&node.key_var, &node.value_var, &node.collection_expr);
        self.visit_template(&node.template);
        self.bindings.truncate(outside);
    }
}

impl<'a> Walker<'a, '_> {
    /// Rewrites the references in `expression`, and says whether its own value is tracked.
    pub(super) fn value(&mut self, expression: &Expression) -> Option<Tracked<'a>> {
        match expression {
            Expression::Parenthesis(inner) => self.value(inner.inner()),
            Expression::Variable(_) => self.traversal(expression, &[]),
            Expression::Traversal(traversal) => self.traversal(&traversal.expr, &traversal.operators),
            Expression::FuncCall(call) => self.call(call),
            Expression::ForExpr(comprehension) => self.comprehension(comprehension),
            other => {
                visit::visit_expr(self, other);
                None
            }
        }
    }

    pub(super) fn element_of(&mut self, collection: &Expression) -> Option<Tracked<'a>> {
        let value = self.value(collection)?;
        value.element().or_else(|| self.lose(Some(value), collection))
    }

    /// Records that a value goes where it cannot be followed, if it holds an attribute that has a new name.
    fn lose(&mut self, value: Option<Tracked>, expression: &Expression) -> Option<Tracked<'a>> {
        let Tracked { object, steps, .. } = value?;
        for (change, source) in object.followed() {
            if matches!(change.edit, Edit::Move(_) | Edit::Remove(_))
                && matches!(object.reach(&steps, source), Reach::Short)
            {
                self.found.escapes.push(Escape {
                    offset: span(expression).start,
                    old_name: source[source.len() - 1].clone(),
                    took_effect: change.took_effect,
                    change: describe(&change.edit, source),
                });
            }
        }
        None
    }

    fn traversal(&mut self, root: &Expression, operators: &[Decorated<TraversalOperator>]) -> Option<Tracked<'a>> {
        for operator in operators {
            if let TraversalOperator::Index(index) = operator.value() {
                self.visit_expr(index);
            }
        }
        let written: Vec<Step> = operators.iter().map(|operator| Step::of(self.text, operator)).collect();
        let (value, used) = match root.as_variable() {
            Some(name) => self.resolve(name, root, &written),
            None => (self.value(root), 0),
        };
        let mut rest = written.get(used..).unwrap_or_default();
        let Some(mut value) = value else {
            self.found.loose_names.extend(rest.iter().filter_map(Step::name).map(String::from));
            return None;
        };
        let mut spread = false;
        while let [step, later @ ..] = rest {
            match (value.instances, &step.key) {
                (Instances::List, Key::Name(_)) => break,
                (Instances::One, _) if step.name().is_some() || !value.steps.is_empty() => break,
                (Instances::One | Instances::List, Key::Splat | Key::LegacySplat) => spread = true,
                (Instances::Map, Key::Splat | Key::LegacySplat) => return self.lose(Some(value), root),
                (Instances::One, _) if !spread => return self.lose(Some(value), root),
                _ => {}
            }
            (value.instances, rest) = (Instances::One, later);
        }
        let old = [&value.steps, rest].concat();
        let mut new = old.clone();
        if let Err(change) = value.object.follow(&mut new, Purpose::Value) {
            self.note(span(root).start, format!("{change}. Update this reference by hand"));
            return None;
        }
        let in_legacy_splat = written[..written.len() - rest.len()].iter().any(|step| step.key == Key::LegacySplat);
        self.found.splices.extend(steps::splices(&old, &new, in_legacy_splat));
        value.steps = new.into_iter().map(|step| Step { place: Place::Inherited, ..step }).collect();
        Some(Tracked { instances: if spread { Instances::List } else { value.instances }, ..value })
    }

    /// The value that a reference starts from, and how many of its steps it takes to name that.
    fn resolve(&mut self, name: &str, root: &Expression, steps: &[Step]) -> (Option<Tracked<'a>>, usize) {
        let first = steps.first().and_then(Step::name).unwrap_or_default();
        match (self.bindings.iter().rev().find(|(bound, _)| bound == name), name) {
            (Some((_, Binding::Value(value))), _) => (value.clone(), 0),
            (Some((_, Binding::Pair(value))), _) => (value.clone().filter(|_| first == "value"), 1),
            (None, "local") => (self.locals.get(first).cloned(), 1),
            (None, "var") => (None, 1),
            (None, "module") => (None, 2),
            (None, _) => match self.rename_type(self.objects, name, span(root), steps) {
                Some((object, used)) => {
                    (Some(Tracked { object, instances: object.instances, steps: Vec::new() }), used)
                }
                None => (None, steps.len()),
            },
        }
    }

    fn call(&mut self, call: &FuncCall) -> Option<Tracked<'a>> {
        self.found.loose_names.extend(call.args.iter().filter_map(Expression::as_str).map(String::from));
        call.args.iter().skip(1).for_each(|argument| self.visit_expr(argument));
        let first = call.args.get(0)?;
        let value = self.value(first)?;
        let name = if call.name.is_namespaced() || call.args.expand_final() { "" } else { call.name.name.as_str() };
        match (name, value.element()) {
            ("tolist" | "toset" | "tomap" | "reverse" | "slice", Some(_)) => Some(value),
            ("values", Some(element)) => Some(Tracked { instances: Instances::List, ..element }),
            ("one" | "element", Some(element)) => Some(element),
            ("length" | "keys", Some(_)) | ("can", _) => None,
            _ => self.lose(Some(value), first),
        }
    }

    fn comprehension(&mut self, node: &ForExpr) -> Option<Tracked<'a>> {
        let outside = self.bind_loop(&node.intro.key_var, &node.intro.value_var, &node.intro.collection_expr);
        node.key_expr.iter().chain(node.cond.iter().map(|cond| &cond.expr)).for_each(|part| self.visit_expr(part));
        let value = self.value(&node.value_expr);
        self.bindings.truncate(outside);
        match value {
            Some(value) if value.instances == Instances::One && !node.grouping => Some(Tracked {
                instances: if node.key_expr.is_some() { Instances::Map } else { Instances::List },
                ..value
            }),
            value => self.lose(value, &node.value_expr),
        }
    }

    /// Returns the number of bindings outside the loop.
    fn bind_loop(&mut self, key: &Option<Decorated<Ident>>, value: &Ident, collection: &Expression) -> usize {
        let (element, outside) = (self.element_of(collection), self.bindings.len());
        self.bindings.extend(key.iter().map(|key| (key.as_str().to_owned(), Binding::Value(None))));
        self.bindings.push((value.as_str().to_owned(), Binding::Value(element)));
        outside
    }
}
