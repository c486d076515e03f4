//! Starts git on a repository that may be a stranger's.

use std::path::Path;
use std::process::{Command, Stdio};

const PROTOCOLS: &str = "GIT_ALLOW_PROTOCOL";

/// It runs no hook and no monitor, and fetches only by those of `protocols` that the user's own list has too.
pub fn git_in(folder: &Path, protocols: &str) -> Command {
    let (mut git, theirs) = (Command::new("git"), std::env::var(PROTOCOLS).ok());
    let is_theirs = |name: &&str| theirs.as_ref().is_none_or(|list| list.split(':').any(|it| it == *name));
    git.current_dir(folder)
        .env(PROTOCOLS, Vec::from_iter(protocols.split(':').filter(is_theirs)).join(":"))
        .stdin(Stdio::null());
    // A hook that runs tfwasm sets these, for its own repository.
    ["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE"].iter().for_each(|name| _ = git.env_remove(name));
    git.args(["--no-pager", "-c", "core.hooksPath=/dev/null", "-c", "core.fsmonitor=false"]);
    git
}
