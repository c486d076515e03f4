//! The project that `install` and `uninstall` are run in. Left alone, `init` would keep the native package that it has.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use tfwasm_contract::Address;
use tfwasm_machine::{PolicyEditor, real_path};
use tfwasm_package::{Installed, Mirror, Package, Version, lock_hash_of_folder};
use tfwasm_project::{FENCE_FILES, Pin, Placed, Project, Switch, is_sandboxed};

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
    let addresses = locked(&project, package);
    let Some(main) = addresses.iter().max_by_key(|it| it.host() == Some(project.lock.cli().registry())).cloned() else {
        ensure!(!is_asked, "--relock found no {address} in a lock file in this folder; run `init` first");
        return Ok(());
    };
    // A module that cannot be read is reported once it is to be written.
    let pin = project.pin_of(&main).unwrap_or_default();
    if !is_asked && !pin.as_ref().map_or(was_native, |pin| pin.is_of(version, &hash)) {
        let mut others =
            addresses.iter().map(|it| &project.lock.providers[it]).filter(|it| it.hashes != [hash.clone()]);
        if let Some(other) = pin.as_ref().map(|pin| &pin.version).or(others.next().map(|it| &it.version)) {
            warn(format_args!(
                "this project allows other packages of {address} {other}. Add --relock to leave only this one"
            ));
        }
        return Ok(());
    }
    let placed = |address: Address| Placed {
        folder: mirror.folder_of(&address, version),
        address,
        version: version.clone(),
        hash: hash.clone(),
        is_shared: true,
    };
    let switch = || {
        project.ensure_room_for_fence()?;
        let pins = project.pins_with(Pin { address: main, version: version.clone(), hash: hash.clone() }, address)?;
        let mut switch = Switch::of(project)?;
        addresses.into_iter().try_for_each(|address| switch.to(&placed(address)))?;
        let is_fence_new = switch.fence(&pins)?;
        switch.commit(editor, None).map(|()| is_fence_new)
    };
    let is_fence_new = switch().context("the project in this folder still has its old package")?;
    note(format_args!(
        "this project now runs the component, and allows no other. `tfwasm uninstall {address}` here goes back"
    ));
    if is_fence_new {
        note(format_args!(
            "commit {} and the lock file. Teammates then install the same component",
            FENCE_FILES.join(", ")
        ));
    }
    Ok(())
}

/// Undoes `forward`, if the project here has one of the packages that are about to go.
pub fn back(removed: &[Installed], editor: &mut PolicyEditor) -> Result<()> {
    let Ok(project) = Project::open(Path::new(".")) else { return Ok(()) };
    let is_used = |it: &&Installed| {
        let is_pinned = |pin: Pin| lock_hash_of_folder(&it.folder).is_ok_and(|hash| pin.is_of(&it.version, &hash));
        project.installed(&it.address, &it.version).is_some_and(|at| real_path(&at) == real_path(&it.folder))
            || project.pin_of(&it.address).is_ok_and(|pin| pin.is_some_and(is_pinned))
    };
    let used = removed.iter().filter(|it| !project.file.decides(&it.address)).filter(is_used);
    let used = Vec::from_iter(used.map(|package| package.address.clone()));
    if used.is_empty() { Ok(()) } else { release(project, &used, editor) }
}

/// The same, whatever is installed on this machine.
pub fn only_here(address: &Address, version: Option<&Version>, editor: &mut PolicyEditor) -> Result<()> {
    let (project, mut pinned) = (Project::open(Path::new("."))?, Vec::new());
    for name in address.qualified() {
        pinned.extend(project.pin_of(&name)?.filter(|pin| version.is_none_or(|it| *it == pin.version)).map(|_| name));
    }
    ensure!(
        !pinned.is_empty(),
        "`install` has not pinned {address} in this folder. `tfwasm adopt --undo` undoes `adopt`"
    );
    release(project, &pinned, editor)
}

fn release(project: Project, addresses: &[Address], editor: &mut PolicyEditor) -> Result<()> {
    let (all, mut names, mut kept) = (project.pins()?, Vec::new(), Vec::new());
    for pin in &all {
        let its = project.names_pinned_by(pin, &all);
        if its.iter().any(|name| addresses.contains(name)) { names.extend(its) } else { kept.push(pin.clone()) }
    }
    let (locked, mut switch) = (Vec::from_iter(project.lock.providers.keys().cloned()), Switch::of(project)?);
    let is_meant = |it: &&Address| names.contains(it) || addresses.contains(it) && switch.has_kept(it);
    let meant = Vec::from_iter(locked.iter().filter(is_meant));
    meant.iter().try_for_each(|address| switch.back(address).map(drop))?;
    let is_unpinned = !names.is_empty() && switch.fence(&kept)?;
    switch.commit(editor, None)?;
    for address in meant {
        note(format_args!("this project may run a native {address} again; run `init`"));
    }
    if is_unpinned {
        note(format_args!("its pin is gone from {}; commit that and the lock file", FENCE_FILES[1]));
    }
    Ok(())
}

fn locked(project: &Project, package: &Package) -> Vec<Address> {
    project.lock.providers.keys().filter(|address| package.address.covers(address)).cloned().collect()
}
