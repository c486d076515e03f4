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
    let held = policy.grants_trusting(address);
    let needs =
        read_needs(log, address, &held).with_context(|| format!("cannot use the audit log {}", log.display()))?;
    // A wildcard may be the very grant that fell short, as it does of a private address.
    let is_exact = |grant: &&Grant| !matches!(&grant.rule, Rule::Http(to) | Rule::Tcp(to) if to.is_wildcard());
    let exact: Grants = held.iter().filter(is_exact).cloned().collect();
    let components: Vec<_> = policy.components(address).into_iter().chain(policy.approved_components()).collect();

    let mut missing: Vec<Grant> = Vec::new();
    for (grant, was_allowed) in needs {
        match &grant.rule {
            Rule::Component(digest) if components.contains(digest) => {}
            _ if missing.contains(&grant) || !was_allowed && exact.covers(&grant) => {}
            _ if grant.force => warn(format!("the run also lacked {grant}, which is too wide to propose")),
            _ => missing.push(grant),
        }
    }
    Ok(fewest(&missing, &held))
}

/// Each grant that `address` needed, and whether the access was allowed. Those that were, and still are, are left out.
fn read_needs(log: &Path, address: &Address, held: &Grants) -> Result<Vec<(Grant, bool)>> {
    let mut reader = BufReader::new(File::open(log)?);
    let (mut needs, mut is_mentioned) = (Vec::new(), false);
    for number in 1.. {
        let mut line = Vec::new();
        if (&mut reader).take(MAX_LINE_BYTES).read_until(b'\n', &mut line)? == 0 {
            break;
        }
        let Some(record) = parse(&line, number)? else { continue };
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
            if !(needs.contains(&need) || need.1 && held.covers(&need.0)) {
                needs.push(need);
            }
            ensure!(needs.len() <= MAX_NEEDS, "it needs over {MAX_NEEDS} different grants; write a wildcard yourself");
        }
    }
    ensure!(is_mentioned, "it has no record of {address}");
    Ok(needs)
}

/// A full disk or a power cut can leave half a record, which the next one then follows on the same line.
fn parse(line: &[u8], number: usize) -> Result<Option<Record>> {
    const START: &str = "{\"time\":";
    let text = String::from_utf8_lossy(line);
    let text = text.trim_start_matches('\u{feff}').trim();
    let error = match serde_json::from_str(text) {
        _ if text.is_empty() => return Ok(None),
        Ok(record) => return Ok(Some(record)),
        Err(error) => error,
    };
    let last = text.rfind(START).filter(|at| *at > 0).and_then(|at| serde_json::from_str(&text[at..]).ok());
    if last.is_none() && !(text.starts_with(START) || START.starts_with(text)) || error.is_data() {
        ensure!(str::from_utf8(line).is_ok(), "it is not UTF-8 text");
        return Err(error).with_context(|| format!("line {number} is not an audit record"));
    }
    warn(format!("line {number} of the audit log has a record that was cut off, so a grant may be missing"));
    Ok(last)
}
