//! The flags that `grant` and `revoke` share: one for each kind of rule.

use anyhow::Result;
use clap::{Arg, ArgAction, ArgGroup, ArgMatches, Command};
use tfwasm_policy::{Grant, RuleKind, Trait};

/// Names all of the flags, for another that conflicts with them or needs one.
pub const RULE_FLAGS: &str = "rules";

pub struct RuleFlags(Vec<(RuleKind, String)>);

impl RuleFlags {
    pub fn parse(&self) -> Result<Vec<Grant>> {
        self.0.iter().map(|(kind, target)| Grant::parse(*kind, target)).collect()
    }
}

impl clap::Args for RuleFlags {
    fn augment_args(command: Command) -> Command {
        let mut kinds = RuleKind::ALL.to_vec();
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
        let given = |&kind: &RuleKind| {
            matches.get_many::<String>(kind.name()).into_iter().flatten().map(move |target| (kind, target.clone()))
        };
        Ok(RuleFlags(RuleKind::ALL.iter().flat_map(given).collect()))
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        Self::from_arg_matches(matches).map(|flags| *self = flags)
    }
}
