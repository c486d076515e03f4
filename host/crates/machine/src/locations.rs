//! Where tfwasm keeps things on the operator's machine.

use std::env;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};

/// `TFWASM_POLICY`, or `tfwasm/policy.toml` in the platform's configuration folder.
pub fn policy_file() -> Result<PathBuf> {
    locate("TFWASM_POLICY", || Some(dirs::config_dir()?.join("tfwasm").join("policy.toml")))
}

/// `TFWASM_CACHE_DIR`, or `tfwasm` in the platform's cache folder.
pub fn cache_dir() -> Result<PathBuf> {
    locate("TFWASM_CACHE_DIR", || Some(dirs::cache_dir()?.join("tfwasm")))
}

/// The mirror that both CLIs search when their configuration names none.
pub fn default_mirror() -> Result<PathBuf> {
    let base = match cfg!(windows) {
        true => dirs::config_dir().map(|dir| dir.join("terraform.d")),
        false => dirs::home_dir().map(|dir| dir.join(".terraform.d")),
    };
    Ok(base.context("cannot find the home folder; set HOME or pass --mirror")?.join("plugins"))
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
