//! `tfwasm install`.

pub(super) mod advice;
mod relock;

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, ensure};
use tfwasm_contract::{Address, Digest, Request, text};
use tfwasm_machine::{Machine, PolicyEditor};
use tfwasm_package::{Mirror, Package, Version};
use tfwasm_policy::{Facts, Grant, Grants, Policy, Rule, Signed};
use tfwasm_server::Member;

use super::uninstall;
use crate::sources::{self, Found};
use crate::terminal::{ask, warn};

const EXAMPLES: &str = "\
Examples:
  tfwasm install acme/widgets --version 1.0.0 widgets.wasm
  tfwasm install acme/demo --version 0.1.0 random.wasm files.wasm --mirror ./providers
  tfwasm install acme/widgets --version 1.0.0 oci://ghcr.io/acme/widgets:1.0.0 --grant-requested";

/// Install components as a provider that `terraform init` and `tofu init` can find
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// The provider, as [host/]namespace/type. Without a host, it is installed for both CLIs' default registries
    address: Address,
    /// The version to install it as, such as 1.0.0
    #[arg(long)]
    version: Version,
    /// A .wasm file or oci://REFERENCE. Several make one provider
    #[arg(required = true, value_name = "SOURCE")]
    sources: Vec<PathBuf>,
    /// The filesystem mirror to install into [default: ~/.terraform.d/plugins]
    #[arg(long, value_name = "DIR")]
    mirror: Option<PathBuf>,
    /// Grant the access that the components request. See it first with `tfwasm inspect`
    #[arg(long)]
    grant_requested: bool,
    /// Replace other contents that are installed as this version, although lock files record them
    #[arg(long)]
    force: bool,
    /// Let new bytes inherit the grants of the address without asking
    #[arg(long, short)]
    yes: bool,
    /// Pin this folder's project to it, in the lock file and tfwasm.tf. That is done anyway where a native copy is installed
    #[arg(long)]
    relock: bool,
}

pub fn run(args: Args) -> Result<()> {
    let address = &args.address;
    let mirror = Mirror::at(args.mirror.as_deref())?;
    let found = args.sources.iter().map(|argument| sources::find(argument)).collect::<Result<Vec<_>>>()?;
    let sources: Vec<_> = found.iter().map(|found| found.source.clone()).collect();
    let package = Package::of(address.clone(), args.version.clone(), &sources)?;
    let provider = sources::check(&sources)?;
    let requests = provider.components().iter().map(Member::requests).collect::<Result<Vec<_>>>()?.concat();
    let digests: Vec<_> = sources.iter().map(|source| source.digest).collect();

    let mut editor = PolicyEditor::open()?;
    let (before, here) = (editor.policy().clone(), Machine::here()?);
    if args.grant_requested {
        for request in &requests {
            grant(&mut editor, address, request, &here)
                .context("cannot grant what the provider requests; install it without --grant-requested")?;
        }
    }

    let locked = mirror.lock()?;
    let mut replaced = digests_installed_as(&package, &mirror)?;
    replaced.retain(|digest| !digests.contains(digest));
    let was_native_here = relock::runs_natively(&package);
    let staged = locked.stage(&package, args.force)?;
    editor.trust(address, &digests, approve(address, &found, &before, args.yes)?)?;
    let replaces = staged.replaces;
    // In this order, whichever package a kill leaves behind has its grants.
    editor.save()?;
    staged.commit()?;
    uninstall::distrust_unused(&mut editor, &mirror, address, replaced)?;
    let policy = editor.policy().clone().at(here.working_dir());
    drop(locked);

    let mut out = io::stdout();
    writeln!(out, "Installed {address} {} in {}", package.version, text::line(&mirror.root().to_string_lossy()))?;
    for component in package.components() {
        writeln!(out, "  {}  {}", component.digest, component.name())?;
    }
    show_requests(address, &requests, &policy.grants_trusting(address))?;
    writeln!(out, "\nUse it with:\n\n{}", required_providers(&package))?;
    advice::give(&package, &mirror, replaces, &again(&args, &mirror)?);
    relock::forward(&package, &mirror, args.relock, was_native_here, &mut editor)
}

