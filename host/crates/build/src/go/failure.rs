//! Says why Go could not compile a provider, and what to do about it.

use anyhow::{Error, anyhow};
use tfwasm_contract::text;

use super::packages::{Package, Packages};
use super::scratch::BRIDGE;
use super::sources::constraints;
use super::toolchain::Faults;

/// Shares out what the linker printed. A line starts with the symbol whose package is at fault.
pub fn blame(packages: &Packages, output: &str) -> Faults {
    let mut faults = Faults::new();
    for line in output.lines().filter(|line| !line.starts_with('#')) {
        let symbol = line.replace("%2e", ".");
        let owners = packages.iter().filter(|package| symbol.starts_with(&format!("{}.", package.import_path)));
        let owner = owners.last().unwrap_or(packages.main());
        *faults.entry(owner.import_path.clone()).or_default() += &format!("{line}\n");
    }
    faults
}

pub fn explain(packages: &Packages, faults: Faults) -> Error {
    let each = faults.iter().map(|(path, error)| {
        let advice = match packages.get(path) {
            Some(package) => advise(packages, package),
            None if path.starts_with(BRIDGE) => {
                "This tfwasm does not fit the provider's Go or its HashiCorp libraries. Upgrade tfwasm.".into()
            }
            None => format!("{path} is not among the packages that Go could load. See whether `go build` works."),
        };
        let lines: Vec<_> = error.lines().filter(|line| !line.starts_with('#')).collect();
        format!("{advice}\n    {}", lines.join("\n    "))
    });
    let each: Vec<_> = each.collect();
    let message = format!(
        "Go cannot build the provider for wasip1.\n\n{}\n\nTo mend a package, put a file in DIR/IMPORT/PATH and add \
         --patches DIR. It replaces the package's file of that name, or else is added. In your own code, put what \
         needs the package behind `//go:build !wasip1`.",
        each.join("\n\n")
    );
    anyhow!("{}", text::paragraphs(&message))
}

fn advise(packages: &Packages, package: &Package) -> String {
    let (path, module) = (&package.import_path, &package.module);
    if package.standard {
        return format!("This tfwasm does not fit package {path} of this Go. Upgrade tfwasm, or use an earlier Go.");
    }
    let problem = match () {
        () if uses_cgo(package) => "needs cgo, which a component cannot have",
        () if package.variants.iter().any(|variant| !variant.s_files.is_empty()) => "needs a processor's assembly",
        () => "compiles neither from its files for wasip1 nor from those for Linux",
    };
    if module.path == packages.main().module.path {
        return format!("{path} {problem}.");
    }
    format!(
        "The dependency {path} {problem}. A newer release may do (`go get {}@latest`). It comes in through\n  {}",
        module.path,
        packages.chain_to(path).join(" -> "),
    )
}

fn uses_cgo(package: &Package) -> bool {
    let mut texts = package.all_files().map(|name| package.text(name));
    texts.any(|text| text.contains("import \"C\"") && constraints(&text).all(|(_, line)| !line.contains("ignore")))
}
