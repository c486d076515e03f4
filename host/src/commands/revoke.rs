//! `tfwasm revoke`.

use std::io::{self, Write};

use anyhow::{Result, bail};
use tfwasm_contract::Address;
use tfwasm_policy::{Grant, Rule, Trait};

use super::ledger::{Ledger, PlaceFlags};
use super::rule_flags::{RULE_FLAGS, RuleFlags};
use crate::terminal::warn;

const EXAMPLES: &str = "\
Examples:
  tfwasm revoke acme/widgets --http https://api.example.com
  tfwasm revoke acme/widgets";

/// Take grants away from a provider: those named, or all of them
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// The provider, as [host/]namespace/type
    address: Address,
    #[command(flatten)]
    rules: RuleFlags,
    #[command(flatten)]
    place: PlaceFlags,
    // A rule is revoked whatever its marks. They are accepted so that a `grant` line can be reused.
    #[arg(long, hide = true, requires = RULE_FLAGS)]
    apply_only: bool,
    #[arg(long, hide = true)]
    force: bool,
}

pub fn run(Args { address, rules, place, .. }: Args) -> Result<()> {
    let mut ledger = Ledger::open(&place)?;
    let address = ledger.name_of(&address);
    let named = rules.parse_among(&ledger.held(&address)?)?;
    let mut revoked = if named.is_empty() { ledger.revoke_all(&address)? } else { Vec::new() };
    for grant in &named {
        let kind = grant.rule.kind();
        let is_meant = |rule: &Rule| {
            *rule == grant.rule
                || kind.is(Trait::Limit) && rule.kind() == kind
                || rule.component().is_some_and(|digest| grant.rule == Rule::Component(digest))
        };
        revoked.extend(ledger.revoke(&address, is_meant)?);
        if !revoked.iter().any(|gone| is_meant(&gone.rule)) {
            bail!(
                "{address} has no grant {grant}, so nothing was revoked; `tfwasm list` shows its grants, and which take --project or --in"
            );
        }
    }
    // Left behind, a --token-url would still let plans log in.
    let anchors = revoked.clone();
    let is_orphan = |rule: &Rule| {
        Grant::from(rule.clone())
            .unbound()
            .is_some_and(|(_, anchor)| anchors.iter().any(|gone| gone.rule == anchor.rule))
    };
    revoked.extend(ledger.revoke(&address, is_orphan)?);
    let policy = ledger.save()?;
    if revoked.is_empty() {
        writeln!(io::stdout(), "{address} has no grants")?;
    }
    let left = policy.grants_trusting(&address);
    for grant in &revoked {
        writeln!(io::stdout(), "Revoked {address} {grant}")?;
        if left.covers(grant) {
            warn(format!("a wider grant still allows {grant}; `tfwasm list` shows it"));
        }
    }
    Ok(())
}
