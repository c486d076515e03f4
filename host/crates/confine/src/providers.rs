//! The providers that the CLI may install and start.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;
use tfwasm_contract::{Address, Platform};
use tfwasm_package::cli_config::Method;
use tfwasm_package::{Launcher, Mirror, addresses_in, lock_hash_of_folder as lock_hash};
use tfwasm_policy::Policy;

use super::places::Places;
use tfwasm_machine::paths::is_beneath_any;

/// `host/namespace/type`.
const ADDRESS_DEPTH: usize = 3;
const MAX_EXPLAINED: usize = 5;

#[derive(Default)]
pub struct Providers {
    /// The tfwasm packages of the mirrors.
    pub components: Vec<Launcher>,
    /// The real folders of the native packages that `init` has installed, and whose hashes the policy lists.
    pub native: Vec<PathBuf>,
    /// What `init` may take from each mirror.
    pub mirrored: Vec<(PathBuf, BTreeSet<Address>)>,
    /// The allowed native providers that no mirror has.
    pub downloadable: BTreeSet<Address>,
    /// The other addresses of the mirrors, with their folders.
    withheld: Vec<(Address, PathBuf)>,
}

impl Providers {
    pub fn find(
        mirrors: &[(PathBuf, Method)],
        places: &Places,
        policy: &Policy,
        installing: bool,
        warn: &impl Fn(String),
    ) -> Result<Providers> {
        let is_native = |address: &Address| !policy.native(address).is_empty();
        let downloadable = policy.addresses().into_iter().flat_map(Address::qualified).filter(is_native).collect();
        let mut providers = Providers { downloadable, ..Providers::default() };
        for (mirror, method) in mirrors {
            let mut offered = BTreeSet::new();
            for package in Mirror::at(Some(mirror))?.packages()?.into_iter().filter(|it| method.applies(&it.address)) {
                match package.launcher {
                    Ok(launcher) if launcher.needs_a_host() => {
                        offered.insert(package.address);
                        providers.components.push(launcher);
                    }
                    Ok(_) => {}
                    Err(error) => warn(format!("{error:#}")),
                }
            }
            for address in addresses_in(mirror).filter(|address| method.applies(address)) {
                let folder = mirror.join(address.to_string());
                if is_native(&address) {
                    providers.downloadable.remove(&address);
                    offered.insert(address);
                } else if !offered.contains(&address) {
                    providers.withheld.push((address, folder));
                }
            }
            providers.mirrored.push((mirror.clone(), offered));
        }
        // `init` starts no provider, and must be free to replace packages.
        if !installing {
            let installed = places.data_dir.join("providers");
            for address in addresses_in(&installed) {
                let (allowed, folder) = (policy.native(&address), installed.join(address.to_string()));
                let is_allowed = |package: &PathBuf| {
                    !allowed.is_empty() && lock_hash(package).is_ok_and(|hash| allowed.contains(&hash))
                };
                providers.native.extend(packages_in(&folder).filter(is_allowed));
            }
        }
        Ok(providers)
    }

    /// Says why `init` may not have found a provider.
    pub fn explain_withheld(&self, warn: &impl Fn(String)) {
        let mut text = String::from(
            "if a provider was not found: under exec, init finds only what `tfwasm install` installed, and native providers allowed with \
             `tfwasm grant ADDRESS --native h1:...`",
        );
        for (address, folder) in self.withheld.iter().take(MAX_EXPLAINED) {
            text += &format!("\nThe mirror has {address}: {}", self.grant_command(address, packages_in(folder).max()));
        }
        warn(text);
    }

    /// How to get the provider at `path` to run. It leads to `real`.
    #[cfg(target_os = "linux")]
    pub fn advice(&self, path: &Path, real: &Path) -> String {
        let address = path.ancestors().nth(3).and_then(address_of);
        let command = address.map(|address| self.grant_command(&address, real.parent().map(Into::into)));
        format!(
            "It is neither a tfwasm package of the mirror, nor a native package whose hash the policy lists.\n\
             If .terraform came with the checkout or from another init, remove it and run init under exec.\n\
             To allow a native package that you trust: {}",
            command.as_deref().unwrap_or("tfwasm grant ADDRESS --native h1:...")
        )
    }

    /// The hash is filled in only for the operator's own packages, so that nobody pastes a stranger's.
    fn grant_command(&self, address: &Address, package: Option<PathBuf>) -> String {
        let hash =
            package.filter(|package| is_beneath_any(package, &self.mirrors())).and_then(|own| lock_hash(&own).ok());
        format!("tfwasm grant {address} --native {}", hash.as_deref().unwrap_or("h1:..."))
    }

    /// The real paths of those that exist.
    pub fn mirrors(&self) -> Vec<PathBuf> {
        self.mirrored.iter().filter_map(|(mirror, _)| mirror.canonicalize().ok()).collect()
    }
}

/// The file that the CLIs start.
pub fn executable(package: &Path) -> Option<PathBuf> {
    let files =
        fs::read_dir(package).ok()?.flatten().filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_file()));
    files.map(|entry| entry.path()).filter(|file| has_provider_name(file)).min()
}

pub fn has_provider_name(file: &Path) -> bool {
    file.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"terraform-provider-"))
}

fn address_of(folder: &Path) -> Option<Address> {
    let parts: Vec<_> = folder.iter().map(|part| part.to_string_lossy()).collect();
    parts.last_chunk::<ADDRESS_DEPTH>()?.join("/").parse().ok()
}

/// The real folders of an address's unpacked versions for this platform.
fn packages_in(address_folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let versions = fs::read_dir(address_folder).into_iter().flatten().flatten();
    let packages =
        versions.filter_map(|version| version.path().join(Platform::current().to_string()).canonicalize().ok());
    packages.filter(|package| executable(package).is_some())
}
