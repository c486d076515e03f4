//! Says where two schemas, plans or descriptions differ.

use std::collections::BTreeSet;
use std::fmt;

use serde_json::Value;
use tfwasm_contract::text;

const MAX_SHOWN_BYTES: usize = 100;

pub struct Difference<'a> {
    /// The keys that lead to it, with dots between them.
    pub path: String,
    pub old: Option<&'a Value>,
    pub new: Option<&'a Value>,
}

pub fn differences<'a>(old: &'a Value, new: &'a Value) -> Vec<Difference<'a>> {
    let mut found = Vec::new();
    compare("", Some(old), Some(new), &mut found);
    found
}

fn compare<'a>(path: &str, old: Option<&'a Value>, new: Option<&'a Value>, found: &mut Vec<Difference<'a>>) {
    let below = |key: &dyn fmt::Display| if path.is_empty() { key.to_string() } else { format!("{path}.{key}") };
    match (old, new) {
        _ if old == new => {}
        (Some(Value::Object(old)), Some(Value::Object(new))) => {
            for key in old.keys().chain(new.keys()).collect::<BTreeSet<_>>() {
                compare(&below(key), old.get(key), new.get(key), found);
            }
        }
        (Some(Value::Array(old)), Some(Value::Array(new)))
            if old.len() == new.len() && old.iter().all(Value::is_object) =>
        {
            (0..old.len()).for_each(|index| compare(&below(&index), old.get(index), new.get(index), found));
        }
        _ => found.push(Difference { path: path.into(), old, new }),
    }
}

impl Difference<'_> {
    /// Some providers list a map's keys in a description, in another order at each start.
    pub fn only_reorders_a_description(&self) -> bool {
        let sorted = |value: Option<&Value>| {
            let mut bytes = value?.as_str()?.as_bytes().to_vec();
            bytes.sort_unstable();
            Some(bytes)
        };
        self.path.ends_with(".description") && sorted(self.old).is_some_and(|old| Some(old) == sorted(self.new))
    }
}

impl fmt::Display for Difference<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let show = |value: &Value| text::clip(&value.to_string(), MAX_SHOWN_BYTES).into_owned();
        let aside = |value: &Value| if value.is_object() { String::new() } else { format!(": {}", show(value)) };
        let (path, none) = (&self.path, &Value::Null);
        f.write_str(&text::line(&match (self.old, self.new) {
            (Some(old), Some(new)) => format!("~ {path}: {} -> {}", show(old), show(new)),
            (Some(old), None) => format!("- {path}{}", aside(old)),
            (None, new) => format!("+ {path}{}", aside(new.unwrap_or(none))),
        }))
    }
}
