use std::io::{self, Write};
use std::path::PathBuf;

use anyhow::Result;
use bytesize::ByteSize;
use tfwasm_build as build;
use tfwasm_contract::text;

use crate::ASSETS;
use crate::terminal::warn;

const ABILITIES: [(&str, &str); 2] =
    [("programs", "start programs, which needs --run"), ("unix", "open sockets, which needs --http, --tcp or --unix")];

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
    /// A grant that the component requests, such as http=https://api.example.com. A tfwasm.toml in DIR may list more
    #[arg(long, value_name = "KIND=TARGET")]
    request: Vec<String>,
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
    /// Go files that mend packages, each as DIR/IMPORT/PATH/FILE.go
    #[arg(long, value_name = "DIR")]
    patches: Option<PathBuf>,
}

impl GoOptions {
    pub fn into_options(self, debug: bool) -> build::Options {
        build::Options { debug, ldflags: self.ldflags, tags: self.tags, patches: self.patches, ..Default::default() }
    }
}

pub fn run(Args { dir, output, debug, request, go }: Args) -> Result<()> {
    let options = build::Options { requests: request, ..go.into_options(debug) };
    let component = build::component(&dir, &options, ASSETS, warn)?;
    build::write(&component, &output)?;
    let size = ByteSize(component.bytes()?.len() as u64).display().si();
    writeln!(io::stdout(), "Built {} ({size}, {})", text::line(&output.to_string_lossy()), component.digest)?;
    let reachable = tfwasm_sandbox::reachable_capabilities(&component.imports_and_exports()?.0);
    for (_, ability) in ABILITIES.iter().filter(|(capability, _)| reachable.contains(capability)) {
        writeln!(io::stdout(), "It has code to {ability}.")?;
    }
    Ok(())
}
