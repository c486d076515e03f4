//! A shell's quoting, with `$'...'` for control characters. `shlex` lacks that, and does not say what was quoted.

use std::str::Chars;

use anyhow::{Context, Result};
use tfwasm_contract::text;

use super::ANY;

#[derive(Default)]
pub(super) struct Word {
    pub text: String,
    /// How much of the text came before the first quote.
    bare: Option<usize>,
    /// A shell would have acted on part of it.
    pub has_operator: bool,
}

impl Word {
    /// Whether it is `syntax`, unquoted.
    pub fn is(&self, syntax: &str) -> bool {
        self.bare.is_none() && self.text == syntax
    }

    pub fn assignment(&self) -> Option<(&str, &str)> {
        self.text.split_once('=').filter(|(name, _)| is_name(name) && self.bare.is_none_or(|bare| bare > name.len()))
    }
}

pub(super) fn is_name(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-.".contains(&byte))
}

pub(super) fn split(line: &str) -> Result<Vec<Word>> {
    let (mut words, mut word, mut rest) = (Vec::new(), None::<Word>, line.chars());
    while let Some(c) = rest.next() {
        if c == ' ' {
            words.extend(word.take());
            continue;
        }
        let word = word.get_or_insert_default();
        let quoted = match c {
            '\'' => until('\'', &mut rest, |_| Some("\\".into())),
            '"' => until('"', &mut rest, |rest| {
                rest.next().map(|c| if "\"\\$`".contains(c) { c.into() } else { format!("\\{c}") })
            }),
            '$' if rest.as_str().starts_with('\'') => rest.next().and_then(|_| until('\'', &mut rest, unescape)),
            '\\' => rest.next().map(String::from),
            _ => {
                word.has_operator |= "|&;<>`".contains(c);
                word.text.push(c);
                continue;
            }
        };
        word.bare.get_or_insert(word.text.len());
        word.text += &quoted.context("a quote is not closed, or an escape is unknown")?;
    }
    Ok(words.into_iter().chain(word).collect())
}

fn until(end: char, rest: &mut Chars, escaped: impl Fn(&mut Chars) -> Option<String>) -> Option<String> {
    let mut text = String::new();
    loop {
        match rest.next()? {
            '\\' => text += &escaped(rest)?,
            c if c == end => return Some(text),
            c => text.push(c),
        }
    }
}

fn unescape(rest: &mut Chars) -> Option<String> {
    let c = match rest.next()? {
        'n' => '\n',
        'r' => '\r',
        't' => '\t',
        'u' => {
            char::from_u32(u32::from_str_radix(&rest.take(4).collect::<String>(), 16).ok()?).filter(|c| *c != '\0')?
        }
        c => "\\'".contains(c).then_some(c)?,
    };
    Some(c.into())
}

pub(super) fn quote(word: &str) -> String {
    let is_plain = word.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-+./:=@%,~".contains(&byte));
    if is_plain && !["", ANY].contains(&word) { word.into() } else { always_quote(word) }
}

pub(super) fn always_quote(word: &str) -> String {
    let escaped = |special: &str| -> String {
        let each = word.chars().map(|c| match c {
            '\n' | '\r' | '\t' => c.escape_default().to_string(),
            _ if text::line(&c.to_string()).len() > c.len_utf8() => format!("\\u{:04x}", u32::from(c)),
            _ if special.contains(c) => format!("\\{c}"),
            _ => c.into(),
        });
        each.collect()
    };
    if text::line(word) == word { format!("\"{}\"", escaped("\"\\$`")) } else { format!("$'{}'", escaped("\\'")) }
}
