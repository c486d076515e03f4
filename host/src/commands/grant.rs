//! `tfwasm grant`.

mod from_audit;
mod marks;

use std::io::{self, Write};
use std::path::PathBuf;

use anyhow::{Result, ensure};
use tfwasm_contract::{Address, text};
use tfwasm_package::signatures::check_key;
use tfwasm_policy::{Bound, Grant, Grants, Policy, Rule};

use super::ledger::{Ledger, PlaceFlags};
use super::rule_flags::{RULE_FLAGS, RuleFlags};
use crate::terminal::{ask, note, warn};

const EXAMPLES: &str = "\
Examples:
  tfwasm grant acme/widgets --http https://api.example.com --env 'WIDGETS_*'
  tfwasm grant acme/widgets --secret WIDGETS_TOKEN=https://api.example.com
  tfwasm grant acme/widgets --http https://vault.internal:8200 --ca ca.pem --client-cert me.pem --client-key me.key
  tfwasm grant acme/widgets --write out --tcp db.example.com:5432 --apply-only
  tfwasm grant acme/widgets --run 'aws eks get-token --cluster-name prod'
  tfwasm grant acme/widgets --read templates --project
  tfwasm grant acme/widgets --signed-by cosign.pub
  tfwasm grant acme/widgets --from-audit audit.jsonl";

/// Let a provider reach the network, files, variables or programs
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// The provider, as [host/]namespace/type
    address: Address,
    #[command(flatten)]
    rules: RuleFlags,
    #[command(flatten)]
    place: PlaceFlags,
    /// Until apply, let this command's --http only GET and HEAD, its --unix the same, its --write only read, and its --tcp and --run do nothing
    #[arg(long)]
    apply_only: bool,
    /// Allow a grant with which the provider could run any code, or of the whole home folder. With --from-audit, the same as --yes
    #[arg(long)]
    force: bool,
    /// Propose the smallest grants that would have let the run in this audit log pass
    #[arg(long, value_name = "FILE", conflicts_with_all = [RULE_FLAGS, "apply_only"])]
    from_audit: Option<PathBuf>,
    /// Write what --from-audit proposes without asking
    #[arg(long, short, requires = "from_audit")]
    yes: bool,
}

pub fn run(args: Args) -> Result<()> {
    if let Some(log) = &args.from_audit {
        // The ledger's lock is not held while the operator is asked.
        let (address, policy) = &Ledger::open(&args.place).map(|it| (it.name_of(&args.address), it.policy()))?;
        let proposal = from_audit::propose(log, address, policy)?;
        return match confirm(address, &proposal, args.yes || args.force)? {
            true => write(&args, proposal),
            false => Ok(()),
        };
    }
    let grants: Vec<_> = args.rules.parse()?.into_iter().map(|it| it.marked(args.apply_only, args.force)).collect();
    ensure!(!grants.is_empty(), "say what to grant, such as --http https://api.example.com; --help lists the flags");
    ensure!(
        !args.apply_only
            || grants.iter().any(|it| it.apply_only || matches!(it.rule, Rule::Secret(_) | Rule::PlanPost(_))),
        "--apply-only marks the --http, --tcp, --unix, --write and --run of the same command, and there are none"
    );
    write(&args, grants)
}

