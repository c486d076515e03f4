//! Where tfwasm keeps things on the operator's machine.

use std::path::{Path, PathBuf};
use std::{env, io};

use anyhow::{Context, Result, ensure};
use tempfile::TempDir;
use tfwasm_contract::Digest;
use tfwasm_policy::OWN_FOLDER;

/// `TFWASM_POLICY`, or `tfwasm/policy.toml` in the platform's configuration folder.
pub fn policy_file() -> Result<PathBuf> {
    locate("TFWASM_POLICY", || Some(dirs::config_dir()?.join("tfwasm").join("policy.toml")))
}

/// `TFWASM_CACHE_DIR`, or `tfwasm` in the platform's cache folder.
pub fn cache_dir() -> Result<PathBuf> {
    locate("TFWASM_CACHE_DIR", || Some(dirs::cache_dir()?.join("tfwasm")))
}

/// `TFWASM_DATA_DIR`, or `tfwasm/data` in the platform's folder for data. It holds the projects' packages.
pub fn data_dir() -> Result<PathBuf> {
    locate("TFWASM_DATA_DIR", || Some(dirs::data_local_dir()?.join("tfwasm").join("data")))
}

/// The one-package mirror from which projects get the component `digest`.
pub fn store(digest: &Digest) -> Result<PathBuf> {
    Ok(data_dir()?.join("packages").join(digest.hex()))
}

/// Where the CLIs keep their logins and further settings.
pub fn cli_folder() -> Option<PathBuf> {
    match cfg!(windows) {
        true => dirs::config_dir().map(|dir| dir.join("terraform.d")),
        false => dirs::home_dir().map(|dir| dir.join(".terraform.d")),
    }
}

/// The mirror in the platform's folder for data, which both CLIs search too.
pub fn data_mirror() -> Option<PathBuf> {
    Some(dirs::data_dir()?.join(if cfg!(target_os = "macos") { "io.terraform/plugins" } else { "terraform/plugins" }))
}

/// Marks a mirror that tfwasm has written to.
pub const MIRROR_LOCK: &str = ".tfwasm-lock";

/// A mirror that both CLIs search when their configuration names none.
pub fn default_mirror() -> Result<PathBuf> {
    let (folder, other) =
        cli_folder().zip(data_mirror()).context("cannot find the home folder; set HOME or pass --mirror")?;
    let usual = folder.join("plugins");
    // OpenTofu leaves its XDG folders, and the logins in them, once the other folder exists.
    let xdg = [dirs::config_dir(), dirs::home_dir().map(|home| home.join(".config")), dirs::data_dir()];
    let would_hide = || !folder.exists() && xdg.iter().flatten().any(|base| base.join("opentofu").exists());
    let is_used = |mirror: &Path| mirror.join(MIRROR_LOCK).exists();
    Ok(if !is_used(&usual) && (is_used(&other) || would_hide()) { other } else { usual })
}

/// `TMPDIR`, or the system's folder. An empty one would stand for the working directory.
pub fn temp_dir() -> PathBuf {
    Some(env::temp_dir()).filter(|folder| !folder.as_os_str().is_empty()).unwrap_or("/tmp".into())
}

/// A temporary folder that leaves room for two more of ours and a socket, whose whole path may have about 100 bytes.
pub fn short_temp_dir() -> PathBuf {
    let real = temp_dir().canonicalize().unwrap_or(temp_dir());
    if real.as_os_str().len() <= 58 { temp_dir() } else { "/tmp".into() }
}

/// A temporary folder that neither other users nor the grant of a folder can reach.
pub fn own_folder(purpose: &str) -> io::Result<TempDir> {
    own_folder_in(&temp_dir(), purpose)
}

pub fn own_folder_in(parent: &Path, purpose: &str) -> io::Result<TempDir> {
    let (prefix, mut builder) = (format!("{OWN_FOLDER}{purpose}"), tempfile::Builder::new());
    #[cfg(unix)]
    builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
    builder.prefix(&prefix).tempdir_in(parent)
}

/// The path in a variable. An empty one counts as unset.
pub fn path_in(variable: &str) -> Option<PathBuf> {
    env::var_os(variable).filter(|value| !value.is_empty()).map(PathBuf::from)
}

fn locate(variable: &str, default: impl FnOnce() -> Option<PathBuf>) -> Result<PathBuf> {
    let path = path_in(variable).or_else(default);
    let path = path.with_context(|| format!("cannot find the home folder; set HOME or {variable}"))?;
    // A provider runs in the module's folder, so a relative path would let the module bring its own grants or code.
    ensure!(path.is_absolute(), "{} is a relative path; set {variable} to an absolute one", path.display());
    Ok(path)
}
