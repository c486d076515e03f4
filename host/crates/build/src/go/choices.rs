//! Chooses the system whose files each package is compiled from.
//!
//! A package that was never written for WebAssembly gets Linux's. What it has for "other systems" may compile, and
//! quietly do less. One that fails to compile gets its next choice.

use std::collections::BTreeMap;

use super::mends::Mends;
use super::packages::{Package, Packages, System, Variant};
use super::sources::constraints;
use super::toolchain::Faults;

pub struct Choices<'a> {
    packages: &'a Packages,
    /// The one in force is last.
    remaining: BTreeMap<&'a str, Vec<&'a Variant>>,
    /// What was wrong with each package's first choice.
    first_errors: Faults,
}

impl<'a> Choices<'a> {
    pub fn new(packages: &'a Packages, mends: &Mends) -> Choices<'a> {
        let remaining = packages.iter().map(|package| {
            let mut best_first = candidates(package, mends.is_for_wasi(package));
            best_first.reverse();
            (&*package.import_path, best_first)
        });
        Choices { packages, remaining: remaining.collect(), first_errors: Faults::new() }
    }

    pub fn of(&self, package: &Package) -> &'a Variant {
        self.remaining[&*package.import_path].last().expect("one is always left")
    }

    /// Whether it has other files than natively, by its authors' choice.
    pub fn keeps_its_own(&self, package: &Package) -> bool {
        let chosen = self.of(package);
        let differs = package.variant(System::PortableLinux).is_some_and(|linux| linux.go_files != chosen.go_files);
        chosen.system == System::Wasi && differs && knows_wasm(package)
    }

    /// Whether it may take another branch than natively.
    pub fn asks_for_linux(&self, package: &Package) -> bool {
        let asks = |text: String| text.contains("runtime.GOOS") && text.contains("\"linux\"");
        self.of(package).go_files.iter().any(|name| asks(package.text(name)))
    }

    /// Returns the packages that now have other files.
    pub fn revise(&mut self, faults: &Faults) -> Vec<&'a Package> {
        let mut revised = BTreeMap::new();
        for (package, error) in faults.iter().filter_map(|(path, error)| Some((self.packages.get(path)?, error))) {
            let has_more = |package: &&Package| self.remaining[&*package.import_path].len() > 1;
            // A package may compile for wasip1 with less in it, so that its importer is the one that fails.
            let imports = self.of(package).imports.iter().filter_map(|path| self.packages.get(path));
            let lacking = imports.filter(has_more).filter(|import| {
                self.of(import).system == System::Wasi
                    && [
                        format!("undefined: {}.", import.name),
                        format!(" {}.", import.name),
                        format!("*{}.", import.name),
                    ]
                    .iter()
                    .any(|mention| error.contains(mention))
            });
            let mut blamed: Vec<_> = lacking.collect();
            if blamed.is_empty() && has_more(&package) {
                self.first_errors.entry(package.import_path.clone()).or_insert(error.clone());
                blamed.push(package);
            }
            revised.extend(blamed.into_iter().map(|package| (&*package.import_path, package)));
        }
        revised.keys().for_each(|path| _ = self.remaining.get_mut(path).and_then(Vec::pop));
        revised.into_values().collect()
    }

    /// For each of `faults`, what was wrong with the files that the package should have had.
    pub fn errors(mut self, faults: Faults) -> Faults {
        faults.into_iter().map(|(path, last)| (path.clone(), self.first_errors.remove(&path).unwrap_or(last))).collect()
    }
}

/// The best comes first, and there is always one.
fn candidates(package: &Package, is_mended_for_wasi: bool) -> Vec<&Variant> {
    let files = |system| package.variant(system).map(|variant| &variant.go_files);
    let prefers_own = package.standard
        || is_mended_for_wasi
        || files(System::Wasi) == files(System::PortableLinux)
        || knows_wasm(package);
    let mut order = [System::Linux, System::PortableLinux, System::Wasi];
    order.rotate_right(usize::from(prefers_own));
    let mut usable: Vec<&Variant> = Vec::new();
    for variant in order.into_iter().filter_map(|system| package.variant(system)) {
        let is_portable = variant.system == System::Wasi || variant.s_files.is_empty() && !package.standard;
        if is_portable && !variant.go_files.is_empty() && usable.iter().all(|it| it.go_files != variant.go_files) {
            let own = package.variant(System::Wasi).filter(|own| own.go_files == variant.go_files);
            usable.push(own.unwrap_or(variant));
        }
    }
    if usable.is_empty() { package.variants.last().into_iter().collect() } else { usable }
}

fn knows_wasm(package: &Package) -> bool {
    let names_it =
        |text: &str| text.split(|c: char| !c.is_alphanumeric()).any(|word| ["wasip1", "wasm"].contains(&word));
    package.all_files().any(|name| names_it(name) || constraints(&package.text(name)).any(|(_, line)| names_it(line)))
}
