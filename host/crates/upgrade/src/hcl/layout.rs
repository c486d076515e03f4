//! The part of `terraform fmt` that edits disturb: indentation, and the columns of `=` and of trailing comments.

use hcl_edit::structure::Structure;
use hcl_edit::visit::Visit;
use unicode_segmentation::UnicodeSegmentation;

use super::{Span, Splice, Strings, SyntaxError, leading_comment, parse, span, splice};

/// Lays out again each top-level block of `new` that was formatted in `old`. The two have the same blocks in the same
/// order. A block that the user laid out some other way is left so.
pub fn keep_formatted(old: &str, new: &str) -> Result<String, SyntaxError> {
    let mut splices = Vec::new();
    for (before, after) in parse(old)?.iter().zip(&parse(new)?) {
        if old[span(before)] != new[span(after)] && corrections(old, before).is_empty() {
            splices.extend(corrections(new, after));
        }
    }
    Ok(splice(new, splices))
}

/// A line as the formatter sees it: a heredoc or a block comment does not end one. Spans are runs of spaces.
#[derive(Default)]
struct Line {
    /// Missing if the line is blank.
    indent: Option<Span>,
    /// Opened less closed.
    brackets: i32,
    /// Before the first `=`, with `brackets` as it was there.
    equals: Option<(Span, i32)>,
    comment: Option<Span>,
}

fn corrections(text: &str, structure: &Structure) -> Vec<Splice> {
    let lines = lines(text, structure);
    let width = |from: &Span, to: &Span| text[from.end..to.start].graphemes(true).count();
    let mut gaps = Vec::new();
    // For each line, the column that its text has reached and the gap that it has reached it from.
    let mut reached: Vec<Option<(usize, Span)>> = Vec::new();
    for (line, depth) in lines.iter().zip(depths(&lines)) {
        reached.push(line.indent.clone().map(|indent| (2 * depth, indent)));
        gaps.extend(line.indent.clone().map(|indent| (indent, 2 * depth)));
    }
    let cells: [fn(&Line) -> Option<Span>; 2] = [
        |line| line.equals.clone().filter(|(_, brackets)| *brackets == line.brackets).map(|(gap, _)| gap),
        |line| line.comment.clone(),
    ];
    for cell in cells {
        let mut ends = Vec::new();
        for (index, line) in lines.iter().enumerate() {
            if let (Some(gap), Some((column, from))) = (cell(line), &reached[index]) {
                ends.push((index, column + width(from, &gap), gap));
            }
        }
        for run in ends.chunk_by(|a, b| a.0 + 1 == b.0) {
            let column = run.iter().map(|(_, end, _)| end + 1).max().unwrap_or(0);
            for (index, end, gap) in run {
                gaps.push((gap.clone(), column - end));
                reached[*index] = Some((column, gap.clone()));
            }
        }
    }
    let spaces = gaps.into_iter().map(|(gap, width)| (gap, " ".repeat(width)));
    spaces.filter(|(gap, spaces)| text[gap.clone()] != **spaces).collect()
}

/// However many brackets a line opens, they indent by one level.
fn depths(lines: &[Line]) -> impl Iterator<Item = usize> {
    let mut open: Vec<i32> = Vec::new();
    lines.iter().map(move |line| {
        let mut closing = -line.brackets;
        while closing > 0
            && let Some(level) = open.pop()
        {
            open.extend((level > closing).then_some(level - closing));
            closing -= level;
        }
        let depth = open.len();
        if line.brackets > 0 {
            open.push(line.brackets);
        }
        depth
    })
}

fn lines(text: &str, structure: &Structure) -> Vec<Line> {
    let mut strings = Strings::default();
    strings.visit_structure(structure);
    let mut strings = strings.0.into_iter().peekable();
    let (mut lines, mut line) = (Vec::new(), Line::default());
    let Span { start: mut at, end } = span(structure);
    loop {
        let start = text.len() - text[at..].trim_start_matches([' ', '\t']).len();
        let (gap, rest) = (at..start, &text[start..]);
        let comment = leading_comment(rest);
        let length = match strings.next_if(|string| string.start == start) {
            Some(string) => string.len(),
            None if ["==", "!=", "<=", ">=", "=>", "\r\n"].iter().any(|pair| rest.starts_with(pair)) => 2,
            None => comment.map(str::len).or(rest.chars().next().map(char::len_utf8)).unwrap_or(0),
        };
        at = start + length;
        let token = &rest[..length];
        if matches!(token, "\n" | "\r\n" | "") {
            lines.push(std::mem::take(&mut line));
            if start >= end {
                return lines;
            }
            continue;
        }
        match token {
            "{" | "[" | "(" => line.brackets += 1,
            "}" | "]" | ")" => line.brackets -= 1,
            _ if line.indent.is_none() => {}
            "=" if line.equals.is_none() => line.equals = Some((gap.clone(), line.brackets)),
            _ if comment.is_some() && !token.starts_with("/*") => line.comment = Some(gap.clone()),
            _ => {}
        }
        line.indent.get_or_insert(gap);
    }
}
