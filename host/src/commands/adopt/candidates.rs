//! Gets a component for each provider that is to move, and holds it to the native schema.

use std::path::Path;

use anyhow::{Context, Result, anyhow, bail, ensure};
use tfwasm_contract::{Address, Source, text};
use tfwasm_package::{Version, executable_in};
use tfwasm_policy::Entries;
use tfwasm_project::{Location, Origin, Planner, Project, differences, is_sandboxed};
use tfwasm_sandbox::Runnable;

use super::Args;
use super::trial::{held, serve, shortened};
use crate::commands::diff;
use crate::commands::sync::shelf::Shelf;
use crate::terminal::{note, spinner, warn};
use crate::{ASSETS, sources};

pub struct Candidate {
    pub address: Address,
    pub component: Runnable,
    /// It is of another version than the installed provider, so nothing holds it to that one.
    pub is_upgrade: bool,
}

/// Notes each provider's origin in the project's file. Fails with every provider that cannot move.
pub fn gather(
    project: &mut Project,
    args: &Args,
    shelf: &Shelf,
    planner: &Planner,
    scratch: &Path,
) -> Result<Vec<Candidate>> {
    let named = args.from.iter().map(|it| &it.0).chain(args.upgrade.iter().map(|it| &it.0)).chain(&args.native);
    let entries = project.locked_by_entry();
    for named in named.filter(|it| entries.iter().filter(|(entry, names)| means(it, entry, names)).count() != 1) {
        project.lock.find(named)?;
    }
    let (mut candidates, mut failures) = (Vec::new(), Vec::new());
    for (entry, names) in entries {
        match consider(project, &entry, &names, args, shelf, scratch) {
            Ok(moving) => candidates.extend(moving),
            Err(error) => failures.push((entry, error)),
        }
    }
    if let Some(moving) = candidates.iter().find(|it| !it.is_upgrade) {
        ensure!(
            candidates.iter().all(|it| !it.is_upgrade),
            "an upgrade may change the plan, so nothing would show that {} plans as before. Move it first without \
             --upgrade, with --native for a provider that must wait",
            moving.address
        );
    }
    failures.extend(compare_schemas(project, planner, &candidates, false)?);
    report(&failures).map(|()| candidates)
}

/// Holds those that have grants to their native schemas too, which takes consent.
pub fn compare_granted(project: &Project, planner: &Planner, candidates: &[Candidate]) -> Result<()> {
    report(&compare_schemas(project, planner, candidates, true)?)
}

fn report(failures: &[(Address, anyhow::Error)]) -> Result<()> {
    let reports = failures.iter().map(|(address, error)| format!("{address} cannot move: {error:#}\n"));
    let flags = failures.iter().map(|(address, _)| format!(" --native {address}"));
    ensure!(
        failures.is_empty(),
        "{}Name another source with --from, or keep native code running with{}",
        String::from_iter(reports),
        String::from_iter(flags)
    );
    Ok(())
}

fn means(named: &Address, entry: &Address, names: &[Address]) -> bool {
    names.iter().chain([entry]).any(|name| named.covers(name))
}

/// One for each of the entry's locked `names`, or none if it stays as it is.
fn consider(
    project: &mut Project,
    entry: &Address,
    names: &[Address],
    args: &Args,
    shelf: &Shelf,
    scratch: &Path,
) -> Result<Vec<Candidate>> {
    let is_the_clis = |name: &&Address| name.host() == Some(project.lock.cli().registry());
    let address = names.iter().find(is_the_clis).unwrap_or(&names[0]);
    let locked = project.lock.providers[address].version.clone();
    let old = project.file.entry_of(entry).map(|(_, origin)| origin.clone()).unwrap_or_default();
    let is_meant = |named: &Address| means(named, entry, names);
    let (from, upgrade) = (only(&args.from, is_meant)?, only(&args.upgrade, is_meant)?);
    let (installed, is_asked_for) = (project.installed(address, &locked), from.is_some() || upgrade.is_some());
    let has_moved = installed.as_deref().is_none_or(is_sandboxed) && old.pinned().is_some_and(|(it, _)| *it == locked);
    if args.native.iter().any(is_meant) || old.native && !is_asked_for {
        ensure!(!is_asked_for, "--native names it too");
        ensure!(
            project.pin_of(address)?.is_none(),
            "`install` pinned it; `tfwasm uninstall {address} --only-here` goes back"
        );
        let is_locked_in = project.moved(&Entries::new())?.iter().any(|moved| names.contains(moved));
        ensure!(!has_moved && !is_locked_in, "it is in the sandbox already; `tfwasm adopt --undo` goes back");
        return project
            .file
            .set_origin(entry, Origin { version: Some(locked), native: true, ..Origin::default() })
            .map(|()| Vec::new());
    }
    if has_moved && !is_asked_for {
        return Ok(Vec::new());
    }
    if let Some(bypass) = project.bypass(address)? {
        bail!("it {bypass}");
    }
    let version = upgrade.unwrap_or(&locked).clone();
    let is_upgrade = version != locked;
    ensure!(
        is_upgrade || installed.is_some(),
        "it is not installed; run `{} init` first",
        project.lock.cli().command()
    );
    // The CLIs do not hold a provider on trial to its constraints.
    ensure!(
        !is_upgrade || project.configuration()?.allows(address, &version)?,
        "`version` in required_providers rules out {version}; change that first"
    );
    shelf.ensure_room(entry, &version)?;

    let location = match (from, old.source.as_deref()) {
        (Some(source), _) => Location::parse(source, &std::env::current_dir()?)?,
        (None, None) => Location::by_convention(address)?,
        (None, Some(source)) => match Location::parse(source, project.folder())? {
            location @ Location::Git(_) if !source.contains('#') => location,
            location if old.version.as_ref() == Some(&version) => location,
            _ => bail!("{source} was for another version"),
        },
    };
    let native = installed.filter(|folder| !is_sandboxed(folder)).and_then(|folder| executable_in(&folder).ok()?);
    let (origin, component) =
        obtain(project, address, &location, carried_over(&old, &version), native.as_deref(), scratch)?;
    sources::check(std::slice::from_ref(&component))?;
    shelf.find(entry, &old).iter().try_for_each(|before| diff::show(before, &component))?;
    project.file.set_origin(entry, origin)?;
    let component = Runnable::from(component);
    Ok(names.iter().map(|name| Candidate { address: name.clone(), component: component.clone(), is_upgrade }).collect())
}

