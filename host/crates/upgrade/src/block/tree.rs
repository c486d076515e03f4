//! A block as its guest is shown it.

use hcl_edit::expr::Expression;
use hcl_edit::structure::Block;
use tfwasm_contract::wit::{BlockKind, Node};

use crate::hcl::{Form, Item, Scope, span};

pub fn nodes(text: &str, block: &Block, kind: BlockKind) -> Vec<Node> {
    let mut tree = Tree { text, nodes: Vec::new() };
    let mut items = Scope::Block(block).items();
    items.retain(|item| !kind.is_meta_argument(item.name));
    tree.add(|tree| Node::Block(tree.members(&items)));
    tree.nodes
}

struct Tree<'a> {
    text: &'a str,
    nodes: Vec<Node>,
}

impl Tree<'_> {
    /// A node comes before those that it holds.
    fn add(&mut self, build: impl FnOnce(&mut Self) -> Node) -> u32 {
        let index = self.nodes.len();
        self.nodes.push(Node::Null);
        self.nodes[index] = build(self);
        index as u32
    }

    fn members(&mut self, items: &[Item]) -> Vec<(String, u32)> {
        items.iter().map(|item| (item.name.to_owned(), self.add(|tree| tree.item(item)))).collect()
    }

    fn item(&mut self, item: &Item) -> Node {
        let members = self.members(&item.body().map(Scope::items).unwrap_or_default());
        match item.form {
            Form::Argument(value) => self.expression(value),
            Form::Block(_) => Node::Block(members),
            Form::Dynamic(_) => Node::DynamicBlock(members),
        }
    }

    fn expression(&mut self, expression: &Expression) -> Node {
        let source = &self.text[span(expression)];
        match expression {
            Expression::Null(_) => Node::Null,
            Expression::Bool(value) => Node::Boolean(**value),
            Expression::Number(_) if super::terms::is_number(source) => Node::Number(source.into()),
            Expression::String(text) if source.starts_with('"') => Node::Text(text.value().clone()),
            Expression::Array(elements) => {
                Node::Sequence(elements.iter().map(|element| self.add(|tree| tree.expression(element))).collect())
            }
            Expression::Object(object) => Node::Object(self.members(&Scope::Object(object).items())),
            _ => Node::Computed(source.into()),
        }
    }
}
