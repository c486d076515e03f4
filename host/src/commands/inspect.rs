//! `tfwasm inspect`.

mod report;
pub(super) mod schema_json;

use std::io::{self, Write};
use std::path::PathBuf;

use anyhow::Result;
use serde_json::json;
use tfwasm_contract::TypeKind;
use tfwasm_server::Provider;

use self::report::Report;
use crate::sources;

const EXAMPLES: &str = "\
Examples:
  tfwasm inspect widgets.wasm
  tfwasm inspect oci://ghcr.io/acme/widgets:1.0.0 --json | jq '.components[].requested_grants'
  tfwasm inspect widgets.wasm --json > schema.json
  tfplugindocs generate --provider-name widgets --providers-schema schema.json";

/// Show what a component offers and what access it wants, granting it nothing
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// A .wasm file or oci://REFERENCE. Several are checked as one provider
    #[arg(required = true, value_name = "SOURCE")]
    sources: Vec<PathBuf>,
    /// Print JSON, with the schema as `terraform providers schema -json` has it
    #[arg(long)]
    json: bool,
    /// The schema's key in the JSON [default: the prefix of the provider's type names]
    #[arg(long, value_name = "NAME", requires = "json")]
    provider_name: Option<String>,
}

pub fn run(args: Args) -> Result<()> {
    let provider = sources::check(&sources::read(&args.sources)?)?;
    let reports = provider.components().iter().map(Report::of).collect::<Result<Vec<_>>>()?;
    let mut out = io::stdout();
    if !args.json {
        return Ok(write!(out, "{}", reports.iter().map(Report::to_string).collect::<Vec<_>>().join("\n"))?);
    }
    let name = args.provider_name.unwrap_or_else(|| type_prefix(&provider));
    let document = json!({
        "format_version": "1.0",
        "components": reports,
        "provider_schemas": { name: schema_json::provider(&provider.schema())? },
    });
    Ok(writeln!(out, "{}", terminal_safe(&format!("{document:#}")))?)
}

fn type_prefix(provider: &Provider) -> String {
    let first = &provider.components()[0];
    let kinds = TypeKind::ALL.into_iter().filter(|kind| *kind != TypeKind::Function);
    let mut types = kinds.flat_map(|kind| provider.components().iter().flat_map(move |it| kind.names(it.schema())));
    let prefix = types.next().and_then(|name| name.split('_').next());
    prefix.unwrap_or(first.name().trim_start_matches("terraform-provider-")).into()
}

/// JSON lets C1 controls and direction marks stand as they are. They occur only in strings, where escapes mean the same.
fn terminal_safe(json: &str) -> String {
    let mut safe = String::with_capacity(json.len());
    for c in json.chars() {
        match c < '\x7f' || tfwasm_contract::text::line(c.encode_utf8(&mut [0; 4])).starts_with(c) {
            true => safe.push(c),
            false => safe += &format!("\\u{:04x}", c as u32),
        }
    }
    safe
}
