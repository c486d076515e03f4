//! Reads and writes the CLIs' settings, which are HCL 1 or JSON. No library for Rust reads HCL 1.

use std::fmt::Write;

use anyhow::{Result, anyhow};

const MAX_DEPTH: usize = 64;

#[derive(Clone, Debug, PartialEq)]
pub enum Node {
    Text(String),
    /// A number, `true`, `false` or `null`, as it was written.
    Word(String),
    List(Vec<Node>),
    /// Keys may repeat. `a "b" {}` is read as `a { b {} }`.
    Object(Vec<(String, Node)>),
}

impl Node {
    pub fn parse(text: &str) -> Result<Node> {
        let text = text.trim_start_matches('\u{feff}').replace("\r\n", "\n");
        let mut reader = Reader { rest: &text, depth: 0 };
        let document = if reader.peek() == Some('{') { reader.value() } else { reader.members() };
        // Only the line's number, since this file holds credentials.
        document.filter(|_| reader.peek().is_none()).ok_or_else(|| {
            anyhow!("tfwasm does not understand line {}", text[..text.len() - reader.rest.len()].split('\n').count())
        })
    }

    /// JSON may give a block as a list of objects.
    pub fn members(&self) -> Vec<(&str, &Node)> {
        match self {
            Node::Object(members) => members.iter().map(|(key, value)| (key.as_str(), value)).collect(),
            Node::List(elements) => elements.iter().flat_map(Node::members).collect(),
            _ => Vec::new(),
        }
    }

    /// Each value of `key`, with a list standing for its elements.
    pub fn all(&self, key: &str) -> Vec<&Node> {
        let named = self.members().into_iter().filter(|(name, _)| name.eq_ignore_ascii_case(key));
        named.flat_map(|(_, value)| value.elements()).collect()
    }

    pub fn elements(&self) -> &[Node] {
        if let Node::List(elements) = self { elements } else { std::slice::from_ref(self) }
    }

    pub fn texts(&self, key: &str) -> Vec<&str> {
        self.all(key)
            .into_iter()
            .filter_map(|it| if let Node::Text(text) = it { Some(&**text) } else { None })
            .collect()
    }

    /// The last one holds.
    pub fn text(&self, key: &str) -> Option<&str> {
        self.texts(key).pop()
    }

    /// As an HCL 1 value, which for an object is also a block's body.
    pub fn to_hcl(&self) -> String {
        match self {
            Node::Text(text) => quote(text),
            Node::Word(word) => word.clone(),
            Node::List(elements) => format!("[{}]", elements.iter().map(Node::to_hcl).collect::<Vec<_>>().join(", ")),
            Node::Object(members) => {
                let members = members.iter().filter(|(_, value)| *value != Node::Word("null".into()));
                members.fold("{\n".to_owned(), |mut text, (key, value)| {
                    _ = writeln!(text, "{} = {}", quote(key), value.to_hcl());
                    text
                }) + "}"
            }
        }
    }
}

/// HCL 1 has JSON's escapes, and would take `${` for the start of a template.
pub fn quote(text: &str) -> String {
    serde_json::Value::from(text).to_string().replace('$', "\\u0024")
}

/// It takes both syntaxes at once, so it is more lenient than the CLIs. They report what only they refuse.
struct Reader<'a> {
    rest: &'a str,
    depth: usize,
}

impl<'a> Reader<'a> {
    /// The next character that is no space and no comment.
    fn peek(&mut self) -> Option<char> {
        loop {
            self.rest = self.rest.trim_start();
            self.rest = match self.rest.strip_prefix("/*").and_then(|comment| comment.split_once("*/")) {
                Some((_, after)) => after,
                None if self.rest.starts_with('#') || self.rest.starts_with("//") => {
                    self.rest.split_once('\n').map_or("", |(_, after)| after)
                }
                None => return self.rest.chars().next(),
            };
        }
    }

    fn take(&mut self, marks: &str) -> bool {
        let is_next = self.peek().is_some_and(|next| marks.contains(next));
        self.rest = &self.rest[usize::from(is_next)..];
        is_next
    }

    fn members(&mut self) -> Option<Node> {
        let mut members = Vec::new();
        while self.peek().is_some_and(|next| next != '}') {
            members.push(self.member()?);
            self.take(",");
        }
        Some(Node::Object(members))
    }

    fn member(&mut self) -> Option<(String, Node)> {
        let key = if self.peek()? == '"' { self.string()? } else { self.word()?.into() };
        let value = match self.take("=:") || self.peek()? == '{' {
            true => self.value()?,
            false => Node::Object(vec![self.nested(Self::member)?]),
        };
        Some((key, value))
    }

    fn value(&mut self) -> Option<Node> {
        match self.peek()? {
            '"' => self.string().map(Node::Text),
            '<' => self.heredoc().map(Node::Text),
            _ if self.take("{") => self.nested(Self::members).filter(|_| self.take("}")),
            _ if self.take("[") => self.nested(Self::elements),
            _ => self.word().map(|word| Node::Word(word.into())),
        }
    }

