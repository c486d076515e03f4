//! `tfwasm sync`.

pub(super) mod shelf;

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use tfwasm_contract::{Address, Source};
use tfwasm_machine::{PolicyEditor, load_policy};
use tfwasm_policy::Rule;
use tfwasm_project::{FENCE_NAMES, Location, Origin, Project, Review, Switch};

use self::shelf::Shelf;
use crate::signals::interruptible;
use crate::terminal::{ask, note, warn};
use crate::{ASSETS, sources};

/// Show what a project's .tfwasm.toml asks for, and on approval install and grant exactly that
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  tfwasm sync && terraform init
  tfwasm sync envs/prod --yes
  tfwasm sync --from hashicorp/random=oci://registry.example.com/providers/random:3.7.2")]
pub struct Args {
    /// The root module's folder
    #[arg(default_value = ".")]
    dir: PathBuf,
    /// Get the same bytes from another place than the file names
    #[arg(long, value_name = "ADDRESS=SOURCE", value_parser = parse_pair::<String>)]
    from: Vec<(Address, String)>,
    /// Install into this shared mirror, in place of one for the project alone
    #[arg(long, value_name = "DIR")]
    mirror: Option<PathBuf>,
    /// Approve without asking, unless that takes in programs, sockets or forced grants
    #[arg(long, short)]
    yes: bool,
    /// With --yes, approve those too
    #[arg(long, requires = "yes")]
    force: bool,
}

pub fn parse_pair<T: std::str::FromStr<Err: Into<anyhow::Error>>>(text: &str) -> Result<(Address, T)> {
    let (address, value) = text.split_once('=').context("write the address, then =, and then the value")?;
    Ok((address.parse()?, value.parse().map_err(Into::into)?))
}

pub fn run(args: Args) -> Result<()> {
    let project = Project::open(&args.dir)?;
    ensure!(
        project.file.exists(),
        "there is no {}. `tfwasm adopt` writes one. If the project has left the sandbox, `tfwasm adopt --undo` clears what \
         this machine still has of it",
        project.file.path.display()
    );
    for (address, _) in &args.from {
        ensure!(
            project.file.find(address).is_some(),
            "--from names {address}, which is not in {}",
            project.file.path.display()
        );
    }
    project.ensure_room_for_fence()?;
    let review = project.review(&load_policy()?)?;
    project.vet(&review)?;
    review.added().try_for_each(|(_, grant)| tfwasm_sandbox::check_grant(grant))?;
    let is_vouched_for = approve(&project, &review, &args)?;

    let (shelf, scratch) = (Shelf::new(args.mirror.as_deref())?, tfwasm_machine::locations::own_folder("sync-")?);
    let folder = scratch.path().to_owned();
    let (project, review, shelf, components) = interruptible(move || {
        let mut components = BTreeMap::new();
        for (address, origin) in project.file.providers.iter().filter(|(_, origin)| origin.pinned().is_some()) {
            let is_meant = |named: &Address| named.covers(address) || project.file.listed(named) == *address;
            let elsewhere = args.from.iter().find(|(named, _)| is_meant(named)).map(|(_, source)| source);
            let locate = || match elsewhere {
                Some(source) => Location::parse(source, &std::env::current_dir()?),
                None => Location::parse(origin.source.as_deref().unwrap_or_default(), project.folder()),
            };
            let keys = keys_to_verify(address, &review);
            let component = match shelf.find(address, origin).filter(|_| keys.is_empty()) {
                Some(component) => Ok(component),
                None => locate().and_then(|location| obtain(&location, origin, &keys, is_vouched_for, &folder)),
            };
            let mut component = component.with_context(|| format!("cannot get {address}, so nothing was changed"))?;
            component.name = address.type_name().into();
            sources::check(std::slice::from_ref(&component))?;
            components.insert(address.clone(), component);
        }
        Ok((project, review, shelf, components))
    })?;
    if settle(project, &review, &shelf, &components)? {
        note(format_args!("{FENCE_NAMES} now follow .tfwasm.toml; commit that change"));
    }
    Ok(())
}

