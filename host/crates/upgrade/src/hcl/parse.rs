//! hcl-edit's parser, helped past the valid forms that it misreads. It is given a copy of the text in which each is
//! swapped for another of the same length, so its spans hold for the original.

use std::fmt;

use hcl_edit::expr::Expression;
use hcl_edit::structure::Body;
use hcl_edit::template::Element;
use hcl_edit::visit::{self, Visit};

use super::{Span, is_identifier, line_of, pieces, span};

/// Each costs one more pass over the file.
const MAX_JOINED_LINES: usize = 500;
const OPERATORS: [char; 12] = ['?', ':', '&', '|', '<', '>', '+', '-', '*', '/', '%', '!'];

#[derive(Debug)]
pub struct SyntaxError {
    line: usize,
    column: usize,
    message: String,
}

pub fn parse(text: &str) -> Result<Body, SyntaxError> {
    let mut masked = mask_empty_heredocs(text).replace("for\r\n", "for \n");
    // In `for` expressions and template directives, it takes a line break at an operator for the end.
    let mut joined: Vec<(Span, SyntaxError)> = Vec::new();
    let body = loop {
        let error = match hcl_edit::parser::parse_body(&masked) {
            Ok(body) => break body,
            Err(error) => error,
        };
        let offset = text.floor_char_boundary(error.location().offset());
        let error = SyntaxError::at(text, offset, error.message());
        match break_at_operator(&masked, masked.floor_char_boundary(offset)) {
            Some(gap) if joined.len() < MAX_JOINED_LINES => {
                masked.replace_range(gap.clone(), &" ".repeat(gap.len()));
                joined.push((gap, error));
            }
            _ => return Err(error),
        }
    };
    let mut free = FreeLines::default();
    if !joined.is_empty() {
        free.visit_body(&body);
    }
    match joined.into_iter().find(|(gap, _)| !free.0.iter().any(|span| span.contains(&gap.start))) {
        Some((_, error)) => Err(error),
        None => Ok(body),
    }
}

/// An empty heredoc would run on to the end of the next one.
fn mask_empty_heredocs(text: &str) -> String {
    let mut masked = text.to_owned();
    for (start, _) in text.match_indices("<<") {
        let mut lines = text[start..].split_inclusive('\n');
        let (Some(opening), Some(next)) = (lines.next(), lines.next()) else { continue };
        let marker = opening[2..].trim_start_matches('-').trim_end();
        if is_identifier(marker) && next.trim() == marker {
            let length = opening.len() + next.trim_end().len();
            masked.replace_range(start..start + length, &format!("\"{}\"", " ".repeat(length - 2)));
        }
    }
    masked
}

/// The spaces and comments around `offset`, if they hold a line break and touch an operator.
fn break_at_operator(text: &str, offset: usize) -> Option<Span> {
    let is_code = |(_, piece): &(usize, &str)| piece.chars().count() == 1 && *piece != "#" && !piece.trim().is_empty();
    let end = offset + pieces(&text[offset..]).find(is_code)?.0;
    let mut start = text[..offset].trim_end().len();
    while text[start..end].contains('\n') {
        let line = text[..start].rfind('\n').map_or(0, |at| at + 1);
        let Some(comment) = line_comment(&text[line..start]) else { break };
        start = text[..line + comment].trim_end().len();
    }
    let (before, after) = (&text[..start], &text[end..]);
    let is_equality = ["==", "!=", "<=", ">="].iter().any(|pair| before.ends_with(pair) || after.starts_with(pair));
    let is_at_operator =
        is_equality || before.ends_with(OPERATORS) || after.starts_with(OPERATORS) || after.starts_with('.');
    (is_at_operator && text[start..end].contains('\n')).then_some(start..end)
}

/// Where the comment that ends `line` starts.
fn line_comment(line: &str) -> Option<usize> {
    let mut marks = line.match_indices(['#', '/']).map(|(at, _)| at);
    let is_in_string = |at: usize| line[..at].replace("\\\\", "").replace("\\\"", "").matches('"').count() % 2 == 1;
    marks.find(|&at| (line[at..].starts_with('#') || line[at..].starts_with("//")) && !is_in_string(at))
}

/// Collects the spans in which the language lets lines break anywhere, and the parser does not.
#[derive(Default)]
struct FreeLines(Vec<Span>);

impl Visit for FreeLines {
    fn visit_expr(&mut self, node: &Expression) {
        self.0.extend(node.is_for_expr().then(|| span(node)));
        visit::visit_expr(self, node);
    }

    fn visit_element(&mut self, node: &Element) {
        self.0.extend(node.is_directive().then(|| span(node)));
        visit::visit_element(self, node);
    }
}

impl SyntaxError {
    fn at(text: &str, offset: usize, message: &str) -> Self {
        let column = text[..offset].rsplit('\n').next().unwrap_or_default().chars().count() + 1;
        SyntaxError { line: line_of(text, offset), column, message: message.into() }
    }

    pub fn in_json(error: serde_json::Error) -> Self {
        SyntaxError { line: error.line(), column: error.column(), message: "invalid JSON".into() }
    }
}

impl fmt::Display for SyntaxError {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}:{}: {}", self.line, self.column, self.message)
    }
}

impl std::error::Error for SyntaxError {}

#[cfg(test)]
mod tests {
    use super::*;

    const MISREAD: &str = r#"a = <<EOT
EOT
b = <<EOT
%{ if x
  && y }z%{ endif }
EOT
c = [for
  x in y : x]
d = {
  for k, v in x ? y
  : z : k =>
  v == "https://#" # one
  // two
  ? 1 +
  2 : 3
}
"#;

    #[test]
    fn forms_that_the_parser_misreads_are_read() {
        for text in [MISREAD.to_owned(), MISREAD.replace('\n', "\r\n")] {
            let body = parse(&text).unwrap();
            assert_eq!(body.attributes().map(|attribute| attribute.key.as_str()).collect::<String>(), "abcd");
            let Expression::ForExpr(last) = &body.get_attribute("d").unwrap().value else { panic!("{body:?}") };
            assert!(text[span(&last.value_expr)].ends_with("2 : 3"));
        }
    }

    #[test]
    fn other_line_breaks_are_still_errors() {
        let position = |text: &str| parse(text).map(drop).map_err(|error| (error.line, error.column));
        assert_eq!(position("é = 1 +\n2\n"), Err((1, 8)));
        assert_eq!(position(&format!("{MISREAD}e = = 1\n")), Err((17, 5)));
    }

    #[test]
    fn damaged_text_never_panics() {
        let mut random = fastrand::Rng::with_seed(3);
        let mut refused = 0;
        for _ in 0..1000 {
            let mut text: Vec<char> = MISREAD.chars().collect();
            let at = random.usize(..text.len());
            text.splice(
                at..(at + random.usize(..3)).min(text.len()),
                random.choice(['é', '\n', '#', '"', '?', '/', '\u{a0}']),
            );
            refused += usize::from(parse(&String::from_iter(text)).is_err());
        }
        assert!((100..900).contains(&refused), "{refused}");
    }
}
