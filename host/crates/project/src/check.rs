//! Finds each way in which a project's providers could run outside the sandbox unannounced.

use std::env;
use std::path::PathBuf;

use anyhow::Result;
use tfwasm_contract::Address;
use tfwasm_package::{Mirror, Package, lock_hash_of_folder};
use tfwasm_policy::PROJECT_FILE;

use crate::lock_file::{Locked, NAME as LOCK_FILE};
use crate::{Origin, Project, is_sandboxed};

impl Project {
    /// Each fault, with what mends it. It runs no provider, and needs no `init`.
    pub fn faults(&self, mirror: Option<&Mirror>) -> Result<Vec<String>> {
        let (cli, mut faults) = (self.lock.cli(), Vec::new());
        let is_locked = |address: &Address| {
            let host = address.host().unwrap_or(cli.registry());
            self.lock.providers.keys().any(|locked| address.covers(locked) && locked.host() == Some(host))
        };
        let used = self.configuration()?.providers();
        let mut unlocked = Vec::new();
        for pin in self.pins()? {
            if self.locked_under(&pin)?.is_empty() {
                faults.push(format!("{} is pinned but not in {LOCK_FILE}. {}", pin.address, pin.advice()));
                unlocked.push(pin);
            }
        }
        for address in &self.configuration()?.providers_with_tests(self.folder())? {
            if !is_locked(address) && self.pin_of(address)?.is_none_or(|pin| !unlocked.contains(&pin)) {
                faults.push(format!(
                    "{address} is used but not in {LOCK_FILE}, so `init` would take a native release. Run `{} init` and `tfwasm adopt`",
                    cli.command()
                ));
            }
        }
        for (address, origin) in &self.file.providers {
            if !self.file.names_of(address).iter().any(is_locked) {
                let lock = origin.pinned().map_or("init", |_| "tfwasm sync");
                faults.push(format!(
                    "{address} is in {PROJECT_FILE} but not in {LOCK_FILE}. Remove it there, or run `{lock}`"
                ));
            }
        }
        for (address, locked) in &self.lock.providers {
            let bypass = if self.file.is_native(address) { None } else { self.bypass(address)? };
            let found = self.fault(address, locked, mirror)?.into_iter().chain(bypass);
            faults.extend(found.map(|fault| format!("{address} {fault}")));
        }
        faults.extend(self.fence_fault(&used)?);
        Ok(faults)
    }

    /// A setting by which the CLI would pass over the lock file.
    pub fn bypass(&self, address: &Address) -> Result<Option<String>> {
        let reattached = env::var("TF_REATTACH_PROVIDERS").unwrap_or_default();
        let reattached: serde_json::Map<_, _> = serde_json::from_str(&reattached).unwrap_or_default();
        let names_it = |name: &String| {
            let full = if name.contains('/') { name.clone() } else { format!("hashicorp/{name}") };
            full.parse().is_ok_and(|named: Address| named.covers(address))
        };
        Ok(match self.lock.cli().dev_override(address)? {
            _ if reattached.keys().any(names_it) => {
                Some("is served by whatever TF_REATTACH_PROVIDERS names. Unset that".into())
            }
            Some((folder, file)) if !is_sandboxed(&folder) => {
                Some(format!("runs natively, by the dev_overrides block of {}. Remove it there", file.display()))
            }
            _ => None,
        })
    }

    fn fault(&self, address: &Address, locked: &Locked, mirror: Option<&Mirror>) -> Result<Option<String>> {
        let (listed, origin) = self.file.find(address).unzip();
        let (version, installed) = (&locked.version, self.installed(address, &locked.version));
        let adopt = format!("Run `tfwasm adopt`, with `--native {address}` if it is to stay outside");
        let pin = self.pin_of(address)?;
        let hash = match origin {
            // The state can keep the other CLI's name locked for a while, at another version.
            Some(Origin { version: Some(wanted), native: true, .. }) => {
                let names = self.file.names_of(listed.unwrap_or(address)).into_iter().chain([address.clone()]);
                let mut versions = names.filter_map(|name| Some(&self.lock.providers.get(&name)?.version));
                return Ok((!versions.any(|it| it == wanted)).then(|| {
                    format!(
                        "is {version} in {LOCK_FILE} and {wanted} in {PROJECT_FILE}. To accept that, run `tfwasm adopt`"
                    )
                }));
            }
            Some(Origin { version: Some(wanted), .. }) if wanted != version => {
                return Ok(Some(format!(
                    "is {version} in {LOCK_FILE} and {wanted} in {PROJECT_FILE}. Run `tfwasm sync`, and to move on, `tfwasm adopt --upgrade {address}={version}`"
                )));
            }
            Some(Origin { native: true, .. }) => return Ok(None),
            Some(Origin { digest: Some(digest), .. }) => {
                Package::lock_hash_for_project(listed.unwrap_or(address), version, *digest)?
            }
            _ if let Some(pin) =
                pin.as_ref().filter(|pin| pin.version != *version || locked.hashes != [pin.hash.clone()]) =>
            {
                let (wanted, mend) = (&pin.version, pin.advice());
                return Ok(Some(format!(
                    "is pinned to one package of {wanted}, and {LOCK_FILE} allows others. {mend}"
                )));
            }
            None if self.file.exists() && pin.is_none() => {
                return Ok(Some(format!(
                    "is not in {PROJECT_FILE}, so it may run natively. {adopt}. If nothing uses it, run `init`"
                )));
            }
            _ => {
                let package = installed.clone().or_else(|| self.mirrored(address, locked, mirror));
                match (package.filter(|it| is_sandboxed(it)).map(|it| lock_hash_of_folder(&it)).transpose()?, pin) {
                    (Some(hash), pin) if pin.as_ref().is_none_or(|pin| pin.hash == hash) => hash,
                    // A hash alone does not show that it is a component's.
                    (_, Some(pin)) => {
                        return Ok(Some(format!(
                            "is pinned to a package that is not installed here. {}",
                            pin.advice()
                        )));
                    }
                    _ => return Ok(Some(format!("would run natively. {adopt}"))),
                }
            }
        };
        let mend = if origin.is_some_and(|it| it.digest.is_some()) {
            "Run `tfwasm sync`"
        } else {
            "Run `tfwasm install` here, with --relock"
        };
        let differs = |package: &PathBuf| !lock_hash_of_folder(package).is_ok_and(|found| found == hash);
        let shared = mirror.map(|mirror| mirror.folder_of(address, version)).filter(|folder| folder.exists());
        Ok(match installed.into_iter().chain(shared).find(differs) {
            _ if locked.hashes.is_empty() => {
                Some(format!("has no hash in {LOCK_FILE}, so any package would run. {mend}"))
            }
            _ if locked.hashes != [hash.clone()] => {
                Some(format!("has hashes in {LOCK_FILE} other than {hash}, so another package could run. {mend}"))
            }
            Some(package) => Some(format!("has another package than the locked one in {}. {mend}", package.display())),
            None => None,
        })
    }

    fn mirrored(&self, address: &Address, locked: &Locked, mirror: Option<&Mirror>) -> Option<PathBuf> {
        let roots = mirror.map_or_else(|| self.lock.cli().mirrors(), |mirror| vec![mirror.root().into()]);
        let mirrors = roots.iter().filter_map(|root| Mirror::at(Some(&self.folder().join(root))).ok());
        mirrors.map(|mirror| mirror.folder_of(address, &locked.version)).find(|folder| folder.is_dir())
    }
}
