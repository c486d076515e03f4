//! `tfwasm adopt`.

mod candidates;
mod trial;
mod undo;

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use tfwasm_contract::{Address, Source, text};
use tfwasm_machine::load_policy;
use tfwasm_package::Version;
use tfwasm_project::{FENCE_NAMES, Planner, Project, Review};

use self::trial::Trial;
use super::sync::shelf::Shelf;
use super::sync::{needs_force, parse_pair, settle, weighty};
use crate::signals::interruptible;
use crate::terminal::{ask, is_attended, warn};

const EXAMPLES: &str = "\
SOURCE is a .wasm file, oci://REFERENCE, a folder of Go source, or a git URL, which may end in #REF.

Examples:
  tfwasm adopt
  tfwasm adopt envs/prod --native hashicorp/aws -- -var-file=prod.tfvars
  tfwasm adopt --from acme/widgets=../terraform-provider-widgets
  tfwasm adopt --upgrade hashicorp/random=3.7.2
  tfwasm adopt --undo";

const EXPOSURE: &str = "\
To find the grants that they need, tfwasm will watch one plan. In it the new components cannot write, start a program,
open a raw connection, or send anything but GET and HEAD. But they can read your variables and your files, less states,
variable files and .git, and a request can carry those to any server, on your private network or this machine too.
Some servers also act on a GET. That is still less than their native builds can do.";

/// Move an initialised project's providers into the sandbox, with the grants that its plan needs
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// The root module's folder
    #[arg(default_value = ".")]
    dir: PathBuf,
    /// Where to get a provider [default: its locked version's tag in github.com/NAMESPACE/terraform-provider-TYPE]
    #[arg(long, value_name = "ADDRESS=SOURCE", value_parser = parse_pair::<String>)]
    from: Vec<(Address, String)>,
    /// Leave a provider outside the sandbox, and say so in .tfwasm.toml
    #[arg(long, value_name = "ADDRESS")]
    native: Vec<Address>,
    /// Move a provider to another version. Its schema and plan may then differ
    #[arg(long, value_name = "ADDRESS=VERSION", value_parser = parse_pair::<Version>)]
    upgrade: Vec<(Address, Version)>,
    /// Install into this shared mirror, in place of one for the project alone
    #[arg(long, value_name = "DIR")]
    mirror: Option<PathBuf>,
    /// The CLI that plans [default: the one that wrote the lock file]
    #[arg(long, value_name = "PROGRAM")]
    cli: Option<PathBuf>,
    /// Let the plan be watched, and approve what it reads. All else is refused
    #[arg(long, short)]
    yes: bool,
    /// With --yes, let a new release inherit the programs, sockets and forced grants of the last
    #[arg(long, requires = "yes")]
    force: bool,
    /// Go back to the native providers
    #[arg(long, conflicts_with_all = ["from", "native", "upgrade", "plan_flags"])]
    undo: bool,
    /// Flags for the plans, such as -var-file
    #[arg(last = true, value_name = "PLAN FLAGS")]
    plan_flags: Vec<String>,
}

pub fn run(args: Args) -> Result<()> {
    let project = Project::open(&args.dir)?;
    if args.undo {
        return undo::run(project);
    }
    let cli = project.lock.cli().command();
    ensure!(
        !project.lock.providers.is_empty(),
        "{} locks no provider; run `{cli} init` there first",
        project.folder().display()
    );
    ensure!(
        args.yes || is_attended(),
        "adopt must ask before it watches a plan. Run it on a terminal, or agree with --yes.\n{EXPOSURE}"
    );
    which::which("tfwasm")
        .context("tfwasm is not on PATH, so the CLI could not start the components; add its folder")?;
    project.ensure_approved(&load_policy()?)?;
    project.ensure_room_for_fence()?;
    if project.may_plan_remotely() {
        warn("a remote run has no tfwasm, and will fail on the new lock file. This workspace needs local execution");
    }

    let (shelf, scratch) = (Shelf::new(args.mirror.as_deref())?, tfwasm_machine::locations::own_folder("adopt-")?);
    let (folder, dir) = (scratch.path().to_owned(), text::shell_word(&args.dir.to_string_lossy()));
    let (project, review, shelf, components) = interruptible(move || {
        let mut project = project;
        let (review, components) = prepare(&mut project, &args, &shelf, &folder)?;
        Ok((project, review, shelf, components))
    })
    .map_err(|error| anyhow::anyhow!("{error:#}\nThe project is as it was."))?;
    let fence = if settle(project, &review, &shelf, &components)? { format!("{FENCE_NAMES}, ") } else { String::new() };
    Ok(writeln!(
        io::stdout(),
        "\nCommit {fence}.tfwasm.toml and the lock file. Teammates and CI then run `tfwasm sync` before `{cli} init`.\n\
         To go back:\n  tfwasm adopt {dir} --undo"
    )?)
}

/// Does all that can fail for a provider's sake, and writes nothing to the project.
fn prepare(
    project: &mut Project,
    args: &Args,
    shelf: &Shelf,
    scratch: &Path,
) -> Result<(Review, BTreeMap<Address, Source>)> {
    let (planner, mut out) = (Planner::new(project, args.cli.clone(), args.plan_flags.clone(), scratch)?, io::stdout());
    project.fit_fence_to(&planner.program, true)?;
    let candidates = candidates::gather(project, args, shelf, &planner, scratch)?;
    if !candidates.is_empty() {
        writeln!(out, "\n{EXPOSURE}")?;
        for candidate in &candidates {
            let held = project.settled_grants(&candidate.address)?;
            held.iter().try_for_each(|grant| writeln!(out, "Beyond that, {} has {grant}", candidate.address))?;
        }
        // What was granted before any component was named was granted for this move.
        let review = project.review(&load_policy()?)?;
        let inherited = weighty(project, &review, |address| review.had_a_component(address));
        ensure!(!args.yes || args.force || inherited.is_empty(), needs_force(&inherited));
        ensure!(
            args.yes || ask("Watch one plan?"),
            "without a plan, nothing shows that the components do as the native providers do"
        );
        candidates::compare_granted(project, &planner, &candidates)?;
        Trial::new(project, &planner, &candidates, !args.yes).run()?;
    }
    let review = project.review(&load_policy()?)?;
    project.vet(&review)?;
    if !review.is_empty() {
        writeln!(out, "\n{review}")?;
        ensure!(
            args.yes || ask("The providers chose what to ask for. Approve all of it, for this project?"),
            "nothing was approved"
        );
    }
    Ok((
        review,
        candidates.into_iter().map(|it| (project.file.listed(&it.address), it.component.source().clone())).collect(),
    ))
}
