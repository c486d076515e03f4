//! What the end-to-end tests share: a private world for each, the real CLIs, and a gRPC client.

mod grpc;
mod process;
pub mod values;
mod workspace;

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

pub use grpc::{Client, Plugin};
pub use process::{Background, Run};
pub use workspace::Workspace;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Cli {
    Terraform,
    Tofu,
}

impl Cli {
    pub fn program(self) -> &'static str {
        match self {
            Cli::Terraform => "terraform",
            Cli::Tofu => "tofu",
        }
    }

    /// The registry that it assumes for an address without a host.
    pub fn registry(self) -> &'static str {
        match self {
            Cli::Terraform => "registry.terraform.io",
            Cli::Tofu => "registry.opentofu.org",
        }
    }
}

/// Makes two tests of each function: `NAME::terraform` and `NAME::tofu`.
macro_rules! under_each_cli {
    ($($(#[$doc:meta])* fn $name:ident($cli:ident: Cli) $body:block)*) => {$(
        $(#[$doc])*
        fn $name($cli: $crate::harness::Cli) $body

        mod $name {
            #[test]
            fn terraform() {
                super::$name($crate::harness::Cli::Terraform);
            }

            #[test]
            fn tofu() {
                super::$name($crate::harness::Cli::Tofu);
            }
        }
    )*};
}
pub(crate) use under_each_cli;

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

/// Waits for something that must happen. The deadline only keeps a failure from hanging.
#[track_caller]
pub fn eventually(what: &str, mut happened: impl FnMut() -> bool) {
    let start = Instant::now();
    while !happened() {
        assert!(start.elapsed() < Duration::from_secs(120), "gave up waiting until {what}");
        std::thread::sleep(Duration::from_millis(10));
    }
}
