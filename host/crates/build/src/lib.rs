//! Turns a provider's source into a component.

mod assets;
mod git;
mod go;
mod names;
mod requests;
mod revision;
mod rust;

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use serde::Serialize;
use tfwasm_contract::{Provenance, Request, Revision, Source};
use wasm_encoder::{ComponentSection, CustomSection};

pub use self::assets::{Assets, write_file};
pub use self::git::git_in;

#[derive(Default)]
pub struct Options {
    /// Keeps what a debugger needs, and optimises nothing.
    pub debug: bool,
    /// For Go's linker.
    pub ldflags: Option<String>,
    /// Go's build tags.
    pub tags: Option<String>,
    /// A folder of Go files that mend packages.
    pub patches: Option<PathBuf>,
    /// Each is `KIND=TARGET`.
    pub requests: Vec<String>,
    /// What the component is to claim, in place of what git says.
    pub revision: Option<Revision>,
}

/// Builds the Rust crate or the Go main package in `dir`.
pub fn component(dir: &Path, options: &Options, assets: Assets, warn: impl Fn(String)) -> Result<Source> {
    let shown = dir.display();
    let dir = fs::canonicalize(dir).with_context(|| format!("cannot open {shown}"))?;
    ensure!(dir.is_dir(), "{shown} is a file; name the folder that holds the provider's source");
    let requests = requests::gather(&dir, &options.requests)?;
    let (mut bytes, mut provenance) = if is_rust(&dir) {
        ensure!(
            options.ldflags.is_none() && options.tags.is_none() && options.patches.is_none(),
            "--ldflags, --tags and --patches are for Go, and {shown} is a Rust crate"
        );
        rust::build(&dir, options)?
    } else if go::is_source(&dir) {
        go::build(&dir, options, assets, &warn)?
    } else {
        bail!("{shown} holds neither a Cargo.toml nor a Go package; `tfwasm new NAME` starts a provider")
    };
    let found = options.revision.clone().unwrap_or_else(|| revision_of(&dir));
    provenance.revision = Revision { version: provenance.revision.version.or(found.version), ..found };
    provenance.toolchain += concat!(", tfwasm ", env!("CARGO_PKG_VERSION"));
    if !requests.is_empty() {
        append(Request::SECTION, &requests, &mut bytes)?;
    }
    append(Provenance::SECTION, &provenance, &mut bytes)?;
    Source::from_bytes(format!("what {shown} builds"), bytes)
}

/// Building such a folder runs its build scripts and macros natively.
pub fn is_rust(dir: &Path) -> bool {
    dir.join("Cargo.toml").is_file()
}

/// What git says of the crate in `dir`, or of the Go module around it.
pub fn revision_of(dir: &Path) -> Revision {
    revision::of(dir.ancestors().find(|folder| is_rust(dir) || folder.join("go.mod").exists()).unwrap_or(dir))
}

fn append(name: &str, contents: &impl Serialize, component: &mut Vec<u8>) -> Result<()> {
    CustomSection { name: name.into(), data: serde_json::to_vec(contents)?.into() }.append_to_component(component);
    Ok(())
}

/// Replaces `path` in one step, so that `serve --watch` never reads half a file.
pub fn write(component: &Source, path: &Path) -> Result<()> {
    let write = || {
        let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
        fs::create_dir_all(folder)?;
        // Unlike the default temporary file, this one gets the permissions of an ordinary file.
        let mut file = tempfile::Builder::new().make_in(folder, |path| fs::File::create_new(path))?;
        file.write_all(&component.bytes()?)?;
        file.persist(path).map_err(|failure| failure.error)?;
        anyhow::Ok(())
    };
    write().with_context(|| format!("cannot write {}", path.display()))
}
