//! Says why Go could not compile a provider, and what to do about it.

use std::fs;

use anyhow::{Error, anyhow};
use tfwasm_contract::text;

use super::packages::{Package, Packages};
use super::scratch::BRIDGE;

/// `output` is what Go printed.
pub fn explain(packages: &Packages, output: &str) -> Error {
    let blamed = |package: &&Package| {
        let path = &package.import_path;
        output.lines().map(str::trim).any(|line| {
            line.strip_prefix("# ") == Some(path)
                || ["imports", "package"].iter().any(|word| line.starts_with(&format!("{word} {path}:")))
        })
    };
    let mut advice: Vec<_> = packages.iter().filter(blamed).map(|package| advise(packages, package)).collect();
    if output.contains(&format!("# {BRIDGE}")) {
        advice.push("This tfwasm does not fit the provider's Go or its HashiCorp libraries. Upgrade tfwasm.".into());
    }
    let message = format!("Go cannot build the provider for wasip1:\n\n{}\n\n{}", output.trim(), advice.join("\n\n"));
    anyhow!("{}", text::paragraphs(message.trim()))
}

fn advise(packages: &Packages, package: &Package) -> String {
    let (path, module) = (&package.import_path, &package.module);
    if package.standard {
        return format!("This tfwasm does not fit package {path} of this Go. Upgrade tfwasm, or use an earlier Go.");
    }
    let problem = match uses_cgo(package) {
        true => "needs cgo, which a component cannot have",
        false => "does not compile for wasip1",
    };
    let separate = "put the code that needs it behind `//go:build !wasip1`";
    if module.path == packages.main().module.path {
        return format!("{path} {problem}. If `go build` works, {separate}.");
    }
    format!(
        "The dependency {path} {problem}. It comes in through\n  {}\nTry a newer release (`go get {}@latest`), \
         point a `replace` in go.mod at a copy with a `_wasip1.go` file that fills the gap, or {separate}.",
        packages.chain_to(path).join(" -> "),
        module.path
    )
}

fn uses_cgo(package: &Package) -> bool {
    let mut ignored =
        package.ignored_go_files.iter().filter_map(|name| fs::read_to_string(package.dir.join(name)).ok());
    ignored.any(|source| source.contains("import \"C\"") && !source.contains("//go:build ignore"))
}
