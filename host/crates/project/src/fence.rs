//! The part of the configuration that keeps the CLI to the components.
//!
//! The lock file alone cannot: `init -upgrade`, `providers lock` and the other CLI all rewrite it, and with `-chdir` or a
//! `provider_installation` block they ask a registry. It is a module, since the root may have only one `required_providers`.

mod manifest;
mod text;

use std::fs;
use std::path::PathBuf;

use anyhow::{Context, Result, bail};
use tfwasm_machine::read_text;
use tfwasm_upgrade::{Configuration, OWN_MODULE, own_call_in};

use self::text::{MARK, NAME};
use crate::Project;
use crate::change::Change;

/// The call and the module, in the project's folder.
pub const FENCE_FILES: [&str; 2] = ["tfwasm.tf", ".tfwasm/versions.tf"];

/// What those files hold, with plain line ends.
pub(crate) struct Fence {
    caller: String,
    /// The caller, less what is ours.
    others: String,
    pub module: String,
}

impl Fence {
    pub fn exists(&self) -> bool {
        self.caller != self.others || self.module.contains(MARK)
    }

    /// Each file that must change for the module to be `module`, with its new text. Nothing of the user's is lost.
    fn edits(&self, module: String) -> impl Iterator<Item = (&'static str, String)> {
        let caller = match module.is_empty() {
            false if self.caller.contains(&text::call()) => self.caller.clone(),
            false => format!("{}{}\n{}", text::call_header(), text::call(), self.others),
            true if self.exists() && self.others.trim().is_empty() => String::new(),
            true => self.others.clone(),
        };
        let module = if self.exists() || self.module.is_empty() { module } else { self.module.clone() };
        let changes = [(caller != self.caller).then_some(caller), (module != self.module).then_some(module)];
        FENCE_FILES.into_iter().zip(changes).filter_map(|(name, text)| Some((name, text?)))
    }
}

impl Project {
    pub(crate) fn read_fence(&self) -> Result<Fence> {
        let [caller, module] = FENCE_FILES.map(|name| self.folder().join(name));
        let unusable = |path: &PathBuf| format!("cannot use {}", path.display());
        let read = |path: &PathBuf| {
            let text = read_text(path).with_context(|| unusable(path))?;
            anyhow::Ok(text.trim_start_matches('\u{feff}').replace("\r\n", "\n"))
        };
        let text = read(&caller)?;
        let mut others = text.clone();
        if let Some(call) = own_call_in(&text).with_context(|| unusable(&caller))? {
            others.drain(call.start..call.end + usize::from(text[call.end..].starts_with('\n')));
        }
        Ok(Fence { others: others.replace(&text::call_header(), ""), caller: text, module: read(&module)? })
    }

    pub fn has_fence(&self) -> Result<bool> {
        Ok(self.read_fence()?.exists())
    }

    /// For a command that is to write it, before any slow work.
    pub fn ensure_room_for_fence(&self) -> Result<()> {
        match self.clash(&self.read_fence()?, &self.configuration()) {
            Some(clash) => bail!(clash),
            None => Ok(()),
        }
    }

    pub(crate) fn fence_fault(&self, configuration: &Configuration) -> Result<Option<String>> {
        let (fence, module) = (self.read_fence()?, self.module_text(&configuration.providers())?);
        let clash = self.clash(&fence, configuration).filter(|_| !module.is_empty());
        let stale = |(name, _)| format!("{name} is not as the project's file would have it. Run `tfwasm sync`");
        Ok(clash.or_else(|| fence.edits(module).next().map(stale)))
    }

    /// Something of the user's that has one of our names, or that the CLI would read in the place of ours or with it.
    fn clash(&self, fence: &Fence, configuration: &Configuration) -> Option<String> {
        let [caller, module, twin, folder] =
            [FENCE_FILES[0], FENCE_FILES[1], "tfwasm.tofu", OWN_MODULE.trim_start_matches("./")]
                .map(|name| self.folder().join(name));
        if let Some(file) = configuration.callers_of(NAME).find(|file| *file != caller) {
            return Some(format!("tfwasm needs the module name \"{NAME}\"; rename the one in {}", file.display()));
        }
        let is_read =
            |path: &PathBuf| [".tf", ".tofu", ".json"].iter().any(|end| path.to_string_lossy().ends_with(end));
        let in_folder = fs::read_dir(&folder).into_iter().flatten().flatten().map(|entry| entry.path());
        let foreign = [
            (!fence.others.trim().is_empty() && fence.others == fence.caller).then_some(caller),
            twin.exists().then_some(twin),
            folder.is_symlink().then_some(folder),
            in_folder.filter(is_read).find(|path| *path != module || !fence.exists() && !fence.module.is_empty()),
        ];
        let path = foreign.into_iter().flatten().next()?;
        Some(format!("tfwasm needs the name {}; move or rename yours", path.display()))
    }

    /// `sync` has no need of a configuration that it can read.
    fn configuration(&self) -> Configuration {
        Configuration::read(self.folder()).unwrap_or_default()
    }

    /// Returns whether the [`FENCE_FILES`] change.
    pub(crate) fn put_fence(&self, is_wanted: bool, change: &mut Change) -> Result<bool> {
        let module = if is_wanted { self.module_text(&self.configuration().providers())? } else { String::new() };
        // So that a plan needs no `init` first.
        let (data_dir, is_listed) = (self.machine.data_dir(), !module.is_empty());
        let list = data_dir.join("modules/modules.json");
        let listing = manifest::listing(&read_text(&list)?, is_listed)
            .with_context(|| format!("cannot use {}; delete it, and run `init` afterwards", list.display()))?;
        listing.iter().try_for_each(|text| change.write(&data_dir, &list, text))?;
        let edits = Vec::from_iter(self.read_fence()?.edits(module));
        edits.iter().try_for_each(|(name, text)| change.write(self.folder(), &self.folder().join(name), text))?;
        Ok(!edits.is_empty())
    }
}
