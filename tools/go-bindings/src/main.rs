//! Writes the Go package `guests/go/wit` from the WIT.

mod generator;

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};

fn main() -> Result<()> {
    stale_files()?.into_iter().try_for_each(|(file, code)| Ok(fs::write(file, code)?))
}

/// Each with what it should hold.
fn stale_files() -> Result<Vec<(PathBuf, Vec<u8>)>> {
    let (root, mut stale) = (Path::new(env!("CARGO_MANIFEST_DIR")).join("../.."), Vec::new());
    for (name, code) in generator::generate(&root) {
        let (file, code) = (root.join("guests/go/wit").join(name), gofmt(&code)?);
        if !fs::read(&file).is_ok_and(|present| present == code) {
            stale.push((file, code));
        }
    }
    Ok(stale)
}

fn gofmt(code: &str) -> Result<Vec<u8>> {
    let mut gofmt =
        Command::new("gofmt").stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().context("cannot run gofmt")?;
    gofmt.stdin.take().context("gofmt has no input")?.write_all(code.as_bytes())?;
    let output = gofmt.wait_with_output()?;
    ensure!(output.status.success(), "gofmt refused the generated code");
    Ok(output.stdout)
}

#[test]
fn the_bindings_are_current() {
    assert!(stale_files().unwrap().is_empty(), "guests/go/wit is stale; run `make generate`");
}
