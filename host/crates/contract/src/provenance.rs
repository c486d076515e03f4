//! What a component says of its own build. Nothing checks it but building the same bytes again.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Provenance {
    /// A Go module's path, or a crate's name.
    pub module: String,
    #[serde(flatten)]
    pub revision: Revision,
    /// The compiler, and the tfwasm that drove it.
    pub toolchain: String,
    /// Each name with its versions.
    pub dependencies: BTreeMap<String, String>,
}

/// Which state of the source it was. Each is `None` if unknown, as outside of git.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Revision {
    pub version: Option<String>,
    pub commit: Option<String>,
    pub clean: Option<bool>,
}

impl Provenance {
    /// A custom section of the outermost component, with this as JSON.
    pub const SECTION: &str = "tfwasm:provenance";
}
