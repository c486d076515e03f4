//! Takes the project that `uninstall` is run in back to what it had before `install`.

use std::path::Path;

use anyhow::{Result, ensure};
use tfwasm_contract::Address;
use tfwasm_machine::{PolicyEditor, real_path};
use tfwasm_package::{Installed, Version, lock_hash_of_folder};
use tfwasm_project::{FENCE_NAMES, Pin, Project, Switch};

use crate::terminal::note;

/// A pin is the whole team's, so it goes only with the very package that it names, and that the project runs.
pub fn with(removed: &[Installed], editor: &mut PolicyEditor) -> Result<()> {
    let Ok(project) = Project::open(Path::new(".")) else { return Ok(()) };
    let (mut freed, mut staying, mut unpinned) = (Vec::new(), Vec::new(), Vec::new());
    for Installed { address, version, folder, .. } in removed.iter().filter(|it| !project.file.decides(&it.address)) {
        let is_run = project.installed(address, version).is_some_and(|at| real_path(&at) == real_path(folder));
        match project.pin_of(address)? {
            Some(pin) if is_run && lock_hash_of_folder(folder).is_ok_and(|hash| pin.is_of(version, &hash)) => {
                freed.push(pin)
            }
            Some(pin) => staying.push(pin),
            None => unpinned.extend(is_run.then(|| address.clone())),
        }
    }
    let (pins, asked) = (project.pins()?, freed.clone());
    staying.extend(freed.extract_if(.., |pin| twin_of(pin, &pins).is_some_and(|twin| !asked.contains(twin))));
    if let Some(pin) = staying.iter().find(|pin| !freed.contains(pin)) {
        note(format_args!("this project stays pinned. `{}` would free it", how_to_free(pin, &pins)));
    }
    if freed.is_empty() && unpinned.is_empty() { Ok(()) } else { back(project, &freed, unpinned, editor) }
}

/// Whatever is installed on this machine.
pub fn only_here(address: &Address, version: Option<&Version>, editor: &mut PolicyEditor) -> Result<()> {
    let project = Project::open(Path::new("."))?;
    let pins = address.qualified().iter().map(|name| project.pin_of(name)).collect::<Result<Vec<_>>>()?;
    let pins = Vec::from_iter(pins.into_iter().flatten().filter(|pin| version.is_none_or(|it| *it == pin.version)));
    ensure!(
        !pins.is_empty(),
        "`install` has not pinned {address} in this folder. `tfwasm adopt --undo` undoes `adopt`"
    );
    let all = project.pins()?;
    for (pin, twin) in pins.iter().filter_map(|pin| Some((pin, twin_of(pin, &all)?))) {
        let (staying, command) = (&twin.address, how_to_free(pin, &all));
        ensure!(
            pins.contains(twin),
            "the pin of {staying} would still hold it in this project. `{command}` frees both"
        );
    }
    back(project, &pins, Vec::new(), editor)
}

/// The other registry's pin, which would hold for both names if this one went.
fn twin_of<'a>(pin: &Pin, pins: &'a [Pin]) -> Option<&'a Pin> {
    let name = pin.address.in_the_other_registry()?;
    pins.iter().find(|other| other.address == name)
}

fn how_to_free(pin: &Pin, pins: &[Pin]) -> String {
    let name = if twin_of(pin, pins).is_some() { pin.address.without_host() } else { pin.address.clone() };
    format!("tfwasm uninstall {name} --only-here")
}

/// Of the `unpinned`, only those go back whose old hashes this machine has.
fn back(project: Project, freed: &[Pin], unpinned: Vec<Address>, editor: &mut PolicyEditor) -> Result<()> {
    let (mut pins, cli) = (project.pins()?, project.lock.cli().command());
    pins.retain(|pin| !freed.contains(pin));
    let mut addresses = freed.iter().map(|pin| project.locked_under(pin)).collect::<Result<Vec<_>>>()?.concat();
    let mut switch = Switch::of(project)?;
    addresses.extend(unpinned.into_iter().filter(|address| switch.has_kept(address)));
    addresses.sort();
    addresses.dedup();
    let outcomes = addresses.iter().map(|address| switch.back(address)).collect::<Result<Vec<_>>>()?;
    let is_fence_new = !freed.is_empty() && switch.fence(&pins)?;
    switch.commit(editor, None)?;
    for (address, is_installed) in addresses.iter().zip(outcomes) {
        note(match is_installed {
            true => format!("this project runs the native {address} again"),
            false => {
                format!("`{cli} init` will now take a native {address}. Add -upgrade if none has the locked version")
            }
        });
    }
    if is_fence_new {
        note(format_args!("its pin is gone. After `{cli} init`, commit {FENCE_NAMES} and the lock file"));
    }
    Ok(())
}
