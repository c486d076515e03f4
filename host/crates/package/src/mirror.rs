//! An unpacked filesystem mirror: `HOST/NAMESPACE/TYPE/VERSION/PLATFORM/`.

use std::collections::{BTreeMap, HashMap};
use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use tfwasm_contract::{Address, Digest, Platform};
use tfwasm_machine::{clear, locations, system};
use walkdir::WalkDir;

use super::{EXECUTABLE_PREFIX, File, Launcher, Package, Version};

/// Beside the versions, so on their file system. The CLIs skip it, since it is not a version.
const SCRATCH: &str = ".tfwasm-scratch";

pub struct Mirror {
    root: PathBuf,
}

/// A tfwasm package that a mirror holds for this platform.
pub struct Installed {
    /// Where the package lies, so always with a host. The launcher may claim another address.
    pub address: Address,
    pub version: Version,
    pub folder: PathBuf,
    /// An error if the package is damaged.
    pub launcher: Result<Launcher>,
}

/// Keeps other tfwasm processes from changing the mirror.
pub struct Locked<'a> {
    mirror: &'a Mirror,
    _lock: fs::File,
}

/// A version that is written out but not yet visible to the CLIs. Dropping it removes the scratch folders.
pub struct Staged {
    /// Whether other contents are installed as this version.
    pub replaces: bool,
    targets: Vec<PathBuf>,
}

impl Mirror {
    /// The mirror at `root`, or else the default one.
    pub fn at(root: Option<&Path>) -> Result<Mirror> {
        let root = match root {
            Some(root) => std::path::absolute(root).with_context(|| format!("cannot use the mirror {root:?}"))?,
            None => locations::default_mirror()?,
        };
        Ok(Mirror { root })
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    /// Where the package of a qualified `address` is, or would be, for this platform.
    pub fn folder_of(&self, address: &Address, version: &Version) -> PathBuf {
        self.root.join(format!("{address}/{version}/{}", Platform::current()))
    }

    /// Offers that package under the name that the other CLI has for its provider.
    pub fn link_for_the_other_cli(&self, address: &Address, version: &Version) -> Result<()> {
        let Some(twin) = address.in_the_other_registry().map(|it| self.folder_of(&it, version)) else { return Ok(()) };
        match system::link_to_folder(&self.folder_of(address, version), &twin) {
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => Ok(()),
            linked => linked.with_context(|| format!("cannot write {}", twin.display())),
        }
    }

    /// A native package of that version, for any platform, packed or not.
    pub fn native_package(&self, address: &Address, version: &Version) -> Option<PathBuf> {
        let entries = |folder: PathBuf| fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path());
        let zip = format!("{EXECUTABLE_PREFIX}{}_{version}_", address.type_name());
        let is_zip = |file: &PathBuf| {
            file.file_name().is_some_and(|name| name.to_string_lossy().starts_with(&zip))
                && file.extension() == Some("zip".as_ref())
        };
        let mut platforms = entries(self.root.join(format!("{address}/{version}")));
        platforms
            .find(|folder| matches!(Launcher::find(folder), Ok(None)))
            .or_else(|| entries(self.root.join(address.to_string())).find(is_zip))
    }

    /// Every tfwasm package, by address and then version. Native providers are left out.
    pub fn packages(&self) -> Result<Vec<Installed>> {
        let mut packages = Vec::new();
        if !self.root.exists() {
            return Ok(packages);
        }
        for entry in WalkDir::new(&self.root).min_depth(4).max_depth(4).follow_links(true) {
            let entry = match entry {
                // A dangling link, or a version that is being removed.
                Err(error) if error.io_error().is_some_and(|error| error.kind() == io::ErrorKind::NotFound) => continue,
                entry => entry.with_context(|| format!("cannot read the mirror {}", self.root.display()))?,
            };
            packages.extend(self.package_in(entry.path()));
        }
        packages.sort_by(|a, b| (&a.address, &a.version).cmp(&(&b.address, &b.version)));
        Ok(packages)
    }

