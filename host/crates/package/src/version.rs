//! Provider versions.

use std::fmt;
use std::str::FromStr;

use anyhow::{Error, Result, anyhow, ensure};
use serde::{Deserialize, Serialize};

const MAX_LENGTH: usize = 64;

/// A semantic version that the CLIs can select. It is safe to use as a path segment.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Version(semver::Version);

impl Version {
    fn parse(text: &str) -> Result<Self> {
        let text = text.trim();
        ensure!(text.len() <= MAX_LENGTH, "it is longer than {MAX_LENGTH} characters");
        let version = semver::Version::parse(text.strip_prefix(['v', 'V']).unwrap_or(text))
            .map_err(|_| anyhow!("write three numbers, such as 1.2.0 or 1.2.0-beta.1"))?;
        ensure!(version != semver::Version::new(0, 0, 0), "the CLIs read 0.0.0 as no version; use 0.0.1");
        Ok(Version(version))
    }
}

impl FromStr for Version {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        // One flat message, because clap and serde show only the outermost error.
        Self::parse(text).map_err(|why| anyhow!("{text:?} is not a provider version: {why}"))
    }
}

impl TryFrom<String> for Version {
    type Error = Error;

    fn try_from(text: String) -> Result<Self> {
        text.parse()
    }
}

impl From<Version> for String {
    fn from(version: Version) -> Self {
        version.to_string()
    }
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.0.fmt(f)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_git_tag_is_a_version() {
        assert_eq!(" v1.2.0-rc.1\r".parse::<Version>().unwrap().to_string(), "1.2.0-rc.1");
    }

    #[test]
    fn paths_and_ranges_are_not() {
        for text in ["", "1.0", "..", "1.0.0/../x", "1.0.0-a\\b", "~> 1.0.0", "0.0.0", "01.0.0"] {
            assert!(text.parse::<Version>().is_err(), "{text}");
        }
    }
}
