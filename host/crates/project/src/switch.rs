//! Points a project at tfwasm's packages, and back at those that it had.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use tfwasm_contract::{Address, Digest, Platform};
use tfwasm_machine::system::link_to_folder;
use tfwasm_machine::{PolicyEditor, clear, locations, read_text, real_path};
use tfwasm_package::cli_config::{Cli, LOCAL_MIRROR};
use tfwasm_package::{Version, addresses_in, lock_hash_of_folder};
use tfwasm_policy::Entries;
use walkdir::WalkDir;

use crate::change::{Change, duplicate, exists};
use crate::{Pin, Project, is_sandboxed};

/// Keeps the links out of git, and marks their folder as ours.
const IGNORE: (&str, &str) = (".gitignore", "# Made by `tfwasm sync`, for this machine.\n*\n");

/// A folder for this platform lists a version, and has no package for any machine.
const NO_PLATFORM: &str = "tfwasm_sync";

/// A package that is ready for a project.
pub struct Placed {
    pub address: Address,
    pub version: Version,
    pub hash: String,
    pub folder: PathBuf,
    /// It is in a mirror that the CLI is told of, so the project needs none of its own.
    pub is_shared: bool,
}

/// Nothing in the project changes before `commit`. What is replaced is kept in tfwasm's data folder.
pub struct Switch {
    project: Project,
    change: Change,
    kept: PathBuf,
}

impl Switch {
    pub fn of(project: Project) -> Result<Switch> {
        let name = Digest::of(project.folder().as_os_str().as_encoded_bytes()).hex();
        Ok(Switch { project, change: Change::begin()?, kept: locations::data_dir()?.join("replaced").join(name) })
    }

    /// Leaves only the package's hash in the lock file, and only the package in `.terraform`. With both there, `init`
    /// keeps it, whatever its sources offer under that version.
    pub fn to(&mut self, Placed { address, version, hash, folder, is_shared }: &Placed) -> Result<()> {
        let names = self.project.file.names_of(address);
        let place =
            |versions: &Path| link_to_folder(folder, &versions.join(format!("{version}/{}", Platform::current())));
        let locked = Vec::from_iter(names.iter().filter(|name| self.project.lock.providers.contains_key(name)));
        for name in if locked.is_empty() { vec![address] } else { locked } {
            self.keep_native(name, hash)
                .with_context(|| format!("cannot keep a copy of {name} in {}", self.kept.display()))?;
            self.project.lock.set(name, version, std::slice::from_ref(hash))?;
            self.change.put(&self.project.machine.data_dir(), &self.project.versions_of(name), place)?;
        }
        if *is_shared {
            return names.iter().try_for_each(|name| self.unmirror(name));
        }
        // From a mirror, `init` would copy the component over the native package that other projects share in a cache.
        let has_cache = Cli::ALL.into_iter().any(Cli::has_plugin_cache);
        let list = |new: &Path| {
            if has_cache { fs::create_dir_all(new.join(format!("{version}/{NO_PLATFORM}"))) } else { place(new) }?;
            fs::write(new.join(IGNORE.0), IGNORE.1)
        };
        // A CLI asks no registry for what it finds here.
        for address in &names {
            let mirrored = self.mirrored(address);
            if exists(&mirrored) && !is_ours(&mirrored) {
                keep(&mirrored, &self.kept.join(address.to_string()).join("mirrored"))?;
            }
            self.change.put(self.project.folder(), &mirrored, list)?;
        }
        Ok(())
    }

    fn keep_native(&self, address: &Address, ours: &str) -> Result<()> {
        let Some(locked) = self.project.lock.providers.get(address) else { return Ok(()) };
        let (installed, kept) =
            (self.project.installed(address, &locked.version), self.kept_of(address, &locked.version));
        let hashes: Vec<_> = locked.hashes.iter().filter(|hash| *hash != ours).collect();
        let component = installed.as_deref().filter(|folder| is_sandboxed(folder));
        // `install --force` can put a component where `.terraform` linked to the native package.
        let was_swapped =
            |folder| lock_hash_of_folder(folder).is_ok_and(|it| !locked.hashes.contains(&it)) && !kept.exists();
        if component.is_some_and(|it| !was_swapped(it)) || hashes.is_empty() && installed.is_none() {
            return Ok(());
        }
        fs::create_dir_all(&kept)?;
        fs::write(kept.join("hashes.json"), serde_json::to_vec(&hashes)?)?;
        if component.is_some() { Ok(()) } else { keep(&self.project.versions_of(address), &kept.join("installed")) }
    }

    /// Whether this machine holds what `back` would put back.
    pub fn has_kept(&self, address: &Address) -> bool {
        self.project
            .lock
            .providers
            .get(address)
            .is_some_and(|it| self.kept_of(address, &it.version).join("hashes.json").exists())
    }

