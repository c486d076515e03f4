//! Go reads JSON strings that are not Unicode, and Rust's parsers do not.

use std::borrow::Cow;
use std::iter::repeat_n;

const ESCAPE_LENGTH: usize = r"\u0000".len();

/// Puts U+FFFD where Go does: for each byte that is not UTF-8, and for each escape that is half a surrogate pair.
pub fn to_unicode(json: &[u8]) -> Cow<'_, str> {
    let mut text = str::from_utf8(json).map_or_else(|_| replace_invalid_bytes(json).into(), Cow::Borrowed);
    let mut at = 0;
    while at < text.len() {
        let rest = &text.as_bytes()[at..];
        at += match escaped_unit(rest) {
            Some(0xd800..0xdc00) if matches!(escaped_unit(&rest[ESCAPE_LENGTH..]), Some(0xdc00..0xe000)) => {
                2 * ESCAPE_LENGTH
            }
            Some(0xd800..0xe000) => {
                text.to_mut().replace_range(at..at + ESCAPE_LENGTH, r"\ufffd");
                ESCAPE_LENGTH
            }
            _ if rest[0] == b'\\' => 2,
            _ => 1,
        };
    }
    text
}

fn replace_invalid_bytes(bytes: &[u8]) -> String {
    let mut text = String::with_capacity(bytes.len());
    for chunk in bytes.utf8_chunks() {
        text.push_str(chunk.valid());
        text.extend(repeat_n(char::REPLACEMENT_CHARACTER, chunk.invalid().len()));
    }
    text
}

fn escaped_unit(text: &[u8]) -> Option<u32> {
    let digits = text.strip_prefix(br"\u")?.get(..4)?;
    digits.iter().try_fold(0, |unit, &digit| Some(unit << 4 | char::from(digit).to_digit(16)?))
}
