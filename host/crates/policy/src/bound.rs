//! Rules that qualify another. A command gives both flags, and the policy file has `VALUE for ANCHOR`.

use std::fmt;

use anyhow::{Context, Result};

use crate::rules::Target;
use crate::{Grant, RuleKind, Trait};

const SEPARATOR: &str = " for ";

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Bound<V, A> {
    pub value: V,
    /// The target of the rule that this one qualifies.
    pub anchor: A,
}

impl<V, A> Bound<V, A> {
    pub(crate) fn parse(text: &str, value: impl Fn(&str) -> Result<V>, anchor: fn(&str) -> Result<A>) -> Result<Self> {
        let parts =
            text.rsplit_once(SEPARATOR).context("add the word `for`, and the origin or secret that it is for")?;
        Ok(Bound { value: value(parts.0.trim())?, anchor: anchor(parts.1.trim())? })
    }
}

impl<V: fmt::Display, A: fmt::Display> fmt::Display for Bound<V, A> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}{SEPARATOR}{}", self.value, self.anchor)
    }
}

impl<V: fmt::Display + PartialEq, A: fmt::Display + PartialEq> Target for Bound<V, A> {}

impl RuleKind {
    /// The kind of rule that this kind qualifies.
    pub fn anchor(self) -> Option<RuleKind> {
        let anchors = [(Trait::WithHttp, RuleKind::Http), (Trait::WithSecret, RuleKind::Secret)];
        anchors.into_iter().find(|(with, _)| self.is(*with)).map(|(_, kind)| kind)
    }
}

impl Grant {
    pub fn parse_bound(kind: RuleKind, value: &str, anchor: &Grant) -> Result<Grant> {
        Grant::parse(kind, &format!("{value}{SEPARATOR}{}", anchor.rule.target()))
    }

    /// This rule's own argument, and the rule that it qualifies.
    pub fn unbound(&self) -> Option<(String, Grant)> {
        let (kind, target) = (self.rule.kind().anchor()?, self.rule.target());
        let (value, anchor) = target.rsplit_once(SEPARATOR)?;
        Some((value.into(), Grant::parse(kind, anchor).ok()?))
    }
}
