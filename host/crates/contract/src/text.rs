//! Keeps text from a guest or a user from being taken for anything else.

use std::borrow::Cow;

pub use crate::defuse::{Defuser, defuse};

/// Escapes whatever could move a terminal's cursor, reorder what it shows, or start a new line.
pub fn line(text: &str) -> Cow<'_, str> {
    escape(text, is_unsafe)
}

/// Like [`line`], but keeps line feeds and tabs, for text that is shown inside a frame or indented.
pub fn paragraphs(text: &str) -> Cow<'_, str> {
    let is_unsafe = |c| is_unsafe(c) && !matches!(c, '\n' | '\t');
    match text.contains("\r\n") {
        true => escape(&text.replace("\r\n", "\n"), is_unsafe).into_owned().into(),
        false => escape(text, is_unsafe),
    }
}

/// Quotes one word of a command that the reader may paste into a POSIX shell.
pub fn shell_word(word: &str) -> String {
    let word = line(word);
    shlex::try_quote(&word).expect("NUL, the only thing that cannot be quoted, was escaped").into_owned()
}

/// Cuts `text` to at most `limit` bytes and says so.
pub fn clip(text: &str, limit: usize) -> Cow<'_, str> {
    let end = text.floor_char_boundary(limit);
    if end == text.len() { text.into() } else { format!("{}… (cut)", &text[..end]).into() }
}

pub(crate) fn is_unsafe(c: char) -> bool {
    c.is_control()
        || matches!(c, '\u{61c}' | '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

fn escape(text: &str, is_unsafe: impl Fn(char) -> bool) -> Cow<'_, str> {
    if !text.chars().any(&is_unsafe) {
        return text.into();
    }
    let mut escaped = String::with_capacity(text.len() + 8);
    for c in text.chars() {
        match is_unsafe(c) {
            true => escaped.extend(c.escape_default()),
            false => escaped.push(c),
        }
    }
    escaped.into()
}

/// The CLIs put full stops after the error of a schema, which must not become part of an indented command.
pub fn for_a_schema_error(detail: &str) -> String {
    let ends_in_a_command = detail.lines().last().is_some_and(|line| line.starts_with(' '));
    format!("{detail}{}", if ends_in_a_command { "\n\nThen try again" } else { "" })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn controls_are_escaped_and_not_dropped() {
        assert_eq!(line("é\x1b[2J\n\u{202e}"), "é\\u{1b}[2J\\n\\u{202e}");
        assert_eq!(paragraphs("a\r\n\tb\rc"), "a\n\tb\\rc");
    }

    #[test]
    fn a_quoted_word_stays_one_word() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..2000 {
            let word: String = (0..random.usize(..8))
                .filter_map(|_| random.choice("a '\"$`\\;*\n\0é".chars().collect::<Vec<_>>()))
                .collect();
            assert_eq!(shlex::split(&shell_word(&word)), Some(vec![line(&word).into_owned()]));
        }
    }

    #[test]
    fn clipping_keeps_whole_characters() {
        assert_eq!(clip("aé", 2), "a… (cut)");
        assert_eq!(clip("aé", 3), "aé");
    }
}