    fn package_in(&self, version_folder: &Path) -> Option<Installed> {
        let parts: Option<Vec<_>> = version_folder.strip_prefix(&self.root).ok()?.iter().map(|p| p.to_str()).collect();
        let (version, address) = parts.as_deref()?.split_last()?;
        let (address, version) = (address.join("/").parse().ok()?, version.parse().ok()?);
        let folder = Some(version_folder.join(Platform::current().to_string())).filter(|folder| folder.is_dir())?;
        Some(Installed { address, version, launcher: Launcher::find(&folder).transpose()?, folder })
    }

    /// Creates the mirror if need be, and waits for its lock.
    pub fn lock(&self) -> Result<Locked<'_>> {
        let lock = || {
            fs::create_dir_all(&self.root)?;
            let file = fs::File::create(self.root.join(locations::MIRROR_LOCK))?;
            file.lock().map(|()| file)
        };
        let lock = lock().with_context(|| format!("cannot write to the mirror {}", self.root.display()))?;
        Ok(Locked { mirror: self, _lock: lock })
    }
}

impl Locked<'_> {
    /// Writes `package` out of sight. Without `force`, it refuses to differ from what is installed as that version.
    pub fn stage(&self, package: &Package, force: bool) -> Result<Staged> {
        let platforms = platforms(package)?;
        let addresses = package.address.qualified();
        let folder = |address: &Address| self.mirror.root.join(address.to_string()).join(package.version.to_string());
        let targets: Vec<_> = addresses.iter().map(folder).collect();
        let mut replaces = false;
        for target in targets.iter().filter(|target| target.exists()) {
            let same = holds_only(target, &platforms).with_context(|| format!("cannot read {}", target.display()))?;
            replaces |= !same;
            ensure!(
                same || force,
                "{} {} is already installed with other contents, in {}\n\
                 Lock files record those contents. Install under a new --version, or pass --force to replace them.",
                package.address,
                package.version,
                target.display()
            );
        }
        let staged = Staged { replaces, targets };
        let mut written = HashMap::new();
        for scratch in staged.targets.iter().map(|target| target.with_file_name(SCRATCH)) {
            write_version(&scratch, &platforms, &mut written)
                .with_context(|| format!("cannot write {}", scratch.display()))?;
        }
        Ok(staged)
    }

    /// Removes the version that `package` belongs to, for every platform at once.
    pub fn remove(&self, package: &Installed) -> Result<()> {
        let target = package.folder.parent().unwrap_or(&package.folder);
        let mut platforms = fs::read_dir(target).into_iter().flatten().flatten().map(|entry| entry.path());
        if let Some(native) = platforms.find(|folder| matches!(Launcher::find(folder), Ok(None))) {
            anyhow::bail!("{} holds a native package; move it away, then uninstall again", native.display());
        }
        let scratch = target.with_file_name(SCRATCH);
        clear(&scratch)
            .and_then(|()| fs::rename(target, &scratch))
            .and_then(|()| clear(&scratch))
            .with_context(|| format!("cannot remove {}", target.display()))?;
        remove_empty_parents(target);
        Ok(())
    }
}

impl Staged {
    pub fn commit(self) -> Result<()> {
        for target in &self.targets {
            let scratch = target.with_file_name(SCRATCH);
            let moved = if target.exists() { exchange(&scratch, target) } else { fs::rename(&scratch, target) };
            moved.with_context(|| format!("cannot put the package in place at {}", target.display()))?;
        }
        Ok(())
    }
}

impl Drop for Staged {
    fn drop(&mut self) {
        for target in &self.targets {
            // What stays is harmless, and the next install clears it.
            let _ = clear(&target.with_file_name(SCRATCH));
            remove_empty_parents(target);
        }
    }
}

