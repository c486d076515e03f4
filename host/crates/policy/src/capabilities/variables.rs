//! The rules that name environment variables.

use std::fmt;

use anyhow::{Result, ensure};

use crate::rules::Target;
use crate::{Grants, Rule};

/// What the CLI tells the plugin process, and tfwasm's own settings.
const PLUGIN_VARIABLES: [&str; 7] = [
    "TF_PLUGIN_MAGIC_COOKIE",
    "TF_REATTACH_PROVIDERS",
    "PLUGIN_CLIENT_CERT",
    "PLUGIN_MIN_PORT",
    "PLUGIN_MAX_PORT",
    "PLUGIN_PROTOCOL_VERSIONS",
    "PLUGIN_MULTIPLEX_GRPC",
];
const PLUGIN_PREFIXES: [&str; 2] = ["PLUGIN_UNIX_SOCKET_", "TFWASM_"];

/// Whether `name` belongs to the plugin process. No grant shows such a variable to a guest.
fn is_plugin_variable(name: &str) -> bool {
    let name = name.to_ascii_uppercase();
    PLUGIN_VARIABLES.contains(&name.as_str()) || PLUGIN_PREFIXES.iter().any(|prefix| name.starts_with(prefix))
}

impl Grants {
    pub fn shows_variable(&self, name: &str) -> bool {
        self.iter().any(|grant| matches!(&grant.rule, Rule::Env(variables) if variables.matches(name)))
    }
}

/// `NAME` or `PREFIX_*`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Variables(String);

impl Variables {
    pub fn parse(text: &str) -> Result<Variables> {
        ensure!(!text.contains('='), "give only the name; the value comes from the environment of the CLI");
        check_name(text.strip_suffix('*').unwrap_or(text))?;
        Ok(Variables(text.into()))
    }

    pub fn matches(&self, name: &str) -> bool {
        self.0.strip_suffix('*').map_or(self.0 == name, |prefix| name.starts_with(prefix)) && !is_plugin_variable(name)
    }
}

impl Target for Variables {
    fn covers(&self, other: &Variables) -> bool {
        self.matches(&other.0)
    }
}

impl fmt::Display for Variables {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.0)
    }
}

pub(super) fn check_name(name: &str) -> Result<()> {
    ensure!(
        !name.is_empty() && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-.".contains(&byte)),
        "write a variable's name, such as API_TOKEN; --env also takes a prefix, such as AWS_*"
    );
    ensure!(!is_plugin_variable(name), "that variable belongs to the plugin process and never reaches a provider");
    Ok(())
}
