//! Runs the `go` command.

use std::collections::BTreeSet;
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use serde::Deserialize;

use super::flags::Flags;
use super::packages::{self, Package};
use super::scratch::Scratch;

const OLDEST_MINOR: u32 = 25;
const NEWEST_TESTED_MINOR: u32 = 26;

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

    fn minor(&self) -> Option<u32> {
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

    /// The package in `dir` and all that it imports. Go downloads what is missing, and says so.
    pub fn list(&self, dir: &Path, flags: &Flags) -> Result<Vec<Package>> {
        let output = self
            .command(dir)
            .args(["list", "-e", "-deps", "-buildvcs=false", &format!("-json={}", packages::FIELDS)])
            .args(flags.for_listing())
            .stderr(Stdio::inherit())
            .output()
            .context("cannot run `go list`")?;
        ensure!(output.status.success(), "Go cannot load {}; see whether `go build` works there", dir.display());
        let packages = serde_json::Deserializer::from_slice(&output.stdout).into_iter();
        packages.collect::<Result<_, _>>().context("cannot read the output of `go list`")
    }

    /// The packages that are still imported after patching. The error is Go's output.
    pub fn dependencies(&self, scratch: &Scratch, flags: &Flags) -> Result<BTreeSet<String>, String> {
        let output =
            self.in_scratch(scratch, "list", flags).arg("-deps").output().map_err(|error| error.to_string())?;
        match output.status.success() {
            true => Ok(String::from_utf8_lossy(&output.stdout).lines().map(String::from).collect()),
            false => Err(String::from_utf8_lossy(&output.stderr).into()),
        }
    }

    /// Builds [`Scratch::module`]. The error is Go's output.
    pub fn compile(&self, scratch: &Scratch, flags: &Flags, packages: &BTreeSet<String>) -> Result<(), String> {
        let mut command = self.in_scratch(scratch, "build", flags);
        command.args(["-v", "-buildmode=c-shared", "-o"]).arg(scratch.module()).stderr(Stdio::piped());
        let mut child = command.spawn().map_err(|error| error.to_string())?;

        // Go names each package that is not in its cache.
        let style = ProgressStyle::with_template("{elapsed:>4} {pos} of up to {len} packages {wide_msg}");
        let progress = ProgressBar::new(packages.len() as u64)
            .with_style(style.expect("the template is valid"))
            .with_finish(ProgressFinish::AndClear);
        let mut output = String::new();
        for line in BufReader::new(child.stderr.take().expect("stderr is piped")).split(b'\n').map_while(Result::ok) {
            let line = String::from_utf8_lossy(&line).into_owned();
            if !packages.contains(&line) && !line.starts_with(super::scratch::BRIDGE) {
                output += &(line + "\n");
                continue;
            }
            progress.inc(1);
            if progress.is_hidden() && progress.position().is_multiple_of(100) {
                eprintln!("Compiled {} of up to {} packages", progress.position(), packages.len());
            }
            progress.set_message(line);
        }
        match child.wait() {
            Ok(status) if status.success() => Ok(()),
            _ => Err(output),
        }
    }

    fn command(&self, dir: &Path) -> Command {
        let mut command = Command::new(self.root.join("bin/go"));
        command.current_dir(dir).stdin(Stdio::null()).env("GOROOT", &self.root);
        // GOFLAGS is in `Flags`. An empty one would let Go read it from its settings file again.
        command.envs([("GOFLAGS", " "), ("GOTOOLCHAIN", "local")]);
        command.envs([("GOOS", "wasip1"), ("GOARCH", "wasm"), ("CGO_ENABLED", "0")]);
        command
    }

    fn in_scratch(&self, scratch: &Scratch, subcommand: &str, flags: &Flags) -> Command {
        let mut command = self.command(scratch.main());
        command.arg(subcommand).args(flags.for_building()).arg("-overlay").arg(scratch.overlay());
        // Everything is vendored. Go takes no overlay for a file in its module cache, where a downloaded toolchain is.
        command.env("GOWORK", "off").env("GOMODCACHE", scratch.spare().join("modules"));
        command
    }
}
