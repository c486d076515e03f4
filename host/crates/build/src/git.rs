//! Starts git on a repository that may be a stranger's.

use std::path::Path;
use std::process::{Command, Stdio};

/// It runs no hook and no monitor, and fetches only by `protocols`.
pub fn git_in(folder: &Path, protocols: &str) -> Command {
    let mut git = Command::new("git");
    git.current_dir(folder).env("GIT_ALLOW_PROTOCOL", protocols).stdin(Stdio::null());
    // A hook that runs tfwasm sets these, for its own repository.
    ["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE"].iter().for_each(|name| _ = git.env_remove(name));
    git.args(["--no-pager", "-c", "core.hooksPath=/dev/null", "-c", "core.fsmonitor=false"]);
    git
}
