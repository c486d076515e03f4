//! Builds a Rust crate with Cargo, whose linker for `wasm32-wasip2` already makes a component.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use serde::Deserialize;
use tfwasm_contract::{Provenance, Revision};

use super::{Options, names};

const TARGET: &str = "wasm32-wasip2";

/// A profile of our own leaves the workspace's release profile to its native programs.
const PROFILE: &str = "tfwasm";
const PROFILE_SETTINGS: &[&str] =
    &["inherits=\"release\"", "opt-level=\"z\"", "lto=true", "codegen-units=1", "strip=\"debuginfo\""];

/// wasi-libc resolves relative paths against the working directory only if `chdir` takes part in the link. This
/// adds no code to a component that opens no files.
const RELATIVE_PATHS: &str = "-Clink-arg=--undefined=chdir";

/// Makes the code a tenth smaller. It cannot be combined with debugging information.
const SHORT_INDICES: &str = "-Clink-arg=--compress-relocations";

pub fn build(dir: &Path, options: &Options) -> Result<(Vec<u8>, Provenance)> {
    let mut cargo = cargo(dir);
    cargo.args([
        "rustc",
        "--lib",
        "--crate-type=cdylib",
        "--message-format=json-render-diagnostics",
        "--target",
        TARGET,
    ]);
    let is_small = !options.debug && !defines_profile(dir)?;
    cargo.arg(if options.debug { "--config=profile.dev.debug=true".into() } else { format!("--profile={PROFILE}") });
    if is_small {
        cargo.args(PROFILE_SETTINGS.iter().map(|setting| format!("--config=profile.{PROFILE}.{setting}")));
    }
    cargo.args(["--", RELATIVE_PATHS]).args(is_small.then_some(SHORT_INDICES));
    let messages = output(&mut cargo).with_context(|| match has_target(dir) {
        true => format!("cannot build {}", dir.display()),
        false => format!("Rust lacks the {TARGET} target; add it with `rustup target add {TARGET}`"),
    })?;
    let artifacts: Vec<Artifact> = messages.lines().filter_map(|line| serde_json::from_str(line).ok()).collect();
    // The crate that was asked for is built last.
    let built = artifacts.iter().rev().find_map(|artifact| Some((artifact, artifact.wasm_file()?)));
    let (own, file) = built.with_context(|| format!("cargo built no .wasm file from {}", dir.display()))?;
    let read = || {
        let bytes = fs::read(file)?;
        if is_small { names::trim(&bytes) } else { Ok(bytes) }
    };
    Ok((read().with_context(|| format!("cannot read {}", file.display()))?, provenance(dir, own, &artifacts)?))
}

/// Runs in the crate's folder, so that its toolchain file and its Cargo configuration apply.
fn cargo(dir: &Path) -> Command {
    let mut cargo = Command::new("cargo");
    cargo.current_dir(dir);
    cargo
}

fn output(cargo: &mut Command) -> Result<String> {
    let output =
        cargo.stderr(Stdio::inherit()).output().context("cannot run cargo; install Rust from https://rustup.rs")?;
    ensure!(output.status.success(), "cargo failed, for the reason above");
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}

/// Whether the author has taken the profile over. Our settings would override theirs.
fn defines_profile(dir: &Path) -> Result<bool> {
    let root = output(cargo(dir).args(["locate-project", "--workspace", "--message-format=plain"]))?;
    let root = root.trim_end_matches(['\r', '\n']);
    let manifest = fs::read_to_string(root).with_context(|| format!("cannot read {root}"))?;
    let manifest: toml_edit::DocumentMut = manifest.parse().with_context(|| format!("cannot read {root}"))?;
    Ok(manifest.get("profile").and_then(|profiles| profiles.get(PROFILE)).is_some())
}

/// True also when that cannot be told, because it only chooses a message.
fn has_target(dir: &Path) -> bool {
    let answer = Command::new("rustc").current_dir(dir).args(["--print=target-libdir", "--target", TARGET]).output();
    answer.map_or(true, |answer| {
        !answer.status.success() || Path::new(String::from_utf8_lossy(&answer.stdout).trim()).exists()
    })
}

#[derive(Deserialize)]
struct Artifact {
    package_id: String,
    filenames: Vec<PathBuf>,
}

impl Artifact {
    fn wasm_file(&self) -> Option<&PathBuf> {
        self.filenames.iter().find(|file| file.extension().is_some_and(|ending| ending == "wasm"))
    }

    /// From `URL#NAME@VERSION`, or `URL/NAME#VERSION`.
    fn name_and_version(&self) -> (&str, &str) {
        let (url, fragment) = self.package_id.rsplit_once('#').unwrap_or_default();
        let last_step = url.split('?').next().and_then(|url| url.rsplit('/').next());
        fragment.split_once('@').unwrap_or((last_step.unwrap_or_default(), fragment))
    }
}

fn provenance(dir: &Path, own: &Artifact, all: &[Artifact]) -> Result<Provenance> {
    let (module, version) = own.name_and_version();
    let mut versions = BTreeMap::<_, BTreeSet<_>>::new();
    for (name, version) in all.iter().filter(|it| it.package_id != own.package_id).map(Artifact::name_and_version) {
        versions.entry(name).or_default().insert(version);
    }
    Ok(Provenance {
        module: module.into(),
        revision: Revision { version: Some(version.into()), ..Revision::default() },
        toolchain: output(Command::new("rustc").current_dir(dir).arg("--version"))?.trim().into(),
        dependencies: versions.into_iter().map(|(name, all)| (name.into(), Vec::from_iter(all).join(", "))).collect(),
    })
}
