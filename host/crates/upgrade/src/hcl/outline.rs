//! Adds and removes the items of a block or an object, keeping the comments between them.

use super::{Scope, Span, Splice, comments, find_mark, indent_at};

/// A scope with each item on a line of its own: `{`, a gap, an item, a gap, and so on to `}`.
pub struct Outline {
    braces: Span,
    pub items: Vec<String>,
    /// One more than there are items. Each holds a line end.
    gaps: Vec<String>,
    /// That of the items.
    pub indent: String,
    newline: &'static str,
}

impl Outline {
    pub fn of(text: &str, scope: Scope, newline: &'static str) -> Self {
        let (braces, items) = (scope.braces(text), scope.items());
        let outer = indent_at(text, braces.start);
        let indent = match items.first() {
            Some(first) if text[braces.start..first.span.start].contains('\n') => {
                indent_at(text, first.span.start).to_owned()
            }
            _ => format!("{outer}  "),
        };
        let starts = [braces.start + 1].into_iter().chain(items.iter().map(|item| item.span.end));
        let ends = items.iter().map(|item| (item.span.start, &*indent)).chain([(braces.end - 1, outer)]);
        let gaps = starts.zip(ends).map(|(start, (end, indent))| match &text[start..end] {
            gap if find_mark(gap, "\n").is_some() => gap.to_owned(),
            gap => format!("{}{newline}{indent}", without_comma(gap).trim_end()),
        });
        let gaps = gaps.collect();
        Outline { braces, items: items.into_iter().map(|item| text[item.span].into()).collect(), gaps, indent, newline }
    }

    /// A line end, and the items' indentation.
    pub fn line_break(&self) -> String {
        format!("{}{}", self.newline, self.indent)
    }

    pub fn drop_commas(&mut self) {
        self.gaps.iter_mut().for_each(|gap| *gap = without_comma(gap));
    }

    /// Takes the comments that follow an item on its line, with the space before them.
    pub fn take_comment_after(&mut self, index: usize) -> String {
        let gap = &mut self.gaps[index + 1];
        let end = gap[..next_line(gap)].trim_end_matches(['\r', '\n']).len();
        let taken: String = gap.drain(..end).collect();
        comments(&taken).map(|comment| format!(" {comment}")).collect()
    }

    /// Takes the line comments that stand right above an item.
    pub fn take_comments_above(&mut self, index: usize) -> Vec<String> {
        let gap = &mut self.gaps[index];
        let start = next_line(gap);
        let mut lines: Vec<&str> = gap[start..].split_inclusive('\n').collect();
        let last = lines.pop_if(|line| !line.ends_with('\n')).unwrap_or_default();
        let is_comment =
            |line: &str| ["#", "//"].iter().any(|mark| line.trim().starts_with(mark)) && !line.contains("*/");
        let first = lines.iter().rposition(|line| !is_comment(line)).map_or(0, |other| other + 1);
        let taken = lines[first..].iter().map(|line| line.trim().to_owned()).collect();
        *gap = [&gap[..start], &lines[..first].concat(), last].concat();
        taken
    }

    /// Removes an item, and its line unless a comment is left there.
    pub fn remove(&mut self, index: usize) {
        let comment = self.take_comment_after(index);
        self.items.remove(index);
        let (after, is_last) = (self.gaps.remove(index + 1), index == self.items.len());
        let before = &mut self.gaps[index];
        let unindented = before.trim_end_matches([' ', '\t']);
        if !comment.is_empty() || !unindented.ends_with('\n') {
            *before = format!("{before}{}{after}", comment.trim_start());
            return;
        }
        // A blank line that set the item apart goes with it.
        let (mut above, mut below) = (unindented, &after[next_line(&after)..]);
        let without_blank = above.strip_suffix(self.newline).filter(|above| above.ends_with('\n'));
        match (without_blank, below.strip_prefix(self.newline)) {
            (Some(_), Some(rest)) => below = rest,
            (None, Some(rest)) if index == 0 && above == self.newline => below = rest,
            (Some(rest), None) if is_last && below.trim().is_empty() => above = rest,
            _ => {}
        }
        *before = format!("{above}{below}");
    }

    /// Adds an item on the line after item `index - 1`.
    pub fn insert(&mut self, index: usize, item: String) {
        let gap = &mut self.gaps[index];
        let rest = gap.split_off(next_line(gap));
        gap.push_str(&self.indent);
        self.gaps.insert(index + 1, format!("{}{rest}", self.newline));
        self.items.insert(index, item);
    }

    pub fn text(&self) -> String {
        if self.items.is_empty() && self.gaps[0].trim().is_empty() {
            return "{}".into();
        }
        let rest: String = self.items.iter().zip(&self.gaps[1..]).flat_map(|(item, gap)| [&**item, gap]).collect();
        format!("{{{}{rest}}}", self.gaps[0])
    }

    pub fn splice(&self) -> Splice {
        (self.braces.clone(), self.text())
    }
}

/// Where a gap's second line starts.
fn next_line(gap: &str) -> usize {
    find_mark(gap, "\n").map_or(gap.len(), |end| end + 1)
}

fn without_comma(gap: &str) -> String {
    match find_mark(gap, ",") {
        Some(comma) => [&gap[..comma], &gap[comma + 1..]].concat(),
        None => gap.to_owned(),
    }
}
