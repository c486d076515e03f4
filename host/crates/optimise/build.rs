use std::path::Path;
use std::{env, fs};

fn main() {
    println!("cargo::rerun-if-changed=src/routines.wat");
    let module = wat::parse_file("src/routines.wat").unwrap_or_else(|error| panic!("{error}"));
    fs::write(Path::new(&env::var("OUT_DIR").unwrap()).join("routines.wasm"), module).unwrap();
}
