//! A provider that the module holds to one package.

use std::fmt;

use anyhow::{Context, Result, bail};
use tfwasm_contract::Address;
use tfwasm_package::Version;

/// `.tfwasm.toml` does not know what `install` has put in a mirror, so the module itself records that.
const RECORD: &str = "# Installed:";

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Pin {
    /// As it was installed, with or without a host, since the hash depends on that.
    pub address: Address,
    pub version: Version,
    pub hash: String,
}

impl Pin {
    /// Those that `module` records. No word of theirs can be more than text in HCL.
    pub(super) fn recorded_in(module: &str) -> Result<Vec<Pin>> {
        let records = (1..).zip(module.lines()).filter_map(|(at, line)| Some((at, line.trim().strip_prefix(RECORD)?)));
        let parse = |(at, record)| {
            Pin::parse(record).with_context(|| {
                format!(
                    "line {at} is damaged. Restore it from git, or delete it and run `tfwasm install` with --relock"
                )
            })
        };
        records.map(parse).collect()
    }

    fn parse(record: &str) -> Result<Pin> {
        let is_digit = |c: char| c.is_ascii_alphanumeric() || "+/=".contains(c);
        let is_hash = |hash: &str| hash.strip_prefix("h1:").is_some_and(|digits| digits.chars().all(is_digit));
        match record.split_whitespace().collect::<Vec<_>>()[..] {
            [address, version, hash] if is_hash(hash) => {
                Ok(Pin { address: address.parse()?, version: version.parse()?, hash: hash.into() })
            }
            _ => bail!("it needs an address, a version and an h1: hash"),
        }
    }

    pub fn is_of(&self, version: &Version, hash: &str) -> bool {
        self.version == *version && self.hash == hash
    }

    /// For a project that does not keep to it.
    pub(crate) fn advice(&self) -> String {
        let Pin { address, version, .. } = self;
        format!(
            "Run `tfwasm install {address} --version {version} FILE.wasm` here, or leave the sandbox with `tfwasm uninstall {address} --only-here`"
        )
    }
}

/// Its record.
impl fmt::Display for Pin {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{RECORD} {} {} {}", self.address, self.version, self.hash)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_changed_record_reads_back_as_plain_words_or_names_its_line() {
        let (record, mut random) = ("# Installed: example.com:8/a/b 1.0.0-rc.1 h1:aB+/=", fastrand::Rng::with_seed(17));
        assert_eq!(Pin::recorded_in(record).unwrap()[0].to_string(), record);
        for _ in 0..2000 {
            let (mut changed, at) = (record.to_owned(), random.usize(RECORD.len()..record.len()));
            changed.replace_range(at..=at, ["", " ", "\"", "${a}", "\\", "|", "(", "/", "X", "é"][random.usize(..10)]);
            match Pin::recorded_in(&format!("\n{changed}")) {
                Ok(pins) => {
                    let text = pins[0].to_string();
                    assert!(!text.contains(['"', '$', '\\', '|', '(']), "{text}");
                    assert_eq!(Pin::recorded_in(&text).unwrap(), pins);
                }
                Err(error) => assert!(error.to_string().starts_with("line 2 ")),
            }
        }
    }
}
