//! Chooses, for each provider that the modules use, the installed version to upgrade to.

use std::collections::BTreeMap;

use anyhow::{Context, Result};
use tfwasm_contract::Address;
use tfwasm_package::Installed;

use super::constraints;
use super::declarations::Declaration;
use super::module::Module;

pub struct Choice<'a> {
    pub address: Address,
    /// The newest that the constraints allow, as `init -upgrade` would choose.
    pub package: Option<&'a Installed>,
    /// A newer one that they do not allow.
    pub excluded: Option<&'a Installed>,
}

/// Each provider that the modules use, with its constraints.
pub fn required(modules: &[Module]) -> BTreeMap<Address, Vec<&str>> {
    let mut required: BTreeMap<Address, Vec<&str>> = BTreeMap::new();
    for module in modules {
        let used = Declaration::all(module).into_iter().map(|declaration| declaration.provider);
        for name in module.requirements.keys().map(String::as_str).chain(used).chain(module.providers_in_json()) {
            let constraints = module.requirements.get(name).into_iter().flat_map(|entry| &entry.constraints);
            if let Some(address) = module.provider_address(name) {
                required.entry(address).or_default().extend(constraints.map(String::as_str));
            }
        }
    }
    required
}

/// Providers that are not installed, or are native, are left out.
pub fn choose<'a>(modules: &[Module], packages: &'a [Installed]) -> Result<Vec<Choice<'a>>> {
    let (required, mut choices) = (required(modules), Vec::new());
    for address in required.keys() {
        let mut candidates: Vec<_> = packages.iter().filter(|package| address.covers(&package.address)).collect();
        // Stable, so that of equal versions the one in the first mirror wins.
        candidates.sort_by(|a, b| b.version.cmp(&a.version));
        let mut choice = Choice { address: address.clone(), package: None, excluded: None };
        for package in candidates {
            if allows(modules, address, &package.version)
                .with_context(|| format!("cannot choose a version of {address}"))?
            {
                choice.package = Some(package);
                break;
            }
            choice.excluded.get_or_insert(package);
        }
        if choice.package.or(choice.excluded).is_some() {
            choices.push(choice);
        }
    }
    Ok(choices)
}

/// By the constraints under any spelling of the address.
pub fn allows(modules: &[Module], address: &Address, version: &tfwasm_package::Version) -> Result<bool> {
    let spellings = required(modules).into_iter().filter(|(other, _)| other.overlaps(address));
    let constraints: Vec<_> = spellings.flat_map(|(_, constraints)| constraints).collect();
    constraints::allow(&constraints, &version.to_string().parse()?)
}
