//! The project that `install` and `uninstall` are run in. Left alone, `init` would keep the native package that it has.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use tfwasm_contract::Address;
use tfwasm_machine::{PolicyEditor, real_path};
use tfwasm_package::{Installed, Mirror, Package};
use tfwasm_project::{Placed, Project, Switch, is_sandboxed};

use crate::terminal::{note, warn};

/// Asked before the mirror changes, since `.terraform` may link into it.
pub fn runs_natively(package: &Package) -> bool {
    Project::open(Path::new(".")).is_ok_and(|project| {
        let mut installed =
            locked(&project, package).into_iter().filter_map(|it| project.installed(&it, &package.version));
        installed.any(|folder| !is_sandboxed(&folder))
    })
}

/// Unless `is_wanted`, the lock file stays as it is, so that it still catches the wrong bytes.
pub fn forward(package: &Package, mirror: &Mirror, is_wanted: bool, editor: &mut PolicyEditor) -> Result<()> {
    let (Package { address, version, .. }, hash) = (package, package.lock_hash());
    let project = match Project::open(Path::new(".")) {
        Err(_) if !is_wanted => return Ok(()),
        project => project?,
    };
    let addresses = locked(&project, package);
    if project.file.find(address).is_some_and(|(_, origin)| origin.native || origin.digest.is_some()) {
        warn(format_args!("this project keeps the {address} of its .tfwasm.toml. `tfwasm adopt --from` changes that"));
        return Ok(());
    }
    if !is_wanted {
        for locked in
            addresses.iter().map(|address| &project.lock.providers[address]).filter(|it| it.hashes != [hash.clone()])
        {
            warn(format_args!(
                "the lock file here allows other packages of {address} {}. Add --relock to leave only this one",
                locked.version
            ));
        }
        return Ok(());
    }
    ensure!(!addresses.is_empty(), "--relock found no {address} in a lock file in this folder");
    let mut switch = Switch::of(project)?;
    let placed = |address: Address| Placed {
        folder: mirror.folder_of(&address, version),
        address,
        version: version.clone(),
        hash: hash.clone(),
        is_shared: true,
    };
    let switched = addresses
        .into_iter()
        .try_for_each(|address| switch.to(&placed(address)))
        .and_then(|()| switch.commit(editor, None));
    switched.context("the project in this folder still has its old package")?;
    note(format_args!(
        "this project now runs the component, and its lock file allows no other. `tfwasm uninstall {address}` here goes back"
    ));
    Ok(())
}

/// Gives the project what it had before `forward`.
pub fn back(removed: &[Installed], editor: &mut PolicyEditor) -> Result<()> {
    let Ok(project) = Project::open(Path::new(".")) else { return Ok(()) };
    let is_used = |it: &&Installed| {
        project.installed(&it.address, &it.version).is_some_and(|at| real_path(&at) == real_path(&it.folder))
    };
    let used: Vec<_> = removed.iter().filter(is_used).map(|package| &package.address).collect();
    if used.is_empty() {
        return Ok(());
    }
    let mut switch = Switch::of(project)?;
    for address in used {
        if switch.has_kept(address) {
            switch.back(address)?;
            note(format_args!("this project's lock file has its old hashes of {address} again"));
        }
    }
    switch.commit(editor, None)
}

fn locked(project: &Project, package: &Package) -> Vec<Address> {
    project.lock.providers.keys().filter(|address| package.address.covers(address)).cloned().collect()
}
