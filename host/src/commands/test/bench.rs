//! The throwaway folder, grants and variables with which a suite runs.

use std::collections::BTreeSet;
use std::env;
use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use tfwasm_build::Options;
use tfwasm_contract::{Digest, Source, text};
use tfwasm_machine::Machine;
use tfwasm_policy::audit::Entry;
use tfwasm_policy::{Grant, Grants, RuleKind, vet};

use super::go_test::{Results, Selection, Status, Test};
use crate::commands::stand_in::{Record, Setup, Subject};

/// A server that listens on every interface gives one of the last two as its address.
const LOOPBACK: [&str; 5] = ["localhost", "127.0.0.1", "[::1]", "0.0.0.0", "[::]"];

pub struct Bench {
    folder: PathBuf,
    main_package: PathBuf,
    module: PathBuf,
    name: Option<String>,
    cli: PathBuf,
    grants: Vec<Grant>,
    build_flags: Vec<String>,
    test_flags: Vec<String>,
}

impl Bench {
    pub fn new(
        folder: &Path,
        main_package: &Path,
        cli: PathBuf,
        given: Vec<Grant>,
        options: &Options,
        test_flags: Vec<String>,
    ) -> Result<Bench> {
        let flags = [("-ldflags", &options.ldflags), ("-tags", &options.tags)];
        let build_flags: Vec<_> =
            flags.iter().filter_map(|(flag, value)| Some(format!("{flag}={}", value.as_ref()?))).collect();
        let (module_path, module) = find_module(main_package)?;
        let name = module_path.split_once("terraform-provider-").and_then(|(_, rest)| rest.split(['-', '/']).next());
        let folder = folder.canonicalize()?;
        fs::create_dir(folder.join("tmp"))?;

        let mut grants = given.into_iter().map(from_here).collect::<Result<Vec<_>>>()?;
        let mut grant =
            |kind, target: &str| Grant::parse(kind, target).map(|grant| grants.push(grant.marked(false, true)));
        grant(RuleKind::Write, &folder.join("tmp").to_string_lossy())?;
        grant(RuleKind::Read, &module.to_string_lossy())?;
        ["TMPDIR", "TF_ACC", "TF_ACC_*"].iter().try_for_each(|name| grant(RuleKind::Env, name))?;
        for host in LOOPBACK {
            grant(RuleKind::Tcp, &format!("{host}:*"))?;
            ["http", "https"].iter().try_for_each(|scheme| grant(RuleKind::Http, &format!("{scheme}://{host}:*")))?;
        }
        let (main_package, name) = (main_package.into(), name.map(String::from));
        Ok(Bench { folder, main_package, module, name, cli, grants, build_flags, test_flags })
    }

    pub fn install(&self, component: &Source) -> Result<()> {
        tfwasm_build::write(component, &self.folder.join("component.wasm"))
    }

    /// `on_end` is told of each top-level test as it ends.
    pub fn run_component(&self, selection: Selection, on_end: impl Fn(&Test, Status)) -> Result<(Results, Record)> {
        let grants = self.grants.iter().map(Entry::from).collect();
        let path = self.folder.join("component.wasm");
        let subject = Subject::Component { digest: Digest::of(&fs::read(&path)?), path, grants };
        let results = Results::of(self.go_test(subject, selection)?, on_end)?;
        let (mut total, mut seen) = (Record::default(), BTreeSet::new());
        for line in fs::read_to_string(self.folder.join("records"))?.lines() {
            let Record { calls, denials } = serde_json::from_str(line)?;
            total.calls += calls;
            total.denials.extend(denials.into_iter().filter(|denial| seen.insert(denial.clone())));
        }
        Ok((results, total))
    }

    pub fn run_native(&self, tests: &[Test]) -> Result<Results> {
        let program = self.folder.join("native");
        let mut build = Command::new("go");
        build.current_dir(&self.main_package).arg("build").args(&self.build_flags).arg("-o").arg(&program);
        ensure!(
            build.status()?.success(),
            "`go build` failed in {}, for the reason above",
            self.main_package.display()
        );
        Results::of(self.go_test(Subject::Native(program), Selection::WithTheirParents(tests))?, |_, _| {})
    }

    fn go_test(&self, subject: Subject, selection: Selection) -> Result<Command> {
        let [setup, stand_in, records, temporary] =
            ["setup.json", "cli", "records", "tmp"].map(|it| self.folder.join(it));
        fs::write(&records, "")?;
        fs::write(
            &setup,
            serde_json::to_vec(&Setup { cli: self.cli.clone(), name: self.name.clone(), subject, records })?,
        )?;
        let [tfwasm, setup] =
            [env::current_exe()?, setup].map(|path| text::shell_word(&path.to_string_lossy()).to_string());
        fs::write(&stand_in, format!("#!/bin/sh\nexec {tfwasm} stand-in {setup} -- \"$@\"\n"))?;
        fs::set_permissions(&stand_in, Permissions::from_mode(0o755))?;

        let mut go = Command::new("go");
        go.current_dir(&self.module).args(["test", "-json", "-count=1", "-vet=off", "-timeout=120m"]);
        // Go takes no package after a flag that it does not know, and of two `-run` it keeps the last.
        let (packages, pattern) = selection.arguments();
        go.args(&self.build_flags).args(packages).args(&self.test_flags).args(pattern);
        go.envs([("TF_ACC", "1"), ("CHECKPOINT_DISABLE", "1")]).env("TF_ACC_TERRAFORM_PATH", stand_in);
        go.envs(["TMPDIR", "GOTMPDIR", "TF_ACC_TEMP_DIR"].map(|name| (name, &temporary)));
        // OpenTofu refuses the legacy addresses that the test libraries make by default.
        if self.cli.file_name().is_some_and(|name| name.to_string_lossy().contains("tofu")) {
            let settings =
                [("TF_ACC_PROVIDER_HOST", "registry.opentofu.org"), ("TF_ACC_PROVIDER_NAMESPACE", "hashicorp")];
            go.envs(settings.into_iter().filter(|(name, _)| env::var_os(name).is_none()));
        }
        Ok(go)
    }
}

/// The import path and the folder of the module that holds `package`.
fn find_module(package: &Path) -> Result<(String, PathBuf)> {
    let shown = package.display();
    ensure!(package.is_dir(), "{shown} is not a folder; name that of the provider's main package");
    ensure!(
        !package.join("Cargo.toml").exists(),
        "{shown} is a Rust crate, and `tfwasm test` runs Go's tests. Run `cargo test` there"
    );
    let mut list = Command::new("go");
    list.current_dir(package).args(["list", "-f", "{{.Module.Path}} {{.Module.Dir}}"]).stderr(Stdio::inherit());
    let output = list.output().context("cannot run `go`; install it from https://go.dev/dl")?;
    let output = String::from_utf8_lossy(&output.stdout);
    let (path, folder) =
        output.trim_end_matches('\n').split_once(' ').with_context(|| format!("{shown} holds no Go package"))?;
    Ok((path.into(), folder.into()))
}

/// Each test runs the CLI in a folder of its own, so a relative path is fixed here.
fn from_here(grant: Grant) -> Result<Grant> {
    let (Some(path), here) = (grant.rule.path(), Machine::here()?) else { return Ok(grant) };
    vet(&grant, &Grants::default(), &here)?;
    Ok(Grant::parse(grant.rule.kind(), &path.absolute(&here)?.to_string_lossy())?.marked(false, grant.force))
}
