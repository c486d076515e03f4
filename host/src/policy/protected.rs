//! The folders whose grant would undo the sandbox.

use std::path::{Path, PathBuf};
use std::{env, fs};

use serde::Deserialize;
use walkdir::WalkDir;

use super::folder::real_path;
use super::{Grant, Rule};
use crate::locations;

const CONFIGURATION_SUFFIXES: [&str; 6] = [".tf", ".tf.json", ".tofu", ".tofu.json", ".tfvars", ".tfvars.json"];
/// Folders from which Terraform or git run code.
const CODE_FOLDERS: [&str; 4] = [".terraform", ".terraform.d", "terraform.d", ".git"];
/// `host/namespace/type/version/platform`.
const PACKAGE_DEPTH: usize = 5;
const MAX_SEARCH_DEPTH: usize = 8;
const MAX_SEARCH_ENTRIES: usize = 20_000;

/// Why a folder is not granted. The text completes "it cannot be granted, because ...".
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Objection {
    Forbidden(String),
    NeedsForce(String),
}

/// Checks a `--read` or `--write` grant whose folder is at the real path `folder`.
pub fn objection(grant: &Grant, folder: &Path, working_dir: &Path) -> Option<Objection> {
    if let Some(path) = kernel_folders().into_iter().find(|path| path.starts_with(folder) || folder.starts_with(path)) {
        let why = format!("it would expose {}, and with it the secrets of every process", path.display());
        return Some(Objection::Forbidden(why));
    }
    if folder == Path::new("/dev") {
        return Some(Objection::Forbidden("it would expose terminals, disks and memory".into()));
    }
    if !matches!(grant.rule, Rule::Write(_)) {
        return None;
    }
    let data_dir = working_dir.join(variable("TF_DATA_DIR").unwrap_or_else(|| ".terraform".into()));
    if let Some((what, path)) = host_files(&data_dir).into_iter().find(|(_, path)| can_change(folder, path)) {
        return Some(forbidden(what, &path));
    }
    if grant.force {
        return None;
    }
    if let Some(path) = folder.ancestors().find(|path| CODE_FOLDERS.iter().any(|name| path.ends_with(name))) {
        return Some(needs_force("code that Terraform runs", path));
    }
    if let Some(path) = module_folders(working_dir, &data_dir).find(|path| real_path(path).starts_with(folder)) {
        return Some(needs_force("the configuration", &real_path(&path)));
    }
    let (what, path) = cli_files(working_dir, data_dir).into_iter().find(|(_, path)| can_change(folder, path))?;
    Some(needs_force(what, &path))
}

