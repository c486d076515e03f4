//! What a project's commands need to know of its modules.

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::{Result, anyhow};
use tfwasm_contract::Address;
use tfwasm_package::Version;

use crate::hcl::{self, Span};
use crate::installed;
use crate::module::{self, Module, OWN_MODULE, source_of};

/// A root module, and the local ones that it calls.
pub struct Configuration(Vec<Module>);

impl Configuration {
    pub fn read(folder: &Path) -> Result<Configuration> {
        module::read_tree(folder).map(Configuration)
    }

    /// As they are spelt, and less the built-in one.
    pub fn providers(&self) -> Vec<Address> {
        let built_in = ["terraform.io/builtin/terraform", "hashicorp/terraform"];
        installed::required(&self.0).into_keys().filter(|address| !built_in.contains(&&*address.to_string())).collect()
    }

    /// Those, and the providers of the local modules that its tests run. `folder` is the root's.
    pub fn providers_with_tests(&self, folder: &Path) -> Result<BTreeSet<Address>> {
        let mut all = BTreeSet::from_iter(self.providers());
        for source in BTreeSet::from_iter(self.0[0].run_by_tests()?) {
            all.extend(Configuration::read(&folder.join(source))?.providers());
        }
        Ok(all)
    }

    pub fn allows(&self, address: &Address, version: &Version) -> Result<bool> {
        installed::allows(&self.0, address, version)
    }

    /// The root's files that have a `module` block of that name, each with its source.
    pub fn callers_of(&self, name: &str) -> impl Iterator<Item = (&Path, Option<&str>)> {
        let calls = self.0.first().into_iter().flat_map(Module::calls);
        calls.filter(move |(_, called, _)| *called == name).map(|(file, _, source)| (&*file.path, source))
    }
}

/// Where the text of a `.tf` file calls the [`OWN_MODULE`], and what the call says, whatever its layout and comments.
pub fn own_call_in(text: &str) -> Result<Option<(Span, BTreeSet<String>)>> {
    let body = hcl::parse(text).map_err(|error| anyhow!("line {error}"))?;
    let words = |item| text.get(hcl::span(item)).unwrap_or_default().split_whitespace().collect();
    let call = body.get_blocks("module").find(|call| source_of(call) == Some(OWN_MODULE));
    Ok(call.map(|call| (hcl::span(call), call.body.iter().map(words).collect())))
}
