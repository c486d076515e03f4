//! Generates the protobuf messages.

use std::path::Path;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    if !Path::new("proto").is_dir() {
        return Err("host/proto should be a symbolic link; clone with `git -c core.symlinks=true`".into());
    }
    println!("cargo::rerun-if-changed=proto");
    // The compiler notices a changed embedded file, but not a new one.
    println!("cargo::rerun-if-changed=assets");
    let descriptors = protox::compile(["tfplugin6.proto", "plugin.proto", "health.proto"], ["proto"])?;
    Ok(tonic_prost_build::configure().build_client(false).build_server(false).compile_fds(descriptors)?)
}
