//! What the operator allows each provider, as pure functions of the policy's text and of [`Facts`].

pub mod audit;
mod bound;
mod capabilities;
mod draft;
mod file;
mod grant;
mod grants;
mod limits;
mod rules;
#[cfg(test)]
mod tests;
mod vetting;

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use anyhow::Result;
use tfwasm_contract::{Address, Digest};

pub use self::bound::Bound;
pub use self::capabilities::files::{
    CODE_FOLDERS, CONFIDENTIAL_HEAD, Facts, GrantedPath, Guarded, Located, Objection, has_confidential_name,
    is_confidential, is_configuration, normalize, objection, objection_to_new,
};
pub use self::capabilities::http::PostUrl;
pub use self::capabilities::network::{Destination, Host, Pattern, Protocol, Scope};
pub use self::capabilities::programs::{CommandLine, Launch, Surroundings, loads_code, locate_program};
pub use self::capabilities::proxies::{Proxies, Proxy};
pub use self::capabilities::secrets::Secret;
pub use self::capabilities::tls::{Authority, PemFile, server_name_needs_grant};
pub use self::capabilities::unix::SocketPath;
pub use self::capabilities::variables::{Sight, Variables, looks_meant_for};
pub use self::draft::Draft;
pub use self::grant::{Grant, MAX_RULE_BYTES, command};
pub use self::grants::{Grants, Phase, Refusal};
pub use self::rules::{Rule, RuleKind, Trait};
pub use self::vetting::vet;

/// The policy file's contents.
#[derive(Clone, Debug, Default)]
pub struct Policy {
    /// An address without a host sorts first, so a limit set for one registry overrides it.
    entries: BTreeMap<Address, Vec<Grant>>,
}

impl Policy {
    /// Reads the text of the policy at `path`, which only names it in messages.
    pub fn parse(text: &str, path: &Path) -> Result<Policy> {
        file::parse(text, path)
    }

    pub fn addresses(&self) -> impl Iterator<Item = &Address> {
        self.entries.keys()
    }

    /// The grants of a package that claims `address`. They apply only if each of its components is listed.
    pub fn grants(&self, address: &Address, digests: &[Digest]) -> Grants {
        let mut grants = Grants { secret_names: self.secret_names(), ..Grants::default() };
        // Digests are looked up from each entry's own address. Otherwise a package listed for one registry could
        // claim the address without a host, and get what was granted to its namesake in the other.
        for (entry, list) in self.overlapping(address) {
            let access = list.iter().filter(|grant| grant.rule.is_access()).cloned();
            let listed = self.components(entry);
            match digests.iter().all(|digest| listed.contains(digest)) {
                true => grants.held.extend(access),
                false => grants.withheld.extend(access),
            }
        }
        let listed = self.components(address);
        grants.unlisted = digests.iter().filter(|digest| !listed.contains(digest)).copied().collect();
        grants
    }

    /// The grants of `address`, for components that the operator named on the command line.
    pub fn grants_trusting(&self, address: &Address) -> Grants {
        self.grants(address, &[])
    }

    /// The components that the grants of `address` apply to.
    pub fn components(&self, address: &Address) -> Vec<Digest> {
        let digests = self.rules(address).filter_map(|rule| match rule {
            Rule::Component(digest) => Some(*digest),
            _ => None,
        });
        digests.collect::<BTreeSet<_>>().into_iter().collect()
    }

    /// The `h1:` hashes of the native packages that `tfwasm exec` may run as `address`.
    pub fn native(&self, address: &Address) -> Vec<String> {
        let hashes = self.rules(address).filter_map(|rule| match rule {
            Rule::Native(hash) => Some(hash.clone()),
            _ => None,
        });
        hashes.collect()
    }

    /// The variables that hold a secret for any provider.
    pub fn secret_names(&self) -> BTreeSet<String> {
        let names = self.entries.values().flatten().filter_map(|grant| match &grant.rule {
            Rule::Secret(secret) => Some(secret.name.clone()),
            _ => None,
        });
        names.collect()
    }

    fn rules(&self, address: &Address) -> impl Iterator<Item = &Rule> {
        self.overlapping(address).flat_map(|(_, list)| list).map(|grant| &grant.rule)
    }

    fn overlapping(&self, address: &Address) -> impl Iterator<Item = (&Address, &Vec<Grant>)> {
        self.entries.iter().filter(move |(entry, _)| overlap(entry, address))
    }
}

fn overlap(a: &Address, b: &Address) -> bool {
    a.covers(b) || b.covers(a)
}
