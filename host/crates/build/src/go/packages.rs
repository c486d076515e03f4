//! A provider's packages, as `go list` describes them.

use std::collections::{BTreeMap, VecDeque};
use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};
use semver::Version;
use serde::Deserialize;

const PLUGIN_GO: &str = "github.com/hashicorp/terraform-plugin-go";
const OLDEST_PLUGIN_GO: Version = Version::new(0, 22, 0);

pub const FIELDS: &str = "ImportPath,Name,Dir,Standard,Module,DefaultGODEBUG,Imports,Error,\
                          GoFiles,IgnoredGoFiles,SFiles,HFiles,EmbedFiles";

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
pub struct Package {
    pub import_path: String,
    pub name: String,
    pub dir: PathBuf,
    pub standard: bool,
    pub module: Module,
    #[serde(rename = "DefaultGODEBUG")]
    pub default_godebug: String,
    pub imports: Vec<String>,
    pub error: Option<LoadError>,
    pub go_files: Vec<String>,
    pub ignored_go_files: Vec<String>,
    pub s_files: Vec<String>,
    pub h_files: Vec<String>,
    pub embed_files: Vec<String>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
pub struct Module {
    pub path: String,
    /// Empty for the main module and the others of its workspace.
    pub version: String,
    pub go_version: String,
    pub replace: Option<Box<Module>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
pub struct LoadError {
    pub err: String,
}

/// A main package that serves a provider, and all that it imports.
pub struct Packages(Vec<Package>);

impl Packages {
    /// `all` is in the order of `go list -deps`, which puts the main package last.
    pub fn new(dir: &Path, all: Vec<Package>) -> Result<Packages> {
        let dir = dir.display();
        let Some(main) = all.last() else { bail!("{dir} holds no Go package") };
        if let (Some(error), "") = (&main.error, &*main.name) {
            bail!("{}; name the folder of the provider's main package", error.err);
        }
        ensure!(main.name == "main", "{dir} is package {}; name the folder of the provider's main package", main.name);
        ensure!(!main.module.path.is_empty(), "{dir} is not in a Go module; run `go mod init` and `go mod tidy`");
        // Other errors wait for the compiler, because a patch may mend them.
        for package in all.iter().filter(|package| !package.dir.is_dir()) {
            if let Some(error) = &package.error {
                bail!("Go cannot load {}: {}", package.import_path, error.err);
            }
        }
        let packages = Packages(all);
        packages.check_sdk()?;
        Ok(packages)
    }

    fn check_sdk(&self) -> Result<()> {
        let main = &self.main().import_path;
        let servers = ["tfprotov5/tf5server", "tfprotov6/tf6server"];
        let Some(server) = servers.iter().find_map(|server| self.get(&format!("{PLUGIN_GO}/{server}"))) else {
            bail!(
                "{main} does not serve a provider with terraform-plugin-framework, SDKv2 or terraform-plugin-go. \
                 A provider on SDK v1 must move to SDKv2 first"
            );
        };
        let module = server.module.replace.as_deref().unwrap_or(&server.module);
        if let Ok(version) = Version::parse(module.version.trim_start_matches('v'))
            && version < OLDEST_PLUGIN_GO
        {
            let upgrades = [
                ("github.com/hashicorp/terraform-plugin-framework", "v1.6.1"),
                ("github.com/hashicorp/terraform-plugin-sdk/v2", "v2.33.0"),
                ("github.com/hashicorp/terraform-plugin-mux", "v0.15.0"),
            ];
            let used = upgrades.iter().filter(|(path, _)| self.iter().any(|package| package.module.path == *path));
            let used: String = used.map(|(path, version)| format!(" {path}@{version}")).collect();
            bail!(
                "{main} uses terraform-plugin-go {version}, and tfwasm needs {OLDEST_PLUGIN_GO} or later. Upgrade to \
                 at least these versions:\n  go get {PLUGIN_GO}@v{OLDEST_PLUGIN_GO}{used} && go mod tidy"
            );
        }
        Ok(())
    }

    pub fn main(&self) -> &Package {
        self.0.last().expect("`new` found it")
    }

    pub fn iter(&self) -> impl Iterator<Item = &Package> {
        self.0.iter()
    }

    pub fn get(&self, import_path: &str) -> Option<&Package> {
        self.iter().find(|package| package.import_path == import_path)
    }

    pub fn importers<'a>(&'a self, import_path: &'a str) -> impl Iterator<Item = &'a Package> {
        self.iter().filter(move |package| package.imports.iter().any(|import| import == import_path))
    }

    /// A shortest chain of imports from the main package to `import_path`.
    pub fn chain_to<'a>(&'a self, import_path: &'a str) -> Vec<&'a str> {
        let mut next_step = BTreeMap::new();
        let mut pending = VecDeque::from([import_path]);
        while let Some(imported) = pending.pop_front() {
            for importer in self.importers(imported).map(|package| &*package.import_path) {
                if importer != import_path && !next_step.contains_key(importer) {
                    next_step.insert(importer, imported);
                    pending.push_back(importer);
                }
            }
        }
        std::iter::successors(Some(&*self.main().import_path), |package| next_step.get(package).copied()).collect()
    }
}
