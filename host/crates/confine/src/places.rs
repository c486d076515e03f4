//! Which folders are the stranger's, and which of the operator's files the CLI gets.

use std::path::{Path, PathBuf};
use std::{env, fs};

use anyhow::{Context, Result, bail, ensure};
use tfwasm_machine::locations;

use super::invocation::Invocation;
use super::{Options, path_in};
use tfwasm_machine::paths::{self, LastLink, PROC, is_beneath_any, is_in_git_folder};

/// Every path is a real one.
pub struct Places {
    pub checkout: PathBuf,
    /// The root module's folder.
    pub working_dir: PathBuf,
    /// Where `.terraform` is, and not where it leads: the checkout may have made it a link.
    pub data_dir: PathBuf,
    pub read: Vec<PathBuf>,
    pub write: Vec<PathBuf>,
    /// Made empty beforehand, since a rule needs a file to hold on to.
    created: Vec<PathBuf>,
}

impl Places {
    pub fn find(options: &Options, invocation: &Invocation, mirrors: &[PathBuf]) -> Result<Places> {
        let here = env::current_dir().context("cannot find the current folder")?;
        let existing = |flag: &str, path: &Path| {
            let real = named(&here, &here, path)?;
            ensure!(real.exists(), "{flag} names {}, which does not exist", path.display());
            Ok(real)
        };
        // The shell may have followed one of the checkout's links to get here.
        if let Some(way) = path_in("PWD").filter(|way| way.canonicalize().is_ok_and(|real| real == here)) {
            named(&here, &here, &way)?;
        }
        let working_dir = existing("-chdir", invocation.chdir.as_deref().unwrap_or(Path::new(".")))?;
        let own = OwnFiles::list(&here, mirrors);
        let checkout = match &options.checkout {
            Some(folder) => existing("--checkout", folder)?,
            // Any other reason to pass over a repository would leave the rest of a stranger's files trusted.
            None => [repository(&working_dir), Some(here.as_path())]
                .into_iter()
                .flatten()
                .find(|folder| working_dir.starts_with(folder) && !is_operators_own(folder))
                .unwrap_or(&working_dir)
                .into(),
        };
        ensure!(working_dir.starts_with(&checkout), "{} is outside --checkout", working_dir.display());
        own.keep_out_of(&checkout)?;

        let mut places = Places {
            read: vec![checkout.clone()],
            write: vec![working_dir.clone()],
            data_dir: working_dir.join(".terraform"),
            checkout,
            working_dir: working_dir.clone(),
            created: Vec::new(),
        };
        for path in &options.read {
            places.read.push(existing("--allow-read", path)?);
        }
        for path in &options.write {
            places.write.push(existing("--allow-write", path)?);
        }
        if let Some(folder) = path_in("TF_DATA_DIR") {
            places.data_dir = named(&here, &working_dir, &folder)?;
            fs::create_dir_all(&places.data_dir).with_context(|| format!("cannot make {}", folder.display()))?;
            places.write.push(places.data_dir.clone());
        }
        let certificates = path_in("SSL_CERT_DIR").unwrap_or_default();
        for path in env::split_paths(&certificates).chain(path_in("SSL_CERT_FILE")).filter(|path| path.is_absolute()) {
            places.read.push(named(&here, &here, &path)?);
        }
        for path in &invocation.inputs {
            places.read.extend(Some(named(&here, &working_dir, path)?).filter(|file| file.is_file()));
        }
        for path in &invocation.outputs {
            places.allow_output(named(&here, &working_dir, path)?);
        }
        // The log is opened before `-chdir` takes effect.
        if let Some(path) = path_in("TF_LOG_PATH") {
            places.allow_output(named(&here, &here, &path)?);
        }
        places.write.iter().try_for_each(|folder| own.keep_out_of(folder))?;
        if let Some(path) = places.read.iter().find(|path| path.starts_with(PROC) || Path::new(PROC).starts_with(path))
        {
            bail!("the CLI cannot be given {}, which would expose the secrets of every process", path.display());
        }
        Ok(places)
    }

    fn allow_output(&mut self, file: PathBuf) {
        if is_beneath_any(&file, &self.write) {
            return;
        }
        // If this fails, so will the CLI, which has the better message.
        if fs::File::create_new(&file).is_ok() {
            self.created.push(file.clone());
        }
        self.write.extend(Some(file).filter(|file| file.is_file()));
    }

    /// Whether the configuration's author could have put something at `real`.
    pub fn is_untrusted(&self, real: &Path) -> bool {
        real.starts_with(&self.checkout) || is_beneath_any(real, &self.write)
    }

