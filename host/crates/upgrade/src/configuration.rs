//! What a project's commands need to know of its modules.

use std::path::Path;

use anyhow::{Result, anyhow};
use tfwasm_contract::Address;
use tfwasm_package::Version;

use crate::hcl::{self, Span};
use crate::installed;
use crate::module::{self, Module, OWN_MODULE, source_of};

/// A root module, and the local ones that it calls.
#[derive(Default)]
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

    pub fn allows(&self, address: &Address, version: &Version) -> Result<bool> {
        installed::allows(&self.0, address, version)
    }

    /// The root's files that have a `module` block of that name.
    pub fn callers_of(&self, name: &str) -> impl Iterator<Item = &Path> {
        let calls = self.0.first().into_iter().flat_map(Module::calls);
        calls.filter(move |(_, called, _)| *called == name).map(|(file, ..)| &*file.path)
    }
}

/// Where the text of a `.tf` file calls the [`OWN_MODULE`].
pub fn own_call_in(text: &str) -> Result<Option<Span>> {
    let body = hcl::parse(text).map_err(|error| anyhow!("line {error}"))?;
    Ok(body.get_blocks("module").find(|call| source_of(call) == Some(OWN_MODULE)).map(hcl::span))
}
