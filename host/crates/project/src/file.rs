//! `.tfwasm.toml`: where each provider comes from, and the grants that the project asks for.

use std::collections::BTreeMap;
use std::ops::Not;
use std::path::{Component, Path, PathBuf};

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};
use tfwasm_contract::{Address, Digest, text};
use tfwasm_machine::read_text;
use tfwasm_package::Version;
use tfwasm_policy::{Dialect, Draft, Grant, PROJECT_FILE, Place, Rule};

use crate::source::is_url;

const HEADER: &str = "\
# The providers of this project, and what they may do. Commit it beside the lock file.
# It grants nothing until `tfwasm sync` has shown it to you for approval.
";

pub struct ProjectFile {
    pub path: PathBuf,
    /// Empty if there is no such file.
    pub(crate) original: String,
    draft: Draft,
    pub providers: BTreeMap<Address, Origin>,
}

/// A provider with no digest that is not `native` is whatever the operator has installed.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Origin {
    pub version: Option<Version>,
    #[serde(skip_serializing_if = "Not::not")]
    pub native: bool,
    pub source: Option<String>,
    pub commit: Option<String>,
    /// The source differed from that commit.
    #[serde(skip_serializing_if = "Not::not")]
    pub modified: bool,
    /// Of the main package, within the source.
    pub folder: Option<String>,
    /// Go's build tags.
    pub tags: Option<String>,
    /// The linker's `-X` settings. No other flag of it is taken from a file, since some start programs.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub set: Vec<String>,
    pub toolchain: Option<String>,
    pub digest: Option<Digest>,
}

impl ProjectFile {
    pub(crate) fn read(folder: &Path) -> Result<ProjectFile> {
        #[derive(Deserialize)]
        struct Contents {
            #[serde(default)]
            providers: BTreeMap<Address, Origin>,
        }
        let path = folder.join(PROJECT_FILE);
        let unusable = || format!("cannot use {}", path.display());
        // A provider is kept from the file by its name.
        ensure!(!path.is_symlink(), "{} is a link, whose target a provider could change; copy it here", path.display());
        let original = read_text(&path).with_context(unusable)?;
        let text = if original.is_empty() { HEADER } else { &original };
        let draft = Draft::parse(text, &path, Dialect::Project)?;
        let Contents { providers } = toml_edit::de::from_str(text).with_context(unusable)?;
        for (address, origin) in &providers {
            let is_repeated = providers.keys().any(|other| other != address && other.overlaps(address));
            ensure!(!is_repeated, "{} has two entries for {address}; join them", path.display());
            origin.check(address).with_context(|| format!("{} has a mistake under {address}", path.display()))?;
        }
        Ok(ProjectFile { path, original, draft, providers })
    }

    pub fn exists(&self) -> bool {
        !self.original.is_empty()
    }

    /// The entry that decides what runs as `address`, under either CLI.
    pub fn find(&self, address: &Address) -> Option<(&Address, &Origin)> {
        self.entry_of(address)
            .or_else(|| self.providers.iter().find(|(listed, _)| self.names_of(listed).contains(address)))
    }

    /// Its own, and not the one that it may share.
    pub fn entry_of(&self, address: &Address) -> Option<(&Address, &Origin)> {
        self.providers.iter().find(|(listed, _)| listed.overlaps(address))
    }

    pub fn is_native(&self, address: &Address) -> bool {
        self.find(address).is_some_and(|(_, origin)| origin.native)
    }

    /// Whether the file says what runs as `address`, and does not leave that to `install`.
    pub fn decides(&self, address: &Address) -> bool {
        self.find(address).is_some_and(|(_, origin)| origin.is_settled())
    }

    /// What the file calls it.
    pub fn listed(&self, address: &Address) -> Address {
        self.find(address).map_or(address, |(listed, _)| listed).clone()
    }

    /// The providers that `sync` installs.
    pub fn components(&self) -> impl Iterator<Item = (&Address, &Version, Digest)> {
        let entries = self.providers.iter().filter_map(|(address, origin)| Some((address, origin.pinned()?)));
        entries.map(|(address, (version, digest))| (address, version, digest))
    }

    /// `address`, and then what the other CLI calls its provider, unless that has an entry of its own.
    pub(crate) fn names_of(&self, address: &Address) -> Vec<Address> {
        let is_settled = self.providers.get(address).is_some_and(Origin::is_settled);
        let twin = address.in_the_other_registry().filter(|twin| is_settled && self.entry_of(twin).is_none());
        [address.clone()].into_iter().chain(twin).collect()
    }

