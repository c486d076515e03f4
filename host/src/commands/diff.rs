//! `tfwasm diff`.

use std::io::{self, Write};
use std::path::PathBuf;

use anyhow::Result;
use serde_json::{Value, json};
use tfwasm_contract::{Source, TypeKind};
use tfwasm_policy::Grant;
use tfwasm_project::differences;

use super::inspect::schema_json;
use crate::sources;

/// Show what an upgrade changes: source, dependencies, requested grants, imports, types and schemas
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  tfwasm diff widgets.wasm oci://ghcr.io/acme/widgets:1.1.0")]
pub struct Args {
    /// A .wasm file or oci://REFERENCE
    old: PathBuf,
    /// The same
    new: PathBuf,
}

pub fn run(Args { old, new }: Args) -> Result<()> {
    show(&sources::find(&old)?.source, &sources::find(&new)?.source)
}

pub fn show(old: &Source, new: &Source) -> Result<()> {
    let mut out = io::stdout();
    if old.digest == new.digest {
        return Ok(writeln!(out, "They are the same component, {}", old.digest)?);
    }
    let sections = describe(old)?.into_iter().zip(describe(new)?);
    writeln!(out, "From {}\nto   {}", old.digest, new.digest)?;
    for ((title, old), (_, new)) in sections {
        let mut found = differences(&old, &new);
        // A type that came or went has its line already.
        found.retain(|it| {
            title != "Schemas"
                || it.path.matches('.').count() > 1
                || it.path.starts_with("provider.")
                || it.path.starts_with("resource_identity")
        });
        writeln!(out, "\n{title}{}", if found.is_empty() { ": no change" } else { "" })?;
        found.iter().try_for_each(|difference| writeln!(out, "  {difference}"))?;
    }
    Ok(())
}

fn describe(component: &Source) -> Result<[(&'static str, Value); 6]> {
    let provider = sources::check(std::slice::from_ref(component))?;
    let (member, mut claims) = (&provider.components()[0], json!(component.provenance().unwrap_or_default()));
    let set = |names: Vec<String>| Value::from_iter(names.into_iter().map(|name| (name, json!({}))));
    let requests = member
        .requests()?
        .into_iter()
        .map(|it| Grant::requested(&it).map_or_else(|why| why.to_string(), |it| it.to_string()));
    let names =
        |kind: TypeKind| kind.names(member.schema()).into_iter().map(move |name| format!("{} {name}", kind.noun()));
    let dependencies = claims["dependencies"].take();
    Ok([
        ("Source, as claimed", claims),
        ("Dependencies, as claimed", dependencies),
        ("Requested grants", set(requests.collect())),
        ("Imports", set(member.imports().into())),
        ("Types", set(TypeKind::ALL.into_iter().flat_map(names).collect())),
        ("Schemas", schema_json::provider(&provider.schema())?),
    ])
}
