//! The temporary module that Go really builds: the provider's packages, with everything else vendored.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use tempfile::TempDir;

use super::packages::{Module, Package, Packages, System};
use super::sources::Sources;
use crate::{Assets, write_file};

/// The module path of `guests/go`.
pub const BRIDGE: &str = "tfwasm/bridge";

/// The name of each folder of the bridge that holds changes to other packages. Go passes over it.
pub const PATCHES: &str = "_patches";

pub struct Scratch {
    root: TempDir,
    main_module: String,
    main: PathBuf,
    /// The files that each package has been given.
    written: BTreeMap<String, Vec<PathBuf>>,
    /// For files of the standard library: what stands in for each. Empty for one that is left out.
    overlay: BTreeMap<PathBuf, PathBuf>,
}

impl Scratch {
    pub fn create(packages: &Packages, assets: Assets) -> Result<Scratch> {
        let root = tfwasm_machine::locations::own_folder("go-").context("cannot make a temporary folder")?;
        let (main_module, (main, written, overlay)) = (packages.main().module.path.clone(), Default::default());
        let mut scratch = Scratch { root, main_module, main, written, overlay };
        scratch.main = scratch.dir_of(packages.main());

        let mut vendored = BTreeMap::<&str, (&Module, BTreeSet<String>)>::new();
        for package in packages.iter().filter(|package| !package.standard) {
            if package.module.path != scratch.main_module {
                let entry = vendored.entry(&package.module.path).or_insert((&package.module, BTreeSet::new()));
                entry.1.insert(package.import_path.clone());
            }
        }
        let bridge = Module { path: BRIDGE.into(), go_version: "1.25".into(), ..Module::default() };
        vendored.insert(BRIDGE, (&bridge, scratch.copy_bridge(assets)?));

        let main = packages.main();
        let mut manifest = format!("module {}\n\ngo {}\n\n", main.module.path, language(&main.module));
        manifest.extend(main.default_godebug.split_terminator(',').map(|setting| format!("godebug {setting}\n")));
        let mut index = String::new();
        for (path, (module, packages)) in vendored {
            manifest += &format!("require {path} {}\n", version(module));
            index += &format!("# {path} {}\n## explicit; go {}\n", version(module), language(module));
            index.extend(packages.into_iter().map(|package| package + "\n"));
        }
        write_file(&scratch.source().join("go.mod"), manifest)?;
        write_file(&scratch.source().join("vendor/modules.txt"), index)?;
        Ok(scratch)
    }

    /// Gives a package these files, in place of any that it had.
    pub fn lay_out(&mut self, sources: &Sources) -> Result<()> {
        let (Sources { package, variant, files, .. }, dir) = (sources, self.dir_of(sources.package));
        let written = self.written.entry(package.import_path.clone()).or_default();
        written.drain(..).try_for_each(fs::remove_file)?;
        for name in files.keys().filter(|name| !package.standard || !sources.is_stock(name)) {
            let (name, text) = sources.compiled(name)?;
            write_file(&dir.join(&name), text)?;
            self.overlay.extend(package.standard.then(|| (package.dir.join(&name), dir.join(&name))));
            written.push(dir.join(name));
        }
        let own = package.variant(System::Wasi);
        if package.standard {
            let dropped = own.iter().flat_map(|own| &own.go_files).filter(|name| !files.contains_key(*name));
            self.overlay.extend(dropped.map(|name| (package.dir.join(name), PathBuf::new())));
            return Ok(());
        }
        let assembly = own.filter(|_| variant.system == System::Wasi).into_iter();
        let assembly = assembly.flat_map(|own| own.s_files.iter().chain(&own.h_files));
        for name in assembly.clone().chain(variant.embed_files.iter().filter(|name| !files.contains_key(*name))) {
            let from = package.dir.join(name);
            write_file(&dir.join(name), fs::read(&from).with_context(|| format!("cannot read {}", from.display()))?)?;
        }
        written.extend(assembly.map(|name| dir.join(name)));
        Ok(())
    }

    /// Returns the bridge's import paths.
    fn copy_bridge(&self, assets: Assets) -> Result<BTreeSet<String>> {
        let mut packages = BTreeSet::new();
        for (path, contents) in assets.files("guests/go") {
            let package = path.parent().unwrap_or(path).to_string_lossy();
            if path.extension().is_some_and(|extension| extension == "go") && !package.ends_with(PATCHES) {
                write_file(&self.source().join("vendor").join(BRIDGE).join(path), contents)?;
                packages.insert(format!("{BRIDGE}/{package}"));
            }
        }
        Ok(packages)
    }

    /// Tells the bridge where `main` is, and links the parts of it that the standard library will call.
    pub fn add_entry_point<'a>(&self, bridge_packages: impl IntoIterator<Item = &'a String>) -> Result<()> {
        write_file(&self.overlay(), serde_json::to_vec(&BTreeMap::from([("Replace", &self.overlay)]))?)?;
        let mut code = format!("package main\n\nimport tfwasmServer \"{BRIDGE}/server\"\n");
        code.extend(bridge_packages.into_iter().map(|package| format!("import _ \"{BRIDGE}/{package}\"\n")));
        write_file(&self.main.join("tfwasm_entry.go"), code + "\nfunc init() { tfwasmServer.Register(main) }\n")
    }

    /// Where the copy of a package is. For the standard library, where its patched files go.
    fn dir_of(&self, package: &Package) -> PathBuf {
        match package.import_path.strip_prefix(&self.main_module) {
            _ if package.standard => self.spare().join("std").join(&package.import_path),
            Some(rest) if package.module.path == self.main_module => self.source().join(rest.trim_start_matches('/')),
            _ => self.source().join("vendor").join(&package.import_path),
        }
    }

    /// The copy of the main package.
    pub fn main(&self) -> &Path {
        &self.main
    }

    /// A folder outside the module.
    pub fn spare(&self) -> &Path {
        self.root.path()
    }

    pub fn overlay(&self) -> PathBuf {
        self.spare().join("overlay.json")
    }

    /// The core module that Go builds.
    pub fn module(&self) -> PathBuf {
        self.spare().join("core.wasm")
    }

    fn source(&self) -> PathBuf {
        self.spare().join("source")
    }
}

/// A member of a workspace has no version, so it gets the first that its path allows.
fn version(module: &Module) -> String {
    if !module.version.is_empty() {
        return module.version.clone();
    }
    let separator = if module.path.starts_with("gopkg.in/") { ".v" } else { "/v" };
    let major = module.path.rsplit_once(separator).and_then(|(_, major)| major.parse::<u32>().ok());
    format!("v{}.0.0", major.unwrap_or(0))
}

/// Go takes a module that names no version to be written for 1.16.
fn language(module: &Module) -> &str {
    if module.go_version.is_empty() { "1.16" } else { &module.go_version }
}
