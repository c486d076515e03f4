//! Predicts from a CLI's configuration whether `init` will find a package in a mirror.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;
use hcl_edit::expr::Expression;
use hcl_edit::structure::{Block, Body};
use tfwasm_contract::{Address, DEFAULT_HOSTS};
use tfwasm_machine::locations::{self, path_in};

#[derive(Clone, Copy, PartialEq)]
pub enum Cli {
    Terraform,
    Tofu,
}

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
        file: PathBuf,
        why: String,
    },
}

impl Cli {
    pub const ALL: [Cli; 2] = [Cli::Terraform, Cli::Tofu];

    pub fn command(self) -> &'static str {
        ["terraform", "tofu"][self as usize]
    }

    /// What stands between this CLI and the package of `address` in `mirror`, if anything.
    pub fn check(self, address: &Address, mirror: &Path) -> Option<Finding> {
        let files = self.config_files();
        for file in files.iter().filter(|file| file.is_file()) {
            match fs::read_to_string(file).map_err(Into::into).and_then(|text| installation_methods(&text)) {
                Ok(Some(methods)) => return self.check_methods(&methods, address, mirror, file.clone()),
                Ok(None) => {}
                Err(error) => return Some(Finding::Unreadable { file: file.clone(), why: error.to_string() }),
            }
        }
        Some(match self.implied_mirrors().any(|implied| is_same_folder(&implied, mirror)) {
            true => Finding::HidesRegistry,
            false => Finding::NotSearchedByDefault { file: files.into_iter().next()? },
        })
    }

    /// The folders in which this CLI looks for packages. A file that cannot be read names none.
    pub fn mirrors(self) -> Vec<PathBuf> {
        let read = |file: PathBuf| installation_methods(&fs::read_to_string(file).ok()?).ok()?;
        let Some(methods) = self.config_files().into_iter().find_map(read) else {
            return self.implied_mirrors().collect();
        };
        let mirrors = methods.get_blocks("filesystem_mirror");
        mirrors.filter_map(|method| Some(method.body.get_attribute("path")?.value.as_str()?.into())).collect()
    }

    fn check_methods(self, methods: &Body, address: &Address, mirror: &Path, file: PathBuf) -> Option<Finding> {
        let overrides = methods.get_attribute("dev_overrides").and_then(|attribute| attribute.value.as_object());
        let mut overridden =
            overrides.into_iter().flat_map(|all| all.iter()).filter_map(|(key, _)| key.as_expr()?.as_str());
        let applicable = |kind| methods.get_blocks(kind).filter(|method| self.applies(method, address));
        let mut paths =
            applicable("filesystem_mirror").filter_map(|method| method.body.get_attribute("path")?.value.as_str());
        if overridden.any(|pattern| self.matches(pattern, address)) {
            Some(Finding::Overridden { file })
        } else if !paths.any(|path| is_same_folder(Path::new(path), mirror)) {
            Some(Finding::NotListed { file })
        } else {
            applicable("direct").next().map(|_| Finding::AlsoDirect { file })
        }
    }

    fn applies(self, method: &Block, address: &Address) -> bool {
        let patterns = |name| -> Vec<&str> {
            let list = method.body.get_attribute(name).and_then(|attribute| attribute.value.as_array());
            list.into_iter().flat_map(|list| list.iter()).filter_map(Expression::as_str).collect()
        };
        let any_matches = |patterns: &[&str]| patterns.iter().any(|pattern| self.matches(pattern, address));
        let include = patterns("include");
        (include.is_empty() || any_matches(&include)) && !any_matches(&patterns("exclude"))
    }

    /// A pattern or an address without a host means this CLI's own registry.
    fn matches(self, pattern: &str, address: &Address) -> bool {
        let default_host = DEFAULT_HOSTS[self as usize];
        let mut pattern: Vec<_> = pattern.split('/').collect();
        if pattern.len() == 2 {
            pattern.insert(0, default_host);
        }
        let parts = [address.host().unwrap_or(default_host), address.namespace(), address.type_name()];
        pattern.len() == parts.len()
            && pattern.iter().zip(parts).all(|(wanted, part)| *wanted == "*" || wanted.eq_ignore_ascii_case(part))
    }

    /// The main file comes first, whether or not it exists.
    pub fn config_files(self) -> Vec<PathBuf> {
        if let Some(named) = ["TF_CLI_CONFIG_FILE", "TERRAFORM_CONFIG"].into_iter().find_map(path_in) {
            return vec![named];
        }
        let (base, terraformrc, tofurc) = match cfg!(windows) {
            true => (dirs::config_dir(), "terraform.rc", "tofu.rc"),
            false => (dirs::home_dir(), ".terraformrc", ".tofurc"),
        };
        let Some(base) = base else { return Vec::new() };
        let mut candidates = vec![base.join(terraformrc)];
        if self == Cli::Tofu {
            candidates.insert(0, base.join(tofurc));
            candidates.extend(path_in("XDG_CONFIG_HOME").map(|config| config.join("opentofu/tofurc")));
        }
        let main = candidates.into_iter().find(|file| file.exists()).unwrap_or_else(|| base.join(terraformrc));
        let folder = locations::default_mirror().ok().and_then(|mirror| fs::read_dir(mirror.parent()?).ok());
        let more = folder.into_iter().flatten().filter_map(|entry| Some(entry.ok()?.path()));
        [main].into_iter().chain(more.filter(|file| file.extension().is_some_and(|e| e == "tfrc"))).collect()
    }

    fn implied_mirrors(self) -> impl Iterator<Item = PathBuf> {
        let data = if cfg!(target_os = "macos") { "io.terraform/plugins" } else { "terraform/plugins" };
        let own = path_in("XDG_DATA_HOME").filter(|_| self == Cli::Tofu).map(|data| data.join("opentofu/plugins"));
        let local = Some("terraform.d/plugins".into());
        [locations::default_mirror().ok(), local, dirs::data_dir().map(|base| base.join(data)), own]
            .into_iter()
            .flatten()
    }
}

/// The body of the `provider_installation` block.
fn installation_methods(text: &str) -> Result<Option<Body>> {
    if !text.contains("provider_installation") {
        return Ok(None);
    }
    Ok(parse(text)?.into_blocks().find(|block| block.has_ident("provider_installation")).map(|block| block.body))
}

/// Reads a CLI's configuration file.
pub fn parse(text: &str) -> Result<Body> {
    // The file is HCL 1, whose blocks may have quoted keys. Written as an object, that one block is HCL 2 as well.
    let pieces = text.trim_start_matches('\u{feff}').split_inclusive('{');
    let text: String = pieces
        .map(|piece| match piece.strip_suffix('{').filter(|head| head.trim_end().ends_with("dev_overrides")) {
            Some(head) => format!("{head}= {{"),
            None => piece.to_owned(),
        })
        .collect();
    // Only the line number: the parser would quote the line, and this file holds credentials.
    text.parse().map_err(|error: hcl_edit::parser::Error| {
        anyhow::anyhow!("tfwasm does not understand line {}", error.location().line())
    })
}

fn is_same_folder(a: &Path, b: &Path) -> bool {
    fs::canonicalize(a).is_ok_and(|a| fs::canonicalize(b).is_ok_and(|b| a == b))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn check(cli: Cli, methods: &str) -> Option<Finding> {
        let text = format!("\u{feff}# mine\nprovider_installation {{\n{methods}\n}}\n").replace('\n', "\r\n");
        let methods = installation_methods(&text).unwrap().unwrap();
        cli.check_methods(&methods, &"acme/widgets".parse().unwrap(), Path::new("."), PathBuf::new())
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
