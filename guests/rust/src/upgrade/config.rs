//! Turns declared changes into edits of one block of configuration.

use std::mem::discriminant;

use super::terms::{Terms, literal};
use super::wit::{Edit, MoveEdit, Node, Note, SetEdit, Term, UpgradeBlockResponse};
use super::{Located, Step, locate, shared};
use crate::model::changes::Form;
use crate::model::schema::{Member, Nesting, Schema};
use crate::value::{Type, Value};

pub(super) fn upgrade(schema: &'static Schema, nodes: &[Node]) -> UpgradeBlockResponse {
    let (mut edits, mut notes) = (Vec::new(), Vec::new());
    // Where this answer's moves will put something. What is there can only be read in the next request.
    let mut arriving: Vec<Vec<String>> = Vec::new();
    for Located { change, source, target } in locate(schema, i64::MAX) {
        let found = find(nodes, &source);
        let mut note = |text: String| notes.push(Note { path: names(&source), text });
        let Some((target, member, form)) = target else {
            change.note.filter(|_| !found.is_empty()).into_iter().for_each(|text| note(text.into()));
            edits.push(Edit::Remove(names(&source)));
            continue;
        };
        let (from, to) = (names(&source), names(&target));
        let same_value = !matches!(form, Form::Converted { .. } | Form::WasSingle);
        if !same_value && arriving.iter().any(|path| from.starts_with(path)) {
            continue;
        }
        let conversion = Conversion { nodes, member, form, name: &to[to.len() - 1], in_place: from == to };
        let is_rename = source.len() == target.len() && shared(&source, &target) + 1 == source.len();
        let values: Option<Vec<_>> = found.iter().map(|(_, node)| conversion.of(*node)).collect();
        let Some(values) = values.filter(|values| same_value || is_rename || values.len() < 2) else {
            let advice = change.note.unwrap_or("Convert it by hand, unless that is done");
            note(format!("`{}` has become `{}`, with a value of another form. {advice}", from.join("."), to.join(".")));
            continue;
        };
        let before = edits.len();
        if from != to {
            edits.push(Edit::Move(MoveEdit { source: from.clone(), target: to.clone(), same_value }));
        }
        for ((occurrence, _), value) in found.iter().zip(values).filter(|(_, value)| !value.is_empty()) {
            edits.push(Edit::Set(SetEdit { path: to.clone(), occurrence: is_rename.then_some(*occurrence), value }));
        }
        let is_block = |(_, node): &(u32, u32)| matches!(nodes[*node as usize], Node::Block(_) | Node::DynamicBlock(_));
        let is_old = |found| match form {
            // `a = 1` may have become `a { b = 1 }`.
            _ if from != to => !(to.starts_with(&from) && is_block(found)),
            Form::WasArgument => !is_block(found),
            Form::WasBlock => is_block(found),
            _ => edits.len() > before,
        };
        if found.iter().any(is_old) {
            change.note.into_iter().for_each(|text| note(text.into()));
            arriving.push(to.clone());
        }
        match form {
            Form::WasArgument => edits.push(Edit::ToBlock(to)),
            Form::WasBlock => edits.push(Edit::ToArgument(to)),
            _ => {}
        }
    }
    UpgradeBlockResponse { edits, notes }
}

/// How the values of one member are to be written now.
struct Conversion<'a> {
    nodes: &'a [Node],
    member: &'a Member,
    form: &'a Form,
    name: &'a str,
    /// The name has not changed, so only the value can tell old from new.
    in_place: bool,
}

impl Conversion<'_> {
    /// No terms if the value stays, and `None` if only the user can convert it.
    fn of(&self, node: u32) -> Option<Vec<Term>> {
        let mut terms = Terms::default();
        match (self.form, &self.nodes[node as usize], literal(self.nodes, node)) {
            (Form::Same | Form::WasArgument | Form::WasBlock, ..)
            | (_, Node::Null | Node::Block(_) | Node::DynamicBlock(_), _) => {}
            (Form::WasSingle, Node::Sequence(_), _) if self.in_place => {}
            (Form::WasSingle, Node::Computed(_), _) if self.in_place => return None,
            (Form::WasSingle, Node::Computed(_), _) => {
                terms.unless_null(self.name, |terms| Term::Sequence(vec![terms.argument(self.name)]));
            }
            (Form::WasSingle, ..) => drop(terms.add(|terms| Term::Sequence(vec![terms.argument(self.name)]))),
            (Form::Converted { convert, .. }, _, Some(old)) => match convert(old.clone()) {
                Ok(new) if !self.in_place || self.is_old(&old, &new) => drop(terms.value(&new)),
                // As with a change of unit, it could be either.
                Ok(new) if new != old => return None,
                _ if self.in_place => {}
                _ => return None,
            },
            (Form::Converted { old_type, convert }, _, None) if old_type() == Type::Bool => {
                let (yes, no) = (convert(Value::Bool(true)).ok()?, convert(Value::Bool(false)).ok()?);
                // The CLIs make that conversion themselves.
                if (yes.as_str(), no.as_str()) != (Some("true"), Some("false")) {
                    (!self.in_place).then_some(())?;
                    let choose =
                        |it: &mut Terms| Term::Conditional((it.argument(self.name), it.value(&yes), it.value(&no)));
                    terms.unless_null(self.name, choose);
                }
            }
            (Form::Converted { .. }, _, None) => return None,
        }
        Some(terms.0)
    }

    /// A value is old if it is of another kind than its conversion, or if the field would refuse it.
    fn is_old(&self, value: &Value, converted: &Value) -> bool {
        let is_sequence = |value: &Value| matches!(value, Value::List(_) | Value::Set(_));
        let is_same_kind =
            discriminant(value) == discriminant(converted) || is_sequence(value) && is_sequence(converted);
        let accepted = value.clone().conform(&(self.member.ty)()).and_then(|value| (self.member.canonical)(&value));
        !is_same_kind || accepted.is_err()
    }
}

/// Each node at `path`, after the position of the block or object that holds it among all that could.
fn find(nodes: &[Node], path: &[Step]) -> Vec<(u32, u32)> {
    let members = |node: u32| match &nodes[node as usize] {
        Node::Object(members) | Node::Block(members) | Node::DynamicBlock(members) => Some(members),
        _ => None,
    };
    let (mut scopes, mut found) = (vec![0], Vec::new());
    for step in path {
        found.clear();
        for (position, scope) in (0..).zip(scopes.drain(..).filter_map(members)) {
            found.extend(scope.iter().filter(|(name, _)| name == step.name).map(|(_, node)| (position, *node)));
        }
        for (_, node) in &found {
            match &nodes[*node as usize] {
                Node::Sequence(elements) => scopes.extend(elements),
                Node::Object(entries) if step.nesting == Some(Nesting::Map) => {
                    scopes.extend(entries.iter().map(|it| it.1))
                }
                _ => scopes.push(*node),
            }
        }
    }
    found
}

fn names(path: &[Step]) -> Vec<String> {
    path.iter().map(|step| step.name.to_owned()).collect()
}