/// Writes all of `grants` or none.
fn write(Args { address, place, apply_only, .. }: &Args, mut grants: Vec<Grant>) -> Result<()> {
    let mut ledger = Ledger::open(place)?;
    let address = &ledger.name_of(address);
    let (held, mut meant_for_apply) = (ledger.held(address)?, Vec::new());
    for index in 0..grants.len() {
        grants[index].rule.signing_key().map(check_key).transpose()?;
        tfwasm_sandbox::check_grant(&grants[index])?;
        // These are of no use without their origin. An origin that is granted already keeps its mark.
        let (origin, apply_only) = match &grants[index].rule {
            Rule::Secret(secret) => (secret.origin.clone(), *apply_only),
            Rule::PlanPost(url) | Rule::TokenUrl(Bound { value: url, .. }) => ((&url.origin).into(), true),
            _ => continue,
        };
        let origin = Grant::from(Rule::Http(origin));
        if apply_only && !matches!(grants[index].rule, Rule::TokenUrl(_)) {
            meant_for_apply.push(origin.clone().marked(true, false));
        }
        if !held.iter().chain(&grants).cloned().collect::<Grants>().covers(&origin.clone().marked(true, false)) {
            grants.push(origin.marked(apply_only, false));
        }
    }
    // So does one that is named only to say what another flag is for.
    let anchors: Vec<_> = grants.iter().filter_map(|grant| Some(grant.unbound()?.1)).collect();
    for grant in grants.iter_mut().filter(|grant| anchors.contains(grant)) {
        let same = held.iter().find(|held| held.rule == grant.rule).map(|held| held.apply_only);
        grant.apply_only = same.unwrap_or(held.covers(&grant.clone().marked(true, false)) && !held.covers(grant));
    }
    let changed = grants.iter().map(|grant| ledger.grant(address, grant)).collect::<Result<Vec<_>>>()?;
    let (everywhere, local): (Vec<_>, Vec<_>) = grants.iter().cloned().partition(|grant| ledger.is_everywhere(grant));
    let is_projects = ledger.is_a_projects();
    let policy = ledger.save()?;
    for (grant, changed) in grants.iter().zip(changed) {
        writeln!(io::stdout(), "{} {address} {grant}", if changed { "Granted" } else { "Already granted" })?;
    }
    if !is_projects && !local.is_empty() {
        note(format_args!(
            "only a CLI that runs in this one folder gets {}",
            Grants::from_iter(local).to_string().replace('\n', " ")
        ));
    }
    if grants.iter().any(|grant| matches!(grant.rule, Rule::Native(_))) {
        note(
            "under `tfwasm exec` it gets only the variables that you pass with --env, and tfwasm cannot see which it misses",
        );
    }
    warn_of_unlisted(address, &grants, !everywhere.is_empty(), &policy);
    marks::tell(address, &grants, &held, &meant_for_apply, &policy);
    warn_of_idle_hiding(address, &grants, &policy);
    warn_of_issuers(&grants);
    Ok(())
}

fn warn_of_issuers(grants: &[Grant]) {
    for grant in grants {
        if let Rule::PlanPost(url) = &grant.rule {
            url.caution().into_iter().for_each(|caution| warn(format!("{grant}: {caution}")));
        }
    }
}

fn warn_of_unlisted(address: &Address, grants: &[Grant], are_everywhere: bool, policy: &Policy) {
    let is_listed = !policy.components(address).is_empty() || !policy.signing_keys(address).is_empty();
    if is_listed || !grants.iter().any(|grant| grant.rule.is_access()) {
        return;
    }
    match policy.grants_trusting(address).are_a_projects() {
        true if are_everywhere => warn(format!(
            "this project's own copy of {address} does not get what you grant everywhere. Add --project, or `--in .` for yourself alone"
        )),
        true => {}
        false => warn(format!(
            "no component is listed for {address} yet, so only `tfwasm serve` uses these grants until you install it"
        )),
    }
}

fn warn_of_idle_hiding(address: &Address, grants: &[Grant], policy: &Policy) {
    let held = policy.grants_trusting(address);
    for grant in grants {
        let opposites = match &grant.rule {
            Rule::HideEnv(names) => vec![Rule::Env(names.clone())],
            Rule::HideFile(path) => vec![Rule::Read(path.clone()), Rule::Write(path.clone())],
            _ => continue,
        };
        if let Some(opposite) = held.iter().find(|held| opposites.contains(&held.rule)) {
            warn(format!("{grant} changes nothing until you run `tfwasm revoke {address} {opposite}`"));
        }
    }
}

fn confirm(address: &Address, proposal: &[Grant], confirmed: bool) -> Result<bool> {
    let mut out = io::stdout();
    if proposal.is_empty() {
        writeln!(out, "The policy already allows all that the log shows {address} doing.")?;
        return Ok(false);
    }
    writeln!(out, "That run needs these further grants:\n")?;
    for line in tfwasm_policy::command(address, proposal).lines() {
        writeln!(out, "  {}", text::line(line))?;
    }
    writeln!(out)?;
    if confirmed {
        return Ok(true);
    }
    warn_of_issuers(proposal);
    let confirmed = ask("The provider chose what to ask for. Grant all of it?");
    if !confirmed {
        writeln!(out, "Nothing was written. To grant them, add --yes or run the lines above.")?;
    }
    Ok(confirmed)
}
