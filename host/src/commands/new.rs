use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use tfwasm_build::write_file;
use tfwasm_contract::text;

use crate::ASSETS;

/// Where the project keeps its copy of the SDK, which is on no registry.
const SDK: &str = "vendor/tfwasm-sdk";

const TEMPLATES: &[(&str, &str)] = &[
    ("Cargo.toml", include_str!("new/Cargo.toml.in")),
    ("src/lib.rs", include_str!("new/lib.rs.in")),
    ("src/tests.rs", include_str!("new/tests.rs.in")),
    ("main.tf", include_str!("new/main.tf.in")),
    ("README.md", include_str!("new/README.md.in")),
    (".github/workflows/release.yml", include_str!("new/release.yml.in")),
    (".gitignore", "/target/\n/*.wasm\n/.terraform/\n/.terraform.lock.hcl\n/terraform.tfstate*\n"),
];

/// Start a provider in Rust
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  tfwasm new widgets
  tfwasm new providers/terraform-provider-widgets")]
pub struct Args {
    /// The folder to create. Its last part names the provider
    name: PathBuf,
}

pub fn run(Args { name: folder }: Args) -> Result<()> {
    let shown = folder.to_string_lossy();
    let name = provider_name(&folder)?;
    let is_free = fs::read_dir(&folder).map_or(!folder.exists(), |mut entries| {
        entries.all(|entry| entry.is_ok_and(|entry| entry.file_name() == ".git"))
    });
    ensure!(is_free, "{shown} already exists and is not an empty folder; choose another name");

    // Terraform finds a resource's provider by the type's first word.
    let prefix = name.replace('-', "");
    for (file, template) in TEMPLATES {
        write_file(&folder.join(file), template.replace("{{name}}", &name).replace("{{prefix}}", &prefix))?;
    }
    vendor_sdk(&folder.join(SDK))?;

    let steps = [
        format!("cd {}", text::shell_word(&shown)),
        format!("tfwasm build -o {name}.wasm"),
        format!("tfwasm install local/{name} --version 0.1.0 {name}.wasm"),
        "terraform init && terraform apply".into(),
    ];
    writeln!(io::stdout(), "Created the provider {name}. To run it:\n\n  {}", steps.join("\n  "))?;
    Ok(())
}

/// The copy has its bindings ready, in place of the build script that writes them.
fn vendor_sdk(sdk: &Path) -> Result<()> {
    for (name, contents) in ASSETS.files("guests/rust") {
        let text = String::from_utf8_lossy(contents)
            .replace(r#"concat!(env!("OUT_DIR"), "/bindings.rs")"#, r#""bindings.rs""#);
        write_file(&sdk.join(name), text.split("# Last, since `tfwasm new` cuts it off.").next().unwrap_or_default())?;
    }
    ASSETS.files("LICENSE").try_for_each(|(_, licence)| write_file(&sdk.join("LICENSE"), licence))
}

fn provider_name(folder: &Path) -> Result<String> {
    let folder = std::path::absolute(folder).context("cannot find the current folder")?;
    let last = folder.file_name().unwrap_or_default().to_string_lossy();
    let name = last.to_lowercase().replace('_', "-");
    let name = name.strip_prefix("terraform-provider-").unwrap_or(&name);
    let is_word = |word: &str| !word.is_empty() && word.bytes().all(|byte| byte.is_ascii_alphanumeric());
    ensure!(
        name.starts_with(|c: char| c.is_ascii_lowercase()) && name.split('-').all(is_word),
        "\"{last}\" cannot name a provider; start with a letter, and use letters, digits and single hyphens"
    );
    ensure!(name.split('-').next() != Some("terraform"), "Terraform reserves the name \"{name}\"; choose another");
    Ok(name.into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_folder_gives_a_name_that_terraform_accepts() {
        let name = |folder: &str| provider_name(Path::new(folder)).ok();
        assert_eq!(name("my dir/terraform-provider-widgets/").as_deref(), Some("widgets"));
        assert_eq!(name("My_Cloud").as_deref(), Some("my-cloud"));
        for refused in ["9lives", "a--b", "a b", "a\"b", "é", "terraform", "/"] {
            assert_eq!(name(refused), None, "{refused}");
        }
    }
}
