//! The grants of one provider, and the questions that the sandbox asks of them.

use std::fmt;
use std::net::IpAddr;
use std::time::Duration;

use http::Method;

use super::{Destination, Grant, Host, Pattern, Protocol, Rule, Scope, Secret};
use crate::digest::Digest;

const DEFAULT_MEMORY: u64 = 2 << 30;
const DEFAULT_COMPUTE: Duration = Duration::from_secs(5 * 60);

/// An instance is planning until its first ApplyResourceChange or InvokeAction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Phase {
    Plan,
    Apply,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Refusal {
    NotGranted,
    UntilApply,
}

#[derive(Clone, Debug, Default)]
pub struct Grants {
    pub(super) held: Vec<Grant>,
    pub(super) withheld: Vec<Grant>,
    pub(super) unlisted: Vec<Digest>,
}

impl Grants {
    pub fn iter(&self) -> impl Iterator<Item = &Grant> {
        self.held.iter()
    }

    pub fn is_empty(&self) -> bool {
        self.held.is_empty()
    }

    /// The package's components that the policy does not list for its address.
    pub fn unlisted(&self) -> &[Digest] {
        &self.unlisted
    }

    /// What the address is granted but this package is not, because of its unlisted components.
    pub fn withheld(&self) -> Grants {
        self.withheld.iter().cloned().collect()
    }

    /// Bytes of memory.
    pub fn memory(&self) -> u64 {
        let limit = self.held.iter().rev().find_map(|grant| match grant.rule {
            Rule::Memory(size) => Some(size.0),
            _ => None,
        });
        limit.unwrap_or(DEFAULT_MEMORY)
    }

    /// How long a guest may compute without waiting for anything.
    pub fn compute(&self) -> Duration {
        let limit = self.held.iter().rev().find_map(|grant| match grant.rule {
            Rule::Compute(span) => Some(span.0),
            _ => None,
        });
        limit.unwrap_or(DEFAULT_COMPUTE)
    }

    /// These grants without those for files and the network.
    pub fn variables_only(&self) -> Grants {
        let kept = |rule: &Rule| matches!(rule, Rule::Env(_) | Rule::Secret(_)) || rule.kind().is_limit();
        self.iter().filter(|grant| kept(&grant.rule)).cloned().collect()
    }

    pub fn shows_variable(&self, name: &str) -> bool {
        self.iter().any(|grant| matches!(&grant.rule, Rule::Env(variables) if variables.matches(name)))
    }

    pub fn secrets(&self) -> impl Iterator<Item = &Secret> {
        self.iter().filter_map(|grant| match &grant.rule {
            Rule::Secret(secret) => Some(secret),
            _ => None,
        })
    }

    /// Whether `wanted` would add nothing to these grants.
    pub fn covers(&self, wanted: &Grant) -> bool {
        let strong_enough = |held: &&Grant| {
            (!held.apply_only || wanted.apply_only || matches!(wanted.rule, Rule::Read(_)))
                && (held.force || !wanted.force)
        };
        self.iter().filter(strong_enough).any(|held| match (&held.rule, &wanted.rule) {
            (Rule::Http(held), Rule::Http(wanted)) | (Rule::Tcp(held), Rule::Tcp(wanted)) => held.covers(wanted),
            (Rule::Write(held), Rule::Write(wanted)) | (Rule::Read(held) | Rule::Write(held), Rule::Read(wanted)) => {
                held.covers(wanted)
            }
            (Rule::Env(held), Rule::Env(wanted)) => held.covers(wanted),
            (held, wanted) => held == wanted,
        })
    }

    pub fn check_request(&self, to: &Destination, method: &Method, path: &str, phase: Phase) -> Result<(), Refusal> {
        let is_plan_post =
            |grant: &Grant| matches!(&grant.rule, Rule::PlanPost(url) if url.origin == *to && url.path == path);
        let reads = match *method {
            Method::GET | Method::HEAD => true,
            Method::POST => self.iter().any(is_plan_post),
            _ => false,
        };
        self.check(|pattern| pattern.matches(to), if reads { Phase::Apply } else { phase })
    }

    pub fn check_connection(&self, to: &Destination, phase: Phase) -> Result<(), Refusal> {
        self.check(|pattern| pattern.matches(to), phase)
    }

    /// A guest may resolve the names that it may open a TCP connection to.
    pub fn check_lookup(&self, host: &Host, phase: Phase) -> Result<(), Refusal> {
        let ports = self.tcp_destinations(host).map(|to| self.check_connection(&to, phase));
        ports.reduce(Result::or).unwrap_or(Err(Refusal::NotGranted))
    }

    /// One destination for each `--tcp` rule that matches `host`.
    pub fn tcp_destinations(&self, host: &Host) -> impl Iterator<Item = Destination> {
        let patterns = self.patterns().map(|(pattern, _)| pattern);
        patterns
            .filter(|pattern| pattern.protocol == Protocol::Tcp && pattern.matches_host(host))
            .map(|pattern| Destination { protocol: Protocol::Tcp, host: host.clone(), port: pattern.first_port() })
    }

    /// Whether a granted destination may be reached at `ip`, an address that its name resolved to.
    pub fn reaches(&self, to: &Destination, ip: IpAddr, phase: Phase) -> bool {
        let naming =
            |to: &Destination, phase| self.check(|pattern| !pattern.is_wildcard() && pattern.matches(to), phase);
        let is_named = |to| naming(to, Phase::Apply).is_ok();
        let by_name = match Scope::of(ip) {
            Scope::Public => true,
            Scope::Private => is_named(to),
            Scope::Local => to.host.is_loopback() && ip.is_loopback() && is_named(to),
        };
        // Only the name's rule judges each request. If that lets all through, the address's `--apply-only` holds here.
        let is_judged = self.check_connection(to, phase).is_err();
        by_name || naming(&to.at(ip), if is_judged { Phase::Apply } else { phase }).is_ok()
    }

    fn check(&self, matches: impl Fn(&Pattern) -> bool, phase: Phase) -> Result<(), Refusal> {
        // A rule that names the host decides alone. It may reach addresses that a wildcard may not, so a wildcard
        // must not lift its `--apply-only`.
        let matching = self.patterns().filter(|(pattern, _)| matches(pattern));
        match matching.map(|(pattern, apply_only)| (pattern.is_wildcard(), apply_only)).min() {
            None => Err(Refusal::NotGranted),
            Some((_, true)) if phase == Phase::Plan => Err(Refusal::UntilApply),
            Some(_) => Ok(()),
        }
    }

    fn patterns(&self) -> impl Iterator<Item = (&Pattern, bool)> {
        self.iter().filter_map(|grant| match &grant.rule {
            Rule::Http(pattern) | Rule::Tcp(pattern) => Some((pattern, grant.apply_only)),
            _ => None,
        })
    }
}

impl FromIterator<Grant> for Grants {
    fn from_iter<I: IntoIterator<Item = Grant>>(grants: I) -> Grants {
        Grants { held: grants.into_iter().collect(), ..Grants::default() }
    }
}

/// One grant on each line.
impl fmt::Display for Grants {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.iter().map(Grant::to_string).collect::<Vec<_>>().join("\n"))
    }
}
