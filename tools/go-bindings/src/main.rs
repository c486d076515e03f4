//! Writes the Go package `guests/go/wit` from the WIT. With `--check` it fails if that would change anything.

mod generator;

use std::io::Write;
use std::path::Path;
use std::process::{Command, Stdio};
use std::{env, fs};

use anyhow::{Context, Result, ensure};

fn main() -> Result<()> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..");
    for (name, code) in generator::generate(&root) {
        let (file, code) = (root.join("guests/go/wit").join(name), gofmt(&code)?);
        if fs::read(&file).is_ok_and(|present| present == code) {
            continue;
        }
        ensure!(!env::args().any(|flag| flag == "--check"), "guests/go/wit/{name} is stale; run `make generate`");
        fs::write(file, code)?;
    }
    Ok(())
}

fn gofmt(code: &str) -> Result<Vec<u8>> {
    let mut gofmt =
        Command::new("gofmt").stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().context("cannot run gofmt")?;
    gofmt.stdin.take().context("gofmt has no input")?.write_all(code.as_bytes())?;
    let output = gofmt.wait_with_output()?;
    ensure!(output.status.success(), "gofmt refused the generated code");
    Ok(output.stdout)
}
