//! What the module says.

use anyhow::Result;
use tfwasm_contract::Address;
use tfwasm_package::Package;

use super::{GATE, MARK, Pin};
use crate::Project;
use crate::lock_file::NAME as LOCK_FILE;

/// A CLI that takes only a constant for a source cannot load a module that has this in one.
const BAR: &str = "bars_older_clis";

/// The one edit of the module that lasts.
pub fn admits_older_clis(module: &str) -> bool {
    module.lines().any(|line| line.replace(char::is_whitespace, "").starts_with("source=true?"))
}

/// How a module that was written earlier spells them.
pub fn sources_in(module: &str) -> Vec<Address> {
    let sources = module.lines().filter_map(|line| line.trim().strip_prefix("source")?.split('"').nth(1));
    sources.filter_map(|source| source.parse().ok()).collect()
}

/// What `module` calls. Git would not keep an empty folder.
pub fn gate_for(module: &str) -> String {
    if module.is_empty() { String::new() } else { format!("{MARK}. ../versions.tf needs a module to call.\n") }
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
            // HCL has no function that fails in the caller's words, but `tobool` quotes them.
            rules += &format!(
                r#"
    alltrue([
      for entry in regexall("\"(?:{names})\"([^}}]*)", local.lock_file) :
      join("", regexall("\"\\w+:[^\"]*\"", entry[0])) == "\"{hash}\""
    ]) ? true :
    tobool("The lock file allows native code as {source}. {advice}."),"#
            );
        }
        if versions.is_empty() {
            return Ok(versions);
        }
        let records = String::from_iter(pins.iter().map(|pin| format!("{pin}\n")));
        let is_open = self.has_older_cli || admits_older_clis(&self.fence()?.module);
        let condition = if is_open { "true".into() } else { format!("local.{BAR}") };
        // A folder that others call as a module may have no lock file. A root module starts no provider without one.
        Ok(format!(
            r#"{MARK}. Edit only what its last comment offers.
# Any other release could be native. `tfwasm adopt --upgrade` moves to one, or `tfwasm install --relock` if it is installed.
{records}
terraform {{
  required_providers {{{versions}
  }}
}}

locals {{
  lock_file = try(file("${{path.module}}/../{LOCK_FILE}"), "")

  # It must have each component's hash, and no other.
  is_sandboxed = alltrue([{rules}
  ])

  {BAR} = true
}}

# A current CLI works out both halves of a source before it starts any provider. An older one takes only a constant.
module "{GATE}" {{
  source = {condition} ? "./{GATE}" : local.is_sandboxed # Terraform before 1.15 and OpenTofu before 1.8 could start native code. Upgrade, or to allow them replace local.{BAR} on this line with true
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
