//! Platforms, under Go's names.

use std::env::consts;
use std::fmt;
use std::str::FromStr;

use anyhow::{Error, Result, ensure};

/// `os_arch`, such as `linux_amd64`. It is safe to use as a path segment.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Platform(String);

impl Platform {
    /// The Unix platforms that tfwasm is released for. One launcher serves them all.
    pub fn portable() -> [Platform; 4] {
        ["darwin_amd64", "darwin_arm64", "linux_amd64", "linux_arm64"].map(|name| Platform(name.into()))
    }

    pub fn current() -> Platform {
        let go_name = |rust_name| match rust_name {
            "macos" => "darwin",
            "x86_64" => "amd64",
            "aarch64" => "arm64",
            same => same,
        };
        Platform(format!("{}_{}", go_name(consts::OS), go_name(consts::ARCH)))
    }

    pub fn is_windows(&self) -> bool {
        self.0.starts_with("windows_")
    }

    /// Whether the header of `binary` fits this platform. It catches mixed-up arguments and proves nothing.
    pub fn could_run(&self, binary: &[u8]) -> bool {
        const MACH_O: &[u8] = b"\xcf\xfa\xed\xfe";
        const UNIVERSAL_MACH_O: &[u8] = b"\xca\xfe\xba\xbe";
        let machine_is = |offset: usize, amd64: u8, arm64: u8| match self.0.split_once('_') {
            Some((_, "amd64")) => binary.get(offset) == Some(&amd64),
            Some((_, "arm64")) => binary.get(offset) == Some(&arm64),
            _ => true,
        };
        if self.is_windows() {
            binary.starts_with(b"MZ")
        } else if self.0.starts_with("darwin_") {
            binary.starts_with(UNIVERSAL_MACH_O) || binary.starts_with(MACH_O) && machine_is(4, 0x07, 0x0c)
        } else {
            binary.starts_with(b"\x7fELF") && machine_is(18, 0x3e, 0xb7)
        }
    }
}

impl FromStr for Platform {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let name = text.trim().to_ascii_lowercase();
        let is_word = |word: &str| (1..=16).contains(&word.len()) && word.bytes().all(|c| c.is_ascii_alphanumeric());
        ensure!(
            name.split_once('_').is_some_and(|(os, arch)| is_word(os) && is_word(arch) && os != "macos")
                && !name.ends_with("_aarch64"),
            "{text:?} is not a platform: use Go's names, such as linux_amd64, darwin_arm64 or windows_amd64"
        );
        Ok(Platform(name))
    }
}

impl fmt::Display for Platform {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.pad(&self.0)
    }
}
