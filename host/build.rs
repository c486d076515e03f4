//! Embeds the sources that `tfwasm build` and `tfwasm new` write out.

#[path = "../guests/rust/build.rs"]
mod sdk;

use std::error::Error;
use std::path::Path;
use std::{env, fs};

use walkdir::WalkDir;

/// Files and folders, named from the root of the repository.
const EMBEDDED: [&str; 9] = [
    "LICENSE",
    "guests/go",
    "guests/rust/Cargo.toml",
    "guests/rust/cty/Cargo.toml",
    "guests/rust/cty/src",
    "guests/rust/macros/Cargo.toml",
    "guests/rust/macros/src",
    "guests/rust/src",
    "wit",
];

fn main() -> Result<(), Box<dyn Error>> {
    let repository = Path::new(&env::var("CARGO_MANIFEST_DIR")?).join("..");
    let bindings = sdk::write_bindings(&repository.join("wit"))?;
    let mut table = format!("(\"guests/rust/src/bindings.rs\", include_bytes!({bindings:?})),\n");
    for root in EMBEDDED.map(|name| repository.join(name)) {
        println!("cargo::rerun-if-changed={}", root.display());
        for entry in WalkDir::new(&root).sort_by_file_name() {
            let path = entry?.into_path();
            if path.is_file() {
                let name = path.strip_prefix(&repository)?;
                table += &format!("({name:?}, include_bytes!({path:?})),\n");
            }
        }
    }
    Ok(fs::write(Path::new(&env::var("OUT_DIR")?).join("assets.rs"), format!("&[{table}]"))?)
}
