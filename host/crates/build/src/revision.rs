//! Asks git which state a folder of source is in.

use std::path::Path;

use tfwasm_contract::Revision;

/// An untracked file of another kind, such as the last build's output, is no change.
const SOURCE_SUFFIXES: [&str; 4] = [".go", ".rs", "go.mod", "Cargo.toml"];

/// `module` is the folder whose files count.
pub fn of(module: &Path) -> Revision {
    // A repository's own settings can name programs for `status` to run, and it may be a stranger's.
    let filters = git(module, &[], &["config", "--name-only", "--get-regexp", r"^filter\."]).unwrap_or_default();
    let mut settings = vec![("core.quotePath", "false")];
    settings.extend(filters.lines().map(|key| (key, "")));
    let ask = |arguments: &[&str]| git(module, &settings, arguments).filter(|answer| !answer.is_empty());

    // A folder that merely lies in a repository, as in one that is ignored, is not from its commit.
    let Some(commit) = ask(&["ls-tree", "--name-only", "HEAD", "."]).and_then(|_| ask(&["rev-parse", "HEAD"])) else {
        return Revision::default();
    };
    let status =
        git(module, &settings, &["status", "--porcelain", "--untracked-files=all", "--ignore-submodules", "."]);
    let is_change = |line: &str| {
        !line.starts_with("??") || SOURCE_SUFFIXES.iter().any(|it| line.trim_end_matches('"').ends_with(it))
    };
    let tags = ask(&["tag", "--points-at", "HEAD", "--sort=-version:refname", "--list", "v[0-9]*"]);
    Revision {
        version: tags.and_then(|tags| tags.lines().next().map(|tag| tag[1..].into())),
        commit: Some(commit),
        clean: status.map(|status| !status.lines().any(is_change)),
    }
}

fn git(folder: &Path, settings: &[(&str, &str)], arguments: &[&str]) -> Option<String> {
    // With no protocol, a partial clone fetches nothing.
    let mut git = crate::git_in(folder, "");
    git.arg("--no-optional-locks").args(arguments).env("GIT_CONFIG_COUNT", settings.len().to_string());
    for (index, (key, value)) in settings.iter().enumerate() {
        git.env(format!("GIT_CONFIG_KEY_{index}"), key).env(format!("GIT_CONFIG_VALUE_{index}"), value);
    }
    let output = git.output().ok().filter(|output| output.status.success())?;
    Some(String::from_utf8_lossy(&output.stdout).trim_end().into())
}
