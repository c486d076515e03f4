//! Turns an audit log into the grants that its run lacked.

use std::fs::File;
use std::io::{BufRead, BufReader, Read};
use std::path::Path;

use anyhow::{Context, Result, ensure};
use tfwasm_contract::Address;
use tfwasm_policy::audit::Record;
use tfwasm_policy::{Grant, Grants, Policy, Rule, Trait, fewest};

use crate::terminal::warn;

const MAX_LINE_BYTES: u64 = 4 << 20;
const MAX_NEEDS: usize = 1000;

pub fn propose(log: &Path, address: &Address, policy: &Policy) -> Result<Vec<Grant>> {
    let needs = read_needs(log, address).with_context(|| format!("cannot use the audit log {}", log.display()))?;
    let held = policy.grants_trusting(address);
    // A wildcard may be the very grant that fell short, as it does of a private address.
    let is_exact = |grant: &&Grant| !matches!(&grant.rule, Rule::Http(to) | Rule::Tcp(to) if to.is_wildcard());
    let exact: Grants = held.iter().filter(is_exact).cloned().collect();
    let components: Vec<_> = policy.components(address).into_iter().chain(policy.approved_components()).collect();

    let mut missing: Vec<Grant> = Vec::new();
    for (grant, was_allowed) in needs {
        match &grant.rule {
            Rule::Component(digest) if components.contains(digest) => {}
            _ if missing.contains(&grant) || (if was_allowed { &held } else { &exact }).covers(&grant) => {}
            _ if grant.force => warn(format!("the run also lacked {grant}, which is too wide to propose")),
            _ => missing.push(grant),
        }
    }
    Ok(fewest(&missing, &held))
}

/// Each grant that `address` needed, and whether the access was allowed.
fn read_needs(log: &Path, address: &Address) -> Result<Vec<(Grant, bool)>> {
    let mut reader = BufReader::new(File::open(log)?);
    let (mut needs, mut is_mentioned) = (Vec::new(), false);
    for number in 1.. {
        let mut line = String::new();
        let length = (&mut reader).take(MAX_LINE_BYTES).read_line(&mut line).context("it is not UTF-8 text")?;
        if length == 0 {
            break;
        }
        let line = line.trim_start_matches('\u{feff}').trim();
        if line.is_empty() {
            continue;
        }
        let record: Record =
            serde_json::from_str(line).with_context(|| format!("line {number} is not an audit record"))?;
        if !address.overlaps(&record.provider) {
            continue;
        }
        is_mentioned = true;
        for entry in &record.event.needs {
            let need =
                (entry.to_grant().with_context(|| format!("on line {number}"))?, record.event.allowed != Some(false));
            ensure!(
                need.0.rule.kind().is(Trait::Audited),
                "line {number} asks for {}, which tfwasm never records",
                need.0
            );
            if !needs.contains(&need) {
                needs.push(need);
            }
            ensure!(needs.len() <= MAX_NEEDS, "it needs over {MAX_NEEDS} different grants; write a wildcard yourself");
        }
    }
    ensure!(is_mentioned, "it has no record of {address}");
    Ok(needs)
}
