//! Packages: what the CLIs install and start, and the mirrors and registries that carry them.

pub mod cli_config;
mod contents;
mod launcher;
mod mirror;
pub mod oci;
mod packed;
pub mod release;
pub mod signatures;
mod version;

use contents::File;
pub use contents::{Package, lock_hash_of_folder};
pub use launcher::{ComponentFile, Launcher, executable_in};
pub use mirror::{Installed, Mirror, addresses_in};
pub use signatures::Signatures;
pub use version::Version;

/// The CLIs run the first file of a package whose name starts with this and the provider's type.
const EXECUTABLE_PREFIX: &str = "terraform-provider-";
