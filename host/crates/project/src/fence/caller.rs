//! `tfwasm.tf`. Only the call and its header are ours, and every other byte stays.

use std::ops::Range;

use anyhow::Result;
use tfwasm_upgrade::{OWN_MODULE, own_call_in};

use super::{MARK, NAME};

pub struct Caller {
    byte_order_mark: &'static str,
    text: String,
    call: Option<Range<usize>>,
    is_current: bool,
}

impl Caller {
    pub fn parse(file: &str) -> Result<Caller> {
        let (byte_order_mark, text) = file.strip_prefix('\u{feff}').map_or(("", file), |text| ("\u{feff}", text));
        let (call, arguments) = own_call_in(text)?.unzip();
        let is_current = arguments == own_call_in(&self::call())?.map(|(_, wanted)| wanted);
        Ok(Caller { byte_order_mark, text: text.into(), call, is_current })
    }

    pub fn has_call(&self) -> bool {
        self.call.is_some()
    }

    /// The new text, if it must change.
    pub fn with_call(&self) -> Option<String> {
        let (place, new) = match self.call.clone() {
            _ if self.is_current => return None,
            Some(place) => (place, call()),
            None if self.text.contains(MARK) => (self.text.len()..self.text.len(), format!("\n{}\n", call())),
            None => (0..0, format!("{}{}\n", header(), call())),
        };
        let (before, after) = (&self.text[..place.start], &self.text[place.end..]);
        Some([self.byte_order_mark, before, &self.in_its_line_ends(&new), after].concat())
    }

    /// The same. It is empty if nothing else is in the file.
    pub fn without_call(&self) -> Option<String> {
        let place = self.call.clone().unwrap_or_default();
        let (before, after) = (&self.text[..place.start], &self.text[place.end..]);
        let after = after.strip_prefix(&self.in_its_line_ends("\n")).filter(|_| self.has_call()).unwrap_or(after);
        let rest = [before, after].concat().replace(&self.in_its_line_ends(&header()), "");
        (rest != self.text)
            .then(|| if rest.trim().is_empty() { String::new() } else { [self.byte_order_mark, &rest].concat() })
    }

    fn in_its_line_ends(&self, text: &str) -> String {
        let is_crlf = self.text.split_once('\n').is_some_and(|(line, _)| line.ends_with('\r'));
        text.replace('\n', if is_crlf { "\r\n" } else { "\n" })
    }
}

fn header() -> String {
    format!("{MARK}, to keep providers in the sandbox.\n")
}

fn call() -> String {
    format!("module \"{NAME}\" {{\n  source = \"{OWN_MODULE}\"\n}}")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn whatever_the_file_held_is_back_to_the_byte() {
        let lines = ["# é", "", "locals { a = 1 }", "locals {\n  b = <<E\n x\nE\n}", "/* module \"tfwasm\" {} */"];
        let mut random = fastrand::Rng::with_seed(17);
        for _ in 0..200 {
            let chosen = Vec::from_iter((0..random.usize(..5)).map(|_| lines[random.usize(..lines.len())]));
            let text = format!("{}# Mine.\n{}", ["", "\u{feff}"][random.usize(..2)], chosen.join("\n"));
            let original = text.replace('\n', ["\n", "\r\n"][random.usize(..2)]);
            let parse = |text: &str| Caller::parse(text).unwrap();
            assert_eq!(parse(&original).without_call(), None);
            let called = parse(&original).with_call().unwrap();
            assert_eq!(parse(&called.replace("source =", "# Why.\n  source =")).with_call(), None);
            assert_eq!(parse(&called.replace("source =", "count = 0\n  source =")).with_call().as_ref(), Some(&called));
            assert_eq!(parse(&called).without_call(), Some(original));
        }
    }
}
