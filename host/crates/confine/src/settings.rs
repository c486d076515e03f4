//! The CLI configuration for one run: the operator's credentials, and sources for the allowed providers alone.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::{env, fs};

use anyhow::{Context, Result};
use hcl_edit::structure::Block;
use serde_json::Value;
use tfwasm_contract::Address;
use tfwasm_machine::locations;
use tfwasm_package::cli_config::{self, Cli};

use super::path_in;
use super::providers::Providers;

/// These variables move into the file, so that no child of the CLI inherits them.
pub const TOKEN_PREFIX: &str = "TF_TOKEN_";

#[derive(Default)]
pub struct Settings {
    /// By host.
    tokens: BTreeMap<String, String>,
    /// Blocks that say where a host's services and credentials are, as the operator wrote them.
    kept: Vec<String>,
    mirrors: Vec<PathBuf>,
    /// The opening of each installation method that downloads.
    remotes: Vec<String>,
    names_methods: bool,
}

impl Settings {
    /// Reads what the plain CLI would. `mirror` replaces all of its sources of providers.
    /// A token in one of `secrets` is left out.
    pub fn read(
        program: &Path,
        mirror: Option<&Path>,
        secrets: &BTreeSet<String>,
        warn: &impl Fn(String),
    ) -> Result<Settings> {
        let is_tofu = program.file_name().is_some_and(|name| name.to_string_lossy().contains("tofu"));
        let cli = if is_tofu { Cli::Tofu } else { Cli::Terraform };
        let mut settings = Settings::default();
        for file in cli.config_files().into_iter().chain(json_files(cli)).filter(|file| file.is_file()) {
            let added = fs::read_to_string(&file).map_err(Into::into).and_then(|text| settings.add(&text, warn));
            added.with_context(|| format!("cannot use the CLI's settings in {}", file.display()))?;
        }
        for (name, token) in env::vars_os() {
            if let Some((host, token)) = name
                .to_str()
                .filter(|name| !secrets.contains(*name))
                .and_then(|name| name.strip_prefix(TOKEN_PREFIX))
                .zip(token.to_str())
            {
                settings.tokens.insert(host.replace("__", "-").replace('_', ".").to_lowercase(), token.into());
            }
        }
        if let Some(mirror) = mirror {
            let real = mirror.canonicalize().with_context(|| format!("cannot use the mirror {}", mirror.display()));
            (settings.mirrors, settings.remotes) = (vec![real.and(Ok(std::path::absolute(mirror)?))?], Vec::new());
        } else if !settings.names_methods {
            (settings.mirrors, settings.remotes) = (vec![locations::default_mirror()?], vec!["direct {".into()]);
        }
        Ok(settings)
    }

    fn add(&mut self, text: &str, warn: &impl Fn(String)) -> Result<()> {
        let text = text.trim_start_matches('\u{feff}');
        if text.trim_start().starts_with('{') {
            let json: Value = serde_json::from_str(text)?;
            let hosts = json["credentials"].as_object().into_iter().flatten();
            self.tokens
                .extend(hosts.filter_map(|(host, entry)| Some((host.to_lowercase(), entry["token"].as_str()?.into()))));
            return Ok(());
        }
        for block in cli_config::parse(text)?.into_blocks() {
            match block.ident.as_str() {
                "credentials" => {
                    let host = block.labels.first().map(|host| host.as_str().to_lowercase());
                    self.tokens.extend(host.zip(string(&block, "token").map(String::from)));
                }
                "host" | "oci_credentials" => {
                    self.kept.push(hcl_edit::structure::Body::builder().block(block).build().to_string())
                }
                "provider_installation" => self.add_methods(&block),
                "credentials_helper" => warn("the credentials_helper is not run; set TF_TOKEN_<host> instead".into()),
                _ => {}
            }
        }
        Ok(())
    }

    fn add_methods(&mut self, methods: &Block) {
        self.names_methods = true;
        for method in methods.body.blocks() {
            let remote = |key| Some(format!("{} {{\n{key} = {}", method.ident.as_str(), quote(string(method, key)?)));
            match method.ident.as_str() {
                // A relative mirror would be the checkout's.
                "filesystem_mirror" => {
                    self.mirrors.extend(string(method, "path").map(PathBuf::from).filter(|path| path.is_absolute()))
                }
                "network_mirror" => self.remotes.extend(remote("url")),
                "direct" => self.remotes.push("direct {".into()),
                _ => {}
            }
        }
    }

    pub fn mirrors(&self) -> &[PathBuf] {
        &self.mirrors
    }

    pub fn render(&self, providers: &Providers) -> String {
        // An empty `include` would mean every provider.
        let method = |opening: &str, addresses: &BTreeSet<Address>| match addresses.is_empty() {
            true => String::new(),
            false => format!("{opening}\ninclude = {}\n}}\n", serde_json::json!(addresses)),
        };
        let mut text = String::from("provider_installation {\n");
        for (mirror, addresses) in &providers.mirrored {
            text += &method(&format!("filesystem_mirror {{\npath = {}", quote(&mirror.to_string_lossy())), addresses);
        }
        text.extend(self.remotes.iter().map(|opening| method(opening, &providers.downloadable)));
        text += "}\n";
        for (host, token) in &self.tokens {
            text += &format!("credentials {} {{\ntoken = {}\n}}\n", quote(host), quote(token));
        }
        text + &self.kept.join("\n") + "\n"
    }
}

/// Where `login` keeps its tokens. The CLIs skip them when a variable names the configuration.
fn json_files(cli: Cli) -> Vec<PathBuf> {
    if ["TF_CLI_CONFIG_FILE", "TERRAFORM_CONFIG"].into_iter().any(|name| path_in(name).is_some()) {
        return Vec::new();
    }
    let classic = dirs::home_dir().map(|home| home.join(".terraform.d"));
    let xdg = path_in("XDG_CONFIG_HOME").filter(|_| cli == Cli::Tofu).map(|config| config.join("opentofu"));
    let entries = [classic, xdg].into_iter().flatten().find_map(|folder| fs::read_dir(folder).ok());
    let files = entries.into_iter().flatten().flatten().map(|entry| entry.path());
    files.filter(|file| file.to_string_lossy().ends_with(".tfrc.json")).collect()
}

fn string<'a>(block: &'a Block, key: &str) -> Option<&'a str> {
    block.body.get_attribute(key)?.value.as_str()
}

/// HCL 1 has JSON's escapes, and would take `${` for the start of a template.
fn quote(text: &str) -> String {
    Value::from(text).to_string().replace('$', "\\u0024")
}
