//! `tfwasm push`.

use std::io::{self, Write};
use std::path::PathBuf;

use anyhow::Result;
use tfwasm_contract::Source;
use tfwasm_package::oci;

use crate::{block_on, sources, terminal};

const EXAMPLES: &str = "\
Examples:
  docker login ghcr.io
  tfwasm push widgets.wasm oci://ghcr.io/acme/widgets:1.0.0";

/// Upload a component to an OCI registry, and print its reference by digest
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    #[arg(value_name = "FILE.wasm")]
    file: PathBuf,
    /// oci://REGISTRY/REPOSITORY:TAG
    reference: oci::Reference,
}

pub fn run(Args { file, reference }: Args) -> Result<()> {
    let source = Source::read(&file)?;
    let bar = terminal::transfer_bar(format_args!("Pushing {} to {reference}", source.name));
    let pinned = block_on(reference.push(&source, &sources::shown_on(&bar)))?;
    drop(bar);
    Ok(writeln!(io::stdout(), "{pinned}")?)
}
