//! Generates the protobuf messages.

const FILES: [&str; 4] = ["tfplugin5.proto", "tfplugin6.proto", "plugin.proto", "health.proto"];

fn main() -> Result<(), Box<dyn std::error::Error>> {
    FILES.iter().for_each(|file| println!("cargo::rerun-if-changed={file}"));
    Ok(prost_build::compile_fds(protox::compile(FILES, ["."])?)?)
}
