//! `--read` and `--write`: a granted folder, and where it is for one working directory.

mod facts;
mod protected;

use std::fmt;
use std::path::{Component, Path, PathBuf};

use anyhow::{Context, Result, ensure};
use tfwasm_contract::text;

pub use self::facts::{Facts, Guarded};
pub use self::protected::{CODE_FOLDERS, Objection, is_configuration, objection, vet};
use crate::Rule;
use crate::rules::Target;

impl Rule {
    /// The folder of a `--read` or a `--write`.
    pub fn folder(&self) -> Option<&Folder> {
        match self {
            Rule::Read(folder) | Rule::Write(folder) => Some(folder),
            _ => None,
        }
    }

    /// The rule of another kind that this one includes.
    pub(crate) fn implied(&self) -> Option<Rule> {
        self.folder().cloned().map(Rule::Read)
    }
}

/// An absolute path, a path under `~`, or a path from the working directory.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Folder(PathBuf);

/// Where a [`Folder`] is. It need not exist.
#[derive(Debug)]
pub struct Located {
    /// With symbolic links resolved.
    pub real: PathBuf,
    /// The folder that `real` may not leave, when the way to it leads through the working directory.
    pub anchor: Option<PathBuf>,
}

impl Folder {
    pub fn parse(text: &str) -> Result<Folder> {
        ensure!(!text.is_empty(), "name a folder; . is the working directory");
        ensure!(!text.contains('*'), "name one folder, with no wildcard; a grant covers everything below it");
        let (path, home) = (Path::new(text), Path::new("~"));
        ensure!(
            !text.starts_with('~') || path.starts_with(home),
            "~ stands only for your own home; write the full path"
        );
        let normal = normalize(path);
        ensure!(path.starts_with(home) == normal.starts_with(home), "write the full path");
        Ok(Folder(normal))
    }

    /// The spelling of the absolute `path` that keeps its meaning in another checkout, if it lies in this one.
    pub fn naming(path: &Path, working_dir: &Path) -> Result<Folder> {
        let relative = path.strip_prefix(working_dir).map(|rest| Path::new(".").join(rest));
        let path = relative.as_deref().unwrap_or(path);
        let folder = Folder::parse(&path.to_string_lossy())?;
        ensure!(text::line(&folder.to_string()) == folder.to_string(), "it contains a control character");
        Ok(folder)
    }

    fn is_relative(&self) -> bool {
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
        ensure!(!facts.is_file(&real), "it is a file; grant the folder that holds it");
        Ok(Located { real, anchor: anchor.map(Path::to_owned) })
    }
}

impl Target for Folder {
    fn covers(&self, other: &Folder) -> bool {
        let is_plain =
            |rest: &Path| rest.components().all(|part| matches!(part, Component::Normal(name) if name != "~"));
        other.0.strip_prefix(&self.0).is_ok_and(is_plain)
    }
}

impl fmt::Display for Folder {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        if self.0.as_os_str().is_empty() { f.write_str(".") } else { self.0.display().fmt(f) }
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
