//! `--memory`, `--disk` and `--compute`.

use std::fmt;
use std::time::Duration;

use anyhow::{Result, anyhow};
use bytesize::ByteSize;

use crate::rules::Target;
use crate::{Grants, Rule};

const DEFAULT_MEMORY: u64 = 2 << 30;
const DEFAULT_DISK: u64 = 10 << 30;
const DEFAULT_COMPUTE: Duration = Duration::from_secs(5 * 60);
const MAX_COMPUTE: Duration = Duration::from_secs(30 * 24 * 3600);

impl Grants {
    /// Bytes of memory.
    pub fn memory(&self) -> u64 {
        self.limit(|rule| if let Rule::Memory(size) = rule { Some(size.0) } else { None }).unwrap_or(DEFAULT_MEMORY)
    }

    /// Bytes that an instance may add to the disk.
    pub fn disk(&self) -> u64 {
        self.limit(|rule| if let Rule::Disk(size) = rule { Some(size.0) } else { None }).unwrap_or(DEFAULT_DISK)
    }

    /// How long a guest may compute without waiting for anything.
    pub fn compute(&self) -> Duration {
        self.limit(|rule| if let Rule::Compute(span) = rule { Some(span.0) } else { None }).unwrap_or(DEFAULT_COMPUTE)
    }

    fn limit<T>(&self, value: impl Fn(&Rule) -> Option<T>) -> Option<T> {
        self.held.iter().rev().find_map(|grant| value(&grant.rule))
    }
}

/// A number of bytes that prints without rounding.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Size(u64);

impl Size {
    pub(crate) fn parse(text: &str) -> Result<Size> {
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
pub struct Span(Duration);

impl Span {
    pub(crate) fn parse(text: &str) -> Result<Span> {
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

impl Target for Size {}
impl Target for Span {}
