//! What `make` builds or installs for the tests.

use std::path::{Path, PathBuf};

use crate::Workspace;

pub fn repository() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap()
}

/// Something that `make` builds, by its path under `target/`.
pub fn built(path: &str) -> PathBuf {
    let file = repository().join("target").join(path);
    assert!(file.exists(), "{} is missing; `make test` builds it", file.display());
    file
}

pub fn tfwasm_binary() -> PathBuf {
    built("release/tfwasm")
}

/// An example or a test guest.
pub fn guest(name: &str) -> PathBuf {
    built(&format!("guests/{name}.wasm"))
}

/// The executable of HashiCorp's null provider.
pub fn native_null() -> PathBuf {
    let only_entry = |folder: PathBuf| {
        let mut entries = std::fs::read_dir(&folder).unwrap_or_else(|_| panic!("`make test` installs {folder:?}"));
        entries.next().unwrap().unwrap().path()
    };
    let versions = repository().join(".tools/native-null/plugins/registry.terraform.io/hashicorp/null");
    // The version, the platform, the executable.
    only_entry(only_entry(only_entry(versions)))
}

/// Writes a copy of the raw guest with these settings, as the component `name`, and returns its path.
pub fn raw(workspace: &Workspace, name: &str, settings: &str) -> String {
    const MARKER: &[u8] = b"RAW-SETTINGS:  ";
    let mut bytes = std::fs::read(guest("raw")).unwrap();
    let start = bytes.windows(MARKER.len()).position(|window| window == MARKER).unwrap() + MARKER.len();
    bytes[start..start + settings.len()].copy_from_slice(settings.as_bytes());
    let path = workspace.path(&format!("{name}.wasm"));
    std::fs::write(&path, bytes).unwrap();
    path.to_str().unwrap().into()
}
