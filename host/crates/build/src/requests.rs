//! The grants that a component requests through `tfwasm.toml` or `--request`.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use anyhow::{Context, Result, bail};
use serde::Deserialize;
use tfwasm_contract::Request;
use tfwasm_policy::Grant;

const FILE: &str = "tfwasm.toml";

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    #[serde(default)]
    request: Vec<BTreeMap<String, String>>,
}

pub fn gather(dir: &Path, flags: &[String]) -> Result<Vec<Request>> {
    let path = dir.join(FILE);
    let mut requests = match path.exists() {
        true => read(&path).with_context(|| format!("cannot use {}", path.display()))?,
        false => Vec::new(),
    };
    for flag in flags {
        let (kind, target) = flag.split_once('=').context("write --request KIND=TARGET, as in env=API_TOKEN")?;
        requests.push(checked(kind.into(), target.into(), String::new())?);
    }
    Ok(requests)
}

fn read(path: &Path) -> Result<Vec<Request>> {
    let tables = toml_edit::de::from_str::<File>(&fs::read_to_string(path)?)?.request;
    let request = |mut table: BTreeMap<String, String>| match (table.remove("reason"), table.pop_first()) {
        (reason, Some((kind, target))) if table.is_empty() => checked(kind, target, reason.unwrap_or_default()),
        _ => bail!("each [[request]] takes one grant, such as http = \"https://api.example.com\", and a reason"),
    };
    tables.into_iter().map(request).collect()
}

fn checked(kind: String, target: String, reason: String) -> Result<Request> {
    let request = Request { kind: kind.to_lowercase(), target, reason };
    Grant::requested(&request).map(|_| request)
}
