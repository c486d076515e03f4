//! Finds each way in which a project's providers could run outside the sandbox unannounced.

use std::env;
use std::path::{Path, PathBuf};

use anyhow::Result;
use tfwasm_contract::Address;
use tfwasm_package::{Mirror, Package, lock_hash_of_folder};
use tfwasm_policy::{Entries, PROJECT_FILE};

use crate::lock_file::{Locked, NAME as LOCK_FILE};
use crate::{LockFile, Origin, Project, is_sandboxed};

/// What to tell the user once `providers lock` or `init -upgrade` has let other packages stand in for approved ones.
pub fn widened_lock(folder: &Path, approval: &Entries) -> Option<String> {
    let lock = LockFile::read(folder).ok()?;
    let is_widened = |(address, locked): &(&Address, &Locked)| {
        // The other CLI gets the same package under its own registry's name.
        let twin = address
            .in_the_other_registry()
            .filter(|twin| approval.contains_key(twin) && !approval.contains_key(address));
        let mut ours = locked.hashes_for(twin.as_ref().unwrap_or(address), approval).peekable();
        ours.peek().is_some() && !ours.any(|hash| locked.hashes == [hash])
    };
    let widened = Vec::from_iter(lock.providers.iter().filter(is_widened).map(|(address, _)| address.to_string()));
    (!widened.is_empty()).then(|| {
        format!(
            "{LOCK_FILE} has other hashes of {} than the approved component's, so native code may run in its place. Run \
             `tfwasm sync`, or `tfwasm adopt` to move a newer release, and commit the lock file.",
            widened.join(" and ")
        )
    })
}

impl Project {
    /// Each fault, with what mends it. It runs no provider, and needs no `init`.
    pub fn faults(&self, mirror: Option<&Mirror>) -> Result<Vec<String>> {
        let (cli, mut faults) = (self.lock.cli(), Vec::new());
        let is_locked = |address: &Address| {
            let host = address.host().unwrap_or(cli.registry());
            self.lock.providers.keys().any(|locked| address.covers(locked) && locked.host() == Some(host))
        };
        for address in tfwasm_upgrade::required_providers(self.folder())? {
            if !is_locked(&address) {
                faults.push(format!(
                    "{address} is used but not in {LOCK_FILE}, so `init` would take a native release. Run `{} init` and `tfwasm adopt`",
                    cli.command()
                ));
            }
        }
        for address in self.file.providers.keys().filter(|address| !is_locked(address)) {
            faults.push(format!(
                "{address} is in {PROJECT_FILE} but not in {LOCK_FILE}. Remove it there, or run `tfwasm sync`"
            ));
        }
        for (address, locked) in &self.lock.providers {
            let origin = self.file.find(address).map(|(_, origin)| origin);
            let bypass = if origin.is_some_and(|origin| origin.native) { None } else { self.bypass(address)? };
            let found = self.fault(address, locked, origin, mirror)?.into_iter().chain(bypass);
            faults.extend(found.map(|fault| format!("{address} {fault}")));
        }
        Ok(faults)
    }

    /// How to keep `init -upgrade` from `addresses` where the CLI does not search the project's mirror, which only the
    /// configuration can do.
    pub fn advice_on_versions(&self, addresses: &[Address]) -> Option<String> {
        let line = |address| Some(format!("\n{address}: version = \"{}\"", self.lock.providers.get(address)?.version));
        let lines: String =
            tfwasm_upgrade::floating(self.folder(), addresses).ok()?.into_iter().filter_map(line).collect();
        (!lines.is_empty()).then(|| {
            format!(
                "with -chdir or a provider_installation block, `init -upgrade` would put a newer, native release in a \
                 component's place. To rule that out, give these versions in required_providers:{lines}"
            )
        })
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

    fn fault(
        &self,
        address: &Address,
        locked: &Locked,
        origin: Option<&Origin>,
        mirror: Option<&Mirror>,
    ) -> Result<Option<String>> {
        let (version, installed) = (&locked.version, self.installed(address, &locked.version));
        let adopt = format!("Run `tfwasm adopt`, with `--native {address}` if it is to stay outside");
        let hash = match origin {
            Some(Origin { version: Some(listed), .. }) if listed != version => {
                return Ok(Some(format!(
                    "is {version} in {LOCK_FILE} and {listed} in {PROJECT_FILE}. `tfwasm adopt` follows the first, and `tfwasm sync` the second"
                )));
            }
            Some(Origin { native: true, .. }) => return Ok(None),
            Some(Origin { digest: Some(digest), .. }) => Package::lock_hash_for_project(address, version, *digest)?,
            None if self.file.exists() => {
                return Ok(Some(format!("is not in {PROJECT_FILE}, so it may run natively. {adopt}")));
            }
            _ => {
                match installed.clone().or_else(|| self.mirrored(address, locked, mirror)).filter(|it| is_sandboxed(it))
                {
                    Some(package) => lock_hash_of_folder(&package)?,
                    None => return Ok(Some(format!("would run natively. {adopt}"))),
                }
            }
        };
        let mend = if origin.is_some_and(|it| it.digest.is_some()) {
            "Run `tfwasm sync`"
        } else {
            "Run `tfwasm install --relock` here"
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