fn only<T>(pairs: &[(Address, T)], is_meant: impl Fn(&Address) -> bool) -> Result<Option<&T>> {
    let mut values = pairs.iter().filter(|(named, _)| is_meant(named)).map(|(_, value)| value);
    let first = values.next();
    ensure!(values.next().is_none(), "one flag names it twice");
    Ok(first)
}

/// How the last version was built, for when there is no native one to go by.
fn carried_over(old: &Origin, version: &Version) -> Origin {
    let renumber = |setting: &String| {
        old.version.iter().fold(setting.clone(), |it, old| it.replace(&old.to_string(), &version.to_string()))
    };
    let (folder, tags, set) = (old.folder.clone(), old.tags.clone(), old.set.iter().map(renumber).collect());
    Origin { version: Some(version.clone()), folder, tags, set, ..Origin::default() }
}

fn obtain(
    project: &Project,
    address: &Address,
    location: &Location,
    mut origin: Origin,
    native: Option<&Path>,
    scratch: &Path,
) -> Result<(Origin, Source)> {
    let mut source = location.recorded(project);
    let mut component = if let Location::Component(place) = location {
        let (found, grants) = (sources::find(place)?, project.settled_grants(address)?);
        let keys: Vec<_> = grants.iter().filter_map(|grant| grant.rule.signing_key()).collect();
        if !keys.is_empty() {
            found.verify(&keys)?;
        }
        source = found.pinned().map_or(source, ToString::to_string);
        origin = Origin { version: origin.version, ..Origin::default() };
        found.source
    } else {
        let fetching = spinner(format_args!("Getting {address} from {source}"));
        let folder =
            location.check_out(&origin, scratch).with_context(|| format!("its source is taken to be {source}"))?;
        drop(fetching);
        let wanted = origin.version.as_ref().map(Version::to_string);
        if let Some(tagged) = origin.learn(&folder, native).filter(|tagged| Some(tagged) != wanted.as_ref()) {
            warn(format_args!(
                "{source} is at version {tagged}, and will stand for {address} {}",
                wanted.unwrap_or_default()
            ));
        }
        let component = origin.build(&folder, ASSETS, warn)?;
        origin.toolchain = component.provenance().map(|provenance| provenance.toolchain);
        component
    };
    if Path::new(&source).is_absolute() {
        note(format_args!(
            "{source} is outside the repository. On another machine, `tfwasm sync` needs it there too, or --from"
        ));
    }
    component.name = address.type_name().into();
    Ok((Origin { source: Some(source), digest: Some(component.digest), ..origin }, component))
}

/// Of the candidates that the project's file grants something, or else of the others.
fn compare_schemas(
    project: &Project,
    planner: &Planner,
    candidates: &[Candidate],
    with_grants: bool,
) -> Result<Vec<(Address, anyhow::Error)>> {
    let mut chosen = Vec::new();
    for candidate in candidates.iter().filter(|candidate| !candidate.is_upgrade) {
        let has_grants = project.file.grants(&candidate.address).iter().any(|grant| grant.rule.is_access());
        if has_grants == with_grants {
            chosen.push((candidate, held(project, &candidate.address)?));
        }
    }
    if chosen.is_empty() {
        return Ok(Vec::new());
    }
    let (_comparing, addresses) = (spinner("Comparing schemas"), Vec::from_iter(chosen.iter().map(|it| &it.0.address)));
    let (native, ours) = (planner.schemas(None)?, serve(project, chosen, |served| planner.schemas(served))?.0);
    let ours =
        ours.map_err(|error| anyhow!("{error:#}\n\nThen run this again, or leave that provider out with --native."))?;
    let differing = addresses.into_iter().filter_map(|address| {
        if native[address.to_string()].is_null() {
            warn(format_args!(
                "no plan uses {address}, as when only tests do. So nothing compares it, or finds its grants"
            ));
        }
        let mut found = differences(&native[address.to_string()], &ours[address.to_string()]);
        found.retain(|difference| !difference.only_reorders_a_description());
        (!found.is_empty()).then(|| {
            let error = anyhow!(
                "its schema differs from the installed provider's:\n{}\nIf it depends on a file, a variable or a server, \
                 first allow that with `tfwasm grant {address} --project {}`.",
                shortened(&found),
                text::shell_word(&project.folder().to_string_lossy())
            );
            (address.clone(), error)
        })
    });
    Ok(differing.collect())
}
