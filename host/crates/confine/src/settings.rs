//! The CLI configuration for one run: the operator's credentials, and sources for the allowed providers alone.

use std::collections::{BTreeMap, BTreeSet};
use std::env;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use tfwasm_contract::Address;
use tfwasm_machine::locations;
use tfwasm_package::Mirror;
use tfwasm_package::cli_config::{Cli, Method, Node, quote};
use tfwasm_policy::{Destination, Policy};

use super::providers::Providers;

/// These variables move into the file, so that no child of the CLI inherits them.
pub const TOKEN_PREFIX: &str = "TF_TOKEN_";

#[derive(Default)]
pub struct Settings {
    /// By host.
    tokens: BTreeMap<String, String>,
    /// Blocks that say where a host's services and credentials are.
    kept: String,
    /// Each with the method whose `include` and `exclude` hold for it.
    pub mirrors: Vec<(PathBuf, Method)>,
    /// The installation methods that download.
    remotes: Vec<Method>,
}

impl Settings {
    /// Reads what the plain CLI would. `mirror` replaces all of its sources of providers.
    /// A token that the policy makes a secret is left out.
    pub fn read(program: &Path, mirror: Option<&Path>, policy: &Policy, warn: &impl Fn(String)) -> Result<Settings> {
        let (cli, mut settings, secrets) = (Cli::of(program), Settings::default(), policy.secret_names());
        cli.settings()?.iter().for_each(|(_, document)| settings.add(document, warn));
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
        let plain = |kind| cli.method(kind, Node::Object(Vec::new()));
        let whole = |path: PathBuf| (path, plain("filesystem_mirror"));
        if let Some(mirror) = mirror {
            mirror.canonicalize().with_context(|| format!("cannot use the mirror {}", mirror.display()))?;
            return Settings { mirrors: vec![whole(std::path::absolute(mirror)?)], ..settings }.with_zips_unpacked();
        }
        // The project's own mirror only links to these, and is the checkout's to change.
        let stores = policy.approved_components().map(|digest| locations::store(&digest));
        settings.mirrors.extend(stores.collect::<Result<Vec<_>>>()?.into_iter().filter(|it| it.exists()).map(whole));
        match cli.installation()? {
            Some(installation) => {
                for method in installation.methods {
                    match method.mirror() {
                        Some(path) => settings.mirrors.push((path.into(), method)),
                        None if ["dev_overrides", "oci_mirror"].contains(&&*method.kind) => {
                            warn(format!("the {} block of {} is ignored", method.kind, installation.file.display()));
                        }
                        None => settings.remotes.push(method),
                    }
                }
            }
            None => {
                let default = locations::default_mirror()?;
                let implied = cli.implied_mirrors().into_iter().filter(|path| *path == default || path.exists());
                settings.mirrors.extend(implied.map(whole));
                settings.remotes.push(plain("direct"));
            }
        }
        // A relative mirror would be the checkout's.
        settings.mirrors.retain(|(path, _)| path.is_absolute());
        settings.with_zips_unpacked()
    }

    /// The CLI would unpack a zip into the checkout, where the configuration could change it.
    fn with_zips_unpacked(self) -> Result<Settings> {
        let mut mirrors = Vec::new();
        for (mirror, method) in self.mirrors {
            let unpacked = Mirror::at(Some(&mirror))?.unpack_zips(|address| method.applies(address))?;
            mirrors.extend(unpacked.into_iter().chain([mirror]).map(|root| (root, method.clone())));
        }
        Ok(Settings { mirrors, ..self })
    }

    fn add(&mut self, document: &Node, warn: &impl Fn(String)) {
        let labelled = |kind| document.all(kind).into_iter().flat_map(Node::members);
        let tokens =
            labelled("credentials").filter_map(|(host, body)| Some((host.to_lowercase(), body.text("token")?.into())));
        self.tokens.extend(tokens);
        for kind in ["host", "oci_credentials"] {
            for (label, bodies) in labelled(kind) {
                self.kept
                    .extend(bodies.elements().iter().map(|it| format!("{kind} {} {}\n", quote(label), it.to_hcl())));
            }
        }
        if labelled("credentials_helper").next().is_some() {
            warn("the credentials_helper is not run; set TF_TOKEN_<host> instead".into());
        }
    }

    pub fn mirror_folders(&self) -> Vec<PathBuf> {
        self.mirrors.iter().map(|(folder, _)| folder.clone()).collect()
    }

    /// Where `init` asks for the allowed native providers. Only HashiCorp's downloads are known to be at one more host.
    pub fn registries(&self, providers: &Providers) -> Vec<Destination> {
        let mut urls = Vec::new();
        for remote in &self.remotes {
            for address in providers.downloadable.iter().filter(|it| remote.applies(it)) {
                match (remote.kind.as_str(), address.host()) {
                    ("direct", Some(host)) => {
                        urls.push(format!("https://{host}"));
                        let is_hashicorps = host == Cli::Terraform.registry() && address.namespace() == "hashicorp";
                        urls.extend(is_hashicorps.then(|| "https://releases.hashicorp.com".into()));
                    }
                    _ => urls.extend(remote.body.text("url").map(String::from)),
                }
            }
        }
        urls.iter().filter_map(|url| Destination::of_uri(&url.parse().ok()?).ok()).collect()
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
        for remote in &self.remotes {
            let opening = match (remote.kind.as_str(), remote.body.text("url")) {
                ("direct", _) => "direct {".into(),
                ("network_mirror", Some(url)) => format!("network_mirror {{\nurl = {}", quote(url)),
                _ => continue,
            };
            text +=
                &method(&opening, &providers.downloadable.iter().filter(|it| remote.applies(it)).cloned().collect());
        }
        text += "}\n";
        for (host, token) in &self.tokens {
            text += &format!("credentials {} {{\ntoken = {}\n}}\n", quote(host), quote(token));
        }
        text + &self.kept
    }
}
