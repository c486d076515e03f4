//! One line of the policy, which is also one flag of `tfwasm grant`.

use std::fmt;

use anyhow::{Context, Result, anyhow, ensure};
use tfwasm_contract::{Address, Request, text};

use crate::{Rule, RuleKind, Trait};

pub const MAX_RULE_BYTES: usize = 4096;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Grant {
    pub rule: Rule,
    /// Changes are allowed only once the instance has begun to apply.
    pub apply_only: bool,
    /// It is granted although it may let the provider run any code, or shows the whole home folder.
    pub force: bool,
}

impl Grant {
    pub fn parse(kind: RuleKind, target: &str) -> Result<Grant> {
        let name = kind.name();
        ensure!(target.len() <= MAX_RULE_BYTES, "this {name} rule is longer than {MAX_RULE_BYTES} bytes");
        let target = target.trim();
        let rule = match text::line(target) == target {
            true => kind.parse(target),
            false => Err(anyhow!("it contains a control character")),
        };
        rule.map(Grant::from).map_err(|why| anyhow!("{target:?} is not a valid {name} rule: {why}"))
    }

    pub fn requested(Request { kind, target, .. }: &Request) -> Result<Grant> {
        let mut kinds = RuleKind::ALL.iter().filter(|kind| kind.is(Trait::Requested));
        let names: Vec<_> = kinds.clone().map(|kind| kind.name()).collect();
        let unknown = || format!("{kind:?} cannot be requested; the kinds are {}", names.join(", "));
        Grant::parse(*kinds.find(|known| known.name() == kind).with_context(unknown)?, target)
    }

    /// Sets whichever of the two marks this kind of grant can carry.
    pub fn marked(self, apply_only: bool, force: bool) -> Grant {
        let kind = self.rule.kind();
        Grant { apply_only: apply_only && kind.is(Trait::ApplyOnly), force: force && kind.is(Trait::Force), ..self }
    }

    fn flag(&self) -> String {
        let (target, anchor) = match self.unbound() {
            Some((value, anchor)) => (value, anchor.flag() + " "),
            None => (self.rule.target(), String::new()),
        };
        let separator = if target.starts_with('-') { '=' } else { ' ' };
        let word = match self.rule {
            // Its own double quotes read better inside single ones than escaped.
            Rule::Run(_) if target.contains('"') => format!("'{}'", target.replace('\'', r"'\''")),
            _ => text::shell_word(&target),
        };
        format!("{anchor}--{}{separator}{word}", self.rule.kind().name())
    }
}

impl From<Rule> for Grant {
    fn from(rule: Rule) -> Grant {
        Grant { rule, apply_only: false, force: false }
    }
}

/// The flags that give this grant, quoted for a shell.
impl fmt::Display for Grant {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&flags(&[self]))
    }
}

/// The command that gives `grants`. `--apply-only` marks a whole command, so a mix takes two, one on each line. So
/// does a rule that qualifies all others of a kind.
pub fn command(address: &Address, grants: &[Grant]) -> String {
    let (bound, plain): (Vec<&Grant>, Vec<_>) = grants.iter().partition(|grant| grant.rule.kind().anchor().is_some());
    let (always, apply_only): (Vec<&Grant>, Vec<_>) = plain.iter().partition(|grant| !grant.apply_only);
    let mut groups = match always.iter().any(|grant| grant.rule.kind().is(Trait::ApplyOnly)) {
        true => vec![always, apply_only],
        false => vec![plain],
    };
    groups.extend(bound.into_iter().map(|grant| vec![grant]));
    let groups = groups.iter().filter(|group| !group.is_empty());
    groups.map(|group| format!("tfwasm grant {address} {}", flags(group))).collect::<Vec<_>>().join("\n")
}

fn flags(grants: &[&Grant]) -> String {
    let mut words: Vec<_> = grants.iter().map(|grant| grant.flag()).collect();
    words.extend(grants.iter().any(|grant| grant.apply_only).then(|| "--apply-only".into()));
    words.extend(grants.iter().any(|grant| grant.force).then(|| "--force".into()));
    words.join(" ")
}
