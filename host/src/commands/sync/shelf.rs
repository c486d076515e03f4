//! Where a project's packages are kept: tfwasm's own store, or a mirror that the operator names.

use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use tfwasm_contract::{Address, Source};
use tfwasm_machine::locations;
use tfwasm_package::cli_config::{Cli, Finding};
use tfwasm_package::{Launcher, Mirror, Package, Version, lock_hash_of_folder};
use tfwasm_project::{Origin, Placed};

use crate::commands::install::advice;
use crate::terminal::warn;

pub struct Shelf {
    shared: Option<Mirror>,
}

impl Shelf {
    pub fn new(mirror: Option<&Path>) -> Result<Shelf> {
        Ok(Shelf { shared: mirror.map(|root| Mirror::at(Some(root))).transpose()? })
    }

    /// The pinned component, if this machine has it whole.
    pub fn find(&self, address: &Address, origin: &Origin) -> Option<Source> {
        let (version, digest) = origin.pinned()?;
        let store = Mirror::at(Some(&locations::store(&digest).ok()?)).ok()?;
        self.shared.iter().chain([&store]).find_map(|mirror| {
            let source = Launcher::find(&mirror.folder_of(address, version)).ok()??.sources().ok()?.pop()?;
            Source::from_bytes(&source.name, source.bytes().ok()?.to_vec()).ok().filter(|it| it.digest == digest)
        })
    }

    pub fn ensure_room(&self, address: &Address, version: &Version) -> Result<()> {
        match self.shared.as_ref().and_then(|mirror| mirror.native_package(address, version)) {
            Some(other) => bail!(
                "the mirror has a native package of it, {}, which others may use. Name another --mirror, or none",
                other.display()
            ),
            None => Ok(()),
        }
    }

    pub fn place(&self, address: &Address, origin: &Origin, component: &Source) -> Result<Placed> {
        let (version, digest) = origin.pinned().context("it has no version")?;
        self.ensure_room(address, version).with_context(|| format!("cannot install {address}"))?;
        let package = Package::for_project(address, version, component.bytes()?.to_vec().into())?;
        let store = Mirror::at(Some(&locations::store(&digest)?))?;
        let (mirror, hash) = (self.shared.as_ref().unwrap_or(&store), package.lock_hash());
        let folder = mirror.folder_of(address, version);
        if !lock_hash_of_folder(&folder).is_ok_and(|found| found == hash) {
            ensure!(
                self.shared.is_none() || !folder.exists(),
                "{} holds another build of {address} {version}, which others may use. Uninstall it, or leave out --mirror",
                folder.display()
            );
            // In the store, other contents can only be damage.
            mirror.lock()?.stage(&package, self.shared.is_none())?.commit()?;
        }
        if self.shared.is_none() {
            // `exec` offers the store to either CLI.
            store.link_for_the_other_cli(address, version)?;
        }
        Ok(Placed {
            address: address.clone(),
            version: version.clone(),
            hash,
            folder,
            is_shared: self.shared.is_some(),
        })
    }

    /// `init` keeps a package that is in `.terraform`, but only if one of its sources lists that version.
    pub fn advise(&self, cli: Cli, Placed { address, version, .. }: &Placed) {
        if let Some(mirror) = &self.shared {
            let finding = cli.check(address, mirror.root()).filter(|it| !matches!(it, Finding::AlsoDirect { .. }));
            return finding.into_iter().for_each(|it| advice::explain(it, &[cli.command()], address, mirror.root()));
        }
        let Ok(Some(installation)) = cli.installation() else { return };
        let has_it = |root: &Path| {
            Mirror::at(Some(root)).is_ok_and(|it| {
                it.folder_of(address, version).exists() || it.native_package(address, version).is_some()
            })
        };
        let mut sources = installation.methods.iter().filter(|it| it.kind != "dev_overrides" && it.applies(address));
        if !sources.any(|method| method.mirror().is_none_or(has_it)) {
            warn(format_args!(
                "`init` will not find {address} {version}, since {} names its only sources. Run `tfwasm sync --mirror DIR` with a mirror that it lists",
                installation.file.display()
            ));
        }
    }
}
