//! JSON text, for types and values alike.

use std::borrow::Cow;
use std::fmt::Write;

use hifijson::SliceLexer;
use hifijson::token::Lex;
use hifijson::value::parse_bounded;

use crate::error::Error;

/// How deep a text may nest. It keeps the parser within a guest's stack.
pub const MAX_DEPTH: usize = 256;

/// Numbers stay as they were spelled.
pub type Json<'a> = hifijson::value::Value<&'a str, Cow<'a, str>>;

pub fn parse(json: &[u8]) -> Result<Json<'_>, Error> {
    let mut lexer = SliceLexer::new(json.strip_prefix("\u{feff}".as_bytes()).unwrap_or(json));
    lexer.exactly_one(Lex::ws_peek, |next, lexer| parse_bounded(MAX_DEPTH, next, lexer)).map_err(|error| {
        let position = json.len() - lexer.as_slice().len();
        Error::new("Invalid JSON", format!("At byte {position}: {error}."))
    })
}

/// hifijson's own writer leaves some control characters bare.
pub fn quote(text: &str, out: &mut String) {
    out.push('"');
    for character in text.chars() {
        match character {
            '"' | '\\' => out.extend(['\\', character]),
            '\n' => out.push_str("\\n"),
            ..' ' => _ = write!(out, "\\u{:04x}", u32::from(character)),
            _ => out.push(character),
        }
    }
    out.push('"');
}
