//! Runs the `go` command.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File};
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, bail, ensure};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::flags::Flags;
use super::packages::{self, Listed, LoadError, System};
use super::scratch::Scratch;

const OLDEST_MINOR: u32 = 25;
const NEWEST_TESTED_MINOR: u32 = 26;

/// What Go says is wrong with each package, by import path.
pub type Faults = BTreeMap<String, String>;

pub struct Outcomes {
    /// The packages that are still imported after patching.
    pub imported: BTreeSet<String>,
    pub faults: Faults,
}

/// The toolchain that `go` picks for a module, which may be one that it has downloaded.
#[derive(Deserialize)]
pub struct Toolchain {
    #[serde(rename = "GOROOT")]
    pub root: PathBuf,
    #[serde(rename = "GOVERSION")]
    pub version: String,
    #[serde(rename = "GOFLAGS")]
    pub flags: String,
}

impl Toolchain {
    pub fn find(dir: &Path) -> Result<Toolchain> {
        let output = Command::new("go")
            .args(["env", "-json", "GOROOT", "GOVERSION", "GOFLAGS"])
            .current_dir(dir)
            .stderr(Stdio::inherit())
            .output()
            .with_context(|| format!("cannot run `go`; install Go 1.{OLDEST_MINOR} or later from https://go.dev/dl"))?;
        ensure!(output.status.success(), "`go env` failed in {}", dir.display());
        let go: Toolchain = serde_json::from_slice(&output.stdout).context("cannot read the output of `go env`")?;
        ensure!(
            go.minor() >= Some(OLDEST_MINOR),
            "{} is too old; install Go 1.{OLDEST_MINOR} or later from https://go.dev/dl",
            go.version
        );
        Ok(go)
    }

    pub fn minor(&self) -> Option<u32> {
        self.version.split_once("go1.")?.1.split(|c: char| !c.is_ascii_digit()).next()?.parse().ok()
    }

    /// What to tell the user of a release that came after this tfwasm's tests.
    pub fn untested(&self) -> Option<String> {
        (self.minor() > Some(NEWEST_TESTED_MINOR)).then(|| {
            format!(
                "{} is newer than Go 1.{NEWEST_TESTED_MINOR}, the newest that this tfwasm was tested with. If the \
                 provider does not build or misbehaves, upgrade tfwasm or use Go 1.{NEWEST_TESTED_MINOR}",
                self.version
            )
        })
    }

    /// The package in `dir` and all that it imports on `system`. Go downloads what is missing, and says so.
    pub fn list(&self, dir: &Path, flags: &Flags, system: System) -> Result<Vec<Listed>> {
        let output = self
            .command(dir)
            .args(["list", "-e", "-deps", "-buildvcs=false", &format!("-json={}", packages::FIELDS)])
            .args(flags.for_listing())
            .envs(system.variables())
            .stderr(Stdio::inherit())
            .output()
            .context("cannot run `go list`")?;
        ensure!(output.status.success(), "Go cannot load {}; see whether `go build` works there", dir.display());
        parse(&output.stdout)
    }

    /// Compiles every package that it can. `go build` would stop at the first that it cannot load.
    pub fn compile(&self, scratch: &Scratch, flags: &Flags, progress: &ProgressBar) -> Result<Outcomes> {
        #[derive(Deserialize)]
        #[serde(rename_all = "PascalCase")]
        struct Compiled {
            import_path: String,
            error: Option<LoadError>,
        }
        let (mut command, report) = (self.in_scratch(scratch, "list", flags), scratch.spare().join("compiled.json"));
        command.args(["-e", "-deps", "-export", "-json=ImportPath,Error,Export"]).stdout(File::create(&report)?);
        if let Some(output) = follow(command, progress)? {
            bail!("Go cannot build the provider:\n\n{}", output.trim());
        }
        let all: Vec<Compiled> = parse(&fs::read(report)?)?;
        let imported = all.iter().map(|package| package.import_path.clone()).collect();
        let faults = all.into_iter().filter_map(|package| Some((package.import_path, package.error?.err)));
        Ok(Outcomes { imported, faults: faults.collect() })
    }

    /// Builds [`Scratch::module`]. Returns Go's output if it cannot.
    pub fn link(&self, scratch: &Scratch, flags: &Flags, progress: &ProgressBar) -> Result<Option<String>> {
        let mut command = self.in_scratch(scratch, "build", flags);
        command.arg("-o").arg(scratch.module());
        follow(command, progress)
    }

    fn command(&self, dir: &Path) -> Command {
        let mut command = Command::new(self.root.join("bin/go"));
        command.current_dir(dir).stdin(Stdio::null()).env("GOROOT", &self.root);
        // GOFLAGS is in `Flags`. An empty one would let Go read it from its settings file again.
        command.envs([("GOFLAGS", " "), ("GOTOOLCHAIN", "local")]);
        command.envs(System::Wasi.variables()).env("CGO_ENABLED", "0");
        command
    }

    fn in_scratch(&self, scratch: &Scratch, subcommand: &str, flags: &Flags) -> Command {
        let mut command = self.command(scratch.main());
        command.args([subcommand, "-v", "-buildmode=c-shared"]).args(flags.for_building());
        command.arg("-overlay").arg(scratch.overlay());
        // Everything is vendored. Go takes no overlay for a file in its module cache, where a downloaded toolchain is.
        command.env("GOWORK", "off").env("GOMODCACHE", scratch.spare().join("modules"));
        command
    }
}

/// Counts the packages that are compiled, which leaves out those in Go's cache.
pub fn progress(packages: usize) -> ProgressBar {
    let style = ProgressStyle::with_template("{elapsed:>4} {pos} of up to {len} packages {wide_msg}");
    let bar = ProgressBar::new(packages as u64).with_style(style.expect("the template is valid"));
    bar.with_finish(ProgressFinish::AndClear)
}

/// Runs Go, which names each package that it compiles. Returns the rest of its output if it fails.
fn follow(mut command: Command, progress: &ProgressBar) -> Result<Option<String>> {
    let mut child = command.stderr(Stdio::piped()).spawn().context("cannot run `go`")?;
    let mut output = String::new();
    for line in BufReader::new(child.stderr.take().expect("stderr is piped")).split(b'\n') {
        let line = String::from_utf8_lossy(&line?).into_owned();
        if line.is_empty() || line.contains([' ', '\t', ':']) {
            output += &(line + "\n");
            continue;
        }
        progress.inc(1);
        if progress.is_hidden() && progress.position().is_multiple_of(100) {
            eprintln!("Compiled {} of up to {} packages", progress.position(), progress.length().unwrap_or_default());
        }
        progress.set_message(line);
    }
    Ok((!child.wait()?.success()).then_some(output))
}

fn parse<T: DeserializeOwned>(listing: &[u8]) -> Result<Vec<T>> {
    let packages = serde_json::Deserializer::from_slice(listing).into_iter();
    packages.collect::<Result<_, _>>().context("cannot read the output of `go list`")
}
