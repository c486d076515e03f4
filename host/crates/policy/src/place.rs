//! Where a part of the policy holds.

use std::path::{Path, PathBuf};

pub(crate) const PROVIDERS: &str = "providers";
pub(crate) const FOLDERS: &str = "folders";
pub(crate) const PROJECTS: &str = "projects";

/// A project's requests, beside its lock file.
pub const PROJECT_FILE: &str = ".tfwasm.toml";

/// A folder is a real path, and stands for no folder below it. A limit of a later kind overrides an earlier one's.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Place {
    Everywhere,
    /// The operator's own grants, for a CLI that runs there.
    Folder(PathBuf),
    /// What the operator approved of that folder's [`PROJECT_FILE`].
    Project(PathBuf),
}

impl Place {
    pub fn folder(&self) -> Option<&Path> {
        match self {
            Place::Everywhere => None,
            Place::Folder(folder) | Place::Project(folder) => Some(folder),
        }
    }

    pub fn is_project(&self) -> bool {
        matches!(self, Place::Project(_))
    }

    /// The way to its table, whose keys are addresses.
    pub(crate) fn keys(&self) -> Vec<String> {
        match self {
            Place::Everywhere => vec![PROVIDERS.into()],
            Place::Folder(folder) => vec![FOLDERS.into(), folder.to_string_lossy().into()],
            Place::Project(folder) => vec![PROJECTS.into(), folder.to_string_lossy().into()],
        }
    }
}
