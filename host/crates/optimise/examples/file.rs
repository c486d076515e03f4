//! `file IN.wasm OUT.wasm`: optimises any program that Go built for wasip1.

use std::{env, fs};

use anyhow::{Result, bail};

fn main() -> Result<()> {
    let [_, input, output] = &env::args().collect::<Vec<_>>()[..] else { bail!("give the input, and the output") };
    let optimised = tfwasm_optimise::optimise(&fs::read(input)?, true)?;
    eprintln!("Left alone: {}", optimised.left_alone.join(" "));
    Ok(fs::write(output, optimised.module)?)
}
