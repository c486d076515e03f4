//! What the rules need to know of a machine.

use std::path::{Path, PathBuf};

/// A file or folder that a provider must not change, and what to call it.
pub type Guarded = (&'static str, PathBuf);

/// A machine, as seen from one working directory. Each fact is asked for only when a rule needs it.
pub trait Facts {
    /// A real path.
    fn working_dir(&self) -> &Path;

    fn home(&self) -> Option<PathBuf>;

    /// `path` with the symbolic links resolved in as much of it as exists.
    fn real_path(&self, path: &Path) -> PathBuf;

    fn is_folder(&self, path: &Path) -> bool;

    /// Whether it is a file that can be executed.
    fn is_program(&self, path: &Path) -> bool;

    fn exists(&self, path: &Path) -> bool;

    /// Each entry that the kernel looks up to follow the absolute `path`, and last its real path. They need not exist.
    fn way_to(&self, path: &Path) -> Vec<PathBuf>;

    /// Where the kernel shows other processes.
    fn kernel_folders(&self) -> Vec<PathBuf>;

    /// What the sandbox itself rests on.
    fn own_files(&self) -> Vec<Guarded>;

    /// The root module, and every module that `init` found for it.
    fn module_folders(&self) -> Vec<PathBuf>;

    /// What else decides which programs the CLI runs.
    fn cli_files(&self) -> Vec<Guarded>;

    /// The folders on `PATH`.
    fn program_folders(&self) -> Vec<PathBuf>;

    /// The paths in and below `folder`, less what lies inside a `.terraform`.
    fn contents(&self, folder: &Path) -> impl Iterator<Item = PathBuf>;
}
