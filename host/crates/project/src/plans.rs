//! Asks the CLI for a project's schemas and plan. It takes no lock and writes no state.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use serde_json::{Map, Value};
use tfwasm_contract::Address;

use crate::{Project, differences};

pub struct Planner {
    pub program: PathBuf,
    folder: PathBuf,
    /// For `plan`, from the operator.
    flags: Vec<String>,
    /// It holds secrets, so it is outside the project.
    saved_plan: PathBuf,
}

/// What `show -json` prints.
pub struct Plan(Value);

impl Planner {
    pub fn new(project: &Project, program: Option<PathBuf>, flags: Vec<String>, scratch: &Path) -> Result<Planner> {
        let name = program.unwrap_or(project.lock.cli().command().into());
        let program =
            which::which(&name).with_context(|| format!("cannot find {}; name the CLI with --cli", name.display()))?;
        Ok(Planner {
            program: std::path::absolute(program)?,
            folder: project.folder().into(),
            flags,
            saved_plan: scratch.join("plan"),
        })
    }

    /// By address. `served` is for `TF_REATTACH_PROVIDERS`: the providers that take the place of the installed ones.
    pub fn schemas(&self, served: Option<&str>) -> Result<Value> {
        Ok(self
            .read(&["providers", "schema", "-json", "-no-color"], &[], served)?
            .get_mut("provider_schemas")
            .map(Value::take)
            .unwrap_or_default())
    }

    pub fn plan(&self, served: Option<&str>) -> Result<Plan> {
        let (file, flags) = (self.saved_plan.to_string_lossy(), self.flags.iter().map(String::as_str));
        let out = format!("-out={file}");
        self.run(
            &Vec::from_iter(
                ["plan", "-input=false", "-lock=false", "-no-color"].into_iter().chain(flags).chain([&*out]),
            ),
            served,
        )?;
        self.read(&["show", "-json", "-no-color"], &[&file], served).map(Plan)
    }

    /// Encryption and a module's source may need the variables, which older CLIs take only for a plan.
    fn read(&self, command: &[&str], operands: &[&str], served: Option<&str>) -> Result<Value> {
        let is_variable = |flag: &str| flag.starts_with("-var") || flag.starts_with("--var");
        let takes_next = |index: usize| is_variable(&self.flags[index]) && !self.flags[index].contains('=');
        let flags =
            self.flags.iter().enumerate().filter(|(at, flag)| is_variable(flag) || *at > 0 && takes_next(at - 1));
        let variables: Vec<_> = flags.map(|(_, flag)| flag.as_str()).collect();
        let output = match self.run(&[command, operands].concat(), served) {
            Err(_) if !variables.is_empty() => self.run(&[command, &variables, operands].concat(), served),
            output => output,
        };
        serde_json::from_slice(&output?).with_context(|| format!("cannot read the output of `{}`", command.join(" ")))
    }

    fn run(&self, arguments: &[&str], served: Option<&str>) -> Result<Vec<u8>> {
        let mut command = Command::new(&self.program);
        // A remote run would use the native providers, and leave a plan that could be applied.
        command.env("TF_FORCE_LOCAL_BACKEND", "1");
        command.current_dir(&self.folder).env("PWD", &self.folder).args(arguments).stdin(Stdio::null());
        let output = command.envs(served.map(|entries| ("TF_REATTACH_PROVIDERS", entries))).output();
        let output = output.with_context(|| format!("cannot run {}", self.program.display()))?;
        let (name, said) = (self.program.file_name().unwrap_or_default(), String::from_utf8_lossy(&output.stderr));
        ensure!(output.status.success(), "`{} {}` failed:\n{}", name.display(), arguments[0], said.trim());
        Ok(output.stdout)
    }
}

impl Plan {
    /// Where the two would do different things. The values are left out, since they may be secret.
    pub fn differences(&self, other: &Plan) -> BTreeSet<String> {
        differences(&self.changes(), &other.changes()).into_iter().map(|difference| difference.path).collect()
    }

    /// How many objects it would change.
    pub fn size(&self) -> usize {
        self.managed().filter(|resource| resource["change"]["actions"][0] != "no-op").count()
    }

    /// Every string in the managed resources of `provider`.
    pub fn texts_of(&self, provider: &Address) -> BTreeSet<&str> {
        let own = self.managed().filter(|resource| resource["provider_name"] == provider.to_string());
        let mut pending: Vec<_> = own.map(|resource| &resource["change"]).collect();
        let mut texts = BTreeSet::new();
        while let Some(value) = pending.pop() {
            texts.extend(value.as_str());
            pending.extend(list(value).chain(value.as_object().into_iter().flat_map(Map::values)));
        }
        texts
    }

    fn managed(&self) -> impl Iterator<Item = &Value> {
        list(&self.0["resource_changes"]).filter(|resource| resource["mode"] == "managed")
    }

    fn changes(&self) -> Value {
        let resources = list(&self.0["resource_changes"]).map(|resource| {
            let name = ["address", "deposed"].map(|key| resource[key].as_str().unwrap_or_default()).join(" ");
            (name.trim_end().to_owned(), resource["change"].clone())
        });
        resources.chain([("output".into(), self.0["output_changes"].clone())]).collect()
    }
}

fn list(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten()
}
