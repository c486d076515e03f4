//! Packages: what the CLIs install and start, and the mirrors and registries that carry them.

pub mod cli_config;
mod contents;
mod launcher;
mod mirror;
pub mod oci;
mod platform;
pub mod release;
mod version;

pub use contents::{File, Package};
pub use launcher::{Component, Launcher};
pub use mirror::{Installed, Locked, Mirror, Staged};
pub use platform::Platform;
pub use version::Version;

/// The CLIs run the first file of a package whose name starts with this and the provider's type.
const EXECUTABLE_PREFIX: &str = "terraform-provider-";
