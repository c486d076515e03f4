//! The CLIs' own settings: where they are, and where they say that providers come from.

mod findings;
mod syntax;

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use tfwasm_contract::{Address, DEFAULT_HOSTS};
use tfwasm_machine::locations::{self, path_in};
use tfwasm_machine::read_text;

pub use self::findings::Finding;
pub use self::syntax::{Node, quote};

/// The mirror that the CLIs search from the folder that they start in.
pub const LOCAL_MIRROR: &str = "terraform.d/plugins";

#[derive(Clone, Copy, PartialEq)]
pub enum Cli {
    Terraform,
    Tofu,
}

/// A `provider_installation` block.
pub struct Installation {
    pub file: PathBuf,
    pub methods: Vec<Method>,
}

#[derive(Clone)]
pub struct Method {
    /// Such as `direct`, `filesystem_mirror` or `dev_overrides`.
    pub kind: String,
    pub body: Node,
    cli: Cli,
}

impl Cli {
    pub const ALL: [Cli; 2] = [Cli::Terraform, Cli::Tofu];

    /// By the name of its program.
    pub fn of(program: &Path) -> Cli {
        let is_tofu = program.file_name().is_some_and(|name| name.to_string_lossy().contains("tofu"));
        if is_tofu { Cli::Tofu } else { Cli::Terraform }
    }

    pub fn command(self) -> &'static str {
        ["terraform", "tofu"][self as usize]
    }

    /// What it assumes for an address without a host.
    pub fn registry(self) -> &'static str {
        DEFAULT_HOSTS[self as usize]
    }

    /// Each of its files that exists, with what it holds.
    pub fn settings(self) -> Result<Vec<(PathBuf, Node)>> {
        let read = |file: PathBuf| {
            let document = read_text(&file).and_then(|text| Node::parse(&text));
            Ok((
                file.clone(),
                document.with_context(|| format!("cannot use the CLI's settings in {}", file.display()))?,
            ))
        };
        self.config_files().into_iter().filter(|file| file.is_file()).map(read).collect()
    }

    pub fn has_plugin_cache(self) -> bool {
        let names_one = |(_, document): &(PathBuf, Node)| document.text("plugin_cache_dir").is_some();
        path_in("TF_PLUGIN_CACHE_DIR").is_some() || self.settings().is_ok_and(|files| files.iter().any(names_one))
    }

    /// The CLIs allow at most one.
    pub fn installation(self) -> Result<Option<Installation>> {
        Ok(self.settings()?.into_iter().find_map(|(file, document)| self.installation_in(file, &document)))
    }

    fn installation_in(self, file: PathBuf, document: &Node) -> Option<Installation> {
        let blocks = Some(document.all("provider_installation")).filter(|blocks| !blocks.is_empty())?;
        let members = blocks.into_iter().flat_map(Node::members);
        let methods =
            members.flat_map(|(kind, bodies)| bodies.elements().iter().map(move |it| self.method(kind, it.clone())));
        Some(Installation { file, methods: methods.collect() })
    }

    pub fn method(self, kind: &str, body: Node) -> Method {
        Method { kind: kind.into(), body, cli: self }
    }

    /// The folders in which this CLI looks for packages. A file that cannot be read names none.
    pub fn mirrors(self) -> Vec<PathBuf> {
        match self.installation().unwrap_or_default() {
            Some(installation) => installation.methods.iter().filter_map(|it| it.mirror().map(PathBuf::from)).collect(),
            None => self.implied_mirrors(),
        }
    }

    /// The folder that `dev_overrides` gives for `address`, and the file that says so.
    pub fn dev_override(self, address: &Address) -> Result<Option<(PathBuf, PathBuf)>> {
        Ok(self.installation()?.and_then(|it| Some((it.dev_override(address)?.into(), it.file.clone()))))
    }

    /// The main file comes first, whether or not it exists.
    fn config_files(self) -> Vec<PathBuf> {
        if let Some(named) = ["TF_CLI_CONFIG_FILE", "TERRAFORM_CONFIG"].into_iter().find_map(path_in) {
            return vec![named];
        }
        let (base, terraformrc, tofurc) = match cfg!(windows) {
            true => (dirs::config_dir(), "terraform.rc", "tofu.rc"),
            false => (dirs::home_dir(), ".terraformrc", ".tofurc"),
        };
        let Some(base) = base else { return Vec::new() };
        let xdg = self.xdg_folder("XDG_CONFIG_HOME");
        let own = (self == Cli::Tofu).then(|| base.join(tofurc));
        let candidates = [own, Some(base.join(terraformrc)), xdg.as_ref().map(|folder| folder.join("tofurc"))];
        let main = candidates.into_iter().flatten().find(|file| file.exists()).unwrap_or(base.join(terraformrc));
        let entries = [locations::cli_folder(), xdg].into_iter().flatten().find_map(|folder| fs::read_dir(folder).ok());
        let mut more: Vec<_> = entries.into_iter().flatten().flatten().map(|entry| entry.path()).collect();
        more.retain(|file| [".tfrc", ".tfrc.json"].iter().any(|ending| file.to_string_lossy().ends_with(ending)));
        more.sort();
        [vec![main], more].concat()
    }

    /// Those that it searches when no file has a `provider_installation` block.
    pub fn implied_mirrors(self) -> Vec<PathBuf> {
        let folders = [locations::cli_folder(), self.xdg_folder("XDG_DATA_HOME")].into_iter().flatten();
        let own = folders.map(|folder| folder.join("plugins"));
        let (bases, name) = match cfg!(target_os = "macos") {
            true => ("/Library/Application Support".into(), "io.terraform/plugins"),
            false => (path_in("XDG_DATA_DIRS").unwrap_or("/usr/local/share:/usr/share".into()), "terraform/plugins"),
        };
        let systems = std::env::split_paths(&bases).map(|base| base.join(name));
        [LOCAL_MIRROR.into()].into_iter().chain(own).chain(locations::data_mirror()).chain(systems).collect()
    }

    fn xdg_folder(self, variable: &str) -> Option<PathBuf> {
        path_in(variable).filter(|_| self == Cli::Tofu).map(|base| base.join("opentofu"))
    }
}

impl Installation {
    fn dev_override(&self, address: &Address) -> Option<&str> {
        self.methods.iter().filter(|method| method.kind == "dev_overrides").find_map(|method| {
            let (pattern, _) = method.body.members().into_iter().find(|(name, _)| method.matches(name, address))?;
            method.body.text(pattern)
        })
    }
}

impl Method {
    pub fn mirror(&self) -> Option<&Path> {
        self.body.text("path").filter(|_| self.kind == "filesystem_mirror").map(Path::new)
    }

    /// By its `include` and `exclude`.
    pub fn applies(&self, address: &Address) -> bool {
        let any_matches = |key| self.body.texts(key).iter().any(|pattern| self.matches(pattern, address));
        (self.body.texts("include").is_empty() || any_matches("include")) && !any_matches("exclude")
    }

    /// A pattern or an address without a host means this CLI's own registry.
    fn matches(&self, pattern: &str, address: &Address) -> bool {
        let mut pattern: Vec<_> = pattern.split('/').collect();
        if pattern.len() == 1 {
            pattern.insert(0, "hashicorp");
        }
        if pattern.len() == 2 {
            pattern.insert(0, self.cli.registry());
        }
        let parts = [address.host().unwrap_or(self.cli.registry()), address.namespace(), address.type_name()];
        pattern.len() == parts.len()
            && pattern.iter().zip(parts).all(|(wanted, part)| *wanted == "*" || wanted.eq_ignore_ascii_case(part))
    }
}
