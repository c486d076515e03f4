//! Takes the steps of one reference, such as `.rule[0].port`, through a block's changes.

use hcl_edit::Decorated;
use hcl_edit::expr::TraversalOperator;
use tfwasm_contract::wit::{Edit, MoveEdit, Nesting};

use super::Upgraded;
use crate::block::{Change, describe};
use crate::hcl::{self, Span, Splice, span};

#[derive(Clone)]
pub struct Step {
    pub key: Key,
    pub place: Place,
}

#[derive(Clone, PartialEq)]
pub enum Key {
    /// `.name` or `["name"]`
    Name(String),
    /// `[0]`
    First,
    /// `[*]`
    Splat,
    /// `.*`, which reaches past `.0` but not past `[0]`.
    LegacySplat,
    Other,
}

#[derive(Clone, PartialEq)]
pub enum Place {
    Written {
        whole: Span,
        name: Span,
    },
    /// Written elsewhere, as `a.rule` is for the `r` of `for r in a.rule`.
    Inherited,
    Added,
}

impl Step {
    pub fn of(text: &str, operator: &Decorated<TraversalOperator>) -> Step {
        let (key, name) = match operator.value() {
            TraversalOperator::GetAttr(name) => (Key::Name(name.as_str().into()), span(name)),
            TraversalOperator::Index(index) => match index.as_str() {
                Some(name) => (Key::Name(name.into()), hcl::unquoted(text, span(index))),
                None => (if &text[span(index)] == "0" { Key::First } else { Key::Other }, 0..0),
            },
            TraversalOperator::LegacyIndex(index) => (if **index == 0 { Key::First } else { Key::Other }, 0..0),
            TraversalOperator::FullSplat(_) => (Key::Splat, 0..0),
            TraversalOperator::AttrSplat(_) => (Key::LegacySplat, 0..0),
        };
        Step { key, place: Place::Written { whole: span(operator), name } }
    }

    pub fn name(&self) -> Option<&str> {
        match &self.key {
            Key::Name(name) => Some(name),
            _ => None,
        }
    }

    fn added(key: Key) -> Step {
        Step { key, place: Place::Added }
    }
}

/// How far a reference goes along a path.
pub enum Reach {
    /// The position of each of the path's names.
    Whole(Vec<usize>),
    /// It stops short, so its value holds what the path names.
    Short,
    Elsewhere,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Purpose {
    Value,
    /// An entry of `ignore_changes`, which names a place and does not care what is there.
    Place,
}

impl Upgraded<'_> {
    /// Changes `steps` to their new form, or says why a person must.
    pub(super) fn follow(&self, steps: &mut Vec<Step>, purpose: Purpose) -> Result<(), String> {
        for (change, source) in self.followed() {
            let Reach::Whole(at) = self.reach(steps, source) else { continue };
            let end = at[at.len() - 1];
            if steps[end].place == Place::Inherited {
                continue;
            }
            let next = steps.get(end + 1).map(|step| step.key.clone());
            let is_plain_place = purpose == Purpose::Place && next.is_none();
            let is_safe = match (&change.edit, self.shapes.nesting(source), next) {
                (Edit::Move(edit), ..) => {
                    // A block that was not created is null, and has no attributes to read.
                    let is_there = change.took_effect || edit.is_rename() || purpose == Purpose::Place;
                    (edit.same_value || is_plain_place) && is_there && self.redirect(steps, &at, edit).is_some()
                }
                (Edit::Remove(_), nesting, _) => nesting.is_some(),
                _ if is_plain_place => true,
                (Edit::ToBlock(_), Some(Nesting::List), Some(Key::Name(_))) => {
                    steps.insert(end + 1, Step::added(Key::First));
                    true
                }
                (Edit::ToBlock(_), Some(Nesting::List | Nesting::Set), next) => {
                    !change.was_object && !matches!(next, Some(Key::Name(_)))
                }
                (Edit::ToBlock(_) | Edit::ToArgument(_), Some(Nesting::Single), Some(Key::First)) => {
                    steps.remove(end + 1);
                    true
                }
                (Edit::Set(_), ..) => false,
                _ => true,
            };
            if !is_safe {
                return Err(describe(&change.edit, source));
            }
        }
        Ok(())
    }

    /// The changes that concern references, each with the path that it starts from.
    pub(super) fn followed(&self) -> impl Iterator<Item = (&Change, &[String])> {
        let with_sources = self.changes.iter().filter_map(|change| Some((change, *change.edit.paths().first()?)));
        with_sources.filter(|(change, source)| match change.edit {
            Edit::Set(_) => change.took_effect,
            // A name that is still in use has its new meaning, unless this block had the old one until now.
            Edit::Move(_) => change.took_effect || self.shapes.at(source).is_none_or(|shape| shape.deprecated),
            _ => true,
        })
    }

    pub(super) fn reach(&self, steps: &[Step], path: &[String]) -> Reach {
        let (mut at, mut next) = (Vec::new(), 0);
        for (depth, name) in path.iter().enumerate() {
            next += usize::from(self.shapes.nesting(&path[..depth]) == Some(Nesting::Map));
            let Some((position, step)) = steps.iter().enumerate().skip(next).find(|(_, step)| step.name().is_some())
            else {
                return Reach::Short;
            };
            if step.name() != Some(name) {
                return Reach::Elsewhere;
            }
            at.push(position);
            next = position + 1;
        }
        Reach::Whole(at)
    }

    fn redirect(&self, steps: &mut Vec<Step>, at: &[usize], edit: &MoveEdit) -> Option<()> {
        let depth = edit.shared();
        let (first, last) = (at[depth], at[at.len() - 1]);
        let is_plain = |step: &Step| step.place != Place::Inherited && matches!(step.key, Key::Name(_) | Key::First);
        if !steps[first..=last].iter().all(is_plain) {
            return None;
        }
        let mut deeper = Vec::new();
        for depth in depth + 1..edit.target.len() {
            match self.shapes.nesting(&edit.target[..depth]) {
                Some(Nesting::List) => deeper.push(Step::added(Key::First)),
                Some(Nesting::Set | Nesting::Map) => return None,
                _ => {}
            }
            deeper.push(Step::added(Key::Name(edit.target[depth].clone())));
        }
        steps[first].key = Key::Name(edit.target[depth].clone());
        steps.splice(first + 1..last + 1, deeper);
        Some(())
    }
}

/// What turns the text of `old` into `new`. `in_legacy_splat` says that a `.*` comes before them.
pub fn splices(old: &[Step], new: &[Step], mut in_legacy_splat: bool) -> Vec<Splice> {
    let mut splices = Vec::new();
    for step in old {
        let Place::Written { whole, name } = &step.place else { continue };
        match new.iter().find(|kept| kept.place == step.place) {
            Some(kept) if kept.key != step.key => splices.extend(kept.name().map(|text| (name.clone(), text.into()))),
            Some(_) => {}
            None => splices.push((whole.clone(), String::new())),
        }
    }
    let mut end = 0;
    for step in new {
        in_legacy_splat |= step.key == Key::LegacySplat;
        match (&step.place, step.name()) {
            (Place::Written { whole, .. }, _) => end = whole.end,
            (Place::Added, Some(name)) => splices.push((end..end, format!(".{name}"))),
            (Place::Added, None) => splices.push((end..end, if in_legacy_splat { ".0" } else { "[0]" }.into())),
            (Place::Inherited, _) => {}
        }
    }
    splices
}
