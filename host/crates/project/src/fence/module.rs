//! What the module says.

use anyhow::Result;
use tfwasm_contract::Address;
use tfwasm_package::Package;
use tfwasm_policy::PROJECT_FILE;

use super::MARK;
use crate::Project;

/// How a module that was written earlier spells them.
pub fn sources_in(module: &str) -> Vec<Address> {
    let sources = module.lines().filter_map(|line| line.trim().strip_prefix("source")?.split('"').nth(1));
    sources.filter_map(|source| source.parse().ok()).collect()
}

impl Project {
    /// Empty if the file has no component. `used` is how the configuration spells its providers.
    pub(super) fn module_text(&self, used: &[Address]) -> Result<String> {
        let (mut versions, mut rules) = (String::new(), String::new());
        for (number, (address, version, digest)) in (1..).zip(self.file.components()) {
            let (hash, source) =
                (Package::lock_hash_for_project(address, version, digest)?, self.spelling(address, used));
            let names = self.file.names_of(address).iter().map(ToString::to_string).collect::<Vec<_>>().join("|");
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
    error_message = "The lock file allows native code as {source}. Run `tfwasm sync`, or leave the sandbox with `tfwasm adopt --undo`."
  }}"#
            );
        }
        if versions.is_empty() {
            return Ok(versions);
        }
        Ok(format!(
            r#"{MARK}, from {PROJECT_FILE}. Do not edit it.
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
        ))
    }

    /// With a host only where the configuration has one. That would make the other CLI want both providers, and keep
    /// OpenTofu from taking Terraform's state for its own.
    fn spelling(&self, address: &Address, used: &[Address]) -> Address {
        let short = address.without_host();
        // So a remote module must have spelt it out.
        let is_foreign =
            self.lock.providers.contains_key(address) && address.host() != Some(self.lock.cli().registry());
        let is_spelt_out = used.contains(address) || is_foreign && !used.contains(&short);
        if is_spelt_out || self.file.names_of(address).len() == 1 { address.clone() } else { short }
    }
}
