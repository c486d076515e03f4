//! A provider's packages, as `go list` describes them for each system.

use std::collections::{BTreeMap, VecDeque};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use serde::Deserialize;

/// Every SDK serves through it.
const GO_PLUGIN: &str = "github.com/hashicorp/go-plugin";

pub const FIELDS: &str =
    "ImportPath,Name,Dir,Standard,Module,DefaultGODEBUG,Imports,Error,GoFiles,IgnoredGoFiles,SFiles,HFiles,EmbedFiles";

/// What a package's files are chosen for. They are always compiled for wasip1.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum System {
    #[default]
    Wasi,
    /// Its integers and structs have the same sizes as wasm's.
    Linux,
    /// Linux with no processor's own files, and so no assembly.
    PortableLinux,
}

impl System {
    pub const ALL: [System; 3] = [System::Linux, System::PortableLinux, System::Wasi];

    pub fn variables(self) -> [(&'static str, &'static str); 2] {
        let (os, processor) = match self {
            System::Wasi => ("wasip1", "wasm"),
            System::Linux => ("linux", "amd64"),
            System::PortableLinux => ("linux", "wasm"),
        };
        [("GOOS", os), ("GOARCH", processor)]
    }
}

#[derive(Deserialize)]
pub struct Listed {
    #[serde(flatten)]
    package: Package,
    #[serde(flatten)]
    variant: Variant,
}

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
    /// One for each system on which it is imported.
    #[serde(skip)]
    pub variants: Vec<Variant>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
pub struct Variant {
    #[serde(skip)]
    pub system: System,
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

impl Module {
    /// A folder's path is left out, since it is the machine's.
    pub fn described_version(&self) -> String {
        match self.replace.as_deref().unwrap_or(self) {
            Module { version, .. } if version.is_empty() => "a local folder".into(),
            Module { path, version, .. } if *path != self.path => format!("{path} {version}"),
            Module { version, .. } => version.clone(),
        }
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
pub struct LoadError {
    pub err: String,
}

impl Package {
    pub fn variant(&self, system: System) -> Option<&Variant> {
        self.variants.iter().find(|variant| variant.system == system)
    }

    pub fn imports(&self) -> impl Iterator<Item = &str> {
        self.variants.iter().flat_map(|variant| &variant.imports).map(String::as_str)
    }

    /// The names of its Go files for any system.
    pub fn all_files(&self) -> impl Iterator<Item = &String> {
        self.variants.iter().take(1).flat_map(|variant| variant.go_files.iter().chain(&variant.ignored_go_files))
    }

    /// Empty if it cannot be read, which copying it then reports.
    pub fn text(&self, name: &str) -> String {
        String::from_utf8_lossy(&std::fs::read(self.dir.join(name)).unwrap_or_default()).into()
    }

    fn error(&self) -> Option<&str> {
        self.variants.iter().find_map(|variant| Some(&*variant.error.as_ref()?.err))
    }
}

/// A main package that serves a provider, and all that it imports.
pub struct Packages {
    all: BTreeMap<String, Package>,
    main: String,
}

impl Packages {
    /// Each list is in the order of `go list -deps`, which puts the main package last.
    pub fn new(dir: &Path, lists: Vec<(System, Vec<Listed>)>) -> Result<Packages> {
        let dir = dir.display();
        let main =
            lists.first().and_then(|(_, list)| list.last()).with_context(|| format!("{dir} holds no Go package"))?;
        let mut packages = Packages { all: BTreeMap::new(), main: main.package.import_path.clone() };
        for (system, list) in lists {
            for Listed { package, variant } in list {
                let name = package.name.clone();
                let package = packages.all.entry(package.import_path.clone()).or_insert(package);
                package.name = name.max(std::mem::take(&mut package.name));
                package.variants.push(Variant { system, ..variant });
            }
        }
        let main = packages.main();
        if let (Some(error), "") = (main.error(), &*main.name) {
            bail!("{error}; name the folder of the provider's main package");
        }
        ensure!(main.name == "main", "{dir} is package {}; name the folder of the provider's main package", main.name);
        ensure!(!main.module.path.is_empty(), "{dir} is not in a Go module; run `go mod init` and `go mod tidy`");

        // Other errors wait for the compiler, because a patch may mend them.
        let missing = packages.all.extract_if(.., |_, package| !package.dir.is_dir()).map(|(_, package)| package);
        let missing = missing.filter(|package| package.variants.len() == System::ALL.len());
        let missing = missing.filter_map(|it| Some(format!("Go cannot load {}: {}", it.import_path, it.error()?)));
        let missing: Vec<_> = missing.collect();
        ensure!(missing.is_empty(), "{}", missing.join("\n"));
        ensure!(
            packages.get(GO_PLUGIN).is_some(),
            "{} does not serve a provider: it imports none of HashiCorp's SDKs, nor go-plugin",
            packages.main
        );
        Ok(packages)
    }

    pub fn main(&self) -> &Package {
        &self.all[&self.main]
    }

    pub fn iter(&self) -> impl Iterator<Item = &Package> {
        self.all.values()
    }

    pub fn get(&self, import_path: &str) -> Option<&Package> {
        self.all.get(import_path)
    }

    pub fn importers<'a>(&'a self, import_path: &'a str) -> impl Iterator<Item = &'a Package> {
        self.iter().filter(move |package| package.imports().any(|import| import == import_path))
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
        std::iter::successors(Some(&*self.main), |package| next_step.get(package).copied()).collect()
    }
}
