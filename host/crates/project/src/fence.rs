//! The part of the configuration that keeps the CLI to the components.
//!
//! The lock file alone cannot: `init -upgrade`, `providers lock` and the other CLI all rewrite it, and with `-chdir` or a
//! `provider_installation` block they ask a registry. It is a module, since the root may have only one `required_providers`.

mod caller;
mod installed;
mod manifest;
mod module;
mod pin;
mod releases;

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail};
use tfwasm_contract::Address;
use tfwasm_machine::read_text;
use tfwasm_upgrade::OWN_MODULE;

use self::caller::Caller;
pub use self::pin::Pin;
use crate::Project;
use crate::change::Change;

/// The call, the module and the empty one that it calls, in the project's folder.
pub const FENCE_FILES: [&str; 3] = ["tfwasm.tf", ".tfwasm/versions.tf", ".tfwasm/gate/empty.tf"];
/// The same, for a message.
pub const FENCE_NAMES: &str = "tfwasm.tf, .tfwasm/";
const NAME: &str = "tfwasm";
const GATE: &str = "gate";
const MARK: &str = "# Written by tfwasm";

pub(crate) struct Fence {
    caller: Caller,
    /// With plain line ends.
    pub module: String,
    gate: String,
    pins: Vec<Pin>,
}

impl Fence {
    fn read(folder: &Path) -> Result<Fence> {
        let [caller, module, gate] = FENCE_FILES.map(|name| folder.join(name));
        let unusable = |path: &PathBuf| format!("cannot use {}", path.display());
        let read = |path: &PathBuf| read_text(path).with_context(|| unusable(path));
        let plain = |path| read(path).map(|text| text.trim_start_matches('\u{feff}').replace("\r\n", "\n"));
        let text = plain(&module)?;
        Ok(Fence {
            caller: Caller::parse(&read(&caller)?).with_context(|| unusable(&caller))?,
            pins: Pin::recorded_in(&text).with_context(|| unusable(&module))?,
            module: text,
            gate: plain(&gate)?,
        })
    }

    fn exists(&self) -> bool {
        self.caller.has_call() || self.module.contains(MARK)
    }

    /// Whether a file of ours with that `text` is not the user's.
    fn may_replace(&self, text: &str) -> bool {
        self.exists() || text.is_empty() || text.contains(MARK)
    }

    /// Each file that must change for the module to be `module`, with its new text.
    fn edits(&self, module: String) -> impl Iterator<Item = (&'static str, String)> {
        let caller = if module.is_empty() { self.caller.without_call() } else { self.caller.with_call() };
        let gate = module::gate_for(&module);
        let [module, gate] = [(module, &self.module), (gate, &self.gate)]
            .map(|(new, old)| (new != *old && self.may_replace(old)).then_some(new));
        FENCE_FILES.into_iter().zip([caller, module, gate]).filter_map(|(name, text)| Some((name, text?)))
    }
}

impl Project {
    /// It is read when it is first needed.
    pub(crate) fn fence(&self) -> Result<&Fence> {
        self.fence.get_or_init(|| Fence::read(self.folder())).as_ref().map_err(|error| anyhow!("{error:#}"))
    }

    pub fn has_fence(&self) -> Result<bool> {
        Ok(self.fence()?.exists())
    }

    /// For a command that is to write it, before any slow work.
    pub fn ensure_room_for_fence(&self) -> Result<()> {
        match self.clash(self.fence()?) {
            Some(clash) => bail!(clash),
            None => Ok(()),
        }
    }

    pub(crate) fn fence_fault(&self, used: &[Address]) -> Result<Option<String>> {
        let (fence, pins) = (self.fence()?, self.pins()?);
        let module = self.module_text(used, &pins)?;
        let mend = match () {
            () if self.file.exists() => "Run `tfwasm sync`",
            () if pins.is_empty() => "Restore it from git, or remove it with `tfwasm adopt --undo`",
            () => "Run `tfwasm install` here again",
        };
        let clash = self.clash(fence).filter(|_| !module.is_empty());
        let stale = |(name, _)| format!("{name} is not as tfwasm would write it. {mend}");
        Ok(clash.or_else(|| fence.edits(module).next().map(stale)))
    }

    /// Something of the user's that has one of our names, or that the CLI would read in the place of ours or with it.
    fn clash(&self, fence: &Fence) -> Option<String> {
        if let Some((file, _)) = self.callers().find(|(_, source)| *source != Some(OWN_MODULE)) {
            return Some(format!("tfwasm needs the module name \"{NAME}\"; rename the one in {}", file.display()));
        }
        let is_read =
            |path: &PathBuf| [".tf", ".tofu", ".json"].iter().any(|end| path.to_string_lossy().ends_with(end));
        let foreign_beside = |(name, text): (&str, &String)| {
            let own = self.folder().join(name);
            let folder = own.parent()?;
            let beside = fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path());
            let is_foreign = |path: &PathBuf| *path != own || !fence.may_replace(text);
            folder.is_symlink().then(|| folder.into()).or_else(|| beside.filter(is_read).find(is_foreign))
        };
        let modules = [(FENCE_FILES[1], &fence.module), (FENCE_FILES[2], &fence.gate)];
        let twin = Some(self.folder().join("tfwasm.tofu")).filter(|twin| twin.exists());
        let foreign = twin.or_else(|| modules.into_iter().find_map(foreign_beside));
        let taken = |path: PathBuf| format!("tfwasm needs the name {}; move or rename yours", path.display());
        foreign.map(taken).or_else(|| self.stray_call())
    }

    fn callers(&self) -> impl Iterator<Item = (&Path, Option<&str>)> {
        self.configuration().into_iter().flat_map(|configuration| configuration.callers_of(NAME))
    }

    fn stray_call(&self) -> Option<String> {
        let home = self.folder().join(FENCE_FILES[0]);
        let (file, _) = self.callers().find(|(file, source)| *source == Some(OWN_MODULE) && *file != home)?;
        Some(format!("tfwasm keeps module \"{NAME}\" in {}; delete the one in {}", FENCE_FILES[0], file.display()))
    }

    /// Returns whether the [`FENCE_FILES`] change.
    pub(crate) fn put_fence(&self, pins: &[Pin], change: &mut Change) -> Result<bool> {
        let fence = self.fence()?;
        if let Some(stray) = self.stray_call() {
            bail!(stray);
        }
        // A configuration may be incomplete, as before its submodules are checked out.
        let used = self.configuration().map_or_else(|_| module::sources_in(&fence.module), |it| it.providers());
        let module = self.module_text(&used, pins)?;
        // So that a plan needs no `init` first.
        let data_dir = self.machine.data_dir();
        let list = data_dir.join("modules/modules.json");
        let listing = manifest::listing(&read_text(&list)?, !module.is_empty())
            .with_context(|| format!("cannot use {}; delete it, and run `init` afterwards", list.display()))?;
        listing.iter().try_for_each(|text| change.write(&data_dir, &list, text))?;
        let edits = Vec::from_iter(fence.edits(module));
        edits.iter().try_for_each(|(name, text)| change.write(self.folder(), &self.folder().join(name), text))?;
        Ok(!edits.is_empty())
    }
}
