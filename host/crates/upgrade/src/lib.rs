//! Lets providers rewrite their users' configuration. `docs/upgrade-config.md` describes what users see.

mod block;
mod configuration;
mod constraints;
mod declarations;
mod files;
mod fit;
mod hcl;
mod installed;
mod module;
mod references;
mod rewrite;
mod shapes;
#[cfg(test)]
mod tests;
mod unwritten;
mod upgrader;

use std::collections::HashMap;
use std::fmt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow};

pub use configuration::{Configuration, own_call_in};
pub use files::Rewrite;
pub use fit::fits_the_schema;
pub use module::OWN_MODULE;
use tfwasm_contract::{Address, Source, text};
use tfwasm_package::{Installed, Version};
pub use upgrader::{Guest, Upgrader};

/// What an upgrade would do. Nothing is written before `save`.
#[derive(Default)]
pub struct Upgrade {
    pub providers: Vec<Used>,
    pub rewrites: Vec<Rewrite>,
    pub notes: Vec<Note>,
}

/// An installed provider that the modules use.
pub struct Used {
    pub address: Address,
    /// The version that was asked, if the constraints allow one and it upgrades configuration.
    pub upgrading: Option<Version>,
    /// A newer version that the constraints do not allow.
    pub excluded: Option<Version>,
}

/// Something that a person must do.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct Note {
    path: PathBuf,
    /// In the file as it is on disk.
    line: usize,
    text: String,
}

impl Upgrade {
    /// Upgrades the module in `folder`, and its local children, to the newest of `packages` that they allow.
    /// `start` runs the components of one provider.
    pub async fn plan<G: Guest>(
        folder: &Path,
        packages: &[Installed],
        start: impl AsyncFn(&Address, Vec<Source>) -> Result<Upgrader<G>>,
    ) -> Result<Upgrade> {
        let modules = module::read_tree(folder)?;
        let (mut providers, mut upgraders) = (Vec::new(), HashMap::new());
        for installed::Choice { address, package, excluded } in installed::choose(&modules, packages)? {
            let mut upgrading = None;
            if let Some(Installed { version, launcher, .. }) = package {
                let sources = launcher.as_ref().map_err(|damage| anyhow!("{damage:#}"))?.sources()?;
                let upgrader = start(&address, sources).await;
                let upgrader = upgrader.with_context(|| format!("cannot load {address} {version}"))?;
                upgrading = upgrader.types().next().map(|_| version.clone());
                upgraders.insert(address.clone(), upgrader);
            }
            providers.push(Used { address, upgrading, excluded: excluded.map(|package| package.version.clone()) });
        }
        Ok(Upgrade { providers, ..rewrite::rewrite(&modules, &upgraders).await? })
    }

    /// Writes the files. From then on the notes give lines of the new text.
    pub fn save(&mut self) -> Result<()> {
        files::save(&self.rewrites)?;
        for rewrite in &self.rewrites {
            let new_line = hcl::line_map(&rewrite.old, &rewrite.new);
            let notes = self.notes.iter_mut().filter(|note| note.path == rewrite.path);
            notes.for_each(|note| note.line = new_line(note.line));
        }
        Ok(())
    }
}

impl fmt::Display for Note {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&text::line(&format!("{}:{}: {}", self.path.display(), self.line, self.text)))
    }
}
