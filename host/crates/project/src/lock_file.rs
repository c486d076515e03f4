//! `.terraform.lock.hcl`. An edit touches only one provider's version and hashes.

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail};
use hcl_edit::Span;
use hcl_edit::expr::Expression;
use hcl_edit::structure::{Block, Body};
use tfwasm_contract::Address;
use tfwasm_machine::read_text;
use tfwasm_package::Version;
use tfwasm_package::cli_config::Cli;

pub const NAME: &str = ".terraform.lock.hcl";

pub struct LockFile {
    pub path: PathBuf,
    /// Empty if there is no such file.
    pub(crate) original: String,
    pub(crate) text: String,
    pub providers: BTreeMap<Address, Locked>,
}

pub struct Locked {
    pub version: Version,
    pub hashes: Vec<String>,
    /// The block's other arguments, as they are written.
    others: Vec<String>,
    block: Range<usize>,
}

impl LockFile {
    pub(crate) fn read(folder: &Path) -> Result<LockFile> {
        let path = folder.join(NAME);
        let read = || LockFile::parse(read_text(&path)?, &path);
        read().with_context(|| format!("cannot use {}", path.display()))
    }

    fn parse(text: String, path: &Path) -> Result<LockFile> {
        Ok(LockFile { path: path.into(), providers: providers_in(&text)?, original: text.clone(), text })
    }

    /// The one that wrote it.
    pub fn cli(&self) -> Cli {
        let is_tofus = |address: &Address| address.host() == Some(Cli::Tofu.registry());
        let is_tofu = self.text.contains("\"tofu init\"")
            || !self.text.contains("\"terraform init\"") && self.providers.keys().any(is_tofus);
        if is_tofu { Cli::Tofu } else { Cli::Terraform }
    }

    /// The locked provider that the operator means by `address`.
    pub fn find(&self, address: &Address) -> Result<&Address> {
        match self.providers.keys().filter(|locked| address.covers(locked)).collect::<Vec<_>>()[..] {
            [only] => Ok(only),
            [first, ..] => bail!("{} has {address} from both registries; name one, as in {first}", self.path.display()),
            [] => {
                let all: Vec<_> = self.providers.keys().map(Address::to_string).collect();
                bail!("{} does not have {address}. It has {}", self.path.display(), all.join(", "))
            }
        }
    }

    /// In the CLIs' own layout, so that `init` finds nothing to change.
    pub(crate) fn set(&mut self, address: &Address, version: &Version, hashes: &[String]) -> Result<()> {
        let old = self.providers.get(address);
        if old.is_some_and(|old| old.version == *version && old.hashes == hashes) {
            return Ok(());
        }
        let others = old.map_or(&[][..], |old| &old.others);
        let padding = if others.is_empty() { "" } else { "    " };
        let mut block = format!("provider \"{address}\" {{\n  version{padding} = \"{version}\"\n");
        block.extend(others.iter().map(|argument| format!("  {argument}\n")));
        if !hashes.is_empty() {
            let lines: String =
                hashes.iter().map(|hash| format!("    {},\n", serde_json::Value::from(&**hash))).collect();
            block += &format!("  hashes = [\n{lines}  ]\n");
        }
        let (place, new) = match old {
            Some(old) => (old.block.clone(), block + "}"),
            None => (self.text.len()..self.text.len(), format!("\n{block}}}\n")),
        };
        let newline = if self.text.contains("\r\n") { "\r\n" } else { "\n" };
        self.text.replace_range(place, &new.replace('\n', newline));
        self.providers = providers_in(&self.text)?;
        Ok(())
    }
}

fn providers_in(text: &str) -> Result<BTreeMap<Address, Locked>> {
    // Spaces in place of a byte order mark keep the offsets.
    let text = text.strip_prefix('\u{feff}').map_or(text.into(), |rest| format!("   {rest}"));
    let body: Body = text.parse().map_err(|error: hcl_edit::parser::Error| {
        anyhow!("line {} is not valid HCL. If a merge left its marks there, resolve them", error.location().line())
    })?;
    let read = |block: &Block| {
        let address: Address = block.labels.first().context("a provider block has no address")?.parse()?;
        let version = block.body.get_attribute("version").and_then(|it| it.value.as_str());
        // The CLIs would evaluate anything else, and so could find a hash that is not seen here.
        let plain = |list: &Expression| list.as_array()?.iter().map(|hash| hash.as_str().map(String::from)).collect();
        let hashes = block.body.get_attribute("hashes").map_or(Some(Vec::new()), |it| plain(&it.value));
        let others = block.body.attributes().filter(|it| !["version", "hashes"].contains(&it.key.as_str()));
        let locked = Locked {
            version: version.with_context(|| format!("{address} has no version"))?.parse()?,
            hashes: hashes.with_context(|| format!("the hashes of {address} are not a list of plain strings"))?,
            others: others.filter_map(|it| Some(text.get(it.span()?)?.into())).collect(),
            block: block.span().context("a block has no place")?,
        };
        Ok((address, locked))
    };
    body.get_blocks("provider").map(read).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    const TEXT: &str = r#"# Mine.

provider "registry.terraform.io/a/b" {
  version     = "1.0.0"
  constraints = "~> 1.0"
  hashes = [
    "h1:one",
    "zh:two",
  ]
}

provider "registry.terraform.io/c/d" {
  version = "2.0.0"
}
"#;

    #[test]
    fn any_series_of_edits_reads_back_and_can_be_undone_to_the_byte() {
        let addresses = ["a/b", "c/d"].map(|name| format!("registry.terraform.io/{name}").parse::<Address>().unwrap());
        let mut random = fastrand::Rng::with_seed(17);
        for original in [TEXT.into(), format!("\u{feff}{}", TEXT.replace('\n', "\r\n"))] {
            let mut lock = LockFile::parse(original.clone(), "lock".as_ref()).unwrap();
            for _ in 0..100 {
                let (address, version) = (&addresses[random.usize(..2)], format!("1.{}.0", random.u8(..3)));
                let hashes: Vec<_> = (0..random.usize(..3)).map(|_| format!("h1:{}", random.u8(..))).collect();
                lock.set(address, &version.parse().unwrap(), &hashes).unwrap();
                assert_eq!(
                    (lock.providers[address].version.to_string(), &lock.providers[address].hashes),
                    (version, &hashes)
                );
            }
            lock.set(&addresses[0], &"1.0.0".parse().unwrap(), &["h1:one".into(), "zh:two".into()]).unwrap();
            lock.set(&addresses[1], &"2.0.0".parse().unwrap(), &[]).unwrap();
            assert_eq!(lock.text, original);
        }
    }
}
