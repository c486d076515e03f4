//! `file 26 IN.wasm OUT.wasm`: optimises any program that Go 1.26 built for wasip1.

use std::{env, fs};

use anyhow::{Result, bail};

fn main() -> Result<()> {
    let [_, release, input, output] = &env::args().collect::<Vec<_>>()[..] else {
        bail!("give Go's minor version, the input, and the output")
    };
    let optimised = tfwasm_optimise::optimise(&fs::read(input)?, Some(release.parse()?))?;
    eprintln!("Left alone: {}", optimised.left_alone.join(" "));
    Ok(fs::write(output, optimised.module)?)
}
