//! Provider source addresses.

use std::fmt;
use std::str::FromStr;

use anyhow::{Context, Error, Result, bail, ensure};
use serde::{Deserialize, Serialize};

/// The registries that Terraform and OpenTofu assume for an address without a host.
pub const DEFAULT_HOSTS: [&str; 2] = ["registry.terraform.io", "registry.opentofu.org"];

const MAX_PART_LENGTH: usize = 64;

/// `[host/]namespace/type`, in lower case. Every part is safe to use as a path segment.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Address {
    host: Option<String>,
    namespace: String,
    type_name: String,
}

impl Address {
    pub fn host(&self) -> Option<&str> {
        self.host.as_deref()
    }

    pub fn namespace(&self) -> &str {
        &self.namespace
    }

    pub fn type_name(&self) -> &str {
        &self.type_name
    }

    /// The addresses with a host that this one stands for: itself, or one for each default registry.
    pub fn qualified(&self) -> Vec<Address> {
        match self.host {
            Some(_) => vec![self.clone()],
            None => DEFAULT_HOSTS.map(|host| Address { host: Some(host.into()), ..self.clone() }).into(),
        }
    }

    pub fn without_host(&self) -> Address {
        Address { host: None, ..self.clone() }
    }

    /// What the other CLI takes the same words in a configuration to mean.
    pub fn in_the_other_registry(&self) -> Option<Address> {
        let own = DEFAULT_HOSTS.iter().position(|host| self.host() == Some(host))?;
        Some(Address { host: Some(DEFAULT_HOSTS[1 - own].into()), ..self.clone() })
    }

    /// Whether everything that `other` stands for is also meant by this address.
    pub fn covers(&self, other: &Address) -> bool {
        let mine = self.qualified();
        other.qualified().iter().all(|address| mine.contains(address))
    }

    /// Whether some provider is meant by both.
    pub fn overlaps(&self, other: &Address) -> bool {
        self.covers(other) || other.covers(self)
    }

    fn parse(text: &str) -> Result<Self> {
        let text = text.trim().to_ascii_lowercase();
        let (host, namespace, type_name) = match text.split('/').collect::<Vec<_>>()[..] {
            [namespace, type_name] => (None, namespace, type_name),
            [host, namespace, type_name] => (Some(parse_host(host)?), namespace, type_name),
            _ => bail!("write it as namespace/type or host/namespace/type, such as acme/widgets"),
        };
        check_part("namespace", namespace)?;
        check_part("type", type_name)?;
        ensure!(!type_name.starts_with("terraform-"), "leave `terraform-provider-` or `terraform-` out of the type");
        Ok(Address { host, namespace: namespace.into(), type_name: type_name.into() })
    }
}

fn is_label(text: &str) -> bool {
    (1..=MAX_PART_LENGTH).contains(&text.len())
        && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-')
        && !text.starts_with('-')
        && !text.ends_with('-')
}

fn check_part(what: &str, text: &str) -> Result<()> {
    ensure!(
        is_label(text) && !text.contains("--"),
        "the {what} must be 1 to {MAX_PART_LENGTH} letters and digits, with single dashes between them"
    );
    Ok(())
}

/// Gives the spelling that the CLIs use for the host's folder in a mirror.
fn parse_host(text: &str) -> Result<String> {
    let (name, port) = text.split_once(':').unwrap_or((text, "443"));
    ensure!(name.len() <= 253 && name.split('.').all(is_label), "the host must be a DNS name, such as example.com");
    Ok(match port.parse::<u16>().context("the host's port must be a number below 65536")? {
        443 => name.into(),
        port => format!("{name}:{port}"),
    })
}

impl FromStr for Address {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        // One flat message, because clap and serde show only the outermost error.
        Self::parse(text).map_err(|why| anyhow::anyhow!("{text:?} is not a provider address: {why}"))
    }
}

impl TryFrom<String> for Address {
    type Error = Error;

    fn try_from(text: String) -> Result<Self> {
        text.parse()
    }
}

impl From<Address> for String {
    fn from(address: Address) -> Self {
        address.to_string()
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        if let Some(host) = &self.host {
            write!(f, "{host}/")?;
        }
        write!(f, "{}/{}", self.namespace, self.type_name)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn address(text: &str) -> Address {
        text.parse().unwrap()
    }

    #[test]
    fn spellings_are_normalised() {
        assert_eq!(address(" Example.COM:443/Acme/Widgets ").to_string(), "example.com/acme/widgets");
        assert_eq!(address("localhost:8443/a/b").host(), Some("localhost:8443"));
    }

    #[test]
    fn nothing_that_could_leave_a_folder_is_accepted() {
        for text in ["", "a", "../a/b", "a/..", "a/b/c/d", "/a/b", "a/b\\c", "a/b_c", "a/-b", "a/terraform-provider-b"]
        {
            assert!(text.parse::<Address>().is_err(), "{text}");
        }
    }

    #[test]
    fn no_host_means_both_default_registries() {
        let short = address("a/b");
        assert!(short.covers(&address("registry.opentofu.org/a/b")));
        assert!(!short.covers(&address("example.com/a/b")));
        assert!(!address("registry.terraform.io/a/b").covers(&short));
    }
}
