//! A root module with its lock file, its `.tfwasm.toml` and its installed providers. `docs/projects.md` describes them.

mod approval;
mod change;
mod check;
mod differences;
mod fence;
mod file;
mod lock_file;
mod plans;
mod proposal;
mod recipe;
mod source;
mod switch;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use anyhow::{Context, Result, anyhow};
use tfwasm_contract::{Address, Platform};
use tfwasm_machine::{Machine, real_path};
use tfwasm_package::{Launcher, Version};
use tfwasm_policy::{Facts, Grant, GrantedPath, Rule};
use tfwasm_upgrade::Configuration;

pub use self::approval::Review;
pub use self::change::guard_if_asked;
pub use self::differences::{Difference, differences};
pub use self::fence::{FENCE_FILES, FENCE_NAMES, Pin};
pub use self::file::{Origin, ProjectFile};
pub use self::lock_file::LockFile;
pub use self::plans::{Plan, Planner};
pub use self::proposal::Proposal;
pub use self::source::Location;
pub use self::switch::{Placed, Switch};

/// As it was when it was opened, with the edits made since. Only a [`Switch`] writes.
pub struct Project {
    pub machine: Machine,
    pub lock: LockFile,
    pub file: ProjectFile,
    configuration: OnceLock<Result<Configuration>>,
    fence: OnceLock<Result<fence::Fence>>,
    has_older_cli: bool,
}

impl Project {
    pub fn open(folder: &Path) -> Result<Project> {
        let machine = Machine::at(folder).with_context(|| format!("cannot open {}", folder.display()))?;
        let folder = machine.working_dir();
        Ok(Project {
            lock: LockFile::read(folder)?,
            file: ProjectFile::read(folder)?,
            machine,
            configuration: OnceLock::new(),
            fence: OnceLock::new(),
            has_older_cli: false,
        })
    }

    /// A real path.
    pub fn folder(&self) -> &Path {
        self.machine.working_dir()
    }

    /// It is read when it is first needed.
    pub fn configuration(&self) -> Result<&Configuration> {
        let read = self.configuration.get_or_init(|| Configuration::read(self.folder()));
        read.as_ref().map_err(|error| anyhow!("{error:#}"))
    }

    /// The locked providers, by the entry that each has in the file, or would get. After a change of CLI two names can
    /// share one, if they are native or have the same version.
    pub fn locked_by_entry(&self) -> BTreeMap<Address, Vec<Address>> {
        let mut entries = BTreeMap::<_, Vec<_>>::new();
        for (address, locked) in &self.lock.providers {
            let listed = self.file.listed(address);
            let is_alike = self.file.is_native(address)
                || self.lock.providers.get(&listed).is_none_or(|other| other.version == locked.version);
            let entry = if listed.host().is_some() && is_alike { listed } else { address.clone() };
            entries.entry(entry).or_default().push(address.clone());
        }
        entries
    }

    /// The package that `init` has put in `.terraform`.
    pub fn installed(&self, address: &Address, version: &Version) -> Option<PathBuf> {
        Some(self.versions_of(address).join(format!("{version}/{}", Platform::current()))).filter(|it| it.is_dir())
    }

    /// Whether its backend is one that can run plans on another machine.
    pub fn may_plan_remotely(&self) -> bool {
        matches!(self.machine.backend().as_deref(), Some("cloud" | "remote"))
    }

    fn versions_of(&self, address: &Address) -> PathBuf {
        self.machine.data_dir().join("providers").join(address.to_string())
    }

    /// The way from here to `path`, if every checkout of this repository has it.
    pub fn relative(&self, path: &Path) -> Option<PathBuf> {
        let (here, home) = (self.folder(), self.machine.home().map(|home| real_path(&home)));
        let is_repository = |folder: &&Path| folder.join(".git").exists() && Some(*folder) != home.as_deref();
        path.strip_prefix(here.ancestors().find(is_repository).unwrap_or(here)).ok()?;
        let (levels, rest) =
            here.ancestors().enumerate().find_map(|(up, base)| Some((up, path.strip_prefix(base).ok()?)))?;
        let way: PathBuf = std::iter::repeat_n("..".as_ref(), levels).chain(rest).collect();
        Some(if way.as_os_str().is_empty() { ".".into() } else { way })
    }

    /// `grant`, spelt so that it means the same to a teammate.
    pub fn portable(&self, grant: Grant) -> Grant {
        let spell = |path: &Path| {
            let relative = self.relative(path).and_then(|way| GrantedPath::parse(way.to_str()?).ok());
            relative.or_else(|| GrantedPath::naming(path, &self.machine))
        };
        let respell = |path: &GrantedPath| spell(&path.absolute(&self.machine).ok()?);
        let rule = match &grant.rule {
            Rule::Read(path) => respell(path).map(Rule::Read),
            Rule::Write(path) => respell(path).map(Rule::Write),
            rule => rule.pem_file().and_then(spell).map(|file| rule.clone().with_pem_file(file.to_string().into())),
        };
        Grant { rule: rule.unwrap_or(grant.rule), ..grant }
    }
}

/// Whether the CLIs would start the operator's tfwasm for the package in `folder`.
pub fn is_sandboxed(folder: &Path) -> bool {
    Launcher::find(folder).is_ok_and(|found| found.is_some_and(|launcher| launcher.needs_a_host()))
}
