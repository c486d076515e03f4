//! The paths whose grant would undo the sandbox.

use std::path::{Path, PathBuf};

use super::Facts;
use crate::{Grant, PROJECT_FILE, Rule};

const MAX_SEARCHED: usize = 200_000;

const CONFIGURATION_SUFFIXES: [&str; 10] = [
    ".tf",
    ".tf.json",
    ".tofu",
    ".tofu.json",
    ".tfvars",
    ".tfvars.json",
    ".tftest.hcl",
    ".tofutest.hcl",
    ".tfquery.hcl",
    ".terraform.lock.hcl",
];
/// Folders from which Terraform or git run code.
pub const CODE_FOLDERS: [&str; 4] = [".terraform", ".terraform.d", "terraform.d", ".git"];

/// Why a path is not granted. The text completes "it cannot be granted, because ...".
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Objection {
    Forbidden(String),
    NeedsForce(String),
}

/// Checks a `--read` or `--write` grant whose file or folder is at the real path `folder`.
pub fn objection(grant: &Grant, folder: &Path, facts: &impl Facts) -> Option<Objection> {
    let mut kernel_folders = facts.kernel_folders().into_iter();
    if let Some(path) = kernel_folders.find(|path| path.starts_with(folder) || folder.starts_with(path)) {
        let why = format!("it would expose {}, and with it the secrets of every process", path.display());
        return Some(Objection::Forbidden(why));
    }
    if folder == Path::new("/dev") {
        return Some(Objection::Forbidden("it would expose terminals, disks and memory".into()));
    }
    if !matches!(grant.rule, Rule::Write(_)) {
        return None;
    }
    if folder.file_name().is_some_and(|name| name.eq_ignore_ascii_case(PROJECT_FILE)) {
        return Some(forbidden("what a project asks for", folder));
    }
    if let Some((what, path)) = facts.own_files().into_iter().find(|(_, path)| can_change(folder, path, facts)) {
        return Some(forbidden(what, &path));
    }
    if grant.force {
        return None;
    }
    if let Some(path) = folder.ancestors().find(|path| CODE_FOLDERS.iter().any(|name| path.ends_with(name))) {
        return Some(needs_force("code that Terraform runs", path));
    }
    let mut modules = facts.module_folders().into_iter().map(|path| facts.real_path(&path));
    if let Some(path) = modules.find(|path| path.starts_with(folder)) {
        return Some(needs_force("the configuration", &path));
    }
    if is_configuration(&folder.file_name().unwrap_or_default().to_string_lossy()) {
        return Some(needs_force("the configuration", folder));
    }
    // Only what is directly in such a folder can be run. A folder there is harmless, but an absent path may become either.
    let holds_programs = |path: &PathBuf| {
        can_change(folder, &path.join("tfwasm"), facts)
            || folder.parent() == Some(&facts.real_path(path)) && !facts.is_folder(folder)
    };
    if let Some(path) = facts.program_folders().into_iter().find(holds_programs) {
        return Some(needs_force("the programs on PATH", &path));
    }
    let (what, path) = facts.cli_files().into_iter().find(|(_, path)| can_change(folder, path, facts))?;
    Some(needs_force(what, &path))
}

/// [`objection`], and what is asked only of a grant that is not in the policy yet.
pub fn objection_to_new(grant: &Grant, real: &Path, facts: &impl Facts) -> Option<Objection> {
    let whole_home = || {
        let home = facts.home().filter(|home| !grant.force && facts.real_path(home).starts_with(real))?;
        Some(Objection::NeedsForce(format!(
            "it shows your whole home folder ({}), with every key in it",
            home.display()
        )))
    };
    let contents = || matches!(grant.rule, Rule::Write(_)).then(|| objection_to_contents(grant, real, facts))?;
    objection(grant, real, facts).or_else(whole_home).or_else(contents)
}

/// Looks inside a folder that is about to be granted for writing, since `grant` may run far from any configuration.
fn objection_to_contents(grant: &Grant, folder: &Path, facts: &impl Facts) -> Option<Objection> {
    let (mut contents, mut code) = (facts.contents(folder), None);
    for path in contents.by_ref().take(MAX_SEARCHED) {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        if name.starts_with("terraform-provider-")
            && name.contains("_v")
            && !path.iter().any(|part| part == ".terraform")
        {
            return Some(forbidden("an installed provider", &path));
        }
        if code.is_none() && (is_configuration(&name) || CODE_FOLDERS.contains(&&*name)) {
            code = Some(path);
        }
    }
    if grant.force {
        return None;
    }
    let Some(code) = code else {
        let why = || format!("it holds over {MAX_SEARCHED} entries, too many to search for a configuration");
        return contents.next().map(|_| Objection::NeedsForce(why()));
    };
    Some(needs_force(if code.ends_with(".git") { "a repository's hooks" } else { "the configuration" }, &code))
}

fn forbidden(what: &str, path: &Path) -> Objection {
    Objection::Forbidden(format!("the provider could change {what} ({}) and leave the sandbox", path.display()))
}

fn needs_force(what: &str, path: &Path) -> Objection {
    Objection::NeedsForce(format!(
        "the provider could change {what} ({}), and so run any program outside the sandbox",
        path.display()
    ))
}

/// Whether writing in `folder` can change what `path` leads to, be it by replacing a link on the way.
fn can_change(folder: &Path, path: &Path, facts: &impl Facts) -> bool {
    let real = facts.real_path(path);
    let steps = || path.ancestors().skip(1);
    real.starts_with(folder)
        || folder.starts_with(real)
        || steps().any(|step| facts.real_path(step).starts_with(folder))
}

pub fn is_configuration(name: &str) -> bool {
    CONFIGURATION_SUFFIXES.iter().any(|suffix| name.ends_with(suffix))
}