    fn elements(&mut self) -> Option<Node> {
        let mut elements = Vec::new();
        while !self.take("]") {
            if !self.take(",") {
                elements.push(self.value()?);
            }
        }
        Some(Node::List(elements))
    }

    fn nested<T>(&mut self, read: fn(&mut Self) -> Option<T>) -> Option<T> {
        self.depth += 1;
        let inner = (self.depth <= MAX_DEPTH).then(|| read(self)).flatten();
        self.depth -= 1;
        inner
    }

    fn word(&mut self) -> Option<&'a str> {
        let end = self.rest.find(|c: char| !c.is_alphanumeric() && !"_-+.".contains(c)).unwrap_or(self.rest.len());
        let (word, rest) = self.rest.split_at(end);
        self.rest = rest;
        Some(word).filter(|word| !word.is_empty())
    }

    fn string(&mut self) -> Option<String> {
        // In UTF-16, so that JSON's two escapes for one character join by themselves.
        let (mut rest, mut units) = (self.rest[1..].chars(), Vec::new());
        let number = |rest: &mut std::str::Chars, start: &str, digits, radix| {
            u32::from_str_radix(&(start.to_owned() + &rest.take(digits).collect::<String>()), radix).ok()
        };
        loop {
            let code = match rest.next()? {
                '"' => break,
                '\n' => return None,
                '\\' => match rest.next()? {
                    'x' => number(&mut rest, "", 2, 16)?,
                    'u' => number(&mut rest, "", 4, 16)?,
                    'U' => number(&mut rest, "", 8, 16)?,
                    first @ '0'..='7' => number(&mut rest, &first.to_string(), 2, 8)?,
                    same @ ('"' | '\\' | '/') => same.into(),
                    letter => 7 + "abtnvfr".find(letter)? as u32,
                },
                plain => plain.into(),
            };
            match u16::try_from(code) {
                Ok(unit) => units.push(unit),
                Err(_) => units.extend(char::from_u32(code)?.encode_utf16(&mut [0; 2]).iter()),
            }
        }
        self.rest = rest.as_str();
        Some(String::from_utf16_lossy(&units))
    }

    fn heredoc(&mut self) -> Option<String> {
        let (opening, body) = self.rest.strip_prefix("<<")?.split_once('\n')?;
        let marker = opening.trim_start_matches('-');
        let lines: Vec<_> = body.split_inclusive('\n').take_while(|line| line.trim() != marker).collect();
        let closing = body.split_inclusive('\n').nth(lines.len())?;
        self.rest = &body[lines.concat().len() + closing.len()..];
        let indent = if marker == opening { "" } else { &closing[..closing.len() - closing.trim_start().len()] };
        Some(lines.iter().map(|line| line.strip_prefix(indent).unwrap_or(line)).collect())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_spelling_gives_the_same_settings() {
        for text in [
            "host \"a\" {\n  list = [\"x/\", \"\u{1f600}\"]\n}\n",
            "\u{feff}# c\r\nhost a\r\n{ // c\r\n LIST = [\"\\x78\\057\",], /* } */ list = [\"\\U0001F600\"], },",
            "\"host\" = { a { list = \"x/\" list = \"\u{1f600}\" } }",
            r#"{"host": {"a": {"list": ["x\/", "\ud83d\ude00"], "other": null}}}"#,
            r#"{"host": [{"a": [{"list": ["x/"]}]}, {"a": {"list": ["😀"]}}]}"#,
        ] {
            let document = Node::parse(text).unwrap();
            let bodies = document.all("host").into_iter().flat_map(|host| host.all("a"));
            assert_eq!(bodies.flat_map(|body| body.texts("list")).collect::<Vec<_>>(), ["x/", "😀"], "{text}");
        }
        assert_eq!(Node::parse("a = 1\na = <<-E\n  x\n   y\n  E\n").unwrap().text("a"), Some("x\n y\n"));
        assert_eq!(Node::parse(" # nothing").unwrap(), Node::Object(Vec::new()));
    }

    #[test]
    fn any_text_is_refused_or_reads_back_the_same() {
        let pieces = [
            "a", "\"b\"", "\"${\"", "\"\\", "=", "{", "}", "[", "]", ",", " ", "\n", "#", "/*", "<<E\n", "E\n", "é",
            "1",
        ];
        let (mut random, mut read) = (fastrand::Rng::with_seed(5), 0);
        for _ in 0..30_000 {
            let body: String = (0..random.usize(..7)).filter_map(|_| random.choice(pieces)).collect();
            if let Ok(document) = Node::parse(&format!("a {{ b = {body} }}")) {
                assert_eq!(Node::parse(&document.to_hcl()).unwrap(), document, "{body}");
                read += 1;
            }
        }
        assert!(read > 1000 && Node::parse(&"a {".repeat(100_000)).is_err());
    }
}