/// Looks inside a folder that is about to be granted for writing, since `grant` may run far from any configuration.
pub(super) fn objection_to_contents(grant: &Grant, folder: &Path) -> Option<Objection> {
    let search = || {
        let entries = WalkDir::new(folder).max_depth(MAX_SEARCH_DEPTH).into_iter();
        // What `.terraform` holds are copies, which `--force` may open to a provider.
        entries.filter_entry(|entry| !entry.path().parent().is_some_and(|parent| parent.ends_with(".terraform")))
    };
    let find = |wanted: fn(&str) -> bool| {
        search().flatten().take(MAX_SEARCH_ENTRIES).find(|entry| wanted(&entry.file_name().to_string_lossy()))
    };
    if let Some(package) = find(|name| name.starts_with("terraform-provider-") && name.contains("_v"))
        && !package.path().iter().any(|part| part == ".terraform")
    {
        return Some(forbidden("an installed provider", package.path()));
    }
    let code = find(|name| is_configuration(name) || CODE_FOLDERS.contains(&name)).filter(|_| !grant.force)?;
    Some(needs_force(
        if code.file_name() == ".git" { "a repository's hooks" } else { "the configuration" },
        code.path(),
    ))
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
fn can_change(folder: &Path, path: &Path) -> bool {
    let real = real_path(path);
    let steps = || path.ancestors().skip(1);
    real.starts_with(folder) || folder.starts_with(real) || steps().any(|step| real_path(step).starts_with(folder))
}

fn kernel_folders() -> Vec<PathBuf> {
    let mounts = fs::read_to_string("/proc/self/mounts").unwrap_or_default();
    let other_mounts = mounts.lines().filter_map(|line| match line.split(' ').collect::<Vec<_>>()[..] {
        [_, path, "proc", ..] => Some(path),
        _ => None,
    });
    ["/proc", "/sys"].into_iter().chain(other_mounts).map(PathBuf::from).collect()
}

fn host_files(data_dir: &Path) -> Vec<(&'static str, PathBuf)> {
    let fixed = [
        ("the policy", locations::policy_file().ok()),
        ("the compile cache", locations::cache_dir().ok()),
        ("the installed providers", locations::default_mirror().ok()),
        ("the installed providers", variable("TF_PLUGIN_CACHE_DIR")),
        ("tfwasm itself", env::current_exe().ok()),
        ("the audit log", variable("TFWASM_AUDIT").and_then(|path| std::path::absolute(path).ok())),
    ];
    // `init` links each package of a mirror into the data folder, which is how other mirrors are found.
    let links = WalkDir::new(data_dir.join("providers")).max_depth(PACKAGE_DEPTH).into_iter().flatten();
    let packages = links.filter(|entry| entry.depth() == PACKAGE_DEPTH && entry.path_is_symlink());
    let packages = packages.map(|entry| ("an installed provider", real_path(entry.path())));
    fixed.into_iter().filter_map(|(what, path)| Some((what, path?))).chain(packages).collect()
}

fn cli_files(working_dir: &Path, data_dir: PathBuf) -> Vec<(&'static str, PathBuf)> {
    let mut files = vec![("Terraform's data folder", data_dir)];
    files.extend(CODE_FOLDERS.map(|name| ("code that Terraform runs", working_dir.join(name))));
    let linked = fs::read_dir(working_dir).into_iter().flatten().flatten().filter(|entry| {
        entry.file_type().is_ok_and(|kind| kind.is_symlink()) && is_configuration(&entry.file_name().to_string_lossy())
    });
    files.extend(linked.map(|entry| ("the configuration", entry.path())));
    let settings = [
        variable("TF_CLI_CONFIG_FILE"),
        dirs::home_dir().map(|home| home.join(".terraformrc")),
        dirs::config_dir().map(|folder| folder.join("opentofu")),
    ];
    files.extend(settings.into_iter().flatten().map(|path| ("the CLI's settings", working_dir.join(path))));
    let programs = env::var_os("PATH").unwrap_or_default();
    let programs = env::split_paths(&programs).filter(|path| path.is_absolute());
    // Only what is directly in such a folder can be run, so a name stands in for those files.
    files.extend(programs.map(|path| ("the programs on PATH", path.join("tfwasm"))));
    files
}

/// The root module, and every module that `init` found for it.
fn module_folders(working_dir: &Path, data_dir: &Path) -> impl Iterator<Item = PathBuf> {
    #[derive(Default, Deserialize)]
    #[serde(rename_all = "PascalCase")]
    struct Manifest {
        modules: Vec<Module>,
    }
    #[derive(Deserialize)]
    #[serde(rename_all = "PascalCase")]
    struct Module {
        dir: PathBuf,
    }
    let text = super::file::read(&data_dir.join("modules/modules.json")).unwrap_or_default();
    let manifest: Manifest = serde_json::from_str(&text).unwrap_or_default();
    [PathBuf::new()]
        .into_iter()
        .chain(manifest.modules.into_iter().map(|module| module.dir))
        .map(|dir| working_dir.join(dir))
}

fn is_configuration(name: &str) -> bool {
    CONFIGURATION_SUFFIXES.iter().any(|suffix| name.ends_with(suffix))
}

fn variable(name: &str) -> Option<PathBuf> {
    env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from)
}
