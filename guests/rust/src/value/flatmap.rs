//! The state format of Terraform before 0.12: dotted keys, and strings for every value.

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
    let mut children = Vec::<(&str, Entries)>::new();
    for &(key, text) in &entries {
        let is_dotted_key = is_map && !collections.iter().any(|(count, _)| split(count).0 == split(key).0);
        let (name, rest) = if is_dotted_key || depth == MAX_DEPTH { (key, "") } else { split(key) };
        let order = |name| (if is_list { position(name) } else { None }, name);
        match children.binary_search_by_key(&order(name), |(other, _)| order(other)) {
            Ok(index) => children[index].1.push((rest, text)),
            Err(index) => children.insert(index, (name, vec![(rest, text)])),
        }
    }
    let children = children.into_iter().map(|(name, entries)| match entries[..] {
        [("", UNKNOWN)] => (name, Value::Null),
        [("", text)] => (name, text.into()),
        _ if depth == MAX_DEPTH => (name, Value::Null),
        _ => (name, container(entries, depth + 1)),
    });
    if is_list { Value::List(children.map(|(_, child)| child).collect()) } else { Value::object(children) }
}

fn split(key: &str) -> (&str, &str) {
    key.split_once(['.']).unwrap_or((key, ""))
}

/// A list index, or the hash of a set element, which has a `~` if it was partly computed.
fn position(segment: &str) -> Option<i64> {
    segment.trim_start_matches(['~']).parse().ok()
}
