//! The part of the configuration that keeps the CLI to the components.
//!
//! The lock file alone cannot: `init -upgrade`, `providers lock` and the other CLI all rewrite it, and with `-chdir` or a
//! `provider_installation` block they ask a registry. It is a module, since the root may have only one `required_providers`.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use serde_json::value::{RawValue, to_raw_value};
use tfwasm_machine::read_text;
use tfwasm_package::Package;
use tfwasm_policy::PROJECT_FILE;
use tfwasm_upgrade::OWN_MODULE;

use crate::Project;
use crate::change::Change;
use crate::lock_file::NAME as LOCK_FILE;

/// The call and the module, in the project's folder.
pub const FENCE_FILES: [&str; 2] = ["tfwasm.tf", ".tfwasm/versions.tf"];
const MARK: &str = "# Written by `tfwasm sync`";

/// The CLI's list of the modules that `init` has found.
#[derive(Default, Serialize, Deserialize)]
struct Manifest {
    #[serde(rename = "Modules")]
    records: Vec<Box<RawValue>>,
}

impl Project {
    /// What the [`FENCE_FILES`] hold, with plain line ends. It fails if one is not ours.
    pub fn read_fence(&self) -> Result<Vec<String>> {
        let read = |name: &str| {
            let path = self.folder().join(name);
            let text = read_text(&path).with_context(|| format!("cannot read {}", path.display()))?;
            let text = text.trim_start_matches('\u{feff}').replace("\r\n", "\n");
            ensure!(text.is_empty() || text.contains(MARK), "tfwasm needs the name {}; rename yours", path.display());
            Ok(text)
        };
        FENCE_FILES.into_iter().map(read).collect()
    }

    /// `None` if the file has no component.
    pub(crate) fn fence(&self) -> Result<Option<[String; 2]>> {
        let (mut versions, mut rules) = (String::new(), String::new());
        for (number, (address, version, digest)) in (1..).zip(self.file.components()) {
            let hash = Package::lock_hash_for_project(address, version, digest)?;
            let names = self.file.names_of(address).iter().map(ToString::to_string).collect::<Vec<_>>().join("|");
            versions += &format!(
                r#"
    component-{number} = {{
      source  = "{address}"
      version = "{version}"
    }}"#
            );
            rules += &format!(
                r#"

  validation {{
    condition = alltrue([
      for entry in regexall("\"(?:{names})\"([^}}]*)", file(var.lock_file)) :
      join("", regexall("\"\\w+:[^\"]*\"", entry[0])) == "\"{hash}\""
    ])
    error_message = "The lock file allows native code as {address}. Run `tfwasm sync`, or leave the sandbox with `tfwasm adopt --undo`."
  }}"#
            );
        }
        let call = format!(
            r#"{MARK}, to keep the providers of {PROJECT_FILE} in the sandbox. Commit it.
module "tfwasm" {{
  source    = "{OWN_MODULE}"
  lock_file = "${{path.module}}/{LOCK_FILE}"
}}
"#
        );
        let module = format!(
            r#"{MARK}, from {PROJECT_FILE}. Commit it.
# Any other release would be native. `tfwasm adopt --upgrade ADDRESS=VERSION` moves to one.

terraform {{
  required_providers {{{versions}
  }}
}}

variable "lock_file" {{
  description = "It must have each component's hash, and no other."
  type        = string{rules}
}}
"#
        );
        Ok((!versions.is_empty()).then_some([call, module]))
    }

    /// Returns whether the [`FENCE_FILES`] change.
    pub(crate) fn put_fence(&self, fence: Option<[String; 2]>, change: &mut Change) -> Result<bool> {
        let manifest = self.machine.data_dir().join("modules/modules.json");
        self.list_module(&manifest, fence.is_some(), change)
            .with_context(|| format!("cannot use {}; delete it, and run `init` afterwards", manifest.display()))?;
        let (old, new) = (self.read_fence()?, fence.unwrap_or_default());
        for ((name, _), text) in FENCE_FILES.iter().zip(&old).zip(&new).filter(|((_, old), new)| old != new) {
            change.write(self.folder(), &self.folder().join(name), text)?;
        }
        Ok(old != new)
    }

    /// As `init` would, so that a plan needs none first.
    fn list_module(&self, path: &Path, is_wanted: bool, change: &mut Change) -> Result<()> {
        let text = Some(read_text(path)?).filter(|text| !text.is_empty());
        let Manifest { mut records } = text.as_deref().map(serde_json::from_str).transpose()?.unwrap_or_default();
        let is_ours = |record: &RawValue| {
            serde_json::from_str::<Value>(record.get())
                .is_ok_and(|it| it["Key"] == "tfwasm" && it["Source"] == OWN_MODULE)
        };
        if records.iter().any(|record| is_ours(record)) == is_wanted {
            return Ok(());
        }
        let record = |key, source, dir| to_raw_value(&serde_json::json!({"Key": key, "Source": source, "Dir": dir}));
        if records.is_empty() {
            records.push(record("", "", ".")?);
        }
        records.retain(|record| !is_ours(record));
        if is_wanted {
            records.push(record("tfwasm", OWN_MODULE, OWN_MODULE.trim_start_matches("./"))?);
        }
        // The CLIs write none for a root module alone.
        let text = if records.len() > 1 { serde_json::to_string(&Manifest { records })? } else { String::new() };
        change.write(&self.machine.data_dir(), path, &text)
    }
}
