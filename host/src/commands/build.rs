use std::io::{self, Write};
use std::path::PathBuf;

use anyhow::Result;
use bytesize::ByteSize;
use tfwasm_build as build;
use tfwasm_contract::text;

use crate::ASSETS;
use crate::terminal::warn;

/// Build a Rust crate or a Go main package as a component
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  tfwasm build -o widgets.wasm
  tfwasm build widgets --debug -o widgets.wasm
  tfwasm build terraform-provider-null --ldflags '-X main.version=3.2.4' -o null.wasm")]
pub struct Args {
    /// The folder that holds the provider's source
    #[arg(default_value = ".")]
    dir: PathBuf,
    /// Where to write the component
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
    /// Keep debugging information, and do not optimise
    #[arg(long)]
    debug: bool,
    #[command(flatten)]
    go: GoOptions,
}

#[derive(clap::Args)]
pub struct GoOptions {
    /// Flags for Go's linker
    #[arg(long, value_name = "FLAGS", allow_hyphen_values = true)]
    ldflags: Option<String>,
    /// Go build tags, separated by commas
    #[arg(long)]
    tags: Option<String>,
}

impl GoOptions {
    pub fn into_options(self, debug: bool) -> build::Options {
        build::Options { debug, ldflags: self.ldflags, tags: self.tags }
    }
}

pub fn run(Args { dir, output, debug, go }: Args) -> Result<()> {
    let component = build::component(&dir, &go.into_options(debug), ASSETS, warn)?;
    build::write(&component, &output)?;
    let size = ByteSize(component.bytes()?.len() as u64).display().si();
    writeln!(io::stdout(), "Built {} ({size}, {})", text::line(&output.to_string_lossy()), component.digest)?;
    Ok(())
}