    /// Undoes `to`. Returns whether the native package is back. If not, `init` fetches it, and records its hashes.
    pub fn back(&mut self, address: &Address) -> Result<bool> {
        address.in_the_other_registry().iter().chain([address]).try_for_each(|it| self.unmirror(it))?;
        let Some(version) = self.project.lock.providers.get(address).map(|it| it.version.clone()) else {
            return Ok(true);
        };
        let kept = self.kept_of(address, &version);
        let hashes: Vec<String> = serde_json::from_str(&read_text(&kept.join("hashes.json"))?).unwrap_or_default();
        self.project.lock.set(address, &version, &hashes)?;
        let installed = Some(kept.join("installed")).filter(|folder| exists(folder) && !hashes.is_empty());
        let restore = |new: &Path| installed.iter().try_for_each(|folder| duplicate(folder, new));
        self.change.put(&self.project.machine.data_dir(), &self.project.versions_of(address), restore)?;
        Ok(installed.is_some())
    }

    /// Takes away the links of each provider that is not `settled`. OpenTofu would unpack a native package through one.
    pub fn tidy(&mut self, settled: &[Address]) -> Result<()> {
        let (data_dir, store) = (self.project.machine.data_dir(), real_path(&locations::data_dir()?));
        let settled = Vec::from_iter(settled.iter().flat_map(|address| self.project.file.names_of(address)));
        for address in addresses_in(&self.project.folder().join(LOCAL_MIRROR)).filter(|it| !settled.contains(it)) {
            self.unmirror(&address)?;
        }
        for address in addresses_in(&data_dir.join("providers")).filter(|it| !settled.contains(it)) {
            let versions = self.project.versions_of(&address);
            let mut packages = WalkDir::new(&versions).max_depth(2).into_iter().flatten();
            if packages.any(|entry| entry.path_is_symlink() && real_path(entry.path()).starts_with(&store)) {
                self.change.put(&data_dir, &versions, |_| Ok(()))?;
            }
        }
        Ok(())
    }

    /// Makes the configuration ask for the file's components and `pins`, and no others. Returns whether that changes it.
    pub fn fence(&mut self, pins: &[Pin]) -> Result<bool> {
        self.project.put_fence(pins, &mut self.change)
    }

    /// Returns where its copy is.
    pub fn remove_file(&mut self) -> Result<PathBuf> {
        let (file, copy) = (&self.project.file, self.kept.join("tfwasm.toml"));
        fs::create_dir_all(&self.kept)
            .and_then(|()| fs::write(&copy, &file.original))
            .with_context(|| format!("cannot write {}", copy.display()))?;
        self.change.put(self.project.folder(), &file.path, |_| Ok(()))?;
        self.project.file.providers.clear();
        Ok(copy)
    }

    /// Writes the project's edits, and with them `approval` if there is one. The editor's lock keeps other commands out.
    pub fn commit(mut self, editor: &mut PolicyEditor, approval: Option<&Entries>) -> Result<()> {
        let Project { lock, file, .. } = &self.project;
        let edits =
            [(&lock.path, &lock.original, Some(lock.text.clone())), (&file.path, &file.original, file.changed_text())];
        for (path, original, text) in edits {
            ensure!(
                read_text(path)? == *original,
                "{} was changed meanwhile, so nothing was written; run this again",
                path.display()
            );
            text.filter(|text| text != original)
                .iter()
                .try_for_each(|text| self.change.write(self.project.folder(), path, text))?;
        }
        approval.into_iter().try_for_each(|entries| editor.approve(self.project.folder(), entries))?;
        self.change.commit(|| editor.save())
    }

    fn unmirror(&mut self, address: &Address) -> Result<()> {
        let (mirrored, kept) = (self.mirrored(address), self.kept.join(address.to_string()).join("mirrored"));
        match is_ours(&mirrored) && !self.change.has(&mirrored) {
            true => self.change.put(self.project.folder(), &mirrored, |new| {
                if exists(&kept) { duplicate(&kept, new) } else { Ok(()) }
            }),
            false => Ok(()),
        }
    }

    fn mirrored(&self, address: &Address) -> PathBuf {
        self.project.folder().join(LOCAL_MIRROR).join(address.to_string())
    }

    fn kept_of(&self, address: &Address, version: &Version) -> PathBuf {
        self.kept.join(format!("{address}/{version}"))
    }
}

fn is_ours(mirrored: &Path) -> bool {
    read_text(&mirrored.join(IGNORE.0)).is_ok_and(|text| text == IGNORE.1)
}

fn keep(folder: &Path, copy: &Path) -> Result<()> {
    let copied = clear(copy).and_then(|()| if exists(folder) { duplicate(folder, copy) } else { Ok(()) });
    copied.with_context(|| format!("cannot copy {} to {}", folder.display(), copy.display()))
}
