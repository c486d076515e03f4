//! Predicts from a CLI's settings whether `init` will find a package in a mirror.

use std::fs;
use std::path::{Path, PathBuf};

use tfwasm_contract::Address;

use super::{Cli, Installation, Method};

#[derive(Debug, PartialEq)]
pub enum Finding {
    /// The mirror is searched by default, and then the registry is not.
    HidesRegistry,
    /// No file has a `provider_installation` block, and `file` is the place for one.
    NotSearchedByDefault {
        file: PathBuf,
    },
    NotListed {
        file: PathBuf,
    },
    /// The registry is asked too, and its releases compete with the mirror's.
    AlsoDirect {
        file: PathBuf,
    },
    Overridden {
        file: PathBuf,
    },
    Unreadable {
        why: String,
    },
}

impl Cli {
    /// What stands between this CLI and the package of `address` in `mirror`, if anything.
    pub fn check(self, address: &Address, mirror: &Path) -> Option<Finding> {
        Some(match self.installation() {
            Err(error) => Finding::Unreadable { why: format!("{error:#}") },
            Ok(Some(installation)) => installation.check(address, mirror)?,
            Ok(None) if self.implied_mirrors().iter().any(|it| is_same_folder(it, mirror)) => Finding::HidesRegistry,
            Ok(None) => Finding::NotSearchedByDefault { file: self.config_files().into_iter().next()? },
        })
    }
}

impl Installation {
    fn check(&self, address: &Address, mirror: &Path) -> Option<Finding> {
        let (file, applicable) = (self.file.clone(), || self.methods.iter().filter(|method| method.applies(address)));
        if self.dev_override(address).is_some() {
            Some(Finding::Overridden { file })
        } else if !applicable().filter_map(Method::mirror).any(|path| is_same_folder(path, mirror)) {
            Some(Finding::NotListed { file })
        } else {
            applicable().any(|method| method.kind == "direct").then_some(Finding::AlsoDirect { file })
        }
    }
}

fn is_same_folder(a: &Path, b: &Path) -> bool {
    fs::canonicalize(a).is_ok_and(|a| fs::canonicalize(b).is_ok_and(|b| a == b))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::cli_config::Node;

    fn check(cli: Cli, methods: &str) -> Option<Finding> {
        let text = format!("\u{feff}# mine\nprovider_installation {{\n{methods}\n}}\n").replace('\n', "\r\n");
        let installation = cli.installation_in(PathBuf::new(), &Node::parse(&text).unwrap()).unwrap();
        installation.check(&"acme/widgets".parse().unwrap(), Path::new("."))
    }

    #[test]
    fn patterns_without_a_host_follow_the_cli() {
        let not_listed = Some(Finding::NotListed { file: PathBuf::new() });
        let mirror = |rule| format!("filesystem_mirror {{\npath = \"./\"\n{rule}\n}}");
        assert_eq!(check(Cli::Tofu, &mirror("include = [\"Acme/*\"]")), None);
        assert_eq!(check(Cli::Terraform, &mirror("include = [\"registry.terraform.io/*/*\"]")), None);
        assert_eq!(check(Cli::Tofu, &mirror("include = [\"registry.terraform.io/*/*\"]")), not_listed);
        assert_eq!(check(Cli::Tofu, &mirror("exclude = [\"*/*/*\"]")), not_listed);
    }

    #[test]
    fn other_methods_for_the_address_are_noticed() {
        let file = PathBuf::new;
        let with = |more| check(Cli::Terraform, &format!("{more}\nfilesystem_mirror {{ path = \".\" }}"));
        assert_eq!(with("direct {}"), Some(Finding::AlsoDirect { file: file() }));
        assert_eq!(with("direct { exclude = [\"acme/widgets\"] }"), None);
        assert_eq!(with("dev_overrides {\n\"acme/widgets\" = \"/x\"\n}"), Some(Finding::Overridden { file: file() }));
        assert_eq!(with("dev_overrides {\n\"acme/other\" = \"/x\"\n}"), None);
    }
}
