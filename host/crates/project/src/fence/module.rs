//! What the module says.

use anyhow::Result;
use tfwasm_contract::Address;
use tfwasm_package::Package;

use super::{MARK, Pin};
use crate::Project;

/// How a module that was written earlier spells them.
pub fn sources_in(module: &str) -> Vec<Address> {
    let sources = module.lines().filter_map(|line| line.trim().strip_prefix("source")?.split('"').nth(1));
    sources.filter_map(|source| source.parse().ok()).collect()
}

impl Project {
    /// Empty if nothing is pinned. `used` is how the configuration spells its providers.
    pub(super) fn module_text(&self, used: &[Address], pins: &[Pin]) -> Result<String> {
        let mut entries = Vec::new();
        for (address, version, digest) in self.file.components() {
            let hash = Package::lock_hash_for_project(address, version, digest)?;
            let advice = "Run `tfwasm sync`, or leave the sandbox with `tfwasm adopt --undo`".to_owned();
            entries.push((
                Pin { address: address.clone(), version: version.clone(), hash },
                self.file.names_of(address),
                advice,
            ));
        }
        entries.extend(pins.iter().map(|pin| (pin.clone(), self.names_pinned_by(pin, pins), pin.advice())));
        let (mut versions, mut rules) = (String::new(), String::new());
        for (number, (Pin { address, version, hash }, names, advice)) in (1..).zip(entries) {
            let source = if names.len() == 1 { address } else { self.spelling(&address, used) };
            let names = names.iter().map(ToString::to_string).collect::<Vec<_>>().join("|");
            versions += &format!(
                r#"
    component-{number} = {{
      source  = "{source}"
      version = "{version}"
    }}"#
            );
            // A folder that others call as a module may have no lock file. A root module cannot plan without one.
            rules += &format!(
                r#"

  validation {{
    condition = alltrue([
      for entry in regexall("\"(?:{names})\"([^}}]*)", try(file(var.lock_file), "")) :
      join("", regexall("\"\\w+:[^\"]*\"", entry[0])) == "\"{hash}\""
    ])
    error_message = "The lock file allows native code as {source}. {advice}."
  }}"#
            );
        }
        if versions.is_empty() {
            return Ok(versions);
        }
        let records = String::from_iter(pins.iter().map(|pin| format!("{pin}\n")));
        Ok(format!(
            r#"{MARK}. Do not edit it.
# Any other release could be native. `tfwasm adopt --upgrade` moves to one, or `tfwasm install --relock` if it is installed.
{records}
terraform {{
  required_providers {{{versions}
  }}
}}

variable "lock_file" {{
  description = "It must have each component's hash, and no other."
  type        = string{rules}
}}
"#
        ))
    }

    /// With a host only where the configuration has one. That would make the other CLI want both providers, and keep
    /// OpenTofu from taking Terraform's state for its own.
    fn spelling(&self, address: &Address, used: &[Address]) -> Address {
        let short = address.without_host();
        // So a remote module must have spelt it out.
        let is_foreign =
            |name: &Address| self.lock.providers.contains_key(name) && name.host() != Some(self.lock.cli().registry());
        let is_spelt_out = |name: &Address| used.contains(name) || is_foreign(name) && !used.contains(&short);
        address.qualified().into_iter().find(is_spelt_out).unwrap_or(short)
    }
}
