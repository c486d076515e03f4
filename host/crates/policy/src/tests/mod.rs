mod editing;
mod files;
mod network;
mod parsing;
mod places;
mod programs;
mod proxies;
mod secrets;
mod unix;
mod variables;

use std::path::Path;

use anyhow::Result;
use tfwasm_contract::Address;

use super::{Destination, Dialect, Grant, Grants, Place, Policy, RuleKind, file};

fn parse(text: &str) -> Result<Policy> {
    file::parse(text, Path::new("policy.toml"), Dialect::Policy)
}

fn address(text: &str) -> Address {
    text.parse().unwrap()
}

/// `KIND TARGET`, with a `!` in front for `--apply-only`.
fn try_grant(text: &str) -> Result<Grant> {
    let (kind, target) = text.trim_start_matches('!').split_once(' ').unwrap();
    Ok(Grant::parse(RuleKind::named(kind).unwrap(), target)?.marked(text.starts_with('!'), false))
}

fn grant(text: &str) -> Grant {
    try_grant(text).unwrap()
}

fn grants(texts: &[&str]) -> Grants {
    texts.iter().map(|text| grant(text)).collect()
}

fn to(url: &str) -> Destination {
    Destination::of_uri(&url.parse().unwrap()).unwrap()
}
