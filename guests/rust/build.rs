//! Writes the bindings to the WIT. The host's build runs this too, so that a copy of the SDK comes with them, and its author
//! never compiles the WIT tools.

use std::error::Error;
use std::path::{Path, PathBuf};
use std::{env, fs};

use wit_bindgen_core::wit_parser::Resolve;
use wit_bindgen_core::{Files, WorldGenerator};
use wit_bindgen_rust::{Opts, WithOption};

/// Each has a world of its own, so that a component exports, and carries code for, only those that it uses.
/// Its module, its interface, and the interfaces whose types it shares with `provider`.
const FAMILIES: [(&str, &str, &[&str]); 8] = [
    ("resources", "resources", &["types"]),
    ("data_sources", "data-sources", &["types"]),
    ("functions", "functions", &["types"]),
    ("ephemeral_resources", "ephemeral-resources", &["types"]),
    ("lists", "list-resources", &["types", "streams"]),
    ("actions", "actions", &["types", "streams"]),
    ("config_upgrades", "config-upgrades", &[]),
    ("state_stores", "state-stores", &["types", "streams"]),
];

#[allow(dead_code, reason = "the host's build has a `main` of its own")]
fn main() -> Result<(), Box<dyn Error>> {
    write_bindings(Path::new("../../wit")).map(drop)
}

/// Returns the file.
pub fn write_bindings(wit: &Path) -> Result<PathBuf, Box<dyn Error>> {
    println!("cargo::rerun-if-changed={}", wit.display());
    let exporting = |module: &str, items: &str, shared: &[&str]| {
        let with = |name| (format!("tfwasm:provider/{name}@0.1.0"), WithOption::Path(format!("crate::wit::{name}")));
        let options = Opts {
            with: shared.iter().map(with).collect(),
            generate_unused_types: true,
            pub_export_macro: true,
            export_macro_name: Some(format!("export_{module}")),
            ..Opts::default()
        };
        world(&wit.join("provider"), module, items, options)
    };
    let base = "include tfwasm:provider/base@0.1.0; import tfwasm:provider/streams@0.1.0;";
    let mut code = exporting("provider", base, &[])?;
    for (module, interface, shared) in FAMILIES {
        code += &exporting(module, &format!("export tfwasm:provider/{interface}@0.1.0;"), shared)?;
    }
    let imports = ["files", "programs", "variables"].map(|name| format!("import tfwasm:host/{name}@0.1.0;"));
    code += "#[cfg(target_family = \"wasm\")]\n";
    code += &world(&wit.join("host"), "imports", &imports.concat(), Opts::default())?;
    let file = Path::new(&env::var("OUT_DIR")?).join("bindings.rs");
    fs::write(&file, code)?;
    Ok(file)
}

fn world(package: &Path, module: &str, items: &str, options: Opts) -> Result<String, Box<dyn Error>> {
    let (mut resolve, mut files, name) = (Resolve::default(), Files::default(), module.replace('_', "-"));
    resolve.push_path(package)?;
    let own = resolve.push_str(module, &format!("package sdk:{name}; world sdk-{name} {{ {items} }}"))?;
    let world = resolve.select_world(&[own], None)?;
    Opts { generate_all: true, ..options }.build().generate(&mut resolve, world, &mut files)?;
    let code: String = files.iter().map(|(_, code)| String::from_utf8_lossy(code)).collect();
    Ok(format!("pub mod {module} {{\n{code}\n}}\n"))
}
