//! The state format of Terraform before 0.12: dotted keys, and strings for every value.

use std::collections::BTreeMap;

use super::{MAX_DEPTH, Value};

/// What a failed apply could leave in place of a value.
const UNKNOWN: &str = "74D93920-ED26-11E3-AC10-0800200C9A66";

type Entries<'a> = Vec<(&'a str, &'a str)>;

impl Value {
    /// Rebuilds the tree of a flatmap. Its leaves are strings until [`conform`](Self::conform) types them.
    pub fn from_flatmap(entries: &[(String, String)]) -> Self {
        container(entries.iter().map(|(key, value)| (key.as_str(), value.as_str())).collect(), 0)
    }
}

/// `entries` have keys relative to the container. `#` counts a list or set, and `%` a map.
fn container(mut entries: Entries, depth: usize) -> Value {
    let has = |count| entries.iter().any(|(key, _)| *key == count);
    let (counted, marked_map) = (has("#"), has("%"));
    entries.retain(|(key, _)| !matches!(*key, "#" | "%"));
    let is_list = counted && entries.iter().all(|(key, _)| position(split(key).0).is_some());
    // The oldest states count maps with `#` too.
    let is_map = marked_map || (counted && !is_list);

    // A map's keys may hold dots, so only a count of its own shows that an entry is a collection.
    let collections: Vec<_> = entries.iter().filter(|(key, _)| matches!(split(key).1, "#" | "%")).collect();
    let mut children = Value::Map(BTreeMap::new());
    let mut groups = BTreeMap::<&str, Entries>::new();
    for &(key, text) in &entries {
        let (name, rest) = split(key);
        let is_dotted_key = is_map && !collections.iter().any(|(count, _)| split(count).0 == name);
        if rest.is_empty() || is_dotted_key || depth == MAX_DEPTH {
            children.set(key, if text == UNKNOWN { Value::Null } else { text.into() });
        } else {
            groups.entry(name).or_default().push((rest, text));
        }
    }
    for (name, group) in groups {
        children.set(name, container(group, depth + 1));
    }

    match children {
        Value::Map(children) if is_list => {
            // Sorting as values reuses the routine that sets already link.
            let numbered = children.into_iter().map(|(key, child)| Value::List(vec![position(&key).into(), child]));
            let sorted = super::Elements::from(numbered.collect::<Vec<_>>());
            Value::List(sorted.iter().map(|pair| pair.elements()[1].clone()).collect())
        }
        children => children,
    }
}

fn split(key: &str) -> (&str, &str) {
    key.split_once(['.']).unwrap_or((key, ""))
}

/// A list index, or the hash of a set element, which has a `~` if it was partly computed.
fn position(segment: &str) -> Option<i64> {
    segment.trim_start_matches(['~']).parse().ok()
}
