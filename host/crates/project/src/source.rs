//! Gets a provider's Go source and builds it, running none of its code.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use tfwasm_build::{Assets, Options};
use tfwasm_contract::{Address, DEFAULT_HOSTS, Revision, Source};
use tfwasm_machine::{GIT_PROTOCOLS, real_path};

use crate::{Origin, Project};

/// The operator's habits must not reach the bytes.
const GIT_SETTINGS: [&str; 4] = ["-c", "core.autocrlf=false", "-c", "core.eol=lf"];

pub enum Location {
    /// A `.wasm` file, or `oci://REFERENCE`.
    Component(PathBuf),
    Folder(PathBuf),
    /// With `#REF` at its end, if that is not the version's tag.
    Git(String),
}

impl Location {
    /// A relative path starts in `base`.
    pub fn parse(text: &str, base: &Path) -> Result<Location> {
        let path = base.join(text);
        Ok(match () {
            () if text.to_ascii_lowercase().starts_with("oci://") => Location::Component(text.into()),
            // Before the disk is asked, or a folder in the checkout could pass for the URL.
            () if is_url(text) => Location::Git(text.trim_start_matches("git::").into()),
            () if path.is_file() => Location::Component(real_path(&path)),
            () if path.join("HEAD").is_file() && path.join("objects").is_dir() => {
                Location::Git(real_path(&path).to_string_lossy().into())
            }
            () if path.is_dir() => Location::Folder(real_path(&path)),
            () => bail!(
                "{} does not exist. A source is a .wasm file, oci://REF, a folder of Go source, or a git URL",
                path.display()
            ),
        })
    }

    /// The repository that the public registries require of their providers.
    pub fn by_convention(address: &Address) -> Result<Location> {
        let is_public = address.host().is_some_and(|host| DEFAULT_HOSTS.contains(&host));
        ensure!(
            is_public,
            "its registry has no convention for where the source is; name it with --from {address}=SOURCE"
        );
        Ok(Location::Git(format!(
            "https://github.com/{}/terraform-provider-{}",
            address.namespace(),
            address.type_name()
        )))
    }

    /// For the project's file, which is committed: a URL loses its password.
    pub fn recorded(&self, project: &Project) -> String {
        match self {
            Location::Component(path) | Location::Folder(path) => match project.relative(path) {
                Some(way) if !way.starts_with(".") && !way.starts_with("..") => format!("./{}", way.display()),
                way => way.unwrap_or(path.clone()).to_string_lossy().into(),
            },

            Location::Git(url) => match url.split_once("://") {
                Some((scheme @ ("http" | "https"), rest)) => {
                    let host = rest[..rest.find('/').unwrap_or(rest.len())].rfind('@').map_or(0, |at| at + 1);
                    format!("{scheme}://{}", &rest[host..])
                }
                _ => url.clone(),
            },
        }
    }

    /// The folder of its source, which for a repository is made in `scratch`.
    pub fn check_out(&self, origin: &Origin, scratch: &Path) -> Result<PathBuf> {
        let url = match self {
            Location::Component(path) | Location::Folder(path) => return Ok(path.clone()),
            Location::Git(url) => url,
        };
        let tag = format!("refs/tags/v{}", origin.version.as_ref().context("it has no version")?);
        // Some hosts serve any fork's commits under a repository's URL, so a commit alone is fetched only by choice.
        let (url, wanted) = match url.rsplit_once('#') {
            Some((url, reference)) => (url, origin.commit.as_deref().unwrap_or(reference)),
            None => (url.as_str(), tag.as_str()),
        };
        let folder = tempfile::tempdir_in(scratch)?.keep();
        let git = |arguments: &[&str]| {
            let output = tfwasm_build::git_in(&folder, GIT_PROTOCOLS).args(GIT_SETTINGS).args(arguments).output();
            let output = output.context("cannot run git; install it")?;
            ensure!(
                output.status.success(),
                "git cannot get {wanted}: {}",
                String::from_utf8_lossy(&output.stderr).trim()
            );
            Ok(String::from_utf8_lossy(&output.stdout).trim().to_owned())
        };
        git(&["init", "--quiet", "--template="])?;
        git(&["fetch", "--quiet", "--depth=1", "--no-tags", "--", url, wanted])?;
        git(&["checkout", "--quiet", "--detach", "FETCH_HEAD"])?;
        let found = git(&["rev-parse", "HEAD"])?;
        if let Some(commit) = origin.commit.as_ref().filter(|commit| !commit.eq_ignore_ascii_case(&found)) {
            bail!(
                "{wanted} is the commit {found}, and the file says {commit}. Find out who moved the tag, or changed the file"
            );
        }
        Ok(folder)
    }
}

/// By git's own rule, which takes in `host:path`.
pub(crate) fn is_url(text: &str) -> bool {
    text.split_once(':').is_some_and(|(start, _)| !start.contains('/'))
}

impl Origin {
    /// Notes the state of `source`, and how the executable `native` was built from its like.
    /// Returns the version that git gives it.
    pub fn learn(&mut self, source: &Path, native: Option<&Path>) -> Option<String> {
        if let Some((native, version)) = native.zip(self.version.clone()) {
            self.imitate(native, source, &version);
        }
        let Revision { version, commit, clean } = tfwasm_build::revision_of(source);
        (self.modified, self.commit) = (commit.is_some() && clean != Some(true), commit);
        version
    }

    /// The component claims what is recorded here, so that a later commit beside the source leaves its digest alone.
    pub fn build(&self, source: &Path, assets: Assets, warn: impl Fn(String)) -> Result<Source> {
        let folder = source.join(self.folder.as_deref().unwrap_or("."));
        ensure!(
            !tfwasm_build::is_rust(&folder),
            "its source is Rust, whose build scripts would run outside the sandbox. If you trust them, run `tfwasm build` \
             and give the .wasm file as the source"
        );
        let options = Options {
            // Even empty, these take the place of those in GOFLAGS.
            ldflags: Some(self.set.iter().map(|setting| format!("-X {setting} ")).collect()),
            tags: Some(self.tags.clone().unwrap_or_default()),
            revision: Some(Revision {
                version: self.version.as_ref().map(ToString::to_string),
                commit: self.commit.clone(),
                clean: self.commit.as_ref().map(|_| !self.modified),
            }),
            ..Options::default()
        };
        tfwasm_build::component(&folder, &options, assets, warn)
    }
}
