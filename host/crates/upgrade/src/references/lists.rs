//! References that name a place instead of reading it: `ignore_changes`, and the `to` of an `import` block.

use hcl_edit::expr::{Array, Expression};
use hcl_edit::visit::Visit;
use tfwasm_contract::wit::Edit;

use super::steps::{self, Key, Place, Purpose, Reach, Step};
use super::{Upgraded, Walker};
use crate::hcl::{self, Span, span};

impl Walker<'_, '_> {
    pub(super) fn ignore_changes(&mut self, object: &Upgraded, list: &Array) {
        let (mut kept, mut gone) = (Vec::new(), Vec::new());
        for entry in list {
            let old = self.steps_of(entry);
            let mut new = old.clone();
            match object.follow(&mut new, Purpose::Place) {
                Ok(()) => self.found.splices.extend(steps::splices(&old, &new, false)),
                Err(_) if object.has_removed(&new) && hcl::comments(&self.text[span(list)]).next().is_none() => {
                    gone.push(span(entry));
                    continue;
                }
                Err(change) => self.note(span(entry).start, format!("{change}. Update `ignore_changes` by hand")),
            }
            kept.push(span(entry));
        }
        for entry in gone {
            // An entry takes with it the separator on the side of one that stays.
            let deleted: Span = match (kept.iter().find(|kept| kept.start > entry.start), kept.last()) {
                (Some(next), _) => entry.start..next.start,
                (None, Some(last)) => last.end..entry.end,
                (None, None) => span(list).start + 1..span(list).end - 1,
            };
            self.found.splices.push((deleted, String::new()));
        }
    }

    pub(super) fn import_target(&mut self, target: &Expression) {
        let (mut objects, all) = (self.objects, self.steps_of(target));
        let mut steps = &all[..];
        while let [keyword, call, rest @ ..] = steps
            && keyword.name() == Some("module")
        {
            let child = call.name().and_then(|name| objects.children.get(name));
            let Some(child) = child else { break };
            objects = &self.modules[*child];
            let is_index = |step: &Step| matches!(&step.place, Place::Written { whole, .. } if self.text[whole.clone()].starts_with('['));
            steps = &rest[usize::from(rest.first().is_some_and(is_index))..];
        }
        if let [Step { key: Key::Name(root), place: Place::Written { name, .. } }, rest @ ..] = steps
            && self.rename_type(objects, root, name.clone(), rest).is_none()
        {
            self.check_type(root, name.start, objects);
        }
        for operator in target.as_traversal().into_iter().flat_map(|traversal| &traversal.operators) {
            self.visit_traversal_operator(operator);
        }
    }

    /// The steps of a reference whose root is one too. It may be in quotes, as before Terraform 0.12.
    pub(super) fn steps_of(&self, reference: &Expression) -> Vec<Step> {
        let (root, operators) = match reference {
            Expression::Traversal(traversal) => (&traversal.expr, &traversal.operators[..]),
            root => (root, &[][..]),
        };
        let whole = hcl::unquoted(self.text, span(root));
        let name = self.text[whole.clone()].split(['.', '[']).next().unwrap_or_default();
        let name_span = whole.start..whole.start + name.len();
        let root =
            Step { key: Key::Name(name.into()), place: Place::Written { whole: name_span.clone(), name: name_span } };
        [root].into_iter().chain(operators.iter().map(|operator| Step::of(self.text, operator))).collect()
    }
}

impl Upgraded<'_> {
    fn has_removed(&self, steps: &[Step]) -> bool {
        let mut removals = self.followed().filter(|(change, _)| matches!(change.edit, Edit::Remove(_)));
        removals.any(|(_, path)| matches!(self.reach(steps, path), Reach::Whole(_)) && self.shapes.at(path).is_none())
    }
}