/// Returns whether it rests on signatures, which are yet to be verified.
fn approve(project: &Project, review: &Review, args: &Args) -> Result<bool> {
    if review.is_empty() {
        return Ok(false);
    }
    write!(
        io::stdout(),
        "New in {}:\n\n{review}\n",
        tfwasm_contract::text::line(&project.file.path.to_string_lossy())
    )?;
    let weighty = weighty(project, review, |_| true);
    if args.yes && (args.force || weighty.is_empty()) {
        return Ok(false);
    }
    if review.is_only_releases_of_known_signers() {
        return Ok(true);
    }
    ensure!(!args.yes, needs_force(&weighty));
    weighty.iter().for_each(|grant| warn(format_args!("this reaches outside the sandbox: {grant}")));
    ensure!(ask("Approve all of it, for this project?"), "nothing was approved. Answer on a terminal, or add --yes");
    Ok(false)
}

/// One to a line.
pub fn weighty(project: &Project, review: &Review, is_meant: impl Fn(&Address) -> bool) -> Vec<String> {
    let all = project.weighty(review).into_iter().filter(|(address, _)| is_meant(address));
    all.map(|(address, grant)| format!("{address} {}", Review::describe(grant))).collect()
}

pub fn needs_force(weighty: &[String]) -> String {
    format!("these reach outside the sandbox, so --yes approves them only with --force:\n{}", weighty.join("\n"))
}

/// Those of the file, if its component is new to this machine.
fn keys_to_verify<'a>(address: &Address, review: &'a Review) -> Vec<&'a [u8]> {
    let is_new = review.added().any(|(of, grant)| of == address && matches!(grant.rule, Rule::Component(_)));
    review.request[address].iter().filter(|_| is_new).filter_map(|grant| grant.rule.signing_key()).collect()
}

fn obtain(
    location: &Location,
    origin: &Origin,
    keys: &[&[u8]],
    must_be_signed: bool,
    scratch: &Path,
) -> Result<Source> {
    let component = match location {
        Location::Component(place) => {
            let found = sources::find(place)?;
            if !keys.is_empty() {
                found.verify(keys)?;
            }
            found.source
        }
        _ if must_be_signed && !keys.is_empty() => {
            bail!("what is built from source has no signature. Approve it with --yes --force")
        }
        _ => origin.build(&location.check_out(origin, scratch)?, ASSETS, warn)?,
    };
    let Some(expected) = origin.digest.filter(|digest| *digest != component.digest) else { return Ok(component) };
    let toolchain = component
        .provenance()
        .map(|provenance| provenance.toolchain)
        .filter(|_| !matches!(location, Location::Component(_)));
    let why = match (&origin.toolchain, toolchain) {
        (Some(theirs), Some(ours)) if *theirs != ours => {
            format!("It was built by {theirs}, and you have {ours}. Use those")
        }
        _ => "Its source has changed, or the file's digest is wrong. Restore the source".into(),
    };
    bail!(
        "it has the digest {}, and the file says {expected}. {why}, or get the same bytes with --from",
        component.digest
    )
}

/// Installs the components, and changes the project and its approval together. Returns whether the fence changed.
pub fn settle(
    project: Project,
    review: &Review,
    shelf: &Shelf,
    components: &BTreeMap<Address, Source>,
) -> Result<bool> {
    let place = |(address, component)| shelf.place(address, &project.file.providers[address], component);
    let placed = components.iter().map(place).collect::<Result<Vec<_>>>()?;
    let (cli, folder, mut editor) = (project.lock.cli(), project.folder().to_owned(), PolicyEditor::open()?);
    let settled: Vec<_> = project.file.components().map(|(address, ..)| address.clone()).collect();
    let (pins, mut switch) = (project.pins()?, Switch::of(project)?);
    placed.iter().try_for_each(|package| switch.to(package))?;
    switch.tidy(&settled)?;
    let is_fence_new = switch.fence(&pins)?;
    switch.commit(&mut editor, Some(&review.request))?;

    super::install::advice::check_path();
    for package in &placed {
        writeln!(io::stdout(), "{} {} runs in the sandbox.", package.address, package.version)?;
        shelf.advise(cli, package);
    }
    let project = Project::open(&folder)?;
    // The folder may hold no configuration yet, which is no fault of this command.
    project.faults(None).unwrap_or_default().into_iter().for_each(note);
    project.fence_risk().into_iter().for_each(warn);
    Ok(is_fence_new)
}
