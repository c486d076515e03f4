//! The flags that `grant` and `revoke` share: one for each kind of rule.

use anyhow::{Result, ensure};
use clap::{Arg, ArgAction, ArgGroup, ArgMatches, Command};
use tfwasm_machine::{Machine, settle};
use tfwasm_policy::{Grant, Grants, Rule, RuleKind, Trait};

/// Names all of the flags, for another that conflicts with them or needs one.
pub const RULE_FLAGS: &str = "rules";

pub struct RuleFlags(Vec<(RuleKind, String)>);

impl RuleFlags {
    pub fn parse(&self) -> Result<Vec<Grant>> {
        self.parse_among(&Grants::default())
    }

    /// A flag that qualifies another, and is given without it, stands for its likes in `held`.
    pub fn parse_among(&self, held: &Grants) -> Result<Vec<Grant>> {
        let here = Machine::here()?;
        let plain = self.0.iter().filter(|(kind, _)| kind.anchor().is_none());
        let mut grants =
            plain.map(|(kind, target)| settle(Grant::parse(*kind, target)?, &here)).collect::<Result<Vec<_>>>()?;
        let mut anchors = grants.clone();
        if !grants.iter().any(|grant| grant.rule.kind() == RuleKind::Http) {
            anchors.extend(Grants::from_iter(grants.clone()).secrets().map(|it| Rule::Http(it.origin.clone()).into()));
        }
        for (kind, value) in &self.0 {
            let Some(anchor) = kind.anchor() else { continue };
            let bind = |anchor: &Grant| settle(Grant::parse_bound(*kind, value, anchor)?, &here);
            let mut bound =
                anchors.iter().filter(|it| it.rule.kind() == anchor).map(bind).collect::<Result<Vec<_>>>()?;
            if bound.is_empty() {
                let is_like =
                    |it: &&Grant| it.unbound().is_some_and(|(_, anchor)| bind(&anchor).is_ok_and(|ours| ours == **it));
                bound.extend(held.iter().filter(is_like).cloned());
            }
            ensure!(
                !bound.is_empty(),
                "--{} needs the --{} that it is for, in the same command",
                kind.name(),
                anchor.name()
            );
            grants.extend(bound);
        }
        Ok(grants)
    }
}

impl clap::Args for RuleFlags {
    fn augment_args(command: Command) -> Command {
        let mut kinds = Vec::from_iter(RuleKind::grantable());
        kinds.sort_by_key(|kind| kind.is(Trait::Identity));
        let flags = kinds.into_iter().map(|kind| {
            let action = if kind.is(Trait::Limit) { ArgAction::Set } else { ArgAction::Append };
            let flag = Arg::new(kind.name()).long(kind.name()).value_name(kind.argument());
            flag.help(kind.help()).action(action).group(RULE_FLAGS)
        });
        command.group(ArgGroup::new(RULE_FLAGS).multiple(true)).args(flags)
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}

impl clap::FromArgMatches for RuleFlags {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let given = |kind: RuleKind| {
            matches.get_many::<String>(kind.name()).into_iter().flatten().map(move |target| (kind, target.clone()))
        };
        Ok(RuleFlags(RuleKind::grantable().flat_map(given).collect()))
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        Self::from_arg_matches(matches).map(|flags| *self = flags)
    }
}