/// New bytes get the address's grants only by a signature, or by the operator's word.
fn approve(address: &Address, found: &[Found], policy: &Policy, is_approved: bool) -> Result<Vec<Signed>> {
    let is_new = |found: &&Found| !policy.grants(address, &[found.source.digest]).unlisted().is_empty();
    let (new, keys) = (Vec::from_iter(found.iter().filter(is_new)), policy.signing_keys(address));
    let listing: Vec<Grant> = new.iter().map(|found| Rule::Component(found.source.digest).into()).collect();
    let (command, held) = (tfwasm_policy::command(address, &listing), policy.inheritance(address));
    if !keys.is_empty() {
        let verified = new.iter().map(|found| found.verify(&keys)).collect::<Result<_>>();
        return verified.map_err(|why| {
            anyhow!("{why:#}\nNothing was installed. To trust these bytes all the same, first run:\n{command}")
        });
    }
    if new.is_empty() || held.is_empty() || !policy.has_had_code(address) {
        return Ok(Vec::new());
    }
    warn(format_args!("these new bytes would inherit the grants of {address}:\n{held}"));
    ensure!(
        is_approved || ask("Let them?"),
        "nothing was installed. `tfwasm diff` shows what changed. To approve the new bytes, add --yes, or first run:\n{command}"
    );
    Ok(Vec::new())
}

/// This command, for another folder.
fn again(args: &Args, mirror: &Mirror) -> Result<String> {
    let word = |path: &Path| {
        let full = if path.exists() { std::path::absolute(path)? } else { path.into() };
        anyhow::Ok(text::shell_word(&full.to_string_lossy()))
    };
    let sources = args.sources.iter().map(|source| word(source)).collect::<Result<Vec<_>>>()?.join(" ");
    Ok(format!(
        "tfwasm install {} --version {} {sources} --mirror {} --relock",
        args.address,
        args.version,
        word(mirror.root())?
    ))
}

fn digests_installed_as(package: &Package, mirror: &Mirror) -> Result<Vec<Digest>> {
    let installed = mirror.packages()?.into_iter();
    let same = installed.filter(|other| package.address.covers(&other.address) && other.version == package.version);
    Ok(same.filter_map(|other| other.launcher.ok()).flat_map(|launcher| launcher.digests()).collect())
}

fn grant(editor: &mut PolicyEditor, address: &Address, request: &Request, here: &Machine) -> Result<()> {
    let requested = Grant::requested(request)?;
    // A secret is of no use without its origin.
    let origin = match &requested.rule {
        Rule::Secret(secret) => Some(Rule::Http(secret.origin.clone()).into()),
        _ => None,
    };
    for grant in origin.into_iter().chain([requested]) {
        let held = editor.policy().clone().at(here.working_dir()).grants_trusting(address);
        if !is_granted(&grant, &held) {
            // A wider request would lift the mark of a narrower grant.
            let wider = Grants::from_iter([grant.clone()]);
            let waits = held.iter().any(|held| held.apply_only && wider.covers(&held.clone().marked(true, false)));
            editor.grant(address, &grant.marked(waits, false), here, false)?;
        }
    }
    Ok(())
}

/// An `--apply-only` grant counts, so that a request never lifts the operator's mark.
fn is_granted(grant: &Grant, held: &Grants) -> bool {
    held.covers(&grant.clone().marked(true, false))
}

fn show_requests(address: &Address, requests: &[Request], held: &Grants) -> Result<()> {
    let mut out = io::stdout();
    let mut missing = Vec::new();
    if !requests.is_empty() {
        writeln!(out, "\nIt requests:")?;
    }
    for request in requests {
        let reason = request.aside();
        match Grant::requested(request) {
            Ok(grant) if is_granted(&grant, held) => writeln!(out, "  granted      {grant}{reason}")?,
            Ok(grant) => {
                writeln!(out, "  not granted  {grant}{reason}")?;
                missing.extend((!missing.contains(&grant)).then_some(grant));
            }
            Err(error) => writeln!(out, "  invalid      {}", text::line(&error.to_string()))?,
        }
    }
    if !missing.is_empty() {
        writeln!(out, "To allow that, add --grant-requested or run:\n  {}", tfwasm_policy::command(address, &missing))?;
    }
    Ok(())
}

fn required_providers(Package { address, version, .. }: &Package) -> String {
    // An HCL name cannot start with a digit.
    let prefix = if address.type_name().starts_with(|c: char| c.is_ascii_digit()) { "p" } else { "" };
    let name = address.type_name();
    format!(
        r#"terraform {{
  required_providers {{
    {prefix}{name} = {{
      source  = "{address}"
      version = "{version}"
    }}
  }}
}}"#
    )
}
