//! What the operator allows each provider, as pure functions of the policy's text and of [`Facts`].

pub mod audit;
mod bound;
mod capabilities;
mod draft;
mod file;
mod grant;
mod grants;
mod identity;
mod limits;
mod needs;
mod place;
mod rules;
#[cfg(test)]
mod tests;
mod vetting;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use anyhow::Result;
use tfwasm_contract::{Address, Digest};

pub use self::bound::Bound;
pub use self::capabilities::files::{
    CODE_FOLDERS, CONFIDENTIAL_HEAD, FILES_IN_A_FOLDER, Facts, GrantedPath, Guarded, Located, OWN_FOLDER, Objection,
    has_confidential_name, is_confidential, is_configuration, normalize, objection, objection_to_new,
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
pub use self::file::{Dialect, ORIGIN_KEYS};
pub use self::grant::{Grant, MAX_RULE_BYTES, command};
pub use self::grants::{Grants, Phase, Refusal};
pub use self::identity::{Pin, Signed, Signer};
pub use self::needs::{Need, Usage, fewest};
pub use self::place::{PROJECT_FILE, Place};
pub use self::rules::{ASK, Rule, RuleKind, Trait};
pub use self::vetting::vet;

/// The rules of each provider in one [`Place`].
pub type Entries = BTreeMap<Address, Vec<Grant>>;

/// The policy file's contents, as seen from one working directory or from none.
#[derive(Clone, Debug, Default)]
pub struct Policy {
    /// An address without a host sorts first, so a limit set for one registry overrides it.
    entries: BTreeMap<(Place, Address), Vec<Grant>>,
    working_dir: Option<PathBuf>,
}

impl Policy {
    /// Reads the text of the file at `path`, which only names it in messages.
    pub fn parse(text: &str, path: &Path, dialect: Dialect) -> Result<Policy> {
        file::parse(text, path, dialect)
    }

    /// With what holds in the real path `working_dir` alone.
    pub fn at(self, working_dir: &Path) -> Policy {
        Policy { working_dir: Some(working_dir.into()), ..self }
    }

    /// Every entry, wherever it holds.
    pub fn entries(&self) -> impl Iterator<Item = (&Place, &Address, &[Grant])> {
        self.entries.iter().map(|((place, address), grants)| (place, address, &grants[..]))
    }

    /// What is approved for the project in the real path `folder`.
    pub fn approval(&self, folder: &Path) -> Entries {
        let entries =
            self.entries().filter(|(place, _, list)| **place == Place::Project(folder.into()) && !list.is_empty());
        entries.map(|(_, address, list)| (address.clone(), list.into())).collect()
    }

    pub fn addresses(&self) -> BTreeSet<&Address> {
        self.in_force().map(|(_, address, _)| address).collect()
    }

    /// The grants of a package that claims `address`. They apply only if each of its components is listed.
    pub fn grants(&self, address: &Address, digests: &[Digest]) -> Grants {
        self.grants_of_signed(address, digests, |_, _| false)
    }

    /// [`Policy::grants`], where a component also counts as listed if one of the address's keys signed it.
    pub fn grants_of_signed(
        &self,
        address: &Address,
        digests: &[Digest],
        has_signed: impl Fn(&[u8], &Digest) -> bool,
    ) -> Grants {
        let unlisted = |rules: &[&Rule]| {
            let is_listed = |digest: &Digest| {
                let was_verified =
                    |key| rules.contains(&&Rule::Signed(Signed { component: *digest, key: Digest::of(key) }));
                let mut keys = rules.iter().filter_map(|rule| rule.signing_key());
                rules.contains(&&Rule::Component(*digest))
                    || keys.any(|key| was_verified(key) || has_signed(key, digest))
            };
            Vec::from_iter(digests.iter().filter(|digest| !is_listed(digest)).copied())
        };
        let mut grants = self.ungranted();
        let lists_them = |list: &[Grant]| unlisted(&Vec::from_iter(list.iter().map(|grant| &grant.rule))).is_empty();
        let own_entries = || self.overlapping(address).filter(|(place, _, list)| names_its_own_code(place, list));
        let is_approved = own_entries().any(|(.., list)| lists_them(list));
        for (place, entry, list) in self.overlapping(address) {
            let holds = match place {
                _ if names_its_own_code(place, list) => lists_them(list),
                Place::Folder(_) if own_entries().any(|(_, own, list)| own.overlaps(entry) && lists_them(list)) => true,
                // Digests are looked up from each entry's own address. Otherwise a package listed for one registry
                // could claim the address without a host, and get what was granted to its namesake in the other.
                _ => unlisted(&self.shared_rules(entry)).is_empty(),
            };
            let access = list.iter().filter(|grant| grant.rule.is_access()).cloned();
            match holds {
                true => grants.held.extend(access),
                false if is_approved => {}
                false => grants.withheld.extend(access),
            }
            grants.approved.extend(list.iter().filter(|_| place.is_project()).cloned());
        }
        if !is_approved {
            grants.unlisted = unlisted(&self.shared_rules(address));
            grants.is_for_other_code = own_entries().next().is_some();
        }
        grants
    }

    /// No grants, though the secrets of other providers are still kept.
    pub fn ungranted(&self) -> Grants {
        Grants { secret_names: self.secret_names(), ..Grants::default() }
    }

    /// The grants of `address`, for components that the operator named on the command line.
    pub fn grants_trusting(&self, address: &Address) -> Grants {
        self.grants(address, &[])
    }

    /// What a component would get, here or in another folder, if it were listed for `address`.
    pub fn inheritance(&self, address: &Address) -> Grants {
        let entries =
            self.entries().filter(|(place, entry, list)| entry.overlaps(address) && !names_its_own_code(place, list));
        entries.flat_map(|(.., list)| list).filter(|grant| grant.rule.is_access()).cloned().collect()
    }

    /// Whether those grants were given to any code. Until then they can only be meant for the first to be installed.
    pub fn has_had_code(&self, address: &Address) -> bool {
        let mut rules = self.entries().filter(|(_, entry, _)| entry.overlaps(address)).flat_map(|(.., list)| list);
        rules.any(|grant| {
            matches!(grant.rule, Rule::Component(_) | Rule::SignedBy(_) | Rule::Signed(_) | Rule::NewBytes(_))
        })
    }

    /// The components that the grants of `address` apply to, outside of projects.
    pub fn components(&self, address: &Address) -> Vec<Digest> {
        let digests = self.shared_rules(address).into_iter().filter_map(Rule::component);
        digests.collect::<BTreeSet<_>>().into_iter().collect()
    }

    /// The keys whose components those grants apply to as well.
    pub fn signing_keys(&self, address: &Address) -> Vec<&[u8]> {
        self.shared_rules(address).into_iter().filter_map(Rule::signing_key).collect()
    }

    /// The components that are approved for the project in the working directory.
    pub fn approved_components(&self) -> impl Iterator<Item = Digest> {
        let grants = self.in_force().filter(|(place, ..)| place.is_project()).flat_map(|(.., list)| list);
        grants.filter_map(|grant| grant.rule.component())
    }

    /// The `h1:` hashes of the native packages that `tfwasm exec` may run as `address`.
    pub fn native(&self, address: &Address) -> Vec<String> {
        let hashes = self.shared_rules(address).into_iter().filter_map(|rule| match rule {
            Rule::Native(hash) => Some(hash.clone()),
            _ => None,
        });
        hashes.collect()
    }

    /// The variables that hold a secret for any provider.
    pub fn secret_names(&self) -> BTreeSet<String> {
        let names = self.in_force().flat_map(|(.., list)| list).filter_map(|grant| match &grant.rule {
            Rule::Secret(secret) => Some(secret.name.clone()),
            _ => None,
        });
        names.collect()
    }

    /// The operator's own rules. What a project names never unlocks their grants.
    fn shared_rules(&self, address: &Address) -> Vec<&Rule> {
        let entries = self.overlapping(address).filter(|(place, ..)| !place.is_project());
        entries.flat_map(|(.., list)| list).map(|grant| &grant.rule).collect()
    }

    fn overlapping(&self, address: &Address) -> impl Iterator<Item = (&Place, &Address, &[Grant])> {
        self.in_force().filter(move |(_, entry, _)| entry.overlaps(address))
    }

    fn in_force(&self) -> impl Iterator<Item = (&Place, &Address, &[Grant])> {
        self.entries().filter(|(place, ..)| place.folder().is_none_or(|it| Some(it) == self.working_dir.as_deref()))
    }
}

/// A project's entry that names no code is for whatever the operator has installed.
fn names_its_own_code(place: &Place, list: &[Grant]) -> bool {
    place.is_project() && list.iter().any(|grant| matches!(grant.rule, Rule::Component(_) | Rule::SignedBy(_)))
}
