//! Passes a stranger's output on, less what a terminal or a CI runner would obey.
//!
//! Those characters are written as JSON escapes them, so that JSON keeps its meaning. The CLIs' colours pass.

use crate::text::is_unsafe;

const MAX_SEQUENCE_BYTES: usize = 24;
/// Reset, bold, faint, underline, and the colours that can be read on either background.
const STYLES: [&str; 15] = ["", "0", "1", "2", "4", "31", "32", "33", "34", "35", "36", "37", "39", "90", "97"];

#[derive(Default)]
pub struct Defuser {
    /// A line is being edited, which takes moving the cursor.
    pub edits_lines: bool,
    pub has_escaped: bool,
    /// The start of a character or a sequence whose rest is yet to come.
    waiting: Vec<u8>,
    line: Line,
    /// How many `#` came last, up to two, not counting the word after two.
    hashes: u8,
}

#[derive(Clone, Copy, Default, PartialEq)]
enum Line {
    #[default]
    Empty,
    /// It has only this character, so many times.
    Run(char, u8),
    Blank,
    AtColon,
    /// It began with `::`.
    InCommand,
    InCommandAtColon,
    Begun,
}

pub fn defuse(text: &str) -> String {
    Defuser::default().pass(text.as_bytes(), true)
}

impl Defuser {
    pub fn pass(&mut self, bytes: &[u8], is_last: bool) -> String {
        let input = [&std::mem::take(&mut self.waiting), bytes].concat();
        let cut = input.utf8_chunks().last().map_or(0, |chunk| chunk.invalid().len());
        let (whole, cut) = input.split_at(input.len() - if is_last { 0 } else { cut });
        let (text, mut output) = (String::from_utf8_lossy(whole), String::with_capacity(input.len()));
        let mut rest = &*text;
        while let Some(first) = rest.chars().next() {
            let Some(length) = self.harmless_control(rest).or((is_last || !cut.is_empty()).then_some(0)) else { break };
            match length {
                0 if self.is_obeyed(first) => {
                    self.has_escaped = true;
                    output += &format!("\\u{:04x}", u32::from(first));
                }
                0 => output.push(first),
                _ => output += &rest[..length],
            }
            rest = &rest[length.max(first.len_utf8())..];
        }
        self.waiting = [rest.as_bytes(), cut].concat();
        output
    }

    /// The length of the one that `text` starts with, or zero. `None` if it takes more text to tell.
    fn harmless_control(&self, text: &str) -> Option<usize> {
        Some(match text.as_bytes() {
            [b'\r' | b'\x08', ..] if self.edits_lines => 1,
            [b'\r'] | [b'\x1b'] => return None,
            [b'\r', b'\n', ..] => 1,
            [b'\x1b', b'[', rest @ ..] => {
                let count =
                    rest.iter().take(MAX_SEQUENCE_BYTES).take_while(|it| it.is_ascii_digit() || **it == b';').count();
                match rest.get(count)? {
                    b'm' if text[2..2 + count].split(';').all(|style| STYLES.contains(&style)) => count + 3,
                    b'A'..=b'D' | b'J' | b'K' if self.edits_lines => count + 3,
                    _ => 0,
                }
            }
            _ => 0,
        })
    }

    /// GitHub takes `::NAME::` at the start of a line, and it, Azure and TeamCity take `##WORD[` anywhere.
    /// Buildkite folds its log at a line that starts with three of some characters and a space.
    fn is_obeyed(&mut self, c: char) -> bool {
        let ends_a_marker = c == ':' && self.line == Line::InCommandAtColon
            || c == '[' && self.hashes == 2
            || matches!((self.line, c), (Line::Run(_, 3), ' ' | '\t'));
        self.line = match (self.line, c) {
            (_, '\n') => Line::Empty,
            (Line::Empty, '-' | '+' | '~' | '^') => Line::Run(c, 1),
            (Line::Run(first, count @ ..3), _) if c == first => Line::Run(c, count + 1),
            (Line::Empty | Line::Blank, ':') => Line::AtColon,
            (Line::AtColon, ':') => Line::InCommand,
            (Line::InCommand, ':') => Line::InCommandAtColon,
            (Line::InCommand | Line::InCommandAtColon, _) => Line::InCommand,
            (Line::Empty | Line::Blank, _) if c.is_whitespace() || c == '\u{feff}' => Line::Blank,
            _ => Line::Begun,
        };
        self.hashes = match c {
            '#' => (self.hashes + 1).min(2),
            _ if self.hashes == 2 && c.is_ascii_alphabetic() => 2,
            _ => 0,
        };
        ends_a_marker || is_unsafe(c) && !matches!(c, '\n' | '\t')
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn colours_pass_and_commands_do_not() {
        let plain = "\x1b[0m\x1b[1;31mé ::1 # [a]\r\n\t:a:\n::/0\n---\n --- a\n-/+ b\n---- c";
        assert_eq!(defuse(plain), plain);
        assert_eq!(defuse("--- a\n\x1b[1m^^^ +++"), "---\\u0020a\n\x1b[1m^^^\\u0020+++");
        assert_eq!(defuse(" ::set-env::\na##[b]##vso[c"), " ::set-env:\\u003a\na##\\u005bb]##vso\\u005bc");
        assert_eq!(defuse("\x1b]0;a\x07\x1b[8m\r\u{9b}\x1b["), "\\u001b]0;a\\u0007\\u001b[8m\\u000d\\u009b\\u001b[");
    }

    #[test]
    fn where_the_stream_is_cut_changes_nothing_and_json_keeps_its_meaning() {
        let pieces =
            ["\x1b", "[", "1", ";", "m", "J", ":", "#", "~~~", "vso", "\r", "\n", " ", "é", "\u{202e}", "\u{85}"];
        let mut random = fastrand::Rng::with_seed(19);
        for _ in 0..5000 {
            let text: String = (0..random.usize(..12)).filter_map(|_| random.choice(pieces)).collect();
            let mut defuser = Defuser::default();
            let streamed: String =
                text.as_bytes().chunks(random.usize(1..4)).map(|it| defuser.pass(it, false)).collect();
            let output = streamed + &defuser.pass(&[], true);
            assert_eq!(output, defuse(&text));
            assert!(!["##[", "##vso[", "\x1b[J"].iter().any(|marker| output.contains(marker)), "{output:?}");
            assert!(
                !output.lines().any(|line| line.trim_start().strip_prefix("::").is_some_and(|it| it.contains("::"))),
                "{output:?}"
            );
            let json = defuse(&serde_json::to_string(&text).unwrap());
            assert_eq!(serde_json::from_str::<String>(&json).unwrap(), text);
        }
    }
}
