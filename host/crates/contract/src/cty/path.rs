//! Where in a value a flaw lies.

use std::fmt::Display;

use anyhow::{Error, anyhow};

use crate::text;

pub enum Step<'a> {
    Index(usize),
    Name(&'a [u8]),
}

impl Step<'_> {
    fn show(&self) -> String {
        match self {
            Step::Index(index) => format!("[{index}]"),
            Step::Name(name) => format!(".{}", show_name(name)),
        }
    }
}

pub fn show_name(name: &[u8]) -> String {
    String::from_utf8_lossy(&name[..name.len().min(100)]).into()
}

pub fn locate<'a>(path: impl IntoIterator<Item = &'a Step<'a>>, flaw: impl Display) -> Error {
    match path.into_iter().map(Step::show).collect::<String>() {
        path if path.is_empty() => anyhow!("{flaw}"),
        path => anyhow!("at {}, {flaw}", text::clip(&path, 300)),
    }
}
