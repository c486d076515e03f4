//! Looks up the facts that the rules ask for.

use std::path::{Path, PathBuf};
use std::{env, fs};

use anyhow::{Context, Result};
use serde::Deserialize;
use tfwasm_policy::{CODE_FOLDERS, Facts, Guarded, is_configuration};
use walkdir::WalkDir;

use crate::locations::{self, path_in};
use crate::paths::{self, LastLink};
use crate::policy_file;

/// `host/namespace/type/version/platform`.
const PACKAGE_DEPTH: usize = 5;

/// This machine, as a CLI in one working directory sees it.
#[derive(Clone)]
pub struct Machine {
    working_dir: PathBuf,
}

impl Machine {
    pub fn at(working_dir: &Path) -> Result<Machine> {
        Ok(Machine { working_dir: working_dir.canonicalize().context("cannot find the working directory")? })
    }

    /// For a CLI that runs where this process does.
    pub fn here() -> Result<Machine> {
        Machine::at(Path::new("."))
    }

    /// `.terraform`, or what `TF_DATA_DIR` names.
    pub fn data_dir(&self) -> PathBuf {
        self.working_dir.join(path_in("TF_DATA_DIR").unwrap_or_else(|| ".terraform".into()))
    }

    /// The type of the backend that `init` has set up.
    pub fn backend(&self) -> Option<String> {
        let file = self.data_dir().join("terraform.tfstate");
        let settings: serde_json::Value = serde_json::from_str(&crate::read_text(&file).ok()?).ok()?;
        settings["backend"]["type"].as_str().map(String::from)
    }
}

impl Facts for Machine {
    fn working_dir(&self) -> &Path {
        &self.working_dir
    }

    fn home(&self) -> Option<PathBuf> {
        dirs::home_dir()
    }

    fn real_path(&self, path: &Path) -> PathBuf {
        real_path(path)
    }

    fn is_folder(&self, path: &Path) -> bool {
        path.is_dir()
    }

    fn is_program(&self, path: &Path) -> bool {
        path.metadata().is_ok_and(|file| file.is_file() && crate::system::is_marked_executable(&file))
    }

    fn exists(&self, path: &Path) -> bool {
        path.symlink_metadata().is_ok()
    }

    fn way_to(&self, path: &Path) -> Vec<PathBuf> {
        let way = paths::resolve(Path::new("/"), path, LastLink::Follow);
        way.map_or_else(|| vec![path.into()], |way| [way.steps, vec![way.real]].concat())
    }

    fn kernel_folders(&self) -> Vec<PathBuf> {
        let mounts = fs::read_to_string("/proc/self/mounts").unwrap_or_default();
        let other_mounts = mounts.lines().filter_map(|line| match line.split(' ').collect::<Vec<_>>()[..] {
            [_, path, "proc", ..] => Some(path),
            _ => None,
        });
        ["/proc", "/sys"].into_iter().chain(other_mounts).map(PathBuf::from).collect()
    }

    fn own_files(&self) -> Vec<Guarded> {
        let fixed = [
            ("the policy", locations::policy_file().ok()),
            ("the compile cache", locations::cache_dir().ok()),
            ("the installed providers", locations::default_mirror().ok()),
            ("the projects' providers", locations::data_dir().ok()),
            ("the installed providers", path_in("TF_PLUGIN_CACHE_DIR")),
            ("tfwasm itself", env::current_exe().ok()),
            ("the audit log", path_in("TFWASM_AUDIT").and_then(|path| std::path::absolute(path).ok())),
        ];
        // `init` links each package of a mirror into the data folder, which is how other mirrors are found.
        let links = WalkDir::new(self.data_dir().join("providers")).max_depth(PACKAGE_DEPTH).into_iter().flatten();
        let packages = links.filter(|entry| entry.depth() == PACKAGE_DEPTH && entry.path_is_symlink());
        let packages = packages.map(|entry| ("an installed provider", real_path(entry.path())));
        fixed.into_iter().filter_map(|(what, path)| Some((what, path?))).chain(packages).collect()
    }

    fn module_folders(&self) -> Vec<PathBuf> {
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
        let text = policy_file::read_text(&self.data_dir().join("modules/modules.json")).unwrap_or_default();
        let manifest: Manifest = serde_json::from_str(&text).unwrap_or_default();
        let folders = [PathBuf::new()].into_iter().chain(manifest.modules.into_iter().map(|module| module.dir));
        folders.map(|dir| self.working_dir.join(dir)).collect()
    }

    fn cli_files(&self) -> Vec<Guarded> {
        let working_dir = &self.working_dir;
        let mut files = vec![("Terraform's data folder", self.data_dir())];
        files.extend(CODE_FOLDERS.map(|name| ("code that Terraform runs", working_dir.join(name))));
        let linked = fs::read_dir(working_dir).into_iter().flatten().flatten().filter(|entry| {
            let is_link = entry.file_type().is_ok_and(|kind| kind.is_symlink());
            is_link && is_configuration(&entry.file_name().to_string_lossy())
        });
        files.extend(linked.map(|entry| ("the configuration", entry.path())));
        let settings = [
            path_in("TF_CLI_CONFIG_FILE"),
            dirs::home_dir().map(|home| home.join(".terraformrc")),
            dirs::home_dir().map(|home| home.join(".tofurc")),
            dirs::config_dir().map(|folder| folder.join("opentofu")),
        ];
        files.extend(settings.into_iter().flatten().map(|path| ("the CLI's settings", working_dir.join(path))));
        files
    }

    fn program_folders(&self) -> Vec<PathBuf> {
        env::split_paths(&env::var_os("PATH").unwrap_or_default()).filter(|path| path.is_absolute()).collect()
    }

    fn contents(&self, folder: &Path) -> impl Iterator<Item = PathBuf> {
        let entries = WalkDir::new(folder).into_iter();
        // What `.terraform` holds are copies, which `--force` may open to a provider.
        let entries = entries.filter_entry(|entry| !entry.path().parent().is_some_and(|up| up.ends_with(".terraform")));
        entries.flatten().map(walkdir::DirEntry::into_path)
    }
}

/// Resolves the symbolic links in as much of `path` as exists.
pub fn real_path(path: &Path) -> PathBuf {
    let resolved = path.ancestors().find_map(|start| {
        let mut real = start.canonicalize().ok()?;
        real.extend(path.strip_prefix(start).ok()?);
        Some(real)
    });
    resolved.unwrap_or_else(|| path.to_owned())
}
