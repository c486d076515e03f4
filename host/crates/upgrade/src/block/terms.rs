//! Writes a guest's terms as HCL.

use hcl_edit::expr::Expression;
use tfwasm_contract::wit::Term;

use crate::hcl::{self, Scope, span};

pub fn is_number(text: &str) -> bool {
    text.trim() == text && serde_json::from_str::<serde_json::Number>(text).is_ok()
}

/// Terms that have passed `rules::check`, in the scope whose arguments they may use.
pub struct Terms<'a> {
    pub terms: &'a [Term],
    pub text: &'a str,
    pub scope: Scope<'a>,
    pub newline: &'a str,
}

impl Terms<'_> {
    /// An upper bound on the bytes that are copied from the user's arguments, or `None` if one of those is missing.
    pub fn copied(&self) -> Option<usize> {
        let copied = |term: &Term| match term {
            Term::Argument(name) => self.scope.argument(name).map(|value| span(value).len()),
            _ => Some(0),
        };
        self.terms.iter().map(copied).sum()
    }

    pub fn write(&self, index: u32) -> String {
        match self.term(index) {
            Term::Null => "null".into(),
            Term::Boolean(value) => value.to_string(),
            Term::Number(number) => number.clone(),
            Term::Text(text) => hcl::quote(text),
            Term::Argument(name) => match self.scope.argument(name) {
                Some(value) if index > 0 && hcl::ends_in_heredoc(self.text, value) => {
                    format!("({}{})", &self.text[span(value)], self.newline)
                }
                Some(value) => self.text[span(value)].into(),
                None => "null".into(),
            },
            Term::Sequence(parts) => format!("[{}]", self.list(parts)),
            Term::Object(members) if members.is_empty() => "{}".into(),
            Term::Object(members) => {
                let members = members.iter().map(|(name, part)| format!("{} = {}", key(name), self.write(*part)));
                format!("{{ {} }}", members.collect::<Vec<_>>().join(", "))
            }
            Term::Call((name, parts)) => format!("{name}({})", self.list(parts)),
            Term::Conditional((test, yes, no)) => {
                let is_comparison = matches!(self.terms[*test as usize], Term::IsNull(_));
                let test = if is_comparison { self.write(*test) } else { self.operand(*test) };
                format!("{test} ? {} : {}", self.operand(*yes), self.operand(*no))
            }
            Term::IsNull(part) => format!("{} == null", self.operand(*part)),
        }
    }

    /// Skips a test for null that the user's expression could never meet.
    fn term(&self, index: u32) -> &Term {
        let term = &self.terms[index as usize];
        if let Term::Conditional((test, _, otherwise)) = term
            && let Term::IsNull(tested) = self.terms[*test as usize]
            && let Term::Argument(name) = &self.terms[tested as usize]
            && self.scope.argument(name).is_some_and(is_never_null)
        {
            return self.term(*otherwise);
        }
        term
    }

    fn list(&self, parts: &[u32]) -> String {
        parts.iter().map(|part| self.write(*part)).collect::<Vec<_>>().join(", ")
    }

    fn operand(&self, index: u32) -> String {
        let has_operator = match self.term(index) {
            Term::Argument(name) => {
                matches!(self.scope.argument(name), Some(Expression::Conditional(_) | Expression::BinaryOp(_)))
            }
            term => matches!(term, Term::Conditional(_) | Term::IsNull(_)),
        };
        if has_operator { format!("({})", self.write(index)) } else { self.write(index) }
    }
}

fn is_never_null(expression: &Expression) -> bool {
    match expression {
        // A lone `"${a}"` is `a` itself.
        Expression::StringTemplate(template) => template.len() > 1,
        Expression::Null(_) | Expression::Variable(_) | Expression::Traversal(_) | Expression::FuncCall(_) => false,
        Expression::Conditional(choice) => is_never_null(&choice.true_expr) && is_never_null(&choice.false_expr),
        Expression::Parenthesis(inner) => is_never_null(inner.inner()),
        _ => true,
    }
}

fn key(name: &str) -> String {
    let is_bare = name.is_ascii() && hcl::is_identifier(name) && !matches!(name, "for" | "null" | "true" | "false");
    if is_bare { name.into() } else { hcl::quote(name) }
}