    /// The real path of `path`, if the configuration's author has no say in where it leads.
    pub fn trusted(&self, path: &Path) -> Option<PathBuf> {
        let resolved = paths::resolve(Path::new("/"), path, LastLink::Follow)?;
        let is_steered = resolved.steps.iter().any(|step| self.is_untrusted(step.parent().unwrap_or(step)));
        (path.is_absolute() && !is_steered && !self.is_untrusted(&resolved.real)).then_some(resolved.real)
    }

    /// PATH, without the entries that are relative or in the checkout.
    pub fn search_path(&self) -> Vec<PathBuf> {
        let all = env::var_os("PATH").unwrap_or_default();
        env::split_paths(&all).filter(|folder| self.trusted(folder).is_some()).collect()
    }

    /// Finds a program of the operator's.
    pub fn program(&self, name: &Path) -> Result<PathBuf> {
        let found = which::which_in(name, Some(env::join_paths(self.search_path())?), env::current_dir()?);
        let found = found.ok().with_context(|| {
            format!(
                "cannot find the program {}; PATH entries that are relative or in the checkout do not count",
                name.display()
            )
        })?;
        self.trusted(&found).with_context(|| {
            format!("{} is in the checkout or in a writable folder; use a copy from elsewhere", name.display())
        })
    }
}

impl Drop for Places {
    fn drop(&mut self) {
        for file in self.created.iter().filter(|file| file.metadata().is_ok_and(|file| file.len() == 0)) {
            let _ = fs::remove_file(file);
        }
    }
}

/// Resolves a path that the operator typed. A committed link on its way must not widen what the operator meant.
fn named(here: &Path, base: &Path, path: &Path) -> Result<PathBuf> {
    let resolve = |path: &Path| {
        paths::resolve(base, path, LastLink::Follow).with_context(|| format!("{} has too many links", path.display()))
    };
    let resolved = resolve(path)?;
    let home = dirs::home_dir().and_then(|home| home.canonicalize().ok()).unwrap_or_else(|| "/".into());
    for link in resolved.steps.iter().filter(|step| step.is_symlink()) {
        let mut owners = [link.parent().and_then(repository), Some(here), Some(base)].into_iter().flatten();
        if let Some(owner) = owners.find(|folder| link.starts_with(folder) && !home.starts_with(folder)) {
            let target = resolve(link)?.real;
            ensure!(
                target.starts_with(owner) && !is_in_git_folder(&target),
                "{} is a link in the checkout that leads to {}; if you mean that place, name it instead",
                link.display(),
                target.display()
            );
        }
    }
    Ok(resolved.real)
}

/// Such as a home folder that is under version control.
fn is_operators_own(folder: &Path) -> bool {
    let own = dirs::home_dir().into_iter().chain([locations::temp_dir()]);
    own.filter_map(|path| path.canonicalize().ok()).any(|path| path.starts_with(folder))
}

fn repository(folder: &Path) -> Option<&Path> {
    folder.ancestors().find(|folder| folder.join(".git").exists())
}

/// What the configuration's author must neither supply nor change, with every step on the way to each.
struct OwnFiles(Vec<(&'static str, Vec<PathBuf>)>);

impl OwnFiles {
    fn list(here: &Path, mirrors: &[PathBuf]) -> OwnFiles {
        let fixed = [
            ("your home folder", dirs::home_dir()),
            ("the policy", locations::policy_file().ok()),
            ("the compile cache", locations::cache_dir().ok()),
            ("the projects' providers", locations::data_dir().ok()),
            ("the audit log", path_in("TFWASM_AUDIT")),
            ("the CLI's settings", path_in("TF_CLI_CONFIG_FILE")),
            ("the temporary folder", Some(locations::temp_dir())),
            ("the temporary folder", Some(locations::short_temp_dir())),
            ("tfwasm itself", env::current_exe().ok()),
        ];
        let all = fixed.into_iter().chain(mirrors.iter().map(|mirror| ("the mirror", Some(mirror.clone()))));
        let ways = all.filter_map(|(what, path)| {
            let resolved = paths::resolve(here, &path?, LastLink::Follow)?;
            let links = resolved.steps.into_iter().filter(|step| step.is_symlink());
            Some((what, links.chain([resolved.real]).collect()))
        });
        OwnFiles(ways.collect())
    }

    fn keep_out_of(&self, folder: &Path) -> Result<()> {
        for (what, way) in &self.0 {
            let is_store = matches!(*what, "the mirror" | "the compile cache");
            if let Some(path) = way.iter().find(|path| path.starts_with(folder) || is_store && folder.starts_with(path))
            {
                bail!(
                    "{} cannot be handed to untrusted configuration, because of {what} ({}); keep the two apart",
                    folder.display(),
                    path.display()
                );
            }
        }
        Ok(())
    }
}
