//! `key=value` words that a test writes into a copy of the built component, to get many components from one.

const MARKER: &[u8] = b"RAW-SETTINGS:";

static SETTINGS: [u8; 256] = {
    let mut bytes = [b' '; 256];
    bytes.split_at_mut(MARKER.len()).0.copy_from_slice(MARKER);
    bytes
};

/// A word without `=` has an empty value.
pub fn get(key: &str) -> Option<&'static str> {
    let text = str::from_utf8(std::hint::black_box(&SETTINGS)).unwrap().split_once(':')?.1;
    let mut pairs = text.split_whitespace().map(|word| word.split_once('=').unwrap_or((word, "")));
    pairs.find(|(name, _)| *name == key).map(|(_, value)| value)
}

/// The name of each of this component's types.
pub fn name() -> String {
    format!("raw_{}", get("name").unwrap_or("thing"))
}
