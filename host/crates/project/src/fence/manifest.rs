//! The CLI's list of the modules that `init` has found.

use anyhow::Result;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use serde_json::value::{RawValue, to_raw_value};
use tfwasm_upgrade::OWN_MODULE;

use super::NAME;

#[derive(Default, Serialize, Deserialize)]
struct Manifest {
    #[serde(rename = "Modules")]
    records: Vec<Box<RawValue>>,
}

/// `text` as `init` would leave it, with or without our module. `None` if it is so already.
pub fn listing(text: &str, is_wanted: bool) -> Result<Option<String>> {
    let Manifest { mut records } = if text.is_empty() { Manifest::default() } else { serde_json::from_str(text)? };
    let is_ours = |record: &RawValue| {
        serde_json::from_str::<Value>(record.get()).is_ok_and(|it| it["Key"] == NAME && it["Source"] == OWN_MODULE)
    };
    if records.iter().any(|record| is_ours(record)) == is_wanted {
        return Ok(None);
    }
    let record = |key, source, dir| to_raw_value(&serde_json::json!({"Key": key, "Source": source, "Dir": dir}));
    if records.is_empty() {
        records.push(record("", "", ".")?);
    }
    records.retain(|record| !is_ours(record));
    if is_wanted {
        records.push(record(NAME, OWN_MODULE, OWN_MODULE.trim_start_matches("./"))?);
    }
    // The CLIs write none for a root module alone.
    Ok(Some(if records.len() > 1 { serde_json::to_string(&Manifest { records })? } else { String::new() }))
}