type Platforms = BTreeMap<Platform, Vec<File>>;

fn platforms(package: &Package) -> Result<Platforms> {
    let portable = package.portable();
    let mut platforms: Platforms = Platform::portable().map(|platform| (platform, portable.clone())).into();
    let here = Platform::current();
    // Windows cannot start a script.
    let files = match here.is_windows() {
        true => package.standalone(&here, fs::read(std::env::current_exe()?)?.into()),
        false => portable,
    };
    platforms.insert(here, files);
    Ok(platforms)
}

/// Whether each platform folder in `version` has exactly the files that would replace it.
fn holds_only(version: &Path, platforms: &Platforms) -> Result<bool> {
    for folder in fs::read_dir(version)? {
        let folder = folder?.path();
        let platform = folder.file_name().and_then(|name| name.to_str()?.parse().ok());
        let Some(files) = platform.and_then(|platform| platforms.get(&platform)) else {
            match folder.is_dir() {
                true => return Ok(false),
                false => continue,
            }
        };
        for entry in WalkDir::new(&folder) {
            let entry = entry?;
            if entry.file_type().is_dir() {
                continue;
            }
            let Some(file) = files.iter().find(|file| folder.join(&file.path) == entry.path()) else {
                return Ok(false);
            };
            if entry.metadata()?.len() != file.bytes.len() as u64 || fs::read(entry.path())? != file.bytes {
                return Ok(false);
            }
        }
    }
    Ok(true)
}

/// Equal files share their disk space through hard links, where the file system has them.
fn write_version(
    scratch: &Path,
    platforms: &Platforms,
    written: &mut HashMap<(Digest, bool), PathBuf>,
) -> io::Result<()> {
    clear(scratch)?;
    for (platform, files) in platforms {
        for file in files {
            let path = scratch.join(platform.to_string()).join(&file.path);
            fs::create_dir_all(path.parent().unwrap_or(scratch))?;
            let key = (file.digest, file.executable);
            if written.get(&key).is_none_or(|first| fs::hard_link(first, &path).is_err()) {
                write_file(&path, file)?;
                written.insert(key, path);
            }
        }
    }
    Ok(())
}

fn write_file(path: &Path, file: &File) -> io::Result<()> {
    let mut options = fs::File::options();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, if file.executable { 0o755 } else { 0o644 });
    let mut output = options.write(true).create_new(true).open(path)?;
    output.write_all(&file.bytes)?;
    output.sync_data()
}

/// Puts `new` in the place of `old`, in one step where the system and the file system can.
fn exchange(new: &Path, old: &Path) -> io::Result<()> {
    #[cfg(any(target_os = "linux", target_os = "macos"))]
    {
        use rustix::fs::{CWD, RenameFlags, renameat_with};
        use rustix::io::Errno;
        match renameat_with(CWD, new, CWD, old, RenameFlags::EXCHANGE) {
            Err(Errno::INVAL | Errno::NOSYS | Errno::NOTSUP) => {}
            result => return Ok(result?),
        }
    }
    let aside = new.with_extension("old");
    clear(&aside)?;
    fs::rename(old, &aside)?;
    fs::rename(new, old)?;
    fs::rename(&aside, new)
}

/// Those with a folder in a mirror, or in `.terraform/providers`.
pub fn addresses_in(root: &Path) -> impl Iterator<Item = Address> + use<> {
    let (entries, root) = (WalkDir::new(root).min_depth(3).max_depth(3).follow_links(true), root.to_owned());
    let folders = entries.sort_by_file_name().into_iter().flatten().filter(|entry| entry.file_type().is_dir());
    folders.filter_map(move |entry| entry.path().strip_prefix(&root).ok()?.to_str()?.parse().ok())
}

/// The type's, the namespace's and the host's folder.
fn remove_empty_parents(version: &Path) {
    let _not_empty = version.ancestors().skip(1).take(3).try_for_each(fs::remove_dir);
}
