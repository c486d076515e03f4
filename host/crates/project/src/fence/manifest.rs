//! The CLI's list of the modules that `init` has found.

use anyhow::Result;
use serde::{Deserialize, Serialize};
use serde_json::value::{RawValue, to_raw_value};
use serde_json::{Value, json};
use tfwasm_upgrade::OWN_MODULE;

use super::{GATE, NAME};

#[derive(Default, Serialize, Deserialize)]
struct Manifest {
    #[serde(rename = "Modules")]
    records: Vec<Box<RawValue>>,
}

/// `text` as `init` would leave it, with or without our modules. `None` if it is so already.
pub fn listing(text: &str, is_wanted: bool) -> Result<Option<String>> {
    let Manifest { mut records } = if text.is_empty() { Manifest::default() } else { serde_json::from_str(text)? };
    let record = |key: &str, source: &str, dir: &str| json!({"Key": key, "Source": source, "Dir": dir});
    let folder = OWN_MODULE.trim_start_matches("./");
    let ours = [
        record(NAME, OWN_MODULE, folder),
        record(&format!("{NAME}.{GATE}"), &format!("./{GATE}"), &format!("{folder}/{GATE}")),
    ];
    let is_ours = |record: &RawValue| {
        let is_like = |it: Value| ours.iter().any(|own| it["Key"] == own["Key"] && it["Source"] == own["Source"]);
        serde_json::from_str(record.get()).is_ok_and(is_like)
    };
    let wanted = if is_wanted { &ours[..] } else { &[] };
    if records.iter().filter(|record| is_ours(record)).count() == wanted.len() {
        return Ok(None);
    }
    if records.is_empty() {
        records.push(to_raw_value(&record("", "", "."))?);
    }
    records.retain(|record| !is_ours(record));
    for record in wanted {
        records.push(to_raw_value(record)?);
    }
    // The CLIs write none for a root module alone.
    Ok(Some(if records.len() > 1 { serde_json::to_string(&Manifest { records })? } else { String::new() }))
}
