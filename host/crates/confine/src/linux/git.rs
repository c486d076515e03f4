//! What git needs in order to fetch a module.
//!
//! A repository's configuration can name commands in a dozen places: hooks, filters, `core.fsmonitor`, helpers. Git
//! runs each of them directly or with `sh -c`, so they are all refused by allowing only the few that a fetch uses.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::places::Places;

/// What the CLIs ask of git.
const VERBS: &str = "clone fetch pull checkout reset init remote ls-remote show-ref rev-parse version";
const HELPERS: [&str; 4] = ["git", "git-upload-pack", "git-remote-http", "git-remote-https"];
/// What the `git-submodule` script calls. The CLIs run it after every clone.
const UTILITIES: [&str; 6] = ["basename", "dirname", "sed", "uname", "gettext", "envsubst"];

/// Every path is a real one.
pub struct Git {
    binaries: Vec<PathBuf>,
    submodule_script: Option<PathBuf>,
    shell: PathBuf,
    utilities: Vec<PathBuf>,
    pub support_files: Vec<PathBuf>,
}

impl Git {
    /// `None` without a working git, which the CLI reports if a module needs one.
    pub fn find(places: &Places) -> Option<Git> {
        let program = |name: &str| places.program(Path::new(name)).ok();
        let git = program("git")?;
        let output = Command::new(&git).arg("--exec-path").env_clear().current_dir("/").output().ok()?;
        let helpers = places.trusted(Path::new(OsStr::from_bytes(output.stdout.trim_ascii_end())))?;
        let helper = |name: &str| helpers.join(name).canonicalize().ok();
        let prefix = helpers.ancestors().nth(2)?;
        let support = ["lib", "share/git-core", "ssl/cacert.pem"].map(|name| prefix.join(name));
        let translations = places.search_path().into_iter().map(|folder| folder.join("gettext.sh"));
        Some(Git {
            binaries: HELPERS.into_iter().filter_map(helper).chain([git]).collect(),
            submodule_script: helper("git-submodule"),
            shell: program("/bin/sh")?,
            utilities: UTILITIES.into_iter().filter_map(program).chain(helper("git-sh-i18n--envsubst")).collect(),
            support_files: support.into_iter().chain(translations).chain([helpers.clone()]).collect(),
        })
    }

    pub fn executables(&self) -> impl Iterator<Item = &PathBuf> {
        self.binaries.iter().chain(&self.submodule_script).chain([&self.shell]).chain(&self.utilities)
    }

    pub fn is_binary(&self, real: &Path) -> bool {
        self.binaries.iter().any(|binary| binary == real)
    }

    /// Whether this is a command that a CLI would give.
    pub fn is_fetch(&self, real: &Path, arguments: &[OsString]) -> bool {
        self.binaries.last().is_some_and(|git| git == real)
            && match arguments {
                [_, verb, action, ..] if verb == "submodule" => action == "update",
                [_, verb, ..] => VERBS.split(' ').any(|known| verb == known),
                _ => false,
            }
    }

    /// Whether this is a step of such a command. The shell never runs anything but git's own script or one fixed line.
    pub fn is_step(&self, caller: &Path, real: &Path, arguments: &[OsString]) -> bool {
        let by_git = self.is_binary(caller)
            && (self.is_binary(real)
                || self.submodule_script.as_deref() == Some(real)
                || real == self.shell
                    && matches!(arguments, [_, flag, line, ..] if flag == "-c" && is_upload_pack(line)));
        by_git || caller == self.shell && (self.is_binary(real) || self.utilities.iter().any(|known| known == real))
    }
}

/// The line with which git reads a local repository: one word, quoted as git quotes it.
fn is_upload_pack(line: &OsStr) -> bool {
    let line = line.to_string_lossy();
    let quoted = line.strip_prefix("git-upload-pack '").and_then(|rest| rest.strip_suffix('\''));
    let mut rest = quoted.unwrap_or("'");
    while let Some((_, after)) = rest.split_once('\'') {
        match after.strip_prefix(r"\''").or(after.strip_prefix(r"\!'")) {
            Some(inside_again) => rest = inside_again,
            None => return false,
        }
    }
    true
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_one_quoted_word_may_follow_upload_pack() {
        assert!(is_upload_pack(r"git-upload-pack '/a b/it'\''s'\!''".as_ref()));
        assert!(!is_upload_pack("true".as_ref()));
        let mut random = fastrand::Rng::with_seed(3);
        let pieces = ["'", "'", r"\", r"'\''", r"'\!'", " ", ";", "a", "\n"];
        let mut accepted = 0;
        for _ in 0..20_000 {
            let tail: String = (0..random.usize(..7)).filter_map(|_| random.choice(pieces)).collect();
            let line = format!("git-upload-pack '{tail}");
            if is_upload_pack(line.as_ref()) {
                // A space in the place of each operator shows whether the shell would see it outside quotes.
                assert_eq!(shlex::split(&line.replace(';', " ")).map(|words| words.len()), Some(2), "{line}");
                accepted += 1;
            }
        }
        assert!(accepted > 100);
    }
}
