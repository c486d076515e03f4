//! The project that `install` is run in. Left alone, `init` would keep the native package that it has.

use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use tfwasm_contract::Address;
use tfwasm_machine::PolicyEditor;
use tfwasm_package::{Mirror, Package};
use tfwasm_project::{FENCE_NAMES, Pin, Placed, Project, Switch, is_sandboxed};

use crate::terminal::{note, warn};

/// Asked before the mirror changes, since `.terraform` may link into it.
pub fn runs_natively(package: &Package) -> bool {
    Project::open(Path::new(".")).is_ok_and(|project| {
        let mut installed =
            locked(&project, package).into_iter().filter_map(|it| project.installed(&it, &package.version));
        installed.any(|folder| !is_sandboxed(&folder))
    })
}

/// Unless `is_asked`, a lock file or a pin that names another component stays, so that it still catches the wrong bytes.
pub fn forward(
    package: &Package,
    mirror: &Mirror,
    is_asked: bool,
    was_native: bool,
    editor: &mut PolicyEditor,
) -> Result<()> {
    let (Package { address, version, .. }, hash) = (package, package.lock_hash());
    let project = match Project::open(Path::new(".")) {
        Err(_) if !is_asked => return Ok(()),
        project => project?,
    };
    if project.file.decides(address) {
        warn(format_args!("this project keeps the {address} of its .tfwasm.toml. `tfwasm adopt --from` changes that"));
        return Ok(());
    }
    let pin = match project.pin_of(address) {
        Err(error) if !is_asked && !was_native => {
            warn(format_args!("the project here is left as it is: {error:#}"));
            return Ok(());
        }
        pin => pin?,
    };
    match &pin {
        _ if is_asked => {}
        Some(pin) if pin.is_of(version, &hash) => {}
        None if was_native => {}
        Some(Pin { address, version, .. }) => {
            warn(format_args!(
                "this project stays pinned to another package, of {address} {version}. --relock would move that pin, for your teammates too"
            ));
            return Ok(());
        }
        None => {
            let mut locked = locked(&project, package).into_iter().map(|it| &project.lock.providers[&it]);
            if let Some(other) = locked.find(|it| it.hashes != [hash.clone()]) {
                warn(format_args!(
                    "the lock file here allows other packages of {address} {}. Add --relock to leave only this one",
                    other.version
                ));
            }
            return Ok(());
        }
    }
    let is_fence_new = switch(project, package, mirror, pin, editor)
        .context("it is installed, but the project in this folder still has its old package")?;
    note(format_args!(
        "this project now runs the component, and allows no other. `tfwasm uninstall {address}` here goes back"
    ));
    if is_fence_new {
        note(format_args!("commit {FENCE_NAMES} and the lock file. Teammates then install the same component"));
    }
    match Project::open(Path::new("."))?.fence_risk() {
        Some(risk) => warn(risk),
        None if is_fence_new => {
            note("tfwasm.tf needs Terraform 1.15 or OpenTofu 1.8. An older CLI's error shows how to let it in")
        }
        None => {}
    }
    Ok(())
}

/// Returns whether the fence changes.
fn switch(
    mut project: Project,
    package: &Package,
    mirror: &Mirror,
    old: Option<Pin>,
    editor: &mut PolicyEditor,
) -> Result<bool> {
    let (Package { address, version, .. }, hash) = (package, package.lock_hash());
    let mut addresses = locked(&project, package);
    let pins = project.pins_with(Pin { address: address.clone(), version: version.clone(), hash: hash.clone() })?;
    let is_decided = |twin: &Address| project.file.decides(twin) || pins.iter().any(|pin| pin.address == *twin);
    let twin = address.in_the_other_registry().filter(|twin| project.lock.providers.contains_key(twin));
    if let Some(twin) = twin.filter(|twin| addresses.is_empty() || !is_decided(twin)) {
        bail!("it locks {twin}. To serve both CLIs, install it as {}, with --relock", address.without_host());
    }
    if addresses.is_empty() {
        ensure!(old.is_some(), "it has no {address} in a lock file; run `init` first");
        // Nothing says which CLI it is for, and `init` drops the name that it does not use.
        addresses = address.qualified();
    }
    for address in &addresses {
        // A configuration may be incomplete, as before its submodules are checked out.
        let is_allowed = project.configuration().map_or(Ok(true), |it| it.allows(address, version))?;
        ensure!(is_allowed, "`version` in required_providers rules out {version}; change that first");
    }
    project.ensure_room_for_fence()?;
    project.fit_fence_to(Path::new(project.lock.cli().command()), false)?;
    let mut switch = Switch::of(project)?;
    for address in addresses {
        let folder = mirror.folder_of(&address, version);
        switch.to(&Placed { address, version: version.clone(), hash: hash.clone(), folder, is_shared: true })?;
    }
    let is_fence_new = switch.fence(&pins)?;
    switch.commit(editor, None).map(|()| is_fence_new)
}

fn locked(project: &Project, package: &Package) -> Vec<Address> {
    project.lock.providers.keys().filter(|address| package.address.covers(address)).cloned().collect()
}