    /// As the file spells them.
    pub fn grants(&self, address: &Address) -> Vec<Grant> {
        let address = self.listed(address);
        let entries = self.draft.policy().entries().filter(|(_, listed, _)| listed.overlaps(&address));
        entries.flat_map(|(.., grants)| grants).cloned().collect()
    }

    /// `address` has a host. An entry that had none is renamed.
    pub fn set_origin(&mut self, address: &Address, origin: Origin) -> Result<()> {
        origin.check(address)?;
        let mut moved = Vec::new();
        if let Some(other) = self.entry_of(address).map(|(listed, _)| listed.clone()).filter(|listed| listed != address)
        {
            moved = self.draft.remove(&Place::Everywhere, &other)?;
            self.providers.remove(&other);
        }
        self.draft.set_origin(address, toml_edit::ser::to_document(&origin)?.into_table())?;
        self.providers.insert(address.clone(), origin);
        moved.iter().try_for_each(|grant| self.grant(address, grant).map(drop))
    }

    /// Returns whether anything changed.
    pub fn grant(&mut self, address: &Address, grant: &Grant) -> Result<bool> {
        ensure!(
            !matches!(grant.rule, Rule::Native(_) | Rule::Component(_)),
            "{grant} is for this machine alone; leave out --project"
        );
        let address = self.listed(address);
        self.providers.entry(address.clone()).or_default();
        self.draft.grant(&Place::Everywhere, &address, grant)
    }

    pub fn revoke(&mut self, address: &Address, unwanted: impl Fn(&Rule) -> bool) -> Result<Vec<Grant>> {
        self.draft.revoke(&Place::Everywhere, &self.listed(address), unwanted)
    }

    pub(crate) fn changed_text(&self) -> Option<String> {
        self.draft.changed_text()
    }
}

impl Origin {
    /// What `sync` installs.
    pub fn pinned(&self) -> Option<(&Version, Digest)> {
        self.version.as_ref().zip(self.digest)
    }

    fn is_settled(&self) -> bool {
        self.native || self.pinned().is_some()
    }

    fn check(&self, address: &Address) -> Result<()> {
        if self.digest.is_some() || self.source.is_some() {
            ensure!(!self.native, "a native provider has no source and no digest");
            ensure!(
                self.pinned().is_some() && self.source.is_some(),
                "it needs a version, a source and a digest. `tfwasm adopt` writes them"
            );
            ensure!(address.host().is_some(), "write the address with its host, as the lock file does");
        }
        let is_of = |text: &str, marks: &str| text.chars().all(|c| c.is_ascii_alphanumeric() || marks.contains(c));
        let is_commit =
            |commit: &String| [40, 64].contains(&commit.len()) && commit.chars().all(|c| c.is_ascii_hexdigit());
        let is_inside =
            |folder: &String| Path::new(folder).components().all(|part| matches!(part, Component::Normal(_)));
        ensure!(self.commit.iter().all(is_commit), "write the whole commit, in hexadecimal");
        ensure!(self.folder.iter().all(is_inside), "the folder must be a path within the source");
        ensure!(self.tags.iter().all(|tags| is_of(tags, "_.,")), "write the tags with commas between them");
        ensure!(
            self.set.iter().all(|setting| is_setting(setting)),
            "write each of `set` as main.version=1.2.0, with no spaces"
        );
        Ok(())
    }

    /// What an approval records. It differs wherever what is fetched or built would.
    pub fn summary(&self) -> Option<String> {
        let with = |word: &str, value: &Option<String>| value.as_ref().map(|value| format!("{word} {value}"));
        let parts = [
            self.version.as_ref().map(|version| format!("version {version}")),
            self.native.then(|| "native, outside the sandbox".into()),
            self.source
                .as_ref()
                .map(|it| format!("from {}{it}", if is_url(it) || it.starts_with(['.', '/']) { "" } else { "./" })),
            with("commit", &self.commit),
            self.modified.then(|| "modified".into()),
            with("folder", &self.folder),
            with("tags", &self.tags),
            (!self.set.is_empty()).then(|| format!("setting {}", self.set.join(" "))),
        ];
        let summary = Vec::from_iter(parts.into_iter().flatten()).join(", ");
        (!summary.is_empty()).then(|| text::clip(text::line(&summary).trim(), 4000).into())
    }
}

pub(crate) fn is_setting(text: &str) -> bool {
    text.contains('=')
        && !text.starts_with('-')
        && text.chars().all(|c| c.is_ascii_alphanumeric() || "_./-=+:~".contains(c))
}
