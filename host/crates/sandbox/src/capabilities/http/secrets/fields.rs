//! The top-level fields of a form or a JSON object.

use std::collections::BTreeMap;

use serde_json::value::{RawValue, to_raw_value};
use url::form_urlencoded::{byte_serialize, parse};

#[derive(Clone, Copy)]
pub(super) enum Format {
    Form,
    Json,
}

impl Format {
    /// Offers `change` the name and text of each field, and leaves the rest as it is. `None` if `body` is malformed.
    pub fn rewrite(self, body: &[u8], mut change: impl FnMut(&str, &str) -> Option<String>) -> Option<Vec<u8>> {
        match self {
            Format::Form => {
                let pairs = body.split(|byte| *byte == b'&').map(|pair| {
                    let new =
                        parse(pair).next().and_then(|(name, text)| Some([name.to_string(), change(&name, &text)?]));
                    new.map_or(pair.into(), |both| both.map(|text| encode(&text)).join("=").into_bytes())
                });
                Some(pairs.collect::<Vec<_>>().join(&b'&'))
            }
            Format::Json => {
                let (mut fields, mut is_changed): (BTreeMap<String, Box<RawValue>>, _) =
                    (serde_json::from_slice(body).ok()?, false);
                for (name, value) in &mut fields {
                    if let Some(new) =
                        serde_json::from_str::<String>(value.get()).ok().and_then(|text| change(name, &text))
                    {
                        (*value, is_changed) = (to_raw_value(&new).ok()?, true);
                    }
                }
                if is_changed { serde_json::to_vec(&fields).ok() } else { Some(body.into()) }
            }
        }
    }
}

pub(super) fn encode(text: &str) -> String {
    byte_serialize(text.as_bytes()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_whole_top_level_field_is_offered() {
        let rewritten = |format: Format, body: &str| {
            let change = |name: &str, text: &str| (name == "key" && text == "old").then(|| "a&\"b".into());
            format.rewrite(body.as_bytes(), change).map(|body| String::from_utf8(body).unwrap())
        };
        assert_eq!(rewritten(Format::Form, "x=%7e&&k%65y=old&y=key%3Dold").unwrap(), "x=%7e&&key=a%26%22b&y=key%3Dold");
        assert_eq!(rewritten(Format::Json, r#"{"key": "old", "n": 1e400}"#).unwrap(), r#"{"key":"a&\"b","n":1e400}"#);
        for unchanged in [r#"{"a": {"key": "old"}}"#, r#"{"key": "old "}"#, r#"{"a": "&key=old&"}"#] {
            assert_eq!(rewritten(Format::Json, unchanged).unwrap(), unchanged);
        }
        assert_eq!(rewritten(Format::Json, "key=old"), None);
    }
}
