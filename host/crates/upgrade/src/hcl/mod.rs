//! HCL as text. hcl-edit finds the spans, and edits are spliced in at them: its printer would change line ends and
//! the spelling of strings.

mod layout;
mod outline;
mod parse;
mod scope;

use std::borrow::Cow;
use std::cell::LazyCell;
use std::fmt::Write;
use std::ops::Range;

use hcl_edit::Ident;
use hcl_edit::expr::Expression;
use hcl_edit::visit::{self, Visit};
use similar::{Algorithm, DiffOp};

pub use layout::keep_formatted;
pub use outline::Outline;
pub use parse::{SyntaxError, parse};
pub use scope::{Form, Item, Scope};

pub type Span = Range<usize>;

/// Text to put in a span's place.
pub type Splice = (Span, String);

/// Every parsed node has one.
pub fn span(node: &impl hcl_edit::Span) -> Span {
    node.span().unwrap_or_default()
}

/// Spans overlap only where both are deleted.
pub fn splice(text: &str, mut splices: Vec<Splice>) -> String {
    splices.sort_by_key(|(span, _)| (span.start, span.end));
    let (mut result, mut done) = (String::with_capacity(text.len()), 0);
    for (span, replacement) in splices {
        result += text.get(done..span.start).unwrap_or_default();
        result += &replacement;
        done = done.max(span.end);
    }
    result + &text[done..]
}

/// The span of a name, less the quotes that it may have.
pub fn unquoted(text: &str, name: Span) -> Span {
    match text[name.clone()].starts_with('"') {
        true => name.start + 1..name.end - 1,
        false => name,
    }
}

pub fn is_identifier(text: &str) -> bool {
    Ident::try_new(text).is_ok()
}

/// A string literal that means exactly `text`.
pub fn quote(text: &str) -> String {
    let mut quoted = String::from('"');
    for (at, c) in text.char_indices() {
        let (spelled, rest) = text[at..].split_at(c.len_utf8());
        let _ = match c {
            '"' | '\\' => write!(quoted, "\\{c}"),
            '\n' => write!(quoted, "\\n"),
            '\t' => write!(quoted, "\\t"),
            '$' | '%' if rest.starts_with('{') => write!(quoted, "{c}{c}"),
            // Left alone, it would pair up with the escape that follows.
            '$' | '%' if rest.trim_start_matches(['$', '%']).starts_with('{') => write!(quoted, "\\u{:04x}", c as u32),
            _ if matches!(tfwasm_contract::text::line(spelled), Cow::Owned(_)) => write!(quoted, "\\u{:04x}", c as u32),
            _ => write!(quoted, "{c}"),
        };
    }
    quoted + "\""
}

/// The line end that `text` uses.
pub fn newline(text: &str) -> &'static str {
    if text.split_once('\n').is_some_and(|(line, _)| line.ends_with('\r')) { "\r\n" } else { "\n" }
}

/// Counted from 1.
pub fn line_of(text: &str, offset: usize) -> usize {
    memchr::memchr_iter(b'\n', &text.as_bytes()[..offset]).count() + 1
}

/// Says where a line of `from` is in `to`, another version of the same text. They are compared once, on first use.
pub fn line_map(from: &str, to: &str) -> impl Fn(usize) -> usize {
    let hunks = LazyCell::new(move || {
        let words = |text| str::lines(text).map(|line| line.split_whitespace().collect()).collect::<Vec<Vec<&str>>>();
        similar::capture_diff_slices(Algorithm::Myers, &words(from), &words(to))
    });
    move |line| match hunks.get(hunks.partition_point(|hunk| hunk.old_range().end < line)).map(DiffOp::as_tag_tuple) {
        Some((_, old, new)) => new.start + line.saturating_sub(old.start).clamp(1, new.len().max(1)),
        None => line,
    }
}

/// The spaces that start the line at `offset`.
pub fn indent_at(text: &str, offset: usize) -> &str {
    let line = &text[text[..offset].rfind('\n').map_or(0, |at| at + 1)..];
    &line[..line.len() - line.trim_start_matches([' ', '\t']).len()]
}

/// The comment that `text` starts with, less its line end.
fn leading_comment(text: &str) -> Option<&str> {
    match text.as_bytes() {
        [b'#', ..] | [b'/', b'/', ..] => text.lines().next(),
        [b'/', b'*', ..] => text[2..].find("*/").map(|end| &text[..end + 4]),
        _ => None,
    }
}

/// Cuts text that holds no strings into comments and single characters, each with its offset.
fn pieces(gap: &str) -> impl Iterator<Item = (usize, &str)> {
    let mut at = 0;
    std::iter::from_fn(move || {
        let length = leading_comment(&gap[at..]).map(str::len).or(gap[at..].chars().next().map(char::len_utf8))?;
        at += length;
        Some((at - length, &gap[at - length..at]))
    })
}

/// The first `mark` in the text between two expressions that is not in a comment.
pub fn find_mark(gap: &str, mark: &str) -> Option<usize> {
    pieces(gap).find(|(_, piece)| *piece == mark).map(|(at, _)| at)
}

/// The comments in the text between two expressions.
pub fn comments(gap: &str) -> impl Iterator<Item = &str> {
    pieces(gap).filter_map(|(_, piece)| leading_comment(piece))
}

/// Collects the spans of the outermost strings, templates and heredocs, in order.
#[derive(Default)]
struct Strings(Vec<Span>);

impl Visit for Strings {
    fn visit_expr(&mut self, node: &Expression) {
        match node {
            Expression::String(_) | Expression::StringTemplate(_) | Expression::HeredocTemplate(_) => {
                self.0.push(span(node));
            }
            _ => visit::visit_expr(self, node),
        }
    }

    fn visit_block_label(&mut self, node: &hcl_edit::structure::BlockLabel) {
        self.0.push(span(node));
    }
}

/// Whether nothing may follow the expression on its last line.
pub fn ends_in_heredoc(text: &str, expression: &Expression) -> bool {
    let mut strings = Strings::default();
    strings.visit_expr(expression);
    strings.0.last().is_some_and(|last| last.end == span(expression).end && text[last.clone()].starts_with("<<"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn quoted_text_reads_back_as_itself() {
        let mut random = fastrand::Rng::with_seed(1);
        let alphabet: Vec<char> = "$$%%{{}~\"\\\n\r\0\x1b\u{202e}aé😀".chars().collect();
        for _ in 0..3000 {
            let text: String = (0..random.usize(..8)).map(|_| alphabet[random.usize(..alphabet.len())]).collect();
            let quoted = quote(&text);
            assert_eq!(tfwasm_contract::text::line(&quoted), quoted);
            assert_eq!(hcl_edit::parser::parse_expr(&quoted).unwrap().as_str(), Some(&*text), "{quoted}");
        }
    }

    #[test]
    fn lines_are_followed_through_a_change() {
        let (from, to) = ("a = 1\nbb = 2\nc = 3\n", "x {\n}\nnew = 1\nbb  = 2\nc   = 3\n");
        assert_eq!([1, 2, 3].map(line_map(from, to)), [1, 4, 5]);
    }
}
