//! One line of the policy, which is also one flag of `tfwasm grant`.

use std::fmt;
use std::time::Duration;

use anyhow::{Result, anyhow, ensure};
use base64::prelude::{BASE64_STANDARD, Engine as _};
use bytesize::ByteSize;

use super::{Folder, Pattern, PostUrl, Secret, Variables};
use crate::address::Address;
use crate::digest::Digest;
use crate::text;

const MAX_RULE_LENGTH: usize = 4096;
const MAX_COMPUTE: Duration = Duration::from_secs(30 * 24 * 3600);

/// Declares each kind of rule: its flag, which is also its key in the file, its value and its parser.
macro_rules! rules {
    ($($variant:ident($value:ty) = $name:literal, $parse:expr;)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Kind { $($variant),* }

        #[derive(Clone, Debug, PartialEq, Eq)]
        pub enum Rule { $($variant($value)),* }

        impl Kind {
            pub const ALL: &[Kind] = &[$(Kind::$variant),*];

            pub fn name(self) -> &'static str {
                match self { $(Kind::$variant => $name),* }
            }

            fn parse(self, text: &str) -> Result<Rule> {
                match self { $(Kind::$variant => $parse(text).map(Rule::$variant)),* }
            }
        }

        impl Rule {
            pub fn kind(&self) -> Kind {
                match self { $(Rule::$variant(_) => Kind::$variant),* }
            }

            /// The flag's argument, in its normal spelling.
            pub fn target(&self) -> String {
                match self { $(Rule::$variant(value) => value.to_string()),* }
            }
        }
    };
}

rules! {
    Component(Digest) = "component", str::parse;
    Native(String) = "native", parse_native_hash;
    Http(Pattern) = "http", Pattern::parse_origin;
    PlanPost(PostUrl) = "plan-post", PostUrl::parse;
    Tcp(Pattern) = "tcp", Pattern::parse_endpoint;
    Read(Folder) = "read", Folder::parse;
    Write(Folder) = "write", Folder::parse;
    Env(Variables) = "env", Variables::parse;
    Secret(Secret) = "secret", Secret::parse;
    Memory(Size) = "memory", Size::parse;
    Compute(Span) = "compute", Span::parse;
}

impl Kind {
    pub fn named(name: &str) -> Option<Kind> {
        Kind::ALL.iter().copied().find(|kind| kind.name() == name)
    }

    /// A provider has one value for a limit, and a list of everything else.
    pub fn is_limit(self) -> bool {
        matches!(self, Kind::Memory | Kind::Compute)
    }

    pub fn can_be_apply_only(self) -> bool {
        matches!(self, Kind::Http | Kind::Tcp | Kind::Write)
    }
}

impl Rule {
    /// False for the rules that say which code an address stands for.
    pub fn is_access(&self) -> bool {
        !matches!(self, Rule::Component(_) | Rule::Native(_))
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Grant {
    pub rule: Rule,
    /// Changes are allowed only once the instance has begun to apply.
    pub apply_only: bool,
    /// The folder may be written although that can change what Terraform runs.
    pub force: bool,
}

impl Grant {
    pub fn parse(kind: Kind, target: &str) -> Result<Grant> {
        let name = kind.name();
        ensure!(target.len() <= MAX_RULE_LENGTH, "this {name} rule is longer than {MAX_RULE_LENGTH} bytes");
        let target = target.trim();
        let rule = match text::line(target) == target {
            true => kind.parse(target),
            false => Err(anyhow!("it contains a control character")),
        };
        rule.map(Grant::from).map_err(|why| anyhow!("{target:?} is not a valid {name} rule: {why}"))
    }

    /// Sets whichever of the two marks this kind of grant can carry.
    pub fn marked(self, apply_only: bool, force: bool) -> Grant {
        let kind = self.rule.kind();
        Grant { apply_only: apply_only && kind.can_be_apply_only(), force: force && kind == Kind::Write, ..self }
    }

    fn flag(&self) -> String {
        let target = self.rule.target();
        let separator = if target.starts_with('-') { '=' } else { ' ' };
        format!("--{}{separator}{}", self.rule.kind().name(), text::shell_word(&target))
    }
}

impl From<Rule> for Grant {
    fn from(rule: Rule) -> Grant {
        Grant { rule, apply_only: false, force: false }
    }
}

/// The flags that give this grant, quoted for a shell.
impl fmt::Display for Grant {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&flags(&[self]))
    }
}

/// The command that gives `grants`. `--apply-only` marks a whole command, so a mix takes two, one on each line.
pub fn command(address: &Address, grants: &[Grant]) -> String {
    let (always, apply_only): (Vec<_>, Vec<_>) = grants.iter().partition(|grant| !grant.apply_only);
    let groups = match always.iter().any(|grant| grant.rule.kind().can_be_apply_only()) {
        true => vec![always, apply_only],
        false => vec![grants.iter().collect()],
    };
    let groups = groups.iter().filter(|group| !group.is_empty());
    groups.map(|group| format!("tfwasm grant {address} {}", flags(group))).collect::<Vec<_>>().join("\n")
}

fn flags(grants: &[&Grant]) -> String {
    let mut words: Vec<_> = grants.iter().map(|grant| grant.flag()).collect();
    words.extend(grants.iter().any(|grant| grant.apply_only).then(|| "--apply-only".into()));
    words.extend(grants.iter().any(|grant| grant.force).then(|| "--force".into()));
    words.join(" ")
}

fn parse_native_hash(text: &str) -> Result<String> {
    let hash = text.strip_prefix("h1:").and_then(|hash| BASE64_STANDARD.decode(hash).ok());
    ensure!(hash.is_some_and(|hash| hash.len() == 32), "copy the hash that starts with h1: from .terraform.lock.hcl");
    Ok(text.into())
}

/// A number of bytes that prints without rounding.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Size(pub u64);

impl Size {
    fn parse(text: &str) -> Result<Size> {
        let size = text.parse::<ByteSize>().ok().filter(|size| *size >= ByteSize::mb(1));
        size.map(|size| Size(size.0)).ok_or_else(|| anyhow!("write a size of at least 1MB, such as 512MiB or 4GB"))
    }
}

impl fmt::Display for Size {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let units = [(bytesize::GIB, "GiB"), (bytesize::GB, "GB"), (bytesize::MIB, "MiB"), (bytesize::MB, "MB")];
        let (unit, name) = units.into_iter().find(|(unit, _)| self.0.is_multiple_of(*unit)).unwrap_or((1, ""));
        write!(f, "{}{name}", self.0 / unit)
    }
}

/// A length of time that prints as one word.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Span(pub Duration);

impl Span {
    fn parse(text: &str) -> Result<Span> {
        // In lower case, because humantime reads `10M` as months.
        let span = humantime::parse_duration(&text.to_ascii_lowercase()).ok();
        let span = span.filter(|span| (Duration::from_millis(1)..=MAX_COMPUTE).contains(span));
        span.map(Span).ok_or_else(|| anyhow!("write a time between 1ms and 30d with its unit, such as 90s or 10m"))
    }
}

impl fmt::Display for Span {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&humantime::format_duration(self.0).to_string().replace(' ', ""))
    }
}
