//! Between values and the flattened expressions of `config-upgrades`.

use super::wit::{Node, Term};
use crate::value::Value;

/// The value of a node, if all of it is written out.
pub(super) fn literal(nodes: &[Node], index: u32) -> Option<Value> {
    Some(match nodes.get(index as usize)? {
        Node::Null => Value::Null,
        Node::Boolean(flag) => Value::Bool(*flag),
        Node::Number(number) => Value::Number(number.parse().ok()?),
        Node::Text(text) => text.as_str().into(),
        Node::Sequence(parts) => Value::List(parts.iter().map(|part| literal(nodes, *part)).collect::<Option<_>>()?),
        Node::Object(members) => {
            let member = |(name, part): &(String, u32)| {
                Some(name.clone()).filter(|it| !it.is_empty()).zip(literal(nodes, *part))
            };
            Value::object(members.iter().map(member).collect::<Option<Vec<_>>>()?)
        }
        Node::Block(_) | Node::DynamicBlock(_) | Node::Computed(_) => return None,
    })
}

/// An expression being built. The first term to be added is its root.
#[derive(Default)]
pub(super) struct Terms(pub Vec<Term>);

impl Terms {
    pub fn add(&mut self, build: impl FnOnce(&mut Self) -> Term) -> u32 {
        let index = self.0.len();
        self.0.push(Term::Null);
        self.0[index] = build(self);
        index as u32
    }

    pub fn value(&mut self, value: &Value) -> u32 {
        if let Value::Dynamic(dynamic) = value {
            return self.value(&dynamic.value);
        }
        self.add(|terms| match value {
            Value::Bool(flag) => Term::Boolean(*flag),
            Value::Number(number) => Term::Number(number.to_string()),
            Value::String(text) => Term::Text(text.clone()),
            Value::List(_) | Value::Set(_) => {
                Term::Sequence(value.elements().iter().map(|it| terms.value(it)).collect())
            }
            Value::Map(entries) => {
                Term::Object(entries.iter().map(|(key, it)| (key.clone(), terms.value(it))).collect())
            }
            Value::Null | Value::Unknown(_) | Value::Dynamic(_) => Term::Null,
        })
    }

    pub fn argument(&mut self, name: &str) -> u32 {
        self.add(|_| Term::Argument(name.into()))
    }

    /// `name == null ? null : otherwise`, since a module's optional inputs are often null.
    pub fn unless_null(&mut self, name: &str, otherwise: impl FnOnce(&mut Self) -> Term) {
        self.add(|terms| {
            let is_null = terms.add(|terms| Term::IsNull(terms.argument(name)));
            Term::Conditional((is_null, terms.value(&Value::Null), terms.add(otherwise)))
        });
    }
}
