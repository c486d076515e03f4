//! Random edits of an awkward block.

use std::cell::Cell;
use std::collections::BTreeSet;

use fastrand::Rng;
use hcl_edit::expr::{Traversal, TraversalOperator};
use hcl_edit::visit::{self, Visit};

use super::*;
use crate::hcl;

const META: &str = "  lifecycle { create_before_destroy = true }\n";
const NEIGHBOUR: &str = "/* é */ locals { keep =  1 }\n";
const BODY: &str = r#" # one
  title /* two */ = <<EOT
${var.a}
EOT
  mode = var.b ? 1 : 2 // three

  options = { port : var.c, "b" = { b = 1 } /* four */ }
  routes = [ # five
    { port = 1 },
  ]
  settings /* six */ { port = "}" }
  rule {
    # seven
    b = [
      1,
    ]
  }
  dynamic "tag" {
    for_each = var.d
    content { b = tag.value }
  }
"#;

fn random_path(random: &mut Rng) -> Vec<String> {
    let top = ["title", "mode", "options", "routes", "settings", "rule", "tag"][random.usize(..7)];
    let inner = (0..random.usize(..2)).map(|_| ["port", "b"][random.usize(..2)]);
    [top].into_iter().chain(inner).map(String::from).collect()
}

fn random_edit(random: &mut Rng) -> Edit {
    let (path, other) = (random_path(random), random_path(random));
    let (argument, text) = (Term::Argument(other[other.len() - 1].clone()), Term::Text("\"}\nEOT\n${var.z}".into()));
    match random.usize(..7) {
        0 => Edit::ToBlock(path),
        1 => Edit::ToArgument(path),
        2 => Edit::Remove(path),
        3 => Edit::Set(SetEdit { path, occurrence: None, value: vec![argument] }),
        4 => {
            let value = vec![Term::Object(vec![("b".into(), 1), ("}\nx {".into(), 2)]), argument, text];
            Edit::Set(SetEdit { path, occurrence: None, value })
        }
        _ => Edit::Move(MoveEdit { source: path, target: other, same_value: true }),
    }
}

#[derive(Default)]
struct Variables(BTreeSet<String>);

impl Visit for Variables {
    fn visit_traversal(&mut self, node: &Traversal) {
        let names = node.operators.iter().filter_map(|step| match step.value() {
            TraversalOperator::GetAttr(name) => Some(name),
            _ => None,
        });
        self.0.insert(
            node.expr
                .as_variable()
                .into_iter()
                .chain(names.map(|name| name.value()))
                .map(|name| name.as_str())
                .collect::<Vec<_>>()
                .join("."),
        );
        visit::visit_traversal(self, node);
    }
}

#[test]
fn whatever_is_accepted_stays_inside_the_block_and_adds_no_reference() {
    let (mut random, mut changed) = (Rng::with_seed(9), 0);
    let old = thing(&format!("{BODY}{META}")) + NEIGHBOUR;
    for _ in 0..400 {
        let edits: Vec<_> = (0..random.usize(1..4)).map(|_| random_edit(&mut random)).collect();
        let once = Cell::new(edits.clone());
        let new = match upgrade_with(&[("a.tf", &old)], |_| once.take()) {
            Ok((mut files, _)) => files.remove(0),
            Err(error) => {
                assert!(format!("{error:#}").contains("not in the schema"), "{edits:?}: {error:#}");
                continue;
            }
        };
        changed += usize::from(new != old);
        let (body, mut variables) = (hcl::parse(&new).unwrap(), Variables::default());
        variables.visit_body(&body);
        let is_known = |name: &String| old.contains(name) || name.ends_with(".value");
        assert!(body.len() == 2 && variables.0.iter().all(is_known), "{edits:?}\n{new}");
        assert!(new.ends_with(&format!("{META}}}\n{NEIGHBOUR}")), "{edits:?}\n{new}");
        // The parser here is more lenient than the CLIs about what follows a heredoc.
        assert!(new.lines().all(|line| line == "EOT" || !line.starts_with("EOT")), "{edits:?}\n{new}");
        if !edits.iter().any(|edit| matches!(edit, Edit::Remove(_) | Edit::Set(_))) {
            let comments = ["one", "two", "three", "four", "five", "six", "seven"];
            assert!(comments.iter().all(|comment| new.contains(comment)), "{edits:?}\n{new}");
        }
    }
    assert!(changed > 100, "only {changed} cases changed the file");
}
