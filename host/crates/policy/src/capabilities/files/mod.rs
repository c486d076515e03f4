//! `--read` and `--write`: a granted file or folder, and where it is for one working directory.

mod confidential;
mod facts;
mod protected;

use std::fmt;
use std::path::{Component, Path, PathBuf};

use anyhow::{Context, Result, ensure};
use tfwasm_contract::text;

pub use self::confidential::{CONFIDENTIAL_HEAD, OWN_FOLDER, has_confidential_name, is_confidential};
pub use self::facts::{Facts, Guarded};
pub use self::protected::{CODE_FOLDERS, Objection, is_configuration, objection, objection_to_new};
use crate::Rule;
use crate::rules::Target;

/// After this many files of one folder, the folder is suggested.
pub const FILES_IN_A_FOLDER: usize = 8;

impl Rule {
    /// The path of a `--read`, a `--write` or a `--hide-file`.
    pub fn path(&self) -> Option<&GrantedPath> {
        match self {
            Rule::Read(path) | Rule::Write(path) | Rule::HideFile(path) => Some(path),
            _ => None,
        }
    }

    /// The rule of another kind that this one includes.
    pub(crate) fn implied(&self) -> Option<Rule> {
        if let Rule::Write(path) = self { Some(Rule::Read(path.clone())) } else { None }
    }
}

/// An absolute path, a path under `~`, or a path from the working directory.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct GrantedPath(PathBuf);

/// Where a [`GrantedPath`] is. It need not exist.
#[derive(Debug)]
pub struct Located {
    /// With symbolic links resolved.
    pub real: PathBuf,
    /// The last step of the path itself, which differs from `real` if that is a link.
    pub entry: PathBuf,
    /// As far as the operator chose where it leads. The grant names no confidential file below this.
    pub chosen: PathBuf,
}

impl GrantedPath {
    pub fn parse(text: &str) -> Result<GrantedPath> {
        ensure!(!text.is_empty(), "name a file or a folder; . is the working directory");
        ensure!(
            !text.contains('*'),
            "name one file or folder, with no wildcard; a grant covers everything below a folder"
        );
        let (path, home) = (Path::new(text), Path::new("~"));
        ensure!(
            !text.starts_with('~') || path.starts_with(home),
            "~ stands only for your own home; write the full path"
        );
        let normal = normalize(path);
        ensure!(path.starts_with(home) == normal.starts_with(home), "write the full path");
        Ok(GrantedPath(normal))
    }

    /// The spelling of the real path `path` that keeps its meaning in another checkout or home, if there is any.
    pub fn naming(path: &Path, facts: &impl Facts) -> Option<GrantedPath> {
        let below = |base: &Path, start: &str| Some(Path::new(start).join(path.strip_prefix(base).ok()?));
        let in_home = facts.home().and_then(|home| below(&facts.real_path(&home), "~"));
        [below(facts.working_dir(), "."), in_home, Some(path.into())].into_iter().flatten().find_map(|spelling| {
            let named = GrantedPath::parse(spelling.to_str()?).ok()?;
            let text = named.to_string();
            (text::line(&text) == text.trim() && GrantedPath::parse(&text).is_ok()).then_some(named)
        })
    }

    pub(crate) fn is_relative(&self) -> bool {
        !self.0.has_root() && !self.0.starts_with("~")
    }

    /// The path as the grant spells it, with symbolic links left in.
    pub fn absolute(&self, facts: &impl Facts) -> Result<PathBuf> {
        Ok(match self.0.strip_prefix("~") {
            Ok(rest) => normalize(&facts.home().context("the home folder is unknown; set HOME")?.join(rest)),
            Err(_) => normalize(&facts.working_dir().join(&self.0)),
        })
    }

    pub fn locate(&self, facts: &impl Facts) -> Result<Located> {
        let (named, working_dir) = (self.absolute(facts)?, facts.working_dir());
        // Whoever wrote the configuration also wrote the links beside it, so those may not lead a grant elsewhere.
        let anchor = match self.is_relative() {
            true => {
                let levels_up = self.0.components().take_while(|part| *part == Component::ParentDir).count();
                working_dir.ancestors().take(levels_up + 1).last()
            }
            false => {
                named.ancestors().any(|step| facts.real_path(step).starts_with(working_dir)).then_some(working_dir)
            }
        };
        let real = facts.real_path(&named);
        if let Some(anchor) = anchor {
            ensure!(
                real.starts_with(anchor),
                "a symbolic link leads it out of {}, to {}; grant that path if you mean it",
                anchor.display(),
                real.display()
            );
        }
        let entry_of = |path: &Path| Some(facts.real_path(path.parent()?).join(path.file_name()?));
        let is_link_in = |anchor: &&Path| {
            let mut entries = named.ancestors().filter_map(entry_of);
            entries.any(|entry| entry.starts_with(anchor) && facts.real_path(&entry) != entry)
        };
        let chosen = anchor.filter(is_link_in).unwrap_or(&real).to_owned();
        Ok(Located { entry: entry_of(&named).unwrap_or(named), real, chosen })
    }
}

impl Target for GrantedPath {
    fn covers(&self, other: &GrantedPath) -> bool {
        let is_plain =
            |rest: &Path| rest.components().all(|part| matches!(part, Component::Normal(name) if name != "~"));
        other.0.strip_prefix(&self.0).is_ok_and(|rest| is_plain(rest) && !has_confidential_name(rest))
    }
}

impl fmt::Display for GrantedPath {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self.0.as_os_str().as_encoded_bytes() {
            [] => f.write_str("."),
            [b'~', ..] if self.is_relative() => Path::new(".").join(&self.0).display().fmt(f),
            _ => self.0.display().fmt(f),
        }
    }
}

/// Removes `.` and `..` without looking at the disk. A relative path keeps its leading `..`.
pub fn normalize(path: &Path) -> PathBuf {
    let mut normal = PathBuf::new();
    for part in path.components() {
        match part {
            Component::CurDir => {}
            Component::ParentDir if normal.file_name().is_some() => _ = normal.pop(),
            Component::ParentDir if normal.has_root() => {}
            part => normal.push(part),
        }
    }
    normal
}
