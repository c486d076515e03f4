//! `tfwasm package`.

use std::io::{self, Write};
use std::path::PathBuf;
use std::{env, fs};

use anyhow::{Context, Result, ensure};
use bytes::Bytes;
use tfwasm_contract::{Address, Platform, text};
use tfwasm_package::release::Release;
use tfwasm_package::{Package, Signatures, Version};

use crate::sources;
use crate::terminal::spinner;

const EXAMPLES: &str = "\
Examples:
  tfwasm package acme/widgets --version 1.0.0 widgets.wasm -o mirror
  tfwasm package acme/widgets --version 1.0.0 widgets.wasm -o dist \\
    --standalone linux_amd64=hosts/tfwasm --standalone windows_amd64=hosts/tfwasm.exe";

/// Write a provider's zips, as a network mirror, a packed filesystem mirror and a registry release
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// The provider, as [host/]namespace/type. Without a host, it is written for both CLIs' default registries
    address: Address,
    /// The version to release it as, such as 1.0.0
    #[arg(long)]
    version: Version,
    /// A .wasm file or oci://REFERENCE. Several make one provider
    #[arg(required = true, value_name = "SOURCE")]
    sources: Vec<PathBuf>,
    /// The mirror's folder. Other providers and versions in it are kept
    #[arg(long, short, value_name = "DIR")]
    output: PathBuf,
    /// Put a tfwasm binary in a platform's zip, so that none need be installed. Alone, it means this binary
    #[arg(long, value_name = "PLATFORM=BINARY", num_args = 0..=1, default_missing_value = "", value_parser = Host::parse)]
    standalone: Vec<Host>,
    /// Put this file in each zip, as a licence or a notice
    #[arg(long, alias = "licence", value_name = "FILE")]
    license: Vec<PathBuf>,
    /// Replace other contents that the folder holds as this version, although lock files record them
    #[arg(long)]
    force: bool,
}

#[derive(Clone)]
struct Host {
    platform: Platform,
    binary: PathBuf,
}

impl Host {
    fn parse(text: &str) -> Result<Host> {
        if let Some((platform, binary)) = text.split_once('=') {
            return Ok(Host { platform: platform.parse()?, binary: binary.into() });
        }
        let platform = Platform::current();
        ensure!(
            text.is_empty() || text.parse::<Platform>()? == platform,
            "this tfwasm runs on {platform}, so name one that runs there: {text}=path/to/tfwasm"
        );
        Ok(Host { platform, binary: env::current_exe()? })
    }

    fn read(self) -> Result<(Platform, Bytes)> {
        let (platform, shown) = (self.platform, self.binary.display());
        let bytes = fs::read(&self.binary).with_context(|| format!("cannot read {shown}"))?;
        ensure!(platform.could_run(&bytes), "{shown} is not a program for {platform}; use tfwasm's release for it");
        Ok((platform, bytes.into()))
    }
}

pub fn run(args: Args) -> Result<()> {
    let hosts = args.standalone.into_iter().map(Host::read).collect::<Result<_>>()?;
    let found = args.sources.iter().map(|argument| sources::find(argument)).collect::<Result<Vec<_>>>()?;
    let signatures: Signatures = found.iter().map(sources::Found::signatures).collect::<Result<_>>()?;
    let signed = if signatures.is_empty() { "" } else { ", with its signatures," };
    let sources: Vec<_> = found.into_iter().map(|found| found.source).collect();
    let package = Package::of(args.address, args.version, &sources)?.with_signatures(signatures);
    let package = args.license.iter().try_fold(package, |package, file| package.with_licence(file))?;
    let protocols = sources::check(&sources)?.protocols();

    let compressing = spinner("Compressing");
    let release = Release::new(&package, &protocols, hosts)?;
    let folders = release.write(&args.output, args.force)?;
    drop(compressing);

    let mut out = io::stdout();
    writeln!(out, "Packaged {} {}{signed} in", package.address, package.version)?;
    for folder in folders {
        writeln!(out, "  {}", text::line(&folder.to_string_lossy()))?;
    }
    writeln!(out)?;
    for (platform, archive) in &release.archives {
        let needs = if archive.standalone { "standalone" } else { "needs tfwasm on PATH" };
        writeln!(out, "  {platform:14} {}  {needs}", archive.lock_hash)?;
    }
    Ok(())
}
